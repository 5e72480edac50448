//! `shakedown explain`, and the hints for misspelt terms.

use rstest::rstest;

use crate::sandbox::{ROOT, Sandbox, bare};

#[rstest]
#[case("explain crd-wait", 0, "crd-wait (requirement)")]
#[case("explain crd-delay", 0, "crd-delay (fault)")]
#[case("explain registry-throttle", 0, "registry-throttle (fault)")]
#[case("explain inconclusive", 0, "inconclusive (verdict)")]
#[case("explain release-pending", 0, "release-pending (cause)")]
#[case("explain missing-account", 0, "missing-account (cause)")]
#[case("explain expossed", 2, "did you mean `exposed`?")]
#[case("explain zebra", 2, "unknown term `zebra`, and no case matches it; give a fault")]
#[case("explain removed-api", 0, "shakedown explain conditions/removed-api/")]
#[case(
    "explain crd-race/helm-crds-folder/wait/helm@own+kubernetes@1.34.3/control-plane",
    0,
    "/wait/helm@4"
)]
#[case(
    "explain crd-race/crds-then-objects/retry/kubectl@1.34.3+kubernetes@1.34.3/kind",
    0,
    "succeeded on attempt"
)]
#[case("explain image-drift/kubeadm-registry-down/kubeadm@own/minikube", 0, "kubeadm@1.34.3")]
#[case("explain crd-race/zebra/helm@own/kind", 2, "unknown term")]
#[case(
    "explain --error 'Error from server: the zebra has eaten all the hay in the barn'",
    1,
    "No snapshot"
)]
#[case("explain --error 'serviceaccount \"web\" not found'", 0, "missing-account (cause)")]
#[case("check helm install app ./chart", 2, "put `--` before your command")]
#[case("scoreboard -o a.json", 2, "ends in .html")]
#[case("list --tool hlem", 2, "did you mean `helm`?")]
fn prints_the_expected_message(#[case] line: &str, #[case] status: i32, #[case] message: &str) {
    Sandbox::new().run(line).exits(status).says(message);
}

#[rstest]
fn a_term_is_defined_in_brief(
    #[values("case", "snapshot", "lab", "control-plane", "kind", "minikube", "gateway", "own")]
    term: &str,
) {
    let text = Sandbox::new().run(&format!("explain {term}")).exits(0).stdout;
    assert!(text.starts_with(&format!("{term} (term)")), "{text}");
    assert!(text.lines().count() <= 30 && !text.contains("]("), "{text}");
}

#[rstest]
#[case("forces replacement", "image-drift/terraform-provider-minikube/")]
#[case("# minikube_cluster.docker must be replaced", "image-drift/terraform-provider-minikube/")]
#[case("tarball: unexpected EOF", "image-drift/truncated-cache/")]
#[case("no matches for kind", "crd-race/crds-then-objects/")]
#[case(
    r#"unable to recognize "a.yaml": no matches for kind "Image" in version "caching.internal.knative.dev/v1alpha1""#,
    "crd-race/crds-then-objects/"
)]
#[case(
    "failed to parse system-default-registry: registries must be valid RFC 3986 URI authorities",
    "registry-override/rke2-default-registry/"
)]
fn the_likeliest_cause_of_an_error_comes_first(#[case] error: &str, #[case] scenario: &str) {
    let text = Sandbox::new().run(&format!("explain --error '{error}'")).exits(0).stdout;
    let first = text.lines().find(|line| line.contains("more: ")).unwrap();
    assert!(first.ends_with(scenario), "{text}");
    assert!(text.contains("cause: ") && text.lines().count() <= 30, "{text}");
}

#[test]
fn a_removed_api_is_not_blamed_on_a_race() {
    let error = r#"no matches for kind "PodDisruptionBudget" in version "policy/v1beta1""#;
    let ran = Sandbox::new().run(&format!("explain --error '{error}'")).exits(0);
    assert!(!ran.says("conditions/removed-api/").stdout.contains("crd-race"));
}

#[test]
fn a_broken_template_is_not_blamed_on_the_repository_cache() {
    let error = "YAML parse error on web/templates/a.yaml: error converting YAML to JSON: yaml: line 3: did not find expected key";
    let ran = Sandbox::new().run(&format!("explain --error '{error}'")).exits(0);
    assert!(!ran.says("web/templates/a.yaml does not give valid YAML").stdout.contains("repo"));
}

#[test]
fn every_cause_in_the_source_is_explained() {
    let source = std::fs::read_to_string(format!("{ROOT}/crates/judge/src/messages.rs")).unwrap();
    let codes = regex::Regex::new(r#"Cause::.* => "([a-z-]+)","#).unwrap();
    let causes: Vec<_> =
        codes.captures_iter(&source).map(|captures| captures[1].to_owned()).collect();
    assert!(causes.len() > 10);
    let sandbox = Sandbox::new();
    // A finding has the name of its own violation.
    for cause in causes.iter().filter(|cause| *cause != "breach") {
        sandbox.run(&format!("explain {cause}")).exits(0).says(&format!("{cause} (cause)"));
    }
    let notes = regex::Regex::new(r#"Remark::.* => "([a-z-]+)","#).unwrap();
    let notes: Vec<_> = notes.captures_iter(&source).map(|found| found[1].to_owned()).collect();
    assert!(notes.len() > 5);
    for note in notes {
        sandbox.run(&format!("explain {note}")).exits(0).says(&format!("{note} (note)"));
    }
}

#[test]
fn a_list_has_only_the_cases_of_its_tool() {
    let ids = Sandbox::new().run("list --tool helm --format json").exits(0).each("id");
    assert!(ids.iter().all(|id| id.contains("/helm@") || id.contains("+helm@")), "{ids:?}");
    assert!(ids.iter().any(|id| id.contains("helm@3.9.0")));
}

#[test]
fn a_fault_without_its_settings_is_told_how_to_have_them() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", bare("steps: [x]").replace("[setting: {word: storm}]", "[crd-delay]"));
    sandbox.run("lint a.yaml").exits(2).says("`NAME: {}`");
}
