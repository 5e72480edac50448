//! Images that are kept as files in the cache, since only labs and the gateway need them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bollard::models::HostConfig;
use shakedown_model::cluster::OWN;
use shakedown_process::{Command, Lease};

use super::recipe::Recipe;
use super::{Images, debian};
use crate::container::{Container, read_only, text, writable};
use crate::engine;

const COREDNS_VERSION: &str = "1.8.4";
pub(crate) const ASSEMBLY_TIMEOUT: Duration = Duration::from_secs(900);

impl Images {
    /// The archives that stand for the images of a cluster's control plane.
    pub const COMPONENTS: [&str; 7] = [
        "coredns",
        "etcd",
        "kube-apiserver",
        "kube-controller-manager",
        "kube-proxy",
        "kube-scheduler",
        "pause",
    ];

    /// The toolbox's programs that go into the images, each with its version.
    pub fn programs(kubernetes_version: &str) -> Vec<(String, String)> {
        let all = std::iter::once("node")
            .chain(Self::COMPONENTS)
            .flat_map(|name| programs_of(name, kubernetes_version));
        all.flat_map(|(programs, version)| {
            programs.into_iter().map(move |name| (name.into(), version.into()))
        })
        .collect()
    }

    /// A tarball as `docker save` writes it, with one layer, tagged `shakedown/NAME`.
    ///
    /// `name` is `base` (a node with no Kubernetes), `node` (with no image preloaded), `web`
    /// (BusyBox, serving its host name on port 80), `job` (BusyBox, exiting at once) or one of
    /// [`Self::COMPONENTS`]. The version matters only to those that hold Kubernetes.
    pub async fn archive(&self, name: &str, kubernetes_version: &str) -> Result<PathBuf> {
        let (programs, version) = programs_of(name, kubernetes_version)?;
        let file = &self.archive_file(name, kubernetes_version).await?;
        self.cached_file(file, |partial| async move {
            let mut mounts = vec![read_only(self.cache()), writable(&partial)];
            let mut assemble = Command::new("/recipe/assemble.py").timeout(ASSEMBLY_TIMEOUT);
            assemble = assemble.arg(name).arg(partial.join(file));
            for program in programs {
                let path = self.toolbox.fetch(program, version).await?.path().to_owned();
                if !path.starts_with(self.cache()) {
                    mounts.push(read_only(&path));
                }
                assemble = assemble.arg(format!("{program}={}", path.display()));
            }
            let image = self.built("node").await?;
            let _progress = self.report_progress(name);
            let wait = ["flock", "--shared", &text(&Lease::current()?.lock_file()), "true"]
                .map(String::from);
            let host = HostConfig { mounts: Some(mounts), ..Default::default() };
            let container =
                Container::start(&engine::connect().await?, &image, wait.into(), host).await?;
            let assembled = async {
                container.checked(&unpack("archives")?).await?;
                container.checked(&assemble).await
            };
            let assembled = assembled.await;
            container.remove().await?;
            assembled.map(drop)
        })
        .await
    }

    /// A file name that changes with anything that goes into the archive.
    pub(crate) async fn archive_file(
        &self,
        name: &str,
        kubernetes_version: &str,
    ) -> Result<String> {
        let (programs, version) = programs_of(name, kubernetes_version)?;
        let mut inputs = Recipe::named("node").tag(&[&debian::tag()]);
        for program in programs {
            let version = self.toolbox.resolve(program, Some(version))?;
            inputs += &format!(" {program} {version}");
            if version == OWN {
                let own = fs::metadata(self.toolbox.fetch(program, &version).await?.path())?;
                inputs += &format!(" {} {:?}", own.len(), own.modified()?);
            }
        }
        Ok(format!("{name}-{}.tar", Recipe::named("archives").hash(&[&inputs])))
    }

    /// The path of `file` in the cache. If it is missing, `build` writes it to the directory that it is given.
    pub(crate) async fn cached_file<Built>(
        &self,
        file: &str,
        build: impl FnOnce(PathBuf) -> Built,
    ) -> Result<PathBuf>
    where
        Built: Future<Output = Result<()>>,
    {
        let path = self.dir().join(file);
        if path.exists() {
            return Ok(path);
        }
        let _lock = self.lock(file).await?;
        if !path.exists() {
            // A fixed name, so that the next build clears what a killed one left.
            let partial = self.dir().join(format!("{file}.partial"));
            let _ = fs::remove_dir_all(&partial);
            fs::create_dir(&partial)?;
            let built =
                build(partial.clone()).await.and_then(|()| publish(&partial.join(file), &path));
            fs::remove_dir_all(&partial)?;
            built.with_context(|| format!("cannot build {}", path.display()))?;
        }
        Ok(path)
    }
}

/// Flushes first: after a power cut, a short file must not count as cached.
fn publish(built: &Path, path: &Path) -> Result<()> {
    fs::File::open(built)?.sync_all()?;
    Ok(fs::rename(built, path)?)
}

/// The toolbox's programs that go into an archive, and their version.
fn programs_of<'a>(name: &'a str, kubernetes_version: &'a str) -> Result<(Vec<&'a str>, &'a str)> {
    Ok(match name {
        "base" | "etcd" | "job" | "pause" | "web" => (vec![], ""),
        "coredns" => (vec![name], COREDNS_VERSION),
        "node" => (vec!["kubeadm", "kubectl", "kubelet"], kubernetes_version),
        _ if Images::COMPONENTS.contains(&name) => (vec![name], kubernetes_version),
        _ => bail!(
            "there is no image `{name}`: choose base, node, web, job, {}",
            Images::COMPONENTS.join(", ")
        ),
    })
}

pub(crate) fn unpack(recipe: &'static str) -> Result<Command> {
    Ok(Command::new("tar")
        .args(["--extract", "--one-top-level=recipe"])
        .stdin(Recipe::named(recipe).tarball()?))
}
