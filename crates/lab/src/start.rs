//! Gathers what a lab is to hold, and boots it.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use shakedown_process::{Command, Lease};

use crate::container::{read_only, writable};
use crate::images::archives::{ASSEMBLY_LIMIT, unpack};
use crate::images::recipe::Recipe;
use crate::{Images, Lab};

/// What a lab holds from the start.
#[derive(Clone, Debug, Default)]
pub struct LabSpec {
    /// Host files and folders that the lab can read at the same paths, besides the tool cache.
    pub read_only: Vec<PathBuf>,
    /// A Kubernetes version, for which the lab's engine then has [`Images::NODE`] and
    /// [`Images::BARE_NODE`].
    pub node_images: Option<String>,
}

impl Lab {
    /// Starts a lab, first building any image that it lacks.
    pub async fn start(images: &Images, spec: LabSpec) -> Result<Self> {
        let store = match &spec.node_images {
            Some(version) => Some(node_store(images, version).await?),
            None => None,
        };
        let mut paths = Vec::new();
        for path in &spec.read_only {
            fs::metadata(path)
                .with_context(|| format!("cannot show {} to a lab", path.display()))?;
            paths.push(std::path::absolute(path)?);
        }
        paths.retain(|path| !path.starts_with(images.cache()));
        paths.sort();
        paths.dedup();
        let lease = Lease::current()?.dir();
        let mounts =
            paths.iter().filter(|path| !path.starts_with(lease)).map(|path| read_only(path));
        Self::boot(images, mounts.collect(), store).await
    }
}

/// A file system that holds an engine's store with the node images, ready to be mounted.
async fn node_store(images: &Images, kubernetes_version: &str) -> Result<PathBuf> {
    let contents = || std::iter::once("node").chain(Images::COMPONENTS);
    let mut inputs = String::new();
    for name in contents() {
        inputs += &images.archive_file(name, kubernetes_version).await?;
    }
    let file = &format!("store-{}.squashfs", Recipe::named("store").hash(&[&inputs]));
    images
        .cached_file(file, |partial| async move {
            let mut make = Command::new("/recipe/make-store").timeout(ASSEMBLY_LIMIT);
            make = make.arg(partial.join(file));
            for name in contents() {
                make = make.arg(images.archive(name, kubernetes_version).await?);
            }
            let lab = Lab::boot(images, vec![writable(&partial)], None).await?;
            let _progress = images.announce("preloaded node");
            let made = async {
                lab.checked(&unpack("store")?).await?;
                lab.checked(&make).await
            };
            let made = made.await;
            lab.stop().await?;
            made.map(drop)
        })
        .await
}
