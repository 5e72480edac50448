//! What a request asks for, in the terms of the registry API.

use http::Method;
use http::header::HeaderName;
use http::request::Parts;
use shakedown_model::registry::Reference;

/// The query parameter that tells the target of a redirect which host's content to serve.
pub const ORIGIN: &str = "origin";

/// How a client talks to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Http,
    Https,
}

impl Scheme {
    pub fn of(plain_http: bool) -> Self {
        if plain_http { Self::Http } else { Self::Https }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Https => "https",
        }
    }
}

/// The endpoint that a path names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    Ping,
    Catalog,
    Repository(String, Item),
    /// Not part of the registry API: a file, a token service, or nothing.
    Other,
}

/// An endpoint below a repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// By tag or digest.
    Manifest(String),
    Blob(String),
    Upload,
    Tags,
}

impl Route {
    pub fn of(path: &str) -> Self {
        match path {
            "/v2" | "/v2/" => Self::Ping,
            "/v2/_catalog" => Self::Catalog,
            _ => path.strip_prefix("/v2/").and_then(Self::below_repository).unwrap_or(Self::Other),
        }
    }

    fn below_repository(path: &str) -> Option<Self> {
        let (rest, last) = path.rsplit_once('/')?;
        let last = last.replace("%3A", ":");
        let (name, item) = match rest.rsplit_once('/')? {
            (name, "manifests") if Reference::is_tag(&last) || Reference::is_digest(&last) => {
                (name, Item::Manifest(last))
            }
            (name, "blobs") if Reference::is_digest(&last) => (name, Item::Blob(last)),
            (name, "tags") if last == "list" => (name, Item::Tags),
            (name, "uploads") => (name.strip_suffix("/blobs")?, Item::Upload),
            _ => return None,
        };
        Reference::is_repository(name).then(|| Self::Repository(name.into(), item))
    }
}

/// The head of a request.
#[derive(Debug)]
pub struct RequestHead {
    pub scheme: Scheme,
    /// As the client wrote it, without a default port.
    pub host: String,
    pub route: Route,
    pub head: Parts,
}

impl RequestHead {
    pub fn method(&self) -> &Method {
        &self.head.method
    }

    pub fn path(&self) -> &str {
        self.head.uri.path()
    }

    pub fn is_read(&self) -> bool {
        matches!(*self.method(), Method::GET | Method::HEAD)
    }

    pub fn header(&self, name: HeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// Each value of a parameter of the query.
    pub fn parameters(&self, name: &str) -> impl Iterator<Item = String> {
        let pairs = form_urlencoded::parse(self.head.uri.query().unwrap_or_default().as_bytes());
        pairs.filter(move |(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        self.parameters(name).next()
    }
}

/// `authority` without any `USER:PASSWORD@`, which must not reach the request log.
pub fn without_login(authority: &str) -> &str {
    authority.rsplit('@').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::{Item, Route};

    #[rstest::rstest]
    #[case("/v2/docker.io/a/manifests/1.0", Some(("docker.io/a", Item::Manifest("1.0".into()))))]
    #[case("/v2/p/v2/a/manifests/1", Some(("p/v2/a", Item::Manifest("1".into()))))]
    #[case("/v2/manifests/blobs/uploads/", Some(("manifests", Item::Upload)))]
    #[case("/v2/a/tags/list", Some(("a", Item::Tags)))]
    #[case("/v2/a//b/manifests/1", None)]
    #[case("/v2/a/../b/manifests/1", None)]
    #[case("/v2/a/manifests/1:1", None)]
    #[case("/v2/a/blobs/latest", None)]
    #[case("/p/v2/a/manifests/1", None)]
    fn routes(#[case] path: &str, #[case] expected: Option<(&str, Item)>) {
        let expected =
            expected.map_or(Route::Other, |(name, item)| Route::Repository(name.into(), item));
        assert_eq!(Route::of(path), expected);
    }
}
