//! Writes: blob uploads and manifests.
//!
//! An upload is buffered in a file and sent to storage in one piece, since the two backends handle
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

use super::request::RequestHead;
use super::responses::{self, DIGEST_HEADER, WithHeader};
use crate::content::{Blob, Links, MANIFEST_TYPES, MAX_DOCUMENT_SIZE, Slice, digest_of};
use crate::storage::{Namespace, Repository};

/// The uploads in progress.
pub struct Uploads {
    dir: PathBuf,
    opened: AtomicU64,
    open: Mutex<HashMap<String, Repository>>,
}

impl Uploads {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, opened: AtomicU64::new(0), open: Mutex::default() }
    }

    pub async fn respond(
        &self,
        namespace: &Namespace,
        request: &RequestHead,
        repository: &Repository,
        body: Incoming,
    ) -> Result<Response<Body>> {
        let id = if request.method() == Method::POST {
            if let (Some(digest), Some(name)) =
                (request.parameter("mount"), request.parameter("from"))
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
            match request.parameter("id").filter(|id| self.open.lock().get(id) == Some(repository))
            {
                Some(id) => id,
                None => {
                    return Ok(responses::error(
                        StatusCode::NOT_FOUND,
                        "BLOB_UPLOAD_UNKNOWN",
                        "blob upload unknown to registry",
                    ));
                }
            }
        };
        let path = self.dir.join(format!("upload-{id}"));
        let mut file = OpenOptions::new().create(true).append(true).open(&path).await?;
        let start = request
            .header(CONTENT_RANGE)
            .and_then(|range| range.split('-').next()?.parse::<u64>().ok());
        let in_order = start.is_none() || start == Some(file.metadata().await?.len());
        let whole = in_order && append(&mut file, body).await?;

        // The id is in the query, so that the request log is the same whichever upload began first.
        let location = format!("/v2/{}/blobs/uploads/session?id={id}", repository.name);
        let range = format!("0-{}", file.metadata().await?.len().saturating_sub(1));
        let progress =
            |status| responses::empty(status).with(LOCATION, &location).with(RANGE, &range);
        let response = match (request.method(), request.parameter("digest")) {
            _ if !whole => return Ok(progress(StatusCode::RANGE_NOT_SATISFIABLE)),
            (&Method::GET | &Method::HEAD, _) => return Ok(progress(StatusCode::NO_CONTENT)),
            (&Method::PATCH, _) | (&Method::POST, None) => {
                return Ok(progress(StatusCode::ACCEPTED));
            }
            (&Method::DELETE, _) => responses::empty(StatusCode::NO_CONTENT),
            (_, digest) => finish(namespace, repository, Slice::whole(&path)?, digest).await?,
        };
        if self.open.lock().remove(&id).is_some() {
            fs::remove_file(path).await?;
        }
        Ok(response)
    }
}

/// Appends the body to `file`. Returns whether the client sent all of it.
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
    request: &RequestHead,
    repository: &Repository,
    reference: &str,
    body: Incoming,
) -> Result<Response<Body>> {
    let invalid =
        || responses::error(StatusCode::BAD_REQUEST, "MANIFEST_INVALID", "manifest invalid");
    let manifest = Limited::new(body, MAX_DOCUMENT_SIZE)
        .collect()
        .await
        .map(|body| body.to_bytes())
        .unwrap_or_default();
    let media_type = request
        .header(CONTENT_TYPE)
        .and_then(|header| header.split(';').next())
        .map(str::trim)
        .filter(|media_type| MANIFEST_TYPES.contains(media_type));
    let links = media_type.and_then(|media_type| Links::of(&manifest, media_type).ok());
    let Some((media_type, links)) = media_type.zip(links) else {
        return Ok(invalid());
    };
    let digest = digest_of(&manifest);
    let tag = Reference::is_tag(reference).then_some(reference);
    if tag.is_none() && reference != digest {
        return Ok(wrong_digest());
    }
    let complete = namespace.inspect(repository, |inventory| {
        links.blobs.iter().all(|blob| inventory.blobs.contains_key(blob.digest().as_ref()))
            && links
                .manifests
                .iter()
                .all(|child| inventory.manifests.contains(child.digest().as_ref()))
    });
    if !complete {
        return Ok(responses::error(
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
    responses::empty(StatusCode::CREATED).with(LOCATION, location).with(DIGEST_HEADER, digest)
}

fn wrong_digest() -> Response<Body> {
    responses::error(
        StatusCode::BAD_REQUEST,
        "DIGEST_INVALID",
        "provided digest did not match uploaded content",
    )
}
