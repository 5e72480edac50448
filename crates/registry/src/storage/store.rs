//! Starts the registry on first use, and sends each blob once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use shakedown_lab::Images;
use shakedown_process::Daemon;
use shakedown_toolbox::Toolbox;
use tokio::sync::OnceCell;

use super::client::Endpoint;
use super::crane;
use super::distribution::Distribution;
use crate::content::Blob;

/// One registry for all gateways of a process, started on first use. Cheap to clone.
#[derive(Clone)]
pub struct Storage(Arc<Inner>);

struct Inner {
    toolbox: Toolbox,
    images: Option<Images>,
    endpoint: OnceCell<Endpoint>,
    server: Mutex<Option<Backend>>,
    /// For each blob, a repository that holds it, so that its bytes are sent once.
    homes: Mutex<HashMap<String, String>>,
}

enum Backend {
    Distribution(Box<Distribution>),
    Crane(Box<Daemon>),
}

impl Storage {
    /// The backend is Distribution in Docker if there are `images` and testcontainers finds their
    /// engine, and otherwise `crane registry serve`.
    pub fn new(toolbox: Toolbox, images: Option<Images>) -> Self {
        Self(Arc::new(Inner {
            toolbox,
            images,
            endpoint: OnceCell::new(),
            server: Mutex::default(),
            homes: Mutex::default(),
        }))
    }

    /// Stops the registry, if it was ever started, and waits until it has exited.
    pub async fn stop(&self) -> Result<()> {
        let server = self.0.server.lock().take();
        match server {
            Some(Backend::Distribution(container)) => container.stop().await?,
            Some(Backend::Crane(process)) => drop(process),
            None => {}
        }
        Ok(())
    }

    pub(crate) async fn built_archive(&self, name: &str) -> Result<PathBuf> {
        let images = self.0.images.as_ref();
        let images = images.with_context(|| format!("building the image `{name}` needs Docker"))?;
        images.archive(name, Images::KUBERNETES).await
    }

    pub(super) async fn endpoint(&self) -> Result<&Endpoint> {
        let start = async || {
            let (server, endpoint) = match &self.0.images {
                Some(images) if shakedown_lab::is_default_engine() => {
                    let (container, endpoint) = Distribution::start(images).await?;
                    (Backend::Distribution(container.into()), endpoint)
                }
                _ => {
                    let (process, endpoint) = crane::start(&self.0.toolbox).await?;
                    (Backend::Crane(process.into()), endpoint)
                }
            };
            *self.0.server.lock() = Some(server);
            anyhow::Ok(endpoint)
        };
        self.0.endpoint.get_or_try_init(start).await.context("cannot start the registry")
    }

    pub(super) async fn put_blob(&self, repository: &str, blob: &Blob) -> Result<()> {
        let home = self.0.homes.lock().get(&blob.digest).cloned();
        self.endpoint().await?.put_blob(repository, blob, home.as_deref()).await?;
        self.0.homes.lock().entry(blob.digest.clone()).or_insert_with(|| repository.into());
        Ok(())
    }
}
