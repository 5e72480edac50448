//! The flags that say what the gateway serves.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use shakedown_model::registry::{
    ChartSpec, FileSpec, GitSpec, HelmRepoSpec, HostSpec, ImageSpec, RegistrySpec,
};

#[derive(Args, Debug)]
#[command(next_help_heading = "Mock registries and hosts (the gateway)")]
pub struct ServedFlags {
    /// Serve the images in a `docker save` tarball or an OCI layout, under their own names or under NAME
    #[arg(long = "image", value_name = "[NAME=]PATH")]
    images: Vec<String>,
    /// Serve a chart directory or package as an OCI artifact
    #[arg(long = "chart", value_name = "HOST/REPOSITORY:VERSION=PATH")]
    charts: Vec<String>,
    /// Serve an empty registry to push to
    #[arg(long = "registry", value_name = "HOST")]
    registries: Vec<String>,
    /// Serve a file at this URL, or a directory below it
    #[arg(long = "url", value_name = "URL=PATH")]
    urls: Vec<String>,
    /// Serve a chart directory or package from a classic Helm repository; repeat for more charts
    #[arg(long = "helm-repo", value_name = "URL=PATH")]
    helm_repos: Vec<String>,
    /// Serve a local git repository at this URL, read-only
    #[arg(long, value_name = "URL=PATH")]
    git: Vec<String>,
    /// Fetch anything that the gateway does not serve from the real host, once; only the hosts named here may have private addresses
    #[arg(long, value_name = "HOST", num_args = 0.., require_equals = true, value_delimiter = ',')]
    pub online: Option<Vec<String>>,
    /// Save the responses fetched by --online in this directory, and reuse those already saved
    #[arg(long, value_name = "DIR")]
    pub record: Option<PathBuf>,
}

impl ServedFlags {
    /// The URLs as they were typed, with any login or query.
    pub fn names(&self) -> Vec<String> {
        let flags = [&self.urls, &self.helm_repos, &self.charts, &self.git];
        flags.into_iter().flat_map(|flag| pairs(flag, "")).flatten().map(|(name, _)| name).collect()
    }

    pub fn registry(&self) -> Result<RegistrySpec> {
        let image = |flag: &String| {
            let (name, path) =
                flag.split_once('=').filter(|_| !Path::new(flag).exists()).unwrap_or(("", flag));
            let name = name.trim_start_matches("oci://").into();
            Ok(ImageSpec { name, from: Some(real(path)?), ..ImageSpec::default() })
        };
        let host = |name: &String| HostSpec { name: name.clone(), ..HostSpec::default() };
        let charts = pairs(
            &self.charts,
            "a chart needs a name: write --chart HOST/REPOSITORY:VERSION=PATH",
        )?;
        let files = pairs(&self.urls, "a file needs its URL: write --url URL=PATH")?;
        let repos =
            pairs(&self.helm_repos, "a repository needs its URL: write --helm-repo URL=PATH")?;
        let git = pairs(&self.git, "a git repository needs its URL: write --git URL=PATH")?;
        Ok(RegistrySpec {
            git: git.map(git_repository).collect::<Result<_>>()?,
            hosts: self.registries.iter().map(host).collect(),
            images: self.images.iter().map(image).collect::<Result<_>>()?,
            charts: charts
                .map(|(name, from)| ChartSpec {
                    name: without_login(&name).trim_start_matches("oci://").into(),
                    from,
                    id: None,
                })
                .collect(),
            files: files
                .map(|(url, from)| FileSpec {
                    url: with_path(&without_login(&url)),
                    from: Some(from),
                    ..FileSpec::default()
                })
                .collect(),
            helm_repos: repos
                .map(|(url, from)| HelmRepoSpec { url: without_login(&url), from })
                .collect(),
        })
    }
}

/// Each flag's name, and its real path. A query may hold `=` too, so the first split that names a path counts.
fn pairs(flags: &[String], usage: &'static str) -> Result<impl Iterator<Item = (String, String)>> {
    let pair = |flag: &String| {
        let splits: Vec<_> =
            flag.match_indices('=').map(|(at, _)| (&flag[..at], &flag[at + 1..])).collect();
        ensure!(!splits.is_empty(), usage);
        let (name, path) =
            splits.iter().find(|(_, path)| Path::new(path).exists()).unwrap_or(&splits[0]);
        Ok((name.to_string(), real(path)?))
    };
    Ok(flags.iter().map(pair).collect::<Result<Vec<_>>>()?.into_iter())
}

fn git_repository((url, from): (String, String)) -> Result<GitSpec> {
    ensure!(
        [".git", "HEAD"].iter().any(|name| Path::new(&from).join(name).exists()),
        "cannot serve {from} with --git: give the top directory of a git repository, or a bare one"
    );
    // The user of an SSH URL is not a secret, and git matches the URL as it is written.
    let url = if url.starts_with("http") { without_login(&url) } else { url };
    Ok(GitSpec { url, from })
}

/// The gateway finds a file by its path alone.
fn with_path(url: &str) -> String {
    let url = url.split('?').next().unwrap_or_default();
    if url.matches('/').count() == 2 { format!("{url}/") } else { url.into() }
}

/// The gateway takes any login, and a saved scenario must have none.
fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

fn real(path: &str) -> Result<String> {
    let real = Path::new(path).canonicalize().with_context(|| format!("cannot serve {path}"))?;
    Ok(real.display().to_string())
}
