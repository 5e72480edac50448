//! Reads a request as the API server does: a verb, a resource and a name.

use http::{Method, Uri};
use serde::Deserialize;
use shakedown_model::journal::ApiRequest;

const PROTOBUF_MAGIC: &[u8] = b"k8s\0";

pub fn request(method: &Method, uri: &Uri) -> ApiRequest {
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

/// The name of the object in a request's body, be that JSON, YAML or protobuf.
pub fn name_in(body: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Object {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    struct Metadata {
        name: String,
    }
    if let Some(envelope) = body.strip_prefix(PROTOBUF_MAGIC) {
        // The envelope's `raw`, the object's `metadata`, and its `name`.
        let name = [2, 1, 1].into_iter().try_fold(envelope, field)?;
        return String::from_utf8(name.into()).ok();
    }
    let object = serde_json::from_slice::<Object>(body)
        .ok()
        .or_else(|| serde_yaml::from_slice(body).ok())?;
    Some(object.metadata.name)
}

/// A field of a protobuf message in which only fields with a length come before it.
fn field(mut message: &[u8], number: usize) -> Option<&[u8]> {
    loop {
        let (key, length) = (varint(&mut message)?, varint(&mut message)?);
        let (value, rest) = message.split_at_checked(length).filter(|_| key & 7 == 2)?;
        if key >> 3 == number {
            return Some(value);
        }
        message = rest;
    }
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let length = bytes.iter().take(5).position(|byte| *byte < 0x80)? + 1;
    let digits = bytes.split_off(..length)?;
    Some(digits.iter().rev().fold(0, |value, digit| value << 7 | usize::from(digit & 0x7f)))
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
        let (method, uri) = line.split_once(' ').unwrap();
        let request = super::request(&method.parse().unwrap(), &uri.parse().unwrap());
        assert_eq!(request.to_string(), format!("{expected} -> 0"));
        assert_eq!(request.namespace, namespace);
    }

    #[rstest]
    #[case::json(br#"{"kind": "Pod", "metadata": {"name": "web"}}"#, Some("web"))]
    #[case::yaml(b"metadata:\n  name: web\n", Some("web"))]
    #[case::protobuf(b"k8s\0\x0a\x02v1\x12\x07\x0a\x05\x0a\x03web", Some("web"))]
    #[case::protobuf_cut_short(b"k8s\0\x0a\x02v1\x12\x07\x0a", None)]
    #[case::generated(br#"{"metadata": {"generateName": "web-"}}"#, None)]
    fn names(#[case] body: &[u8], #[case] name: Option<&str>) {
        assert_eq!(super::name_in(body).as_deref(), name);
    }
}
