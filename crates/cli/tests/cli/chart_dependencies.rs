//! `shakedown charts` installs the dependencies that `helm dependency build` would.

use rstest::rstest;

use crate::charts::{distinct, repository, sh};

#[rstest]
#[case::same_name_from_elsewhere(
    "library common; chart web \"dependencies: [{name: common, version: 1.x, repository: 'oci://other.example.com'}]\"",
    "--online"
)]
#[case::wrong_version(
    "library common; chart web \"dependencies: [$(needs ../common 9.9.9)]\"",
    "valid version"
)]
#[case::missing_directory(
    "library common; chart web \"dependencies: [$(needs ../gone)]\"; vendor common",
    "not found"
)]
#[case::outdated_lock(
    "library common; chart web \"dependencies: [$(needs ../common)]\"; echo \"{digest: 'sha256:0', dependencies: [$(needs ../common 1.0.0)]}\" >web/Chart.lock",
    "out of sync"
)]
#[case::vendored_in_another_version(
    "library common; chart web \"dependencies: [{name: common, version: 2.x, repository: 'https://charts.example.com'}]\"; vendor common",
    "--online"
)]
#[case::unknown_alias(
    "chart web \"dependencies: [{name: db, version: 1.x, repository: '@team'}]\"",
    "chart-repos"
)]
fn a_dependency_that_cannot_be_had_is_no_finding(#[case] files: &str, #[case] message: &str) {
    let sandbox = repository(files, "");
    let ran = sandbox.run("charts --format json").exits(3).says(message);
    assert_eq!(distinct(&ran, "verdict"), ["not-run"]);
    assert_eq!(sh(&sandbox, "git status --porcelain"), "");
}

/// Each library defines a template that the chart includes, and every stale copy fails.
#[test]
fn dependencies_are_built_from_their_sources_on_a_copy() {
    let sandbox = repository(
        r#"
        define() { echo "{{ define \"$1\" }}$2{{ end }}" >$1/templates/_a.tpl; }
        uses() { for name; do echo "{{ include \"$name\" . }}"; done; }
        library base; define base
        library common "dependencies: [{name: base, version: 1.x, repository: 'file://../base'}]"
        VERSION=1.2.0-rc.1 library early; define early
        library served; define served
        chart web "dependencies: [$(needs ../common), {name: early, version: '>=0.0.0-0', repository: 'oci://example.com'}]"
        uses base common early >web/templates/b.yaml
        vendor early 1.2.0-rc.1
        mkdir .old; (cd .old; VERSION=0.9.0 chart common '' '{{ fail "stale" }}'; tar czf ../web/charts/common-0.9.0.tgz common)
        define common
        chart shop "dependencies: [{name: served, version: 1.x, repository: '@team'}]"
        uses served >shop/templates/b.yaml
        echo 'chart-repos: [team=https://charts.example.com]' >ct.yaml"#,
        "",
    );
    let line = "charts --fault twice --helm-repo https://charts.example.com=served --format json";
    let ran = sandbox.run(line).exits(0);
    assert_eq!(distinct(&ran, "name"), ["shop", "web"]);
    assert_eq!(distinct(&ran, "verdict"), ["survives"]);
    assert_eq!(sh(&sandbox, "git status --porcelain"), "");
}
