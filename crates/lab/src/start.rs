//! Collects a lab's mounts and images, and boots it.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use shakedown_process::{Command, Lease};

use crate::container::{read_only, writable};
use crate::images::archives::{ASSEMBLY_TIMEOUT, unpack};
use crate::images::recipe::Recipe;
use crate::{Images, Lab};

/// What a lab holds from the start.
#[derive(Clone, Debug, Default)]
pub struct LabSpec {
    /// Host files and directories that the lab can read at the same paths, besides the tool cache.
    pub read_only: Vec<PathBuf>,
    /// A Kubernetes version, for which the lab's engine then has [`Images::NODE`] and
    /// `shakedown/node`, which must pull every image.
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
                .with_context(|| format!("cannot mount {} in a lab", path.display()))?;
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

    /// From now on, each new node that lacks control plane images gets the rebuilt ones.
    pub async fn offer_components(&self, images: &Images, kubernetes_version: &str) -> Result<()> {
        self.checked(&offer(images, kubernetes_version).await?).await.map(drop)
    }
}

async fn offer(images: &Images, kubernetes_version: &str) -> Result<Command> {
    Images::ensure_etcd_serves(kubernetes_version)?;
    let kubeadm = images.toolbox().fetch("kubeadm", kubernetes_version).await?;
    let mut offer = Command::new("lab-offer-images").arg(kubeadm.path()).timeout(ASSEMBLY_TIMEOUT);
    for name in Images::COMPONENTS {
        offer = offer.arg(images.archive(name, kubernetes_version).await?);
    }
    Ok(offer)
}

/// A file system that holds an engine's store with the node images, ready to be mounted.
async fn node_store(images: &Images, kubernetes_version: &str) -> Result<PathBuf> {
    let mut inputs = Recipe::named("lab").hash(&[]);
    for name in std::iter::once("node").chain(Images::COMPONENTS) {
        inputs += &images.archive_file(name, kubernetes_version).await?;
    }
    let file = &format!("store-{}.squashfs", Recipe::named("store").hash(&[&inputs]));
    images
        .cached_file(file, |partial| async move {
            let offer = offer(images, kubernetes_version).await?;
            let make = Command::new("/recipe/make-store").timeout(ASSEMBLY_TIMEOUT);
            let make =
                make.arg(partial.join(file)).arg(images.archive("node", kubernetes_version).await?);
            // The user's own kubeadm lies outside the cache.
            let kubeadm = images.toolbox().fetch("kubeadm", kubernetes_version).await?;
            let own = Some(kubeadm.path()).filter(|path| !path.starts_with(images.cache()));
            let mounts = own.map(read_only).into_iter().chain([writable(&partial)]);
            let lab = Lab::boot(images, mounts.collect(), None).await?;
            let _progress = images.report_progress("preloaded node");
            let built = async {
                lab.checked(&unpack("store")?).await?;
                lab.checked(&offer).await?;
                lab.checked(&make).await
            };
            let built = built.await;
            lab.stop().await?;
            built.map(drop)
        })
        .await
}
