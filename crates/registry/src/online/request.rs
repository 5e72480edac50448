//! One request that may be forwarded to a real host.

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_ENCODING, CONTENT_TYPE, HeaderName};
use http::{HeaderMap, Method};

use crate::content::digest_of;

/// git asks for commits with a POST to this path, which changes nothing.
const GIT_FETCH: &str = "/git-upload-pack";
pub const GIT_PROTOCOL: HeaderName = HeaderName::from_static("git-protocol");

/// A request, without the client's credentials.
#[derive(Clone)]
pub struct UpstreamRequest {
    pub method: Method,
    pub url: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Whether the client may be left to follow a redirect.
    pub passes_redirects: bool,
}

impl UpstreamRequest {
    pub fn new(method: Method, url: String, sent: &HeaderMap) -> Self {
        let is_post = method == Method::POST;
        let is_kept = |name: &HeaderName| {
            [ACCEPT, GIT_PROTOCOL].contains(name)
                || (is_post && [CONTENT_TYPE, CONTENT_ENCODING].contains(name))
        };
        let kept = sent.iter().filter(|(name, _)| is_kept(name));
        let headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        // git follows no redirect of a POST.
        Self { method, url, headers, body: Bytes::new(), passes_redirects: !is_post }
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self.method, Method::GET | Method::HEAD)
            || (self.method == Method::POST
                && self.url.ends_with(GIT_FETCH)
                && self.url_without_query() == self.url)
    }

    /// The file name of the request's recording. For a plain GET, the name is part of the
    /// recordings' format.
    pub fn file_name(&self) -> String {
        let values = |name| {
            let values = self.headers.get_all(name).iter().flat_map(|value| value.to_str());
            values.collect::<Vec<_>>().join(", ")
        };
        let accept = Some(values(ACCEPT)).filter(|accept| !accept.is_empty());
        let mut key = format!("{} {}", self.url, accept.as_deref().unwrap_or("*/*"));
        if self.method != Method::GET || self.headers.contains_key(GIT_PROTOCOL) {
            key += &format!(" {} {} {}", self.method, values(GIT_PROTOCOL), digest_of(&self.body));
        }
        digest_of(key.as_bytes()).replace(':', "-")
    }

    /// The URL without its query, which may be a secret.
    pub fn url_without_query(&self) -> &str {
        self.url.split('?').next().unwrap_or_default()
    }
}
