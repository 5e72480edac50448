//! Forwards a request for missing content to the recordings.

use http::{Method, Response};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use shakedown_model::registry::Host;
use shakedown_tls::Body;

use super::request::{ORIGIN, RequestHead, Route};
use super::sites::Site;
use crate::Recordings;
use crate::content::MAX_DOCUMENT_SIZE;
use crate::online::UpstreamRequest;

/// Never forwards a write.
pub async fn respond(
    recordings: &Recordings,
    site: &Site,
    request: &RequestHead,
    body: &mut Option<Incoming>,
) -> Option<Response<Body>> {
    let target = request.head.uri.path_and_query()?;
    let (host, target) = match request.parameter(ORIGIN) {
        Some(origin) if site.is_redirect_target => (origin.to_string(), target.path()),
        _ => (request.host.clone(), target.as_str()),
    };
    // Docker Hub's registry is not at `docker.io`.
    let real = if host == "docker.io" { "registry-1.docker.io" } else { &host };
    let url = format!("{}://{real}{target}", request.scheme.as_str());
    let mut upstream = UpstreamRequest::new(request.method().clone(), url, &request.head.headers);
    if !upstream.is_read_only() {
        let why = format!("it is a {}, and nothing is written to a real host", upstream.method);
        recordings.record_failure(upstream.url_without_query(), why);
        return None;
    }
    if upstream.method == Method::POST {
        upstream.body =
            Limited::new(body.take()?, MAX_DOCUMENT_SIZE).collect().await.ok()?.to_bytes();
    }
    // A registry's faults act on its own paths, and not on those of its blob storage, so hide
    // redirects to that.
    upstream.passes_redirects &= request.route == Route::Other;
    recordings.respond(host.parse::<Host>().ok()?.as_str(), upstream).await
}
