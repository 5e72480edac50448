//! The runs that `charts` saves must not change what it finds.

use std::collections::BTreeSet;

use rstest::rstest;

use crate::charts::{findings, sh};
use crate::sandbox::{Ran, Sandbox};

fn check(script: &str, flags: &str) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new();
    sh(&sandbox, script);
    let ran = sandbox.run(&format!("charts --format json {flags}"));
    (sandbox, ran)
}

/// The number of settings that were installed.
fn controls(sandbox: &Sandbox) -> usize {
    let files = walkdir::WalkDir::new(sandbox.logs()).into_iter().flatten();
    files.filter(|file| file.file_name() == "control.log").count()
}

#[rstest]
#[case::of_the_install("pre-install", &["web/hook-left/configmaps/hook@chart-test"])]
#[case::of_the_rollback("pre-rollback", &[])]
fn an_uninstall_is_blamed_only_for_what_it_leaves_of_an_install(
    #[case] hook: &str,
    #[case] expected: &[&str],
) {
    let hook = format!("object v1 ConfigMap hook 'annotations: {{helm.sh/hook: {hook}}}' ''");
    let (_, ran) = check(&format!("chart web '' \"$(deploy web; {hook})\""), "--skip values");
    let ids: Vec<_> = findings(&ran).into_iter().map(|(id, _)| id).collect();
    assert_eq!(ids, expected);
}

#[rstest]
#[case::alike("{{ lower .Values.word }}", 1)]
#[case::different("{{ .Values.word }}", 2)]
#[case::alike_only_at_an_install("{{ if .Release.IsUpgrade }}{{ .Values.none }}{{ end }}", 2)]
fn values_files_that_render_the_same_objects_are_installed_once(
    #[case] value: &str,
    #[case] installs: usize,
) {
    let script = format!(
        r#"chart web '' "$(object v1 ConfigMap a '' 'data: {{k: "{value}"}}')"; mkdir web/ci
        echo 'word: a' >web/ci/a-values.yaml; echo 'word: A' >web/ci/b-values.yaml"#
    );
    let (sandbox, ran) = check(&script, "--fault twice");
    let tested = ran.exits(0).cases().into_iter().filter(|case| case["verdict"] == "survives");
    let tested: BTreeSet<_> = tested.map(|case| case["setting"].to_string()).collect();
    assert_eq!((controls(&sandbox), tested.len()), (installs, installs));
    assert!(tested.contains(r#""ci/a-values.yaml""#));
}

#[rstest]
#[case::mirrored("{{ .Values.global.imageRegistry }}", "false", 1, 0)]
#[case::cut(r#"{{ splitList "/" .Values.global.imageRegistry | first }}"#, "false", 2, 1)]
#[case::behind_a_lookup(
    "{{ .Values.global.imageRegistry }}",
    r#"lookup "v1" "Namespace" "" "default""#,
    2,
    1
)]
#[case::behind_a_kind(
    "{{ .Values.global.imageRegistry }}",
    r#".Capabilities.APIVersions.Has "apps/v1/Deployment""#,
    2,
    1
)]
fn a_chart_is_installed_with_a_mirror_only_to_show_a_finding(
    #[case] registry: &str,
    #[case] has_agent: &str,
    #[case] installs: usize,
    #[case] status: i32,
) {
    let script = format!(
        r#"chart web '' "$(IMAGE='{registry}/web:1' deploy web)"
        (echo '{{{{ if {has_agent} }}}}'; deploy agent; echo '{{{{ end }}}}') >web/templates/agent.yaml
        echo 'global: {{imageRegistry: example.com}}' >web/values.yaml"#
    );
    let (sandbox, ran) = check(&script, "--fault twice,air-gap,mirror-forms");
    ran.exits(status).has_verdict("survives");
    assert_eq!(controls(&sandbox), installs);
}
