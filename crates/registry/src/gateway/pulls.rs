//! Reads: manifests, blobs and lists.

use anyhow::Result;
use http::header::{ACCEPT_RANGES, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, LINK, RANGE};
use http::{Method, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::json;
use shakedown_model::registry::Host;
use shakedown_tls::{Body, BoxError, full};

use super::request::RequestHead;
use super::responses::{self, DIGEST_HEADER, WithHeader};
use crate::storage::{Namespace, Repository};

pub async fn manifest(
    namespace: &Namespace,
    request: &RequestHead,
    repository: &Repository,
    reference: &str,
) -> Result<Response<Body>> {
    if let Some(index) =
        namespace.inspect(repository, |inventory| inventory.partial.get(reference).cloned())
    {
        let response =
            Response::new(full(index.manifest.clone())).with(CONTENT_TYPE, &index.media_type);
        return Ok(response
            .with(CONTENT_LENGTH, index.manifest.len())
            .with(DIGEST_HEADER, index.digest()));
    }
    if !namespace.inspect(repository, |inventory| {
        inventory.tags.contains(reference) || inventory.manifests.contains(reference)
    }) {
        return Ok(responses::error(StatusCode::NOT_FOUND, "MANIFEST_UNKNOWN", "manifest unknown"));
    }
    Ok(relay(
        namespace
            .fetch(request.method(), repository, &format!("manifests/{reference}"), None)
            .await?,
    ))
}

pub async fn blob(
    namespace: &Namespace,
    request: &RequestHead,
    repository: &Repository,
    digest: &str,
) -> Result<Response<Body>> {
    let Some(size) =
        namespace.inspect(repository, |inventory| inventory.blobs.get(digest).copied())
    else {
        return Ok(responses::error(
            StatusCode::NOT_FOUND,
            "BLOB_UNKNOWN",
            "blob unknown to registry",
        ));
    };
    let range = if request.method() == Method::GET {
        request.header(RANGE).and_then(|header| range(header, size))
    } else {
        None
    };
    if range.is_some_and(|(first, last)| first > last || first >= size) {
        return Ok(responses::empty(StatusCode::RANGE_NOT_SATISFIABLE)
            .with(CONTENT_RANGE, format!("bytes */{size}")));
    }
    let stored =
        namespace.fetch(request.method(), repository, &format!("blobs/{digest}"), range).await?;
    Ok(relay(stored).with(CONTENT_TYPE, "application/octet-stream").with(ACCEPT_RANGES, "bytes"))
}

pub fn tags(
    namespace: &Namespace,
    request: &RequestHead,
    repository: &Repository,
) -> Response<Body> {
    namespace.inspect(repository, |inventory| {
        if inventory.manifests.is_empty() {
            return responses::error(
                StatusCode::NOT_FOUND,
                "NAME_UNKNOWN",
                "repository name not known to registry",
            );
        }
        page(request, &inventory.tags, |tags| json!({"name": repository.name, "tags": tags}))
    })
}

pub fn catalog(namespace: &Namespace, request: &RequestHead, host: &Host) -> Response<Body> {
    page(request, &namespace.catalog(host), |names| json!({"repositories": names}))
}

/// The first `n` of the sorted `names` that come after `last`, with a link to the rest.
fn page<'a>(
    request: &RequestHead,
    names: impl IntoIterator<Item = &'a String>,
    document: impl FnOnce(&[&String]) -> serde_json::Value,
) -> Response<Body> {
    let Ok(most) = request.parameter("n").map_or(Ok(usize::MAX), |limit| limit.parse()) else {
        return responses::error(
            StatusCode::BAD_REQUEST,
            "PAGINATION_NUMBER_INVALID",
            "invalid number of results requested",
        );
    };
    let last = request.parameter("last").unwrap_or_default();
    let rest: Vec<_> = names.into_iter().filter(|name| **name > last).collect();
    let shown = &rest[..most.min(rest.len())];
    let response = responses::document(&document(shown));
    match shown.last() {
        Some(last) if shown.len() < rest.len() => {
            response.with(LINK, format!("<{}?last={last}&n={most}>; rel=\"next\"", request.path()))
        }
        _ => response,
    }
}

/// The first and last byte of a single range. Any other form is ignored, as HTTP allows.
fn range(header: &str, size: u64) -> Option<(u64, u64)> {
    let end = size.saturating_sub(1);
    match header.strip_prefix("bytes=")?.split_once('-')? {
        ("", length) => Some((size.saturating_sub(length.parse().ok()?), end)),
        (first, "") => Some((first.parse().ok()?, end)),
        (first, last) => Some((first.parse().ok()?, end.min(last.parse().ok()?))),
    }
}

/// Streams storage's response to the client, with only the headers that both backends send.
fn relay(stored: Response<Incoming>) -> Response<Body> {
    let (head, body) = stored.into_parts();
    let mut response =
        responses::empty(head.status).map(|_| body.map_err(BoxError::from).boxed_unsync());
    for name in [CONTENT_TYPE, CONTENT_LENGTH, CONTENT_RANGE, DIGEST_HEADER] {
        if let Some(value) = head.headers.get(&name) {
            response.headers_mut().insert(name, value.clone());
        }
    }
    response
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("bytes=2-4", Some((2, 4)))]
    #[case("bytes=2-", Some((2, 9)))]
    #[case("bytes=-3", Some((7, 9)))]
    #[case("bytes=5-99", Some((5, 9)))]
    #[case("bytes=0-1,4-5", None)]
    fn ranges_of_ten_bytes(#[case] header: &str, #[case] expected: Option<(u64, u64)>) {
        assert_eq!(super::range(header, 10), expected);
    }
}
