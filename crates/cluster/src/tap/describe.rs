//! Parses a request as the API server does: a verb, a resource and a name.

use bytes::Bytes;
use http::header::USER_AGENT;
use http::request::Parts;
use http::{Method, Request, Uri};
use shakedown_model::journal::ApiRequest;
use tokio_util::sync::CancellationToken;

use super::{Call, body};

pub fn call(head: Parts, body: Bytes, connection: u64) -> Call {
    let mut request = request(&head.method, &head.uri);
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
    let agent = header(USER_AGENT.as_str()).unwrap_or_default();
    request.client = agent.split(['/', ' ']).next().unwrap_or_default().into();
    let detail = &mut request.detail;
    detail.command = header("kubectl-command").unwrap_or(&request.client).into();
    detail.process = header("kubectl-session").map_or(connection.to_string(), Into::into);
    detail.is_process_known = header("kubectl-session").is_some();
    detail.is_server_side_apply =
        header("content-type").is_some_and(|value| value.contains("apply-patch"));
    if detail.manager.is_empty() {
        detail.manager = agent.split('/').next().unwrap_or_default().into();
    }
    if request.resource == "secrets" && !body.is_empty() {
        detail.secrets = body::secret_values(&body);
    }
    detail.connection = connection;
    match &*request.verb {
        "create" if request.name.is_empty() => request.name = body::metadata(&body).name,
        "update" | "patch" => {
            request.detail.is_conditional = !body::metadata(&body).resource_version.is_empty()
        }
        "delete" if !body.is_empty() => request.dry_run = body::is_dry_delete(&body),
        _ => {}
    }
    if matches!(&*request.resource, "deployments" | "statefulsets") && request.is_write() {
        request.detail.sets_replicas = request.subresource.is_empty() && body::has_replicas(&body);
    }
    let mut call = Call {
        request,
        head,
        body,
        is_administrator: true,
        player: None,
        ended: CancellationToken::new(),
    };
    call.request.detail.is_filled_in_later = match &*call.request.resource {
        "secrets" => call.mentions("kubernetes.io/service-account-token"),
        "clusterroles" => call.mentions("aggregationRule"),
        _ => false,
    };
    call.request.detail.may_linger = match (&*call.request.verb, &*call.request.resource) {
        ("delete", _) => call.mentions("Foreground"),
        (_, "services") => call.mentions("LoadBalancer"),
        // The colon rules out a Role, which may name `finalizers` as a subresource.
        _ => call.mentions(r#""finalizers":"#),
    };
    call
}

/// The call for a line such as `GET /apis`, for tests that have no cluster.
#[doc(hidden)]
pub fn fake_call(line: &str, body: &str) -> Call {
    let (method, uri) = line.split_once(' ').expect("a method and a path");
    let request = Request::builder().method(method).uri(uri).body(()).expect("a valid request");
    call(request.into_parts().0, body.to_owned().into(), 0)
}

fn request(method: &Method, uri: &Uri) -> ApiRequest {
    let mut request = ApiRequest { path: uri.path().into(), ..ApiRequest::default() };
    let parts: Vec<_> = uri.path().split('/').filter(|part| !part.is_empty()).collect();
    let (group, version, rest) = match parts[..] {
        ["api", version, ref rest @ ..] => ("", version, rest),
        ["apis", group, version, ref rest @ ..] => (group, version, rest),
        _ => ("", "", &[][..]),
    };
    // The legacy form of a watch has `watch` in its path.
    let (mut is_watch, rest) = match rest {
        ["watch", rest @ ..] => (true, rest),
        _ => (false, rest),
    };
    let (namespace, rest) = match rest {
        ["namespaces", _] | ["namespaces", _, "status" | "finalize"] => ("", rest),
        ["namespaces", namespace, rest @ ..] => (*namespace, rest),
        _ => ("", rest),
    };
    let part = |index: usize| rest.get(index).copied().unwrap_or_default().to_string();
    request.group = group.into();
    request.version = version.into();
    request.namespace = namespace.into();
    request.resource = part(0);
    request.name = part(1);
    request.subresource = part(2);

    let is_collection = rest.len() == 1;
    for (key, value) in form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
        match &*key {
            "watch" => is_watch = matches!(&*value, "true" | "True" | "1"),
            "dryRun" => request.dry_run = true,
            "continue" => request.detail.is_later_page = !value.is_empty(),
            "fieldManager" => request.detail.manager = value.into(),
            "labelSelector" => request.detail.label_selector = value.into(),
            "fieldSelector" if is_collection => {
                request.detail.field_selector = value.to_string();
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
    #[case("GET /api/v1/watch/namespaces/a/pods/b", "watch pods/b", "a")]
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
        let request = super::fake_call(line, "").request;
        assert_eq!(request.to_string(), format!("{expected} -> 0"));
        assert_eq!(request.namespace, namespace);
    }

    #[rstest]
    #[case(r#"{"dryRun": ["All"]}"#, true)]
    #[case(r#"{"propagationPolicy": "Background"}"#, false)]
    fn reads_dry_run_from_the_body_of_a_delete(#[case] body: &str, #[case] is_dry: bool) {
        assert_eq!(super::fake_call("DELETE /api/v1/namespaces/a", body).request.dry_run, is_dry);
    }
}
