//! The gateway responds as the distribution specification and Harbor's source require.

use rstest::rstest;

use crate::sandbox::Sandbox;

const SCENARIO: &str = r#"
version: 1
title: The gateway
cluster: none
requires: {tools: [crane], programs: [curl]}
registry:
  hosts: [{name: harbor.example.com, harbor: [hub], login: "me:pass-word"}]
  images:
    - {name: "example.com/app:a", also: ["example.com/app:b", "example.com/app:c", "example.com/other:a"]}
    - {name: "example.com/both:1", platforms: [linux/amd64, linux/arm64]}
    - harbor.example.com/hub/library/app:1
"#;
const PRELUDE: &str = r#"
    get() { path=$1; shift; curl -sSi "$@" "https://$path"; }
    login() { crane auth login harbor.example.com -u me -p pass-word; }
"#;

pub fn run(sandbox: &Sandbox, scenario: &str, script: &str) -> String {
    let step =
        serde_json::json!([{"name": "it", "sh": format!("{PRELUDE}{script}"), "show": ".+"}]);
    let ran = sandbox
        .write("a.yaml", format!("{scenario}steps: {step}"))
        .run("run --dir a.yaml --format json");
    assert!(ran.cases()[0]["outcome"].is_object(), "{}", ran.stdout);
    ran.cases()[0]["outcome"]["control"]["steps"][0]["output"].as_str().unwrap_or_default().into()
}

#[rstest]
#[case::first_page("get 'example.com/v2/app/tags/list?n=2'", &[r#"["a","b"]"#, r#"</v2/app/tags/list?last=b&n=2>; rel="next""#])]
#[case::last_page("get 'example.com/v2/app/tags/list?n=2&last=b' | grep -c -e link -e '\\[\"c\"\\]'", &["1"])]
#[case::catalog_page("get 'example.com/v2/_catalog?n=1&last=both'", &[r#"["other"]"#])]
#[case::a_type_with_parameters(
    "crane manifest example.com/app:a | get example.com/v2/app/manifests/d -X PUT --data-binary @- -H 'content-type: application/vnd.oci.image.manifest.v1+json; charset=utf-8'",
    &["201 Created"]
)]
#[case::harbor_catalog("get harbor.example.com/v2/_catalog", &[r#"Basic realm="harbor""#])]
#[case::harbor_stale_token("get harbor.example.com/v2/hub/library/app/tags/list -H 'authorization: Bearer old'", &[r#"Basic realm="harbor""#])]
#[case::harbor_adds_library("login; crane manifest harbor.example.com/hub/app:1", &["layers"])]
#[case::harbor_takes_no_push("login; crane copy example.com/app:a harbor.example.com/hub/mine:1", &["DENIED: denied: can not push artifact to a proxy project: hub"])]
fn responds_as_specified(#[case] script: &str, #[case] expected: &[&str]) {
    let output = run(&Sandbox::new(), SCENARIO, script);
    assert!(expected.iter().all(|part| output.contains(part)), "{output}");
}

#[test]
fn an_index_that_was_saved_with_one_platform_keeps_its_digest() {
    let sandbox = Sandbox::new();
    let save = format!(
        "crane pull --format oci example.com/both:1 saved; arm=$(crane digest --platform linux/arm64 example.com/both:1)
         rm saved/blobs/sha256/${{arm#*:}}; mkdir '{0}'; cp -r saved '{0}'; crane digest example.com/both:1",
        sandbox.path("fixtures").display()
    );
    let digest = run(&sandbox, &format!("{SCENARIO}share: [.]\n"), &save);
    let partial = SCENARIO.split("registry:").next().unwrap().to_owned()
        + "fixtures: {saved: saved}\nregistry: {images: [{name: 'example.com/both:1', from: saved}]}\n";
    let pull = format!(
        "crane pull --platform linux/amd64 example.com/both@{digest} a.tar; crane digest example.com/both:1"
    );
    assert!(digest.starts_with("sha256:"), "{digest}");
    assert_eq!(run(&sandbox, &partial, &pull), digest);
}
