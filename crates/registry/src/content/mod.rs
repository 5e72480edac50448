//! Turns a scenario's `registry:` key into bytes.

mod archive;
mod artifact;
mod blob;
mod chart;
mod chart_yaml;
mod generate;
mod pack;
mod repository;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use artifact::{Artifact, Links, MANIFEST_TYPES};
pub use blob::{Blob, MAX_DOCUMENT_SIZE, Slice, digest_of};

use shakedown_model::registry::{
    FileSpec, FileUrl, ImageSpec, Reference, RegistrySpec, digest_variable,
};

/// Everything that a gateway serves when it starts.
#[derive(Debug, Default)]
pub struct Content {
    pub artifacts: BTreeMap<Reference, Artifact>,
    pub files: Vec<(FileUrl, Blob)>,
    pub vars: BTreeMap<String, String>,
}

/// Where the parts of a spec are found.
pub struct Sources {
    pub work_dir: PathBuf,
    /// The archive of each `built` image.
    pub built: BTreeMap<String, PathBuf>,
    /// A directory for content that is too large to keep in memory.
    pub scratch: PathBuf,
}

impl Content {
    /// Reads and generates everything. This blocks.
    pub fn load(spec: &RegistrySpec, sources: &Sources) -> Result<Self> {
        let mut content = Self::default();
        for (position, image) in spec.images.iter().enumerate() {
            content.add_image(
                image,
                sources,
                &sources.scratch.join(format!("image-{position}")),
            )?;
        }
        for spec in &spec.charts {
            let artifact = chart::artifact(&sources.work_dir.join(&spec.from));
            let artifact =
                artifact.with_context(|| format!("cannot serve the chart `{}`", spec.from))?;
            content.define(spec.id.as_deref(), artifact.digest());
            content.artifacts.insert(spec.name.parse()?, artifact);
        }
        content.files = repository::files(&spec.helm_repos, &sources.work_dir)?;
        let files = spec.files.iter().map(|spec| single_files(spec, &sources.work_dir));
        for (position, spec) in files.collect::<Result<Vec<_>>>()?.concat().iter().enumerate() {
            let blob =
                file(spec, &sources.work_dir, &sources.scratch.join(format!("file-{position}")));
            let blob = blob.with_context(|| format!("cannot serve {}", spec.url))?;
            content.define(spec.id.as_deref(), blob.digest.clone());
            content.files.push((spec.url.parse()?, blob));
        }
        Ok(content)
    }

    fn add_image(&mut self, spec: &ImageSpec, sources: &Sources, scratch: &Path) -> Result<()> {
        let mut names =
            spec.names().map(|name| name.parse()).collect::<Result<Vec<Reference>, _>>()?;
        let built = spec.built.as_ref().and_then(|name| sources.built.get(name)).cloned();
        let artifact = match built.or_else(|| Some(sources.work_dir.join(spec.from.as_ref()?))) {
            None => generate::generate(spec, scratch)?,
            Some(path) => {
                let context = || format!("cannot serve the images in {}", path.display());
                let found = archive::read(&path, scratch).with_context(context)?;
                if names.is_empty() && spec.id.is_none() {
                    return self.add_under_own_names(found).with_context(context);
                }
                let chosen = choose(found, names.first()).with_context(context)?;
                if spec.name.is_empty() {
                    names.extend(chosen.names);
                }
                chosen.artifact
            }
        };
        self.define(spec.id.as_deref(), artifact.digest());
        self.artifacts.extend(names.into_iter().map(|name| (name, artifact.clone())));
        Ok(())
    }

    fn add_under_own_names(&mut self, found: Vec<archive::NamedImage>) -> Result<()> {
        ensure!(
            found.iter().any(|image| !image.names.is_empty()),
            "it names no image; give a `name`"
        );
        for archive::NamedImage { names, artifact } in found {
            self.artifacts.extend(names.into_iter().map(|name| (name, artifact.clone())));
        }
        Ok(())
    }

    fn define(&mut self, id: Option<&str>, digest: String) {
        if let Some(id) = id {
            self.vars.insert(digest_variable(id), digest);
        }
    }
}

/// The image of that name, or else the only one.
fn choose(
    mut found: Vec<archive::NamedImage>,
    name: Option<&Reference>,
) -> Result<archive::NamedImage> {
    ensure!(!found.is_empty(), "it contains no image");
    let only = found.iter().all(|image| image.artifact.manifest == found[0].artifact.manifest);
    let named = found.iter().position(|image| name.is_some_and(|name| image.names.contains(name)));
    let Some(position) = named.or(only.then_some(0)) else {
        let names: Vec<_> =
            found.iter().flat_map(|image| &image.names).map(ToString::to_string).collect();
        bail!("it contains several images; omit `name`, or set it to one of: {}", names.join(", "));
    };
    Ok(found.swap_remove(position))
}

/// Expands a spec for a directory into one for each file in it, below the directory's URL.
fn single_files(spec: &FileSpec, work_dir: &Path) -> Result<Vec<FileSpec>> {
    let Some(dir) = spec.from.as_ref().map(|from| work_dir.join(from)).filter(|path| path.is_dir())
    else {
        return Ok(vec![spec.clone()]);
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(&dir)
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git")
    {
        let path = entry?.into_path();
        if path.is_file() {
            let below =
                path.strip_prefix(&dir)?.to_string_lossy().replace('%', "%25").replace(' ', "%20");
            let url = format!("{}/{below}", spec.url.trim_end_matches('/'));
            files.push(FileSpec {
                url,
                from: Some(path.display().to_string()),
                ..FileSpec::default()
            });
        }
    }
    Ok(files)
}

fn file(spec: &FileSpec, work_dir: &Path, scratch: &Path) -> Result<Blob> {
    if let Some(dir) = &spec.chart {
        return Ok(Blob::new(chart::package(&work_dir.join(dir))?));
    }
    let Some(from) = &spec.from else {
        return Ok(Blob::new(spec.text.clone().unwrap_or_default()));
    };
    // Copy the file, since steps may change the working directory.
    std::fs::copy(work_dir.join(from), scratch).with_context(|| format!("cannot read `{from}`"))?;
    Blob::hashing(Slice::whole(scratch)?)
}
