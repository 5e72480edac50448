//! One gateway's share of the storage.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RANGE};
use http::{Method, Request, Response};
use hyper::body::Incoming;
use parking_lot::Mutex;
use shakedown_model::registry::Host;
use shakedown_tls::full;

use super::Storage;
use crate::content::{Artifact, Blob, MANIFEST_TYPES, digest_of};

/// A repository as a subject knows it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Repository {
    pub host: Host,
    pub name: String,
}

/// What one repository holds.
///
/// The two storage backends differ in what they share between repositories and in how they list, so
/// the inventory decides what exists, and only the bytes come from storage.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// The size for each digest.
    pub blobs: BTreeMap<String, u64>,
    pub manifests: BTreeSet<String>,
    pub tags: BTreeSet<String>,
    /// By tag and by digest, the indexes that storage would refuse because they lack a platform.
    pub partial: BTreeMap<String, Artifact>,
}

/// Repositories that no other gateway sees.
pub struct Namespace {
    storage: Storage,
    prefix: String,
    inventories: Mutex<BTreeMap<Repository, Inventory>>,
}

impl Namespace {
    pub fn new(storage: &Storage) -> Self {
        let prefix = format!("{:016x}", rand::random::<u64>());
        Self { storage: storage.clone(), prefix, inventories: Mutex::default() }
    }

    /// Hashed, since `HOST:PORT` is not valid in a repository name, and names have a length limit.
    fn stored_name(&self, repository: &Repository) -> String {
        let digest = digest_of(format!("{}/{}", repository.host, repository.name).as_bytes());
        format!("{}/{}", self.prefix, digest.trim_start_matches("sha256:"))
    }

    /// Calls `read` with a repository's inventory, which is empty if the repository does not exist.
    pub fn inspect<T>(&self, repository: &Repository, read: impl FnOnce(&Inventory) -> T) -> T {
        read(self.inventories.lock().get(repository).unwrap_or(&Inventory::default()))
    }

    fn record(&self, repository: &Repository, change: impl FnOnce(&mut Inventory)) {
        change(self.inventories.lock().entry(repository.clone()).or_default());
    }

    /// The names of a host's repositories, in order.
    pub fn catalog(&self, host: &Host) -> Vec<String> {
        let inventories = self.inventories.lock();
        let listed = inventories.iter().filter(|(repository, inventory)| {
            repository.host == *host && !inventory.manifests.is_empty()
        });
        listed.map(|(repository, _)| repository.name.clone()).collect()
    }

    /// Stores an artifact and all that it points to, under a tag or else its digest.
    pub async fn put(
        &self,
        repository: &Repository,
        tag: Option<&str>,
        artifact: &Artifact,
    ) -> Result<()> {
        for child in &artifact.children {
            Box::pin(self.put(repository, None, child)).await?;
        }
        for blob in &artifact.blobs {
            self.put_blob(repository, blob).await?;
        }
        if artifact.is_partial() {
            self.record(repository, |inventory| {
                let references = tag.map(String::from).into_iter().chain([artifact.digest()]);
                inventory.partial.extend(references.map(|reference| (reference, artifact.clone())));
                inventory.manifests.insert(artifact.digest());
                if let Some(tag) = tag {
                    inventory.tags.insert(tag.into());
                }
            });
            return Ok(());
        }
        self.put_manifest(repository, tag, &artifact.media_type, artifact.manifest.clone()).await
    }

    pub async fn put_blob(&self, repository: &Repository, blob: &Blob) -> Result<()> {
        self.storage.put_blob(&self.stored_name(repository), blob).await?;
        self.record(repository, |inventory| {
            inventory.blobs.insert(blob.digest.clone(), blob.size);
        });
        Ok(())
    }

    /// Mounts a blob from the repository `from`. Returns whether `from` has the blob.
    pub async fn mount(
        &self,
        repository: &Repository,
        digest: &str,
        from: &Repository,
    ) -> Result<bool> {
        let Some(size) = self.inspect(from, |inventory| inventory.blobs.get(digest).copied())
        else {
            return Ok(false);
        };
        let endpoint = self.storage.endpoint().await?;
        endpoint.mount(&self.stored_name(repository), digest, &self.stored_name(from)).await?;
        self.record(repository, |inventory| {
            inventory.blobs.insert(digest.into(), size);
        });
        Ok(true)
    }

    pub async fn put_manifest(
        &self,
        repository: &Repository,
        tag: Option<&str>,
        media_type: &str,
        manifest: Bytes,
    ) -> Result<()> {
        let digest = digest_of(&manifest);
        let path =
            format!("/v2/{}/manifests/{}", self.stored_name(repository), tag.unwrap_or(&digest));
        let request = Request::put(path).header(CONTENT_TYPE, media_type).body(full(manifest))?;
        self.storage.endpoint().await?.checked(request).await?;
        self.record(repository, |inventory| {
            inventory.manifests.insert(digest);
            if let Some(tag) = tag {
                inventory.partial.remove(tag);
                inventory.tags.insert(tag.into());
            }
        });
        Ok(())
    }

    /// Asks storage for something that the inventory lists. `item` is `manifests/...` or `blobs/...`.
    pub async fn fetch(
        &self,
        method: &Method,
        repository: &Repository,
        item: &str,
        range: Option<(u64, u64)>,
    ) -> Result<Response<Incoming>> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("/v2/{}/{item}", self.stored_name(repository)))
            // Or else Distribution would convert or withhold a manifest, where crane's registry would not.
            .header(ACCEPT, MANIFEST_TYPES.join(","));
        if let Some((first, last)) = range {
            request = request.header(RANGE, format!("bytes={first}-{last}"));
        }
        self.storage.endpoint().await?.checked(request.body(full(""))?).await
    }
}
