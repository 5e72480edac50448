//! Passes a request that the gateway cannot answer on to the recordings.

use http::{Method, Response};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use shakedown_model::registry::Host;
use shakedown_tls::Body;

use super::inquiry::{Inquiry, ORIGIN, Route};
use super::sites::Site;
use crate::Recordings;
use crate::content::LARGEST_DOCUMENT;
use crate::online::Read;

/// No write is ever passed on.
pub async fn answer(
    recordings: &Recordings,
    site: &Site,
    inquiry: &Inquiry,
    body: &mut Option<Incoming>,
) -> Option<Response<Body>> {
    let target = inquiry.head.uri.path_and_query()?;
    let (host, target) = match inquiry.parameter(ORIGIN) {
        Some(origin) if site.stands_in => (origin.to_string(), target.path()),
        _ => (inquiry.host.clone(), target.as_str()),
    };
    // Docker Hub's plain name is not where its registry is.
    let real = if host == "docker.io" { "registry-1.docker.io" } else { &host };
    let url = format!("{}://{real}{target}", inquiry.scheme.as_str());
    let mut read = Read::new(inquiry.method().clone(), url, &inquiry.head.headers);
    if !read.changes_nothing() {
        let why = format!("it is a {}, and nothing is written to a real host", read.method);
        recordings.note_failure(read.shown(), why);
        return None;
    }
    if read.method == Method::POST {
        read.body = Limited::new(body.take()?, LARGEST_DOCUMENT).collect().await.ok()?.to_bytes();
    }
    // A registry's faults act on its own paths, and not on those of its storage.
    read.shows_redirects &= inquiry.route == Route::Other;
    recordings.answer(host.parse::<Host>().ok()?.as_str(), read).await
}
