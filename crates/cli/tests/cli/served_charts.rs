//! The gateway serves a chart as `helm package` would have packed it.

use rstest::rstest;

use crate::sandbox::Sandbox;

const HEAD: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";
const SCENARIO: &str = r#"version: 1
title: A chart
cluster: none
matrix: [helm: [3.19.0, 4.2.0]]
folder: .
registry:
  helm-repos: [{url: 'https://charts.example.io', from: chart}]
  charts: [{name: 'registry.example.io/web:1.0.0', from: chart}]
steps:
  - sh: |
      helm package chart; helm repo add team https://charts.example.io
      helm repo index .; helm search repo team -o json >found
      grep -F "\"app_version\":\"$(helm show chart chart | sed -n 's/^appVersion: //p' | tr -d \")\"" found
      for source in team/web 'oci://registry.example.io/web --version 1.0.0'; do
        mkdir theirs ours; tar -xf web-*.tgz -C theirs; helm pull $source --untar -d ours
        helm show chart theirs/web >theirs/web/shown; helm show chart ours/web >ours/web/shown
        diff -r -x Chart.yaml theirs/web ours/web; rm -r theirs ours
      done
"#;

fn assert_served_as_helm_packs(sandbox: &Sandbox) {
    sandbox.write("chart/templates/a.yaml", "").write("a.yaml", SCENARIO);
    let cases = sandbox.run("run --dir a.yaml --format json").cases();
    assert_eq!(cases.len(), 2);
    for case in cases {
        assert_eq!(case["outcome"]["control"]["passed"], true, "{case:#}");
    }
}

#[rstest]
#[case::numbers("appVersion: 1.10\nkeywords: [2024, 1.5]\nmaintainers: [{name: 7}]")]
#[case::a_hash_like_a_number("appVersion: 12e4567")]
#[case::unknown_keys("owner: team-a\nmaintainers: [{name: a, github: b}]\nengine: gotpl")]
#[case::booleans("annotations: {a: true, b: yes, c: }\ndeprecated: no")]
#[case::words_that_look_like_others(
    "appVersion: 'on'\nannotations: {a: 'yes', b: '1_000', c: '2024-01-01', d: '1:20', e: '0o7', 'n': x}"
)]
#[case::a_key_twice("description: one\ndescription: two")]
#[case::another_case_and_nothing("appversion: 2\nkeywords:\nicon:")]
#[case::a_second_document("---\nname: other")]
fn a_chart_with(#[case] lines: &str) {
    assert_served_as_helm_packs(
        Sandbox::new().write("chart/Chart.yaml", format!("{HEAD}{lines}\n")),
    );
}

#[test]
fn a_chart_as_an_editor_on_windows_leaves_it() {
    let sandbox = Sandbox::new();
    sandbox.write("chart/Chart.yaml", "\u{feff}name: web\r\nversion: 1.0.0\r\n");
    sandbox.write("chart/.helmignore", "\u{feff}notes.txt\r\n  *.bak \r\n{a,b}\r\n");
    for file in ["notes.txt", "templates/a.bak", "templates/.a.yaml.swp", "a", ".kept"] {
        sandbox.write(&format!("chart/{file}"), "{{");
    }
    assert_served_as_helm_packs(&sandbox);
}

#[test]
fn helm_packages_the_charts_of_flags_and_a_saved_scenario_keeps_their_source() {
    let sandbox = Sandbox::new();
    sandbox.write("chart/Chart.yaml", format!("{HEAD}appVersion: 12e4567\n"));
    sandbox.write(
        "install.sh",
        "helm show chart --repo https://charts.example.io web | grep 12e4567
        helm show chart oci://registry.example.io/web --version 1.0.0 | grep 12e4567
        kubectl create configmap a",
    );
    let line = "check --pods none --fault twice --helm-repo https://charts.example.io=chart --chart registry.example.io/web:1.0.0=chart";
    sandbox.run(&format!("{line} --name a --save saved -- sh -e install.sh")).exits(1);
    assert_eq!(sandbox.read("saved/a-twice.yaml").matches("from: ./chart\n").count(), 2);
    // git's rules allow this pattern, and Helm's do not.
    sandbox.write("chart/.helmignore", "**/a");
    sandbox.run(&format!("{line} -- sh -e install.sh")).exits(2).says("double-star");
}
