//! Reads: manifests, blobs and lists.

use anyhow::Result;
use http::header::{ACCEPT_RANGES, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, LINK, RANGE};
use http::{Method, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::json;
use shakedown_model::registry::Host;
use shakedown_tls::{Body, BoxError, full};

use super::answers::{self, DIGEST_HEADER, WithHeader};
use super::inquiry::Inquiry;
use crate::storage::{Namespace, Repository};

pub async fn manifest(
    namespace: &Namespace,
    inquiry: &Inquiry,
    repository: &Repository,
    reference: &str,
) -> Result<Response<Body>> {
    if let Some(index) = namespace.inspect(repository, |held| held.partial.get(reference).cloned())
    {
        let response =
            Response::new(full(index.manifest.clone())).with(CONTENT_TYPE, &index.media_type);
        return Ok(response
            .with(CONTENT_LENGTH, index.manifest.len())
            .with(DIGEST_HEADER, index.digest()));
    }
    if !namespace.inspect(repository, |held| {
        held.tags.contains(reference) || held.manifests.contains(reference)
    }) {
        return Ok(answers::error(StatusCode::NOT_FOUND, "MANIFEST_UNKNOWN", "manifest unknown"));
    }
    Ok(relay(
        namespace
            .fetch(inquiry.method(), repository, &format!("manifests/{reference}"), None)
            .await?,
    ))
}

pub async fn blob(
    namespace: &Namespace,
    inquiry: &Inquiry,
    repository: &Repository,
    digest: &str,
) -> Result<Response<Body>> {
    let Some(size) = namespace.inspect(repository, |held| held.blobs.get(digest).copied()) else {
        return Ok(answers::error(
            StatusCode::NOT_FOUND,
            "BLOB_UNKNOWN",
            "blob unknown to registry",
        ));
    };
    let range = inquiry
        .header(RANGE)
        .filter(|_| inquiry.method() == Method::GET)
        .and_then(|header| range(header, size));
    if range.is_some_and(|(first, last)| first > last || first >= size) {
        return Ok(answers::empty(StatusCode::RANGE_NOT_SATISFIABLE)
            .with(CONTENT_RANGE, format!("bytes */{size}")));
    }
    let stored =
        namespace.fetch(inquiry.method(), repository, &format!("blobs/{digest}"), range).await?;
    Ok(relay(stored).with(CONTENT_TYPE, "application/octet-stream").with(ACCEPT_RANGES, "bytes"))
}

pub fn tags(namespace: &Namespace, inquiry: &Inquiry, repository: &Repository) -> Response<Body> {
    namespace.inspect(repository, |held| {
        if held.manifests.is_empty() {
            return answers::error(
                StatusCode::NOT_FOUND,
                "NAME_UNKNOWN",
                "repository name not known to registry",
            );
        }
        page(inquiry, &held.tags, |tags| json!({"name": repository.name, "tags": tags}))
    })
}

pub fn catalog(namespace: &Namespace, inquiry: &Inquiry, host: &Host) -> Response<Body> {
    page(inquiry, &namespace.catalog(host), |names| json!({"repositories": names}))
}

/// The first `n` of the sorted `names` that come after `last`, with a link to the rest.
fn page<'a>(
    inquiry: &Inquiry,
    names: impl IntoIterator<Item = &'a String>,
    document: impl FnOnce(&[&String]) -> serde_json::Value,
) -> Response<Body> {
    let Ok(most) = inquiry.parameter("n").map_or(Ok(usize::MAX), |it| it.parse()) else {
        return answers::error(
            StatusCode::BAD_REQUEST,
            "PAGINATION_NUMBER_INVALID",
            "invalid number of results requested",
        );
    };
    let last = inquiry.parameter("last").unwrap_or_default();
    let rest = Vec::from_iter(names.into_iter().filter(|name| **name > last));
    let shown = &rest[..most.min(rest.len())];
    let response = answers::document(&document(shown));
    match shown.last().filter(|_| shown.len() < rest.len()) {
        Some(last) => {
            response.with(LINK, format!("<{}?last={last}&n={most}>; rel=\"next\"", inquiry.path()))
        }
        None => response,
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

/// Streams storage's answer on, with only the headers that both kinds of storage send.
fn relay(stored: Response<Incoming>) -> Response<Body> {
    let (head, body) = stored.into_parts();
    let mut response =
        answers::empty(head.status).map(|_| body.map_err(BoxError::from).boxed_unsync());
    for name in [CONTENT_TYPE, CONTENT_LENGTH, CONTENT_RANGE, DIGEST_HEADER] {
        response.headers_mut().extend(head.headers.get(&name).map(|value| (name, value.clone())));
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
