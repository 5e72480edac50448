//! What a simulated webhook or aggregated API responds, and how a `caBundle` is changed to trust it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use shakedown_model::ca_bundle::BundleProblem;
use shakedown_tls::{Identity, has_certificate};

use crate::views::{ClientConfig, Data, ObjectReference, WebhookConfiguration, view, views};

views! {
    /// An AdmissionReview or a ConversionReview.
    struct Review { api_version: String, kind: String, request: ReviewRequest }
    struct ReviewRequest { uid: String, objects: Vec<Value>, #[serde(rename = "desiredAPIVersion")] desired_version: String }
}

/// What to do with one `caBundle`.
#[derive(PartialEq)]
pub enum Edit {
    Keep,
    /// The edit depends on a Pod that has yet to start.
    Later,
    Fill(Vec<u8>),
    Extend(Vec<u8>),
}

/// The JSON pointer, the Service and the bundle of each client config for which the server verifies a Service's certificate.
pub fn client_configs(object: &Value) -> Vec<(String, ObjectReference, String)> {
    let WebhookConfiguration { webhooks } = view(object);
    let hooks = (0..webhooks.len()).map(|n| format!("/webhooks/{n}/clientConfig"));
    let others = ["/spec", "/spec/conversion/webhook/clientConfig"].map(String::from);
    let verified = hooks.chain(others).filter_map(|pointer| {
        let config: ClientConfig = view(object.pointer(&pointer)?);
        (!config.skips_verification).then_some((pointer, config.service?, config.ca_bundle))
    });
    verified.collect()
}

/// The object to write, and whether its bundles are extended. Filling comes first, in a write of its own.
pub fn apply(object: &Value, edits: &[(String, Edit)]) -> Option<(Value, bool)> {
    let mut filled = object.clone();
    let mut extended = object.clone();
    for (pointer, edit) in edits {
        let (copy, bundle) = match edit {
            Edit::Keep | Edit::Later => continue,
            Edit::Fill(bundle) => (&mut filled, bundle),
            Edit::Extend(bundle) => (&mut extended, bundle),
        };
        copy.pointer_mut(pointer)?["caBundle"] = BASE64_STANDARD.encode(bundle).into();
    }
    [(filled, false), (extended, true)].into_iter().find(|(copy, _)| copy != object)
}

/// Each way of pairing a certificate in `secret` with a key in it.
fn identities(secret: &Data) -> Vec<Identity> {
    let values = secret.data.values().flatten().flat_map(|value| BASE64_STANDARD.decode(value));
    let texts: Vec<_> = values.flat_map(String::from_utf8).collect();
    let with = |marker: &'static str| texts.iter().filter(move |text| text.contains(marker));
    let pairs = with("CERTIFICATE-----").flat_map(|certificate| {
        with("PRIVATE KEY-----")
            .map(|key| Identity { certificate_pem: certificate.clone(), key_pem: key.clone() })
    });
    pairs.collect()
}

/// A certificate and key in `secret` that `bundle` trusts for `host`.
pub fn trusted_identity(secret: &Data, bundle: &[u8], host: &str) -> Option<Identity> {
    identities(secret).into_iter().find(|identity| identity.is_trusted(bundle, host))
}

/// What is wrong with `bundle`, and the Secret that shows it. The Pods behind `host` have `mounted` some of the `secrets`.
pub fn bundle_problem(
    bundle: &[u8],
    host: &str,
    secrets: &[Data],
    mounted: &[&str],
) -> Option<(BundleProblem, String)> {
    if !has_certificate(bundle) {
        return Some((BundleProblem::Placeholder, String::new()));
    }
    if secrets.iter().any(|secret| trusted_identity(secret, bundle, host).is_some()) {
        return None;
    }
    let mut found = (BundleProblem::UnknownCertificate, String::new());
    for secret in secrets.iter().filter(|secret| mounted.contains(&&*secret.metadata.name)) {
        for identity in identities(secret) {
            let problem = match (identity.is_for(host), identity.is_signed_by(bundle)) {
                (Some(true), Some(false)) => BundleProblem::OtherAuthority,
                (Some(false), Some(true)) => BundleProblem::OtherName,
                // Go may accept this certificate, though rustls cannot verify it.
                (Some(true), None) => {
                    return Some((BundleProblem::UnknownCertificate, String::new()));
                }
                // The certificate has another use, such as client authentication.
                _ => continue,
            };
            found = (problem, secret.metadata.name.clone());
        }
    }
    Some(found)
}

/// Allows every admission, converts by changing `apiVersion` only, and discovers no resources.
pub fn response(path: &str, review: &Value) -> Option<Value> {
    let Review { api_version, kind, mut request } = view(review);
    let response = match kind.as_str() {
        "AdmissionReview" => json!({"uid": request.uid, "allowed": true}),
        "ConversionReview" => {
            for object in &mut request.objects {
                object["apiVersion"] = request.desired_version.clone().into();
            }
            json!({"uid": request.uid, "result": {"status": "Success"}, "convertedObjects": request.objects})
        }
        _ => {
            let version =
                path.strip_prefix("/apis/").filter(|rest| rest.split('/').count() == 2)?;
            return Some(
                json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": version, "resources": []}),
            );
        }
    };
    Some(json!({"apiVersion": api_version, "kind": kind, "response": response}))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::views::parse;

    #[rstest]
    #[case::right("hook.a.svc", true, true, None)]
    #[case::right_and_not_mounted("hook.a.svc", true, false, None)]
    #[case::another_authority("hook.a.svc", false, true, Some(BundleProblem::OtherAuthority))]
    #[case::another_name("hook.b.svc", true, true, Some(BundleProblem::OtherName))]
    #[case::unrelated("db.a.svc", false, true, Some(BundleProblem::UnknownCertificate))]
    #[case::not_mounted("hook.a.svc", false, false, Some(BundleProblem::UnknownCertificate))]
    fn finds_the_problem_of_a_bundle(
        #[case] name: &str,
        #[case] is_signed: bool,
        #[case] is_mounted: bool,
        #[case] expected: Option<BundleProblem>,
    ) {
        // Two calls of Helm's `genCA` give authorities with one name.
        let [signer, other] = ["ca", "ca"].map(|name| shakedown_tls::Authority::new(name).unwrap());
        let Identity { certificate_pem, key_pem } = signer.server(&[name]).unwrap();
        let [certificate, key] = [certificate_pem, key_pem].map(|pem| BASE64_STANDARD.encode(pem));
        let secret =
            view(&json!({"metadata": {"name": "tls"}, "data": {"a": certificate, "b": key}}));
        let bundle = if is_signed { signer } else { other }.certificate_pem();
        let mounted = if is_mounted { "tls" } else { "other" };
        let found = bundle_problem(bundle.as_bytes(), "hook.a.svc", &[secret], &[mounted]);
        assert_eq!(found.map(|(problem, _)| problem), expected);
    }

    #[rstest]
    #[case("webhooks: [{clientConfig: {url: u}}, {clientConfig: {service: {}}}]", &["/webhooks/1/clientConfig"])]
    #[case("spec: {service: {name: a}}", &["/spec"])]
    #[case("spec: {service: {name: a}, insecureSkipTLSVerify: true}", &[])]
    #[case("spec: {service: null}", &[])]
    #[case("spec: {conversion: {webhook: {clientConfig: {service: {}}}}}", &["/spec/conversion/webhook/clientConfig"])]
    fn finds_the_verified_client_configs(#[case] object: &str, #[case] expected: &[&str]) {
        let configs = client_configs(&parse(object));
        assert_eq!(configs.iter().map(|(pointer, ..)| pointer).collect::<Vec<_>>(), expected);
    }

    #[rstest]
    #[case(Edit::Keep, Edit::Later, None)]
    #[case(Edit::Keep, Edit::Extend(b"b".into()), Some(("{a: {unknown: 1}, b: {caBundle: Yg==}}", true)))]
    #[case(Edit::Fill(b"a".into()), Edit::Extend(b"b".into()), Some(("{a: {unknown: 1, caBundle: YQ==}, b: {}}", false)))]
    fn edits_only_the_bundles(
        #[case] a: Edit,
        #[case] b: Edit,
        #[case] expected: Option<(&str, bool)>,
    ) {
        let written =
            apply(&parse("{a: {unknown: 1}, b: {}}"), &[("/a".into(), a), ("/b".into(), b)]);
        assert_eq!(written, expected.map(|(object, is_extended)| (parse(object), is_extended)));
    }

    #[rstest]
    #[case(
        "/",
        "{kind: AdmissionReview, request: {uid: u}}",
        "/response",
        Some("{uid: u, allowed: true}")
    )]
    #[case(
        "/",
        "{kind: ConversionReview, request: {desiredAPIVersion: v2, objects: [{apiVersion: v1, a: b}]}}",
        "/response/convertedObjects",
        Some("[{apiVersion: v2, a: b}]")
    )]
    #[case("/apis/a.io/v1", "null", "/groupVersion", Some("a.io/v1"))]
    #[case("/apis/a.io/v1/widgets", "null", "", None)]
    fn responds(
        #[case] path: &str,
        #[case] review: &str,
        #[case] pointer: &str,
        #[case] expected: Option<&str>,
    ) {
        let response = response(path, &parse(review));
        assert_eq!(
            response.map(|body| body.pointer(pointer).unwrap().clone()),
            expected.map(parse)
        );
    }
}
