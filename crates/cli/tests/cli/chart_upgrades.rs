//! `shakedown charts --since` upgrades as chart-testing does.

use rstest::rstest;

use crate::charts::repository;

const UPGRADE: &str = "charts --since main --fault upgrade --format json";
/// `frozen VALUE` writes a chart that cannot be upgraded to another value.
const FROZEN: &str = r#"frozen() { chart web '' "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: true, data: {k: '$1'} }"; }"#;

#[rstest]
#[case::new_major_version("frozen one", "VERSION=2.0.0 frozen two", "SemVer")]
#[case::new_chart("touch a", "frozen one", "no such chart")]

fn an_upgrade_is_skipped_with_its_reason(
    #[case] old: &str,
    #[case] new: &str,
    #[case] reason: &str,
) {
    let sandbox = repository(&format!("{FROZEN}; {old}"), &format!("{FROZEN}; {new}"));
    sandbox.run(UPGRADE).exits(0).says(reason);
}

#[test]
fn ct_yaml_can_turn_upgrades_off() {
    // The missing dependency keeps a cluster from starting.
    let old = "chart web 'dependencies: [{name: a}]'; echo 'upgrade: false' >ct.yaml";
    let sandbox = repository(old, "touch web/README.md");
    sandbox.run("charts --since main --format json").exits(3).says("`upgrade: false`");
}

#[rstest]
#[case::main_has_moved_on(
    "frozen one",
    "git branch pr; frozen two; git commit -qam two; git checkout -q pr; touch web/README.md",
    "survives"
)]
#[case::new_and_changed_values_files(
    "frozen '{{ .Values.mode }}'; mkdir web/ci; echo 'mode: one' >web/ci/a-values.yaml",
    "echo 'mode: two' >web/ci/a-values.yaml; echo 'mode: ha' >web/ci/b-values.yaml",
    "survives"
)]
#[case::old_chart_is_broken("chart web '' '{{ if }}'", "chart web", "untouched")]
#[case::old_values_are_broken(
    "frozen '{{ required \"a mode\" .Values.mode }}'",
    "mkdir web/ci; echo 'mode: one' >web/ci/a-values.yaml",
    "untouched"
)]
#[case::new_image_with_another_default_pull_policy(
    r#"chart web '' "$(KIND=DaemonSet IMAGE=web:latest deploy web)""#,
    r#"chart web '' "$(KIND=DaemonSet IMAGE=web:2 deploy web)""#,
    "survives"
)]
#[case::edited_crds_directory(
    "chart web; mkdir web/crds; crd Kite kites example.io >web/crds/a.yaml",
    "crd Kite kites example.io 'shortNames: [k]' >web/crds/a.yaml; crd Lamp lamps example.io >web/crds/b.yaml",
    "survives"
)]
fn a_sound_change_passes(#[case] old: &str, #[case] new: &str, #[case] verdict: &str) {
    let sandbox = repository(&format!("{FROZEN}; {old}"), &format!("{FROZEN}; {new}"));
    assert_eq!(sandbox.run(UPGRADE).exits(0).each("verdict"), [verdict]);
}

#[test]
fn moving_a_crd_out_of_the_templates_deletes_it() {
    let old = r#"chart web '' "$(crd Kite kites example.io)""#;
    let sandbox = repository(old, "mkdir web/crds; mv web/templates/a.yaml web/crds; chart web");
    let id = "web/upgrade-differs/customresourcedefinitions.apiextensions.k8s.io/kites.example.io";
    sandbox.run(UPGRADE).exits(1).has("findings", "id", id);
}

#[test]
fn a_moved_chart_is_upgraded_from_its_old_directory() {
    let sandbox = repository(
        &format!("{FROZEN}; frozen one"),
        &format!("{FROZEN}; frozen two; mkdir charts; git mv web charts"),
    );
    let ids = sandbox.run(UPGRADE).exits(1).listed("findings", "id");
    assert!(ids[0].starts_with("web/upgrade-fails/configmaps/a@"), "{ids:?}");
}

#[test]
fn the_old_chart_is_no_part_of_a_chart_at_the_top() {
    let sandbox = repository(
        r#"chart web '' '{{ range $path, $_ := .Files }}{{ if contains "old" $path }}{{ fail $path }}{{ end }}{{ end }}'"#,
        "touch web/README.md",
    );
    let ran = crate::sandbox::Ran::of(sandbox.command(UPGRADE).current_dir(sandbox.path("web")));
    assert_eq!(ran.exits(0).each("verdict"), ["survives"]);
}

#[test]
fn a_password_that_is_also_a_word_of_the_commands_does_not_break_them() {
    let secret = r#"object v1 Secret login '' 'stringData: {password: "{{ .Release.Name }}"}'"#;
    let sandbox =
        repository(&format!("chart web '' \"$({secret})\""), "echo 'a: b' >web/values.yaml");
    let ran = sandbox.run("charts --since main --format json").exits(0);
    let survivors = ran.cases().into_iter().filter(|case| case["verdict"] == "survives");
    let faults: Vec<_> = survivors.map(|case| case["fault"].clone()).collect();
    assert!(
        faults.contains(&"upgrade".into()) && faults.contains(&"uninstall".into()),
        "{faults:?}"
    );
}
