//! Writes: blob uploads and manifests.
//!
//! An upload gathers in a file and goes to storage whole, since the two kinds of storage take
//! chunks differently.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use http::header::{CONTENT_RANGE, CONTENT_TYPE, LOCATION, RANGE};
use http::{Method, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use parking_lot::Mutex;
use shakedown_model::registry::Reference;
use shakedown_tls::Body;
use tokio::fs::{self, OpenOptions};
use tokio::io::AsyncWriteExt;

use super::answers::{self, DIGEST_HEADER, WithHeader};
use super::inquiry::Inquiry;
use crate::content::{Blob, LARGEST_DOCUMENT, Links, MANIFEST_TYPES, Slice, digest_of};
use crate::storage::{Namespace, Repository};

/// The uploads that are under way.
pub struct Uploads {
    folder: PathBuf,
    opened: AtomicU64,
    open: Mutex<HashMap<String, Repository>>,
}

impl Uploads {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, opened: AtomicU64::new(0), open: Mutex::default() }
    }

    pub async fn answer(
        &self,
        namespace: &Namespace,
        inquiry: &Inquiry,
        repository: &Repository,
        body: Incoming,
    ) -> Result<Response<Body>> {
        let id = if inquiry.method() == Method::POST {
            if let (Some(digest), Some(name)) =
                (inquiry.parameter("mount"), inquiry.parameter("from"))
                && namespace
                    .mount(repository, &digest, &Repository { host: repository.host.clone(), name })
                    .await?
            {
                return Ok(created(repository, "blobs", &digest));
            }
            let id = self.opened.fetch_add(1, Ordering::Relaxed).to_string();
            self.open.lock().insert(id.clone(), repository.clone());
            id
        } else {
            match inquiry.parameter("id").filter(|id| self.open.lock().get(id) == Some(repository))
            {
                Some(id) => id,
                None => {
                    return Ok(answers::error(
                        StatusCode::NOT_FOUND,
                        "BLOB_UPLOAD_UNKNOWN",
                        "blob upload unknown to registry",
                    ));
                }
            }
        };
        let path = self.folder.join(format!("upload-{id}"));
        let mut file = OpenOptions::new().create(true).append(true).open(&path).await?;
        let start = inquiry
            .header(CONTENT_RANGE)
            .and_then(|range| range.split('-').next()?.parse::<u64>().ok());
        let in_order = start.is_none() || start == Some(file.metadata().await?.len());
        let whole = in_order && append(&mut file, body).await?;

        // The id is in the query, so that the journal reads the same whichever upload began first.
        let location = format!("/v2/{}/blobs/uploads/session?id={id}", repository.name);
        let range = format!("0-{}", file.metadata().await?.len().saturating_sub(1));
        let progress =
            |status| answers::empty(status).with(LOCATION, &location).with(RANGE, &range);
        let response = match (inquiry.method(), inquiry.parameter("digest")) {
            _ if !whole => return Ok(progress(StatusCode::RANGE_NOT_SATISFIABLE)),
            (&Method::GET | &Method::HEAD, _) => return Ok(progress(StatusCode::NO_CONTENT)),
            (&Method::PATCH, _) | (&Method::POST, None) => {
                return Ok(progress(StatusCode::ACCEPTED));
            }
            (&Method::DELETE, _) => answers::empty(StatusCode::NO_CONTENT),
            (_, digest) => finish(namespace, repository, Slice::whole(&path)?, digest).await?,
        };
        if self.open.lock().remove(&id).is_some() {
            fs::remove_file(path).await?;
        }
        Ok(response)
    }
}

/// Returns whether the client sent all that it announced.
async fn append(file: &mut fs::File, mut body: Incoming) -> Result<bool> {
    let whole = loop {
        match body.frame().await {
            Some(Ok(frame)) => file.write_all(&frame.into_data().unwrap_or_default()).await?,
            end => break end.is_none(),
        }
    };
    file.flush().await?;
    Ok(whole)
}

async fn finish(
    namespace: &Namespace,
    repository: &Repository,
    upload: Slice,
    digest: Option<String>,
) -> Result<Response<Body>> {
    let blob = tokio::task::spawn_blocking(|| Blob::hashing(upload)).await??;
    if digest.as_ref() != Some(&blob.digest) {
        return Ok(wrong_digest());
    }
    namespace.put_blob(repository, &blob).await?;
    Ok(created(repository, "blobs", &blob.digest))
}

pub async fn manifest(
    namespace: &Namespace,
    inquiry: &Inquiry,
    repository: &Repository,
    reference: &str,
    body: Incoming,
) -> Result<Response<Body>> {
    let invalid =
        || answers::error(StatusCode::BAD_REQUEST, "MANIFEST_INVALID", "manifest invalid");
    let manifest = Limited::new(body, LARGEST_DOCUMENT)
        .collect()
        .await
        .map(|body| body.to_bytes())
        .unwrap_or_default();
    let media_type = inquiry
        .header(CONTENT_TYPE)
        .and_then(|it| it.split(';').next())
        .map(str::trim)
        .filter(|media_type| MANIFEST_TYPES.contains(media_type));
    let links = media_type.and_then(|media_type| Links::of(&manifest, media_type).ok());
    let Some((media_type, links)) = media_type.zip(links) else {
        return Ok(invalid());
    };
    let digest = digest_of(&manifest);
    let tag = Some(reference).filter(|reference| Reference::is_tag(reference));
    if tag.is_none() && reference != digest {
        return Ok(wrong_digest());
    }
    let complete = namespace.inspect(repository, |held| {
        links.blobs.iter().all(|blob| held.blobs.contains_key(blob.digest().as_ref()))
            && links.manifests.iter().all(|child| held.manifests.contains(child.digest().as_ref()))
    });
    if !complete {
        return Ok(answers::error(
            StatusCode::BAD_REQUEST,
            "MANIFEST_BLOB_UNKNOWN",
            "blob unknown to registry",
        ));
    }
    namespace.put_manifest(repository, tag, media_type, manifest).await?;
    Ok(created(repository, "manifests", &digest))
}

fn created(repository: &Repository, kind: &str, digest: &str) -> Response<Body> {
    let location = format!("/v2/{}/{kind}/{digest}", repository.name);
    answers::empty(StatusCode::CREATED).with(LOCATION, location).with(DIGEST_HEADER, digest)
}

fn wrong_digest() -> Response<Body> {
    answers::error(
        StatusCode::BAD_REQUEST,
        "DIGEST_INVALID",
        "provided digest did not match uploaded content",
    )
}
