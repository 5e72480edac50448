//! Builds images from the recipes in `fixtures/images/`, each at most once.

pub(crate) mod archives;
pub(crate) mod debian;
pub(crate) mod recipe;

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use shakedown_toolbox::{Task, Toolbox};

use self::recipe::Recipe;
use crate::engine::{self, has_image};

const NEWEST_MINOR: u32 = 33;
const LOCK_POLL: Duration = Duration::from_millis(200);

/// Every image that Shakedown needs, built on first use. Cheap to clone.
#[derive(Clone)]
pub struct Images {
    toolbox: Toolbox,
}

impl Images {
    /// The Kubernetes version of a node, unless another is asked for. It suits Debian's etcd.
    pub const KUBERNETES: &str = "1.33.4";
    /// In a lab with node images: a node for kind or minikube, holding the control plane's images.
    pub const NODE: &str = "shakedown/node-preloaded:latest";

    /// An error if the etcd of our images, which is Debian's 3.5, cannot serve this version.
    pub fn ensure_etcd_serves(kubernetes: &str) -> Result<()> {
        anyhow::ensure!(
            shakedown_model::cluster::minor_of(kubernetes) <= NEWEST_MINOR,
            "kubeadm {kubernetes} needs etcd 3.6, and the rebuilt images have 3.5: use Kubernetes {}, or kind with a stock --node-image",
            Self::KUBERNETES
        );
        Ok(())
    }

    /// Keeps its files in the toolbox's cache, and reports to the toolbox's progress hook.
    pub fn new(toolbox: Toolbox) -> Self {
        Self { toolbox }
    }

    /// The toolbox that supplies the programs.
    pub fn toolbox(&self) -> &Toolbox {
        &self.toolbox
    }

    /// The name, in the user's engine, of an image that runs Distribution on a Unix socket.
    pub async fn distribution(&self) -> Result<String> {
        self.built("distribution").await
    }

    pub(crate) async fn lab(&self) -> Result<String> {
        self.built("lab").await
    }

    pub(crate) fn cache(&self) -> &Path {
        self.toolbox.cache_dir()
    }

    /// The tag of the plain Debian in the user's engine.
    pub(crate) async fn debian(&self) -> Result<String> {
        let docker = engine::connect().await?;
        let _lock = self.lock("debian").await?;
        if !has_image(&docker, &debian::tag()).await? {
            let _progress = self.report_progress("Debian");
            debian::build(&docker).await?;
        }
        Ok(debian::tag())
    }

    /// The tag of a recipe's image in the user's engine.
    async fn built(&self, name: &'static str) -> Result<String> {
        let docker = engine::connect().await?;
        let recipe = Recipe::named(name);
        let tag = recipe.tag(&[&debian::tag()]);
        if has_image(&docker, &tag).await? {
            return Ok(tag);
        }
        let parent = self.debian().await?;
        let _lock = self.lock(name).await?;
        if !has_image(&docker, &tag).await? {
            let _progress = self.report_progress(name);
            recipe.build(&docker, &parent, &tag).await?;
        }
        Ok(tag)
    }

    pub(crate) fn dir(&self) -> PathBuf {
        self.cache().join("images")
    }

    pub(crate) fn report_progress(&self, name: &str) -> Task {
        self.toolbox.task(format!("building the {name} image"))
    }

    /// Keeps other processes and tasks from building the same thing. Polls, so it can be cancelled.
    async fn lock(&self, name: &str) -> Result<File> {
        let path = self.dir().join(format!("{name}.lock"));
        let opened = fs::create_dir_all(self.dir()).and_then(|()| File::create(&path));
        let file = opened.with_context(|| format!("cannot write {}", path.display()))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
                Err(error) => {
                    return Err(error).with_context(|| format!("cannot lock {}", path.display()));
                }
            }
        }
    }
}

impl fmt::Debug for Images {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Images").field(&self.dir()).finish()
    }
}
