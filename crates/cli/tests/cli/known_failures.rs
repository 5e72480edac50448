//! A known failure hides no other, its id is stable, and an old file can be migrated.

use crate::charts::sh;
use crate::sandbox::Sandbox;

const CHARTS: &str = r#"
chart crash '' '{{ if }}'
mkdir crash/ci; echo '{}' >crash/ci/a-values.yaml
chart web '' '{apiVersion: apps/v1, kind: Deployment, metadata: {name: "{{ .Release.Name }}"}, spec: {selector: {matchLabels: {a: b} },
  template: {metadata: {labels: {a: b} }, spec: {containers: [{name: c, image: "example.com/web:1", envFrom: [{secretRef: {name: login} }]}]} } } }'
chart db '' '{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-{{ .Chart.Name }}-key"}, data: {k: "{{ randAlpha 9 }}"} }
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "{{ .Release.Name }}-reader", annotations: {helm.sh/hook: pre-install} } }'
"#;

/// The ids that these charts had under commit 0dc6d55, with a user's comments.
const OLD_FILE: &str = "# Ours
crash/always-fails/ci/a-values.yaml # ticket 1
db/cluster-role-left/clusterroles.rbac.authorization.k8s.io/db-reader # ticket 2

db/second-run-changes/configmaps/db-db-key  # ticket 3
other/always-fails # ticket 4
web/missing-object/deployments.apps/web # ticket 5
";

#[test]
fn an_old_file_is_migrated_and_then_hides_no_other_break() {
    let sandbox = Sandbox::new();
    sh(&sandbox, CHARTS);
    sandbox.write("known", OLD_FILE);
    let line = "charts --fault twice,uninstall --known-failures known --format json";
    let ran = sandbox.run(&format!("{line} --update-known-failures")).exits(0);
    let new = sandbox.read("known");
    let comments = |text: &str| -> Vec<_> {
        text.lines().map(|line| line.find('#').map(|start| line[start..].to_owned())).collect()
    };
    assert_eq!(comments(&new), comments(OLD_FILE), "{new}");
    let ids = ran.listed("findings", "id");
    assert_eq!(ids.len(), 4);
    assert!(ids.iter().all(|id| new.contains(&format!("\n{id} "))), "{new}");
    let untested = ran.listed("not-tested", "says");
    assert!(untested.iter().any(|gap| gap.contains(&ids[0]) && gap.contains("twice")));

    sh(&sandbox, "sed -i s/login/token/ web/templates/a.yaml; mv crash/templates/{a,b}.yaml");
    let ran = sandbox.run(&format!("{line} crash web")).exits(1);
    assert!(ran.listed("findings", "id").iter().all(|id| !ids.contains(id)));
    assert_eq!(
        ran.listed("findings", "where"),
        ["crash/templates/b.yaml:1", "web/templates/a.yaml:2"]
    );
}

#[test]
fn an_id_has_no_random_name_and_no_trace_of_the_path_given() {
    let sandbox = Sandbox::new();
    let pod = r#"{apiVersion: v1, kind: Pod, metadata: {name: "p-{{ randAlpha 9 | lower }}"}, spec: {containers: [{name: c, image: busybox}]} }"#;
    let values = r#"echo 'global: {imageRegistry: ""}' >stable/web/values.yaml"#;
    sh(&sandbox, &format!("git init -q; chart stable/web '' '{pod}'; chart old/web; {values}"));
    let ran = sandbox.run("charts stable/web --fault air-gap --format json").exits(1);
    let ids = ran.listed("findings", "id");
    assert!(ids[0].starts_with("stable/web/image-not-mirrored/pods/p-*"), "{ids:?}");
}
