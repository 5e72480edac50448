//! `shakedown explain`, and the hints for words that a user has got wrong.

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
#[case("explain zebra", 2, "give a fault, a verdict")]
#[case(
    "explain --error 'Error from server: the zebra has eaten all the hay in the barn'",
    1,
    "No snapshot"
)]
#[case("explain --error 'serviceaccount \"web\" not found'", 0, "missing-account (cause)")]
#[case("check helm install app ./chart", 2, "put `--` before your command")]
#[case("scoreboard -o a.json", 2, "ends in .html")]
#[case("list --tool hlem", 2, "did you mean `helm`?")]
fn it_says(#[case] line: &str, #[case] status: i32, #[case] words: &str) {
    Sandbox::new().run(line).exits(status).says(words);
}

#[test]
fn every_cause_in_the_source_is_explained() {
    let words = std::fs::read_to_string(format!("{ROOT}/crates/report/src/words.rs")).unwrap();
    let codes = regex::Regex::new(r#"Cause::.* => "([a-z-]+)","#).unwrap();
    let causes = Vec::from_iter(codes.captures_iter(&words).map(|it| it[1].to_owned()));
    assert!(causes.len() > 10);
    let sandbox = Sandbox::new();
    // A finding has the name of its own breach.
    for cause in causes.iter().filter(|it| *it != "breach") {
        sandbox.run(&format!("explain {cause}")).exits(0).says(&format!("{cause} (cause)"));
    }
}

#[test]
fn a_list_has_only_the_cases_of_its_tool() {
    let ids = Sandbox::new().run("list --tool helm --format json").exits(0).each("id");
    assert!(ids.iter().all(|it| it.contains("/helm@") || it.contains("+helm@")), "{ids:?}");
    assert!(ids.iter().any(|it| it.contains("helm@3.9.0")));
}

#[test]
fn a_fault_without_its_settings_is_told_how_to_have_them() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", bare("steps: [x]").replace("[setting: {word: storm}]", "[crd-delay]"));
    sandbox.run("lint a.yaml").exits(2).says("`NAME: {}`");
}
