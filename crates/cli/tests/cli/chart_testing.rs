//! `shakedown charts --since` passes and fails the same charts as the real `ct install --upgrade`.

use std::collections::BTreeSet;

use crate::charts::{distinct, findings, repository};

const FUNCTIONS: &str = r#"
frozen() { chart charts/$1 '' "$(object v1 ConfigMap a '' "immutable: true, data: {k: '$2'}")"; }
account() {
    chart charts/$1 '' "$(object v1 ServiceAccount '{{ .Release.Name }}' "$2"
        object v1 Pod a '' "spec: {serviceAccountName: '$3', containers: [{name: c, image: web}]}")"
}
"#;
const BASE: &str = r#"
echo 'helm-extra-set-args: --set=token=abc' >ct.yaml
frozen major one
frozen immutable one
frozen behind one
frozen new-values '{{ .Values.mode }}'; mkdir charts/new-values/ci; echo 'mode: one' >charts/new-values/ci/one-values.yaml
chart charts/fixed '' '{{ if }}'
"#;
const BRANCH: &str = r#"
git checkout -qb moved-on; frozen behind two; commit; git update-ref refs/remotes/origin/main HEAD; git checkout -q main
VERSION=2.0.0 frozen major two
frozen immutable two
touch charts/behind/README.md
echo 'mode: ha' >charts/new-values/ci/ha-values.yaml
chart charts/fixed
frozen set-args '{{ required "a token" .Values.token }}'
account chart-name '' '{{ .Chart.Name }}'
account default-namespace 'namespace: default' '{{ .Release.Name }}'
commit
"#;

#[test]
fn charts_agrees_with_chart_testing() {
    let sandbox = repository(&format!("{FUNCTIONS}{BASE}"), &format!("{FUNCTIONS}{BRANCH}"));
    let ours = sandbox.run("charts --since origin/main --fault upgrade,crd-delay --format json");
    let ours = ours.exits(1);
    let check_of = |(id, _): (String, _)| id.split('/').next().unwrap().to_owned();
    let failed: BTreeSet<_> = findings(&ours).into_iter().map(check_of).collect();
    assert!(failed.iter().eq(["chart-name", "default-namespace", "immutable"]), "{failed:?}");

    // `check` only supplies the cluster and the tools here.
    sandbox.copy("crates/cli/tests/chart-testing").write("out/log", "");
    let ct = "ct install --upgrade --target-branch main --skip-clean-up";
    let flags = "--fault unknown-field --tool ct --tool helm@latest --share out --timeout 10m";
    let ran = sandbox.run(&format!("check {flags} -- sh -c '{ct} >out/log 2>&1; true'"));
    let log = sandbox.read("out/log") + &ran.stdout + &ran.stderr;
    let marked = |mark: char| -> BTreeSet<_> {
        let lines = log.lines().filter(|line| line.trim_start().starts_with(mark));
        lines.filter_map(|line| line.split_whitespace().nth(1)).map(String::from).collect()
    };
    assert_eq!(marked('✖'), failed, "{log}");
    assert!((&marked('✔') | &failed).into_iter().eq(distinct(&ours, "name")), "{log}");
}
