//! Reads a request as the API server does: a verb, a resource and a name.

use bytes::Bytes;
use http::header::USER_AGENT;
use http::request::Parts;
use http::{Method, Request, Uri};
use shakedown_model::journal::ApiRequest;
use tokio_util::sync::CancellationToken;

use super::{Call, body};

pub fn call(head: Parts, body: Bytes, connection: u64) -> Call {
    let mut request = request(&head.method, &head.uri);
    let agent = head.headers.get(USER_AGENT).and_then(|agent| agent.to_str().ok());
    request.client =
        agent.and_then(|agent| agent.split(['/', ' ']).next()).unwrap_or_default().into();
    if request.verb == "create" && request.name.is_empty() {
        request.name = body::names(&body).name;
    }
    Call {
        request,
        head,
        body,
        is_administrator: true,
        connection,
        ended: CancellationToken::new(),
    }
}

/// The call for a line such as `GET /apis`, for tests that have no cluster.
#[doc(hidden)]
pub fn made_up(line: &str, body: &str) -> Call {
    let (method, uri) = line.split_once(' ').expect("a method and a path");
    let request = Request::builder().method(method).uri(uri).body(()).expect("a valid request");
    call(request.into_parts().0, body.to_owned().into(), 0)
}

fn request(method: &Method, uri: &Uri) -> ApiRequest {
    let mut request = ApiRequest { path: uri.path().into(), ..ApiRequest::default() };
    let parts: Vec<_> = uri.path().split('/').filter(|part| !part.is_empty()).collect();
    let (group, version, below) = match parts[..] {
        ["api", version, ref below @ ..] => ("", version, below),
        ["apis", group, version, ref below @ ..] => (group, version, below),
        _ => ("", "", &[][..]),
    };
    let (namespace, below) = match below {
        ["namespaces", _] | ["namespaces", _, "status" | "finalize"] => ("", below),
        ["namespaces", namespace, below @ ..] => (*namespace, below),
        _ => ("", below),
    };
    let part = |index: usize| below.get(index).copied().unwrap_or_default().to_string();
    (request.group, request.version, request.namespace) =
        (group.into(), version.into(), namespace.into());
    (request.resource, request.name, request.subresource) = (part(0), part(1), part(2));

    let is_collection = below.len() == 1;
    let mut is_watch = false;
    for (key, value) in form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
        match &*key {
            "watch" => is_watch = matches!(&*value, "true" | "True" | "1"),
            "dryRun" => request.dry_run = true,
            "fieldSelector" if is_collection => {
                let named = value.split(',').find_map(|term| term.strip_prefix("metadata.name="));
                request.name = named.unwrap_or_default().trim_start_matches('=').into();
            }
            _ => {}
        }
    }
    request.verb = match *method {
        Method::POST => "create",
        Method::PUT => "update",
        Method::PATCH => "patch",
        Method::DELETE => "delete",
        _ if is_watch => "watch",
        _ if is_collection => "list",
        _ => "get",
    }
    .into();
    request
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("GET /apis", "get /apis", "")]
    #[case("GET /apis/apps/v1", "get /apis/apps/v1", "")]
    #[case("GET /api/v1/namespaces", "list namespaces", "")]
    #[case("PUT /api/v1/namespaces/a/finalize", "update namespaces/a/finalize", "")]
    #[case("POST /api/v1/namespaces/a/pods/b/exec", "create pods/b/exec", "a")]
    #[case(
        "PATCH /apis/x.io/v1/namespaces/a/widgets/b?dryRun=All",
        "patch widgets/b (dry run)",
        "a"
    )]
    #[case(
        "GET /apis/x.io/v1/widgets?fieldSelector=metadata.name%3Db&watch=true",
        "watch widgets/b",
        ""
    )]
    fn requests(#[case] line: &str, #[case] expected: &str, #[case] namespace: &str) {
        let request = super::made_up(line, "").request;
        assert_eq!(request.to_string(), format!("{expected} -> 0"));
        assert_eq!(request.namespace, namespace);
    }
}
