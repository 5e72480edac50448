//! `review` and `explain`.

use crate::sandbox::{Sandbox, bare, exposed};

#[test]
fn verdict_changes_come_first_and_each_can_be_settled_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", exposed()).write("b.yaml", exposed()).run("run --dir .");
    sandbox.run("review --accept").exits(0);
    sandbox
        .write("a.yaml", exposed().replace("= calm", "!= storm"))
        .write("b.yaml", bare("steps: ['test ${{ word }}']"))
        .run("run --dir .");

    let shown = sandbox.run("review").exits(1).stdout;
    assert!(
        shown.starts_with(
            "exposed -> survives (local/b/none)\nsnapshot changed, still exposed (local/a/none)\n"
        ),
        "{shown}"
    );
    sandbox.run("review local/b --accept").exits(0);
    sandbox.run("review --reject").exits(0);
    assert_eq!(sandbox.run("run --dir . --format json").each("snapshot"), ["mismatch", "match"]);
}

#[test]
fn a_snapshot_that_no_case_owns_is_found_and_deleted_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", exposed()).write("b.yaml", exposed()).run("run --dir .");
    sandbox.run("review --accept");
    std::fs::remove_file(sandbox.path("b.yaml")).unwrap();
    sandbox.run("review").says("Unreferenced snapshot ./snapshots/b__none.snap");
    assert!(sandbox.path("snapshots/b__none.snap").exists());
    sandbox.run("review --prune");
    assert!(
        !sandbox.path("snapshots/b__none.snap").exists()
            && sandbox.path("snapshots/a__none.snap").exists()
    );
}

#[rstest::rstest]
fn the_snapshots_of_other_tests_are_never_touched(
    #[values("--prune", "--reject", "--accept")] flag: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("scenarios/a.yaml", exposed()).run("run --dir scenarios");
    let ours = sandbox.read("scenarios/snapshots/a__none.snap.new");
    let outcome = ours.rsplit("---\n").next().unwrap();
    let others = [
        ("src/snapshots/unit", "---\nsource: src/lib.rs\n---\nhello\n".into()),
        ("scenarios/snapshots/described", "---\ndescription: local/described\n---\nhello\n".into()),
        ("tests/snapshots/library", format!("---\nsource: tests/library.rs\n---\n{outcome}")),
        (".other-checkout/snapshots/a__none", ours.clone()),
        ("src/snapshots/binary", "\u{0}".into()),
    ];
    let files = others.iter().flat_map(|(name, text)| {
        [(format!("{name}.snap"), text), (format!("{name}.snap.new"), text)]
    });
    for (path, text) in files.clone() {
        sandbox.write(&path, text);
    }
    sandbox.run(&format!("review {flag}"));
    for (path, text) in files {
        assert_eq!(sandbox.read(&path), *text);
    }
}

#[test]
fn every_snapshot_of_the_suite_has_an_owner() {
    let shown =
        Sandbox::new().run(&format!("review --dir '{}/scenarios'", crate::sandbox::ROOT)).stdout;
    assert!(shown.contains("review") && !shown.contains("Unreferenced"), "{shown}");
}

#[test]
fn explain_shows_the_report_the_cause_the_observation_and_the_fix() {
    let ran = Sandbox::new()
        .run("explain helm-crds-folder/default-flags/helm@4.2.0+kubernetes@1.34.3")
        .exits(0);
    ran.says("helm/issues/32671")
        .says("Helm 4 waits only")
        .says("verdict: exposed")
        .says("pass `--wait`");
    Sandbox::new().run("explain rke2").says("no run has been recorded; the report saw `exposed`");
}

#[test]
fn a_pasted_error_finds_its_scenarios_whatever_its_own_names() {
    let sandbox = Sandbox::new();
    sandbox
        .run("explain --error 'no matches for kind'")
        .exits(0)
        .says("shakedown explain crd-race/crds-then-objects/");
    let pasted = r#"Error: pods "db-0" is forbidden: error looking up service account shop/default: serviceaccount "default" not found"#;
    let found = sandbox.run(&format!("explain --error '{pasted}'")).exits(0).stdout;
    assert!(
        found.contains("readiness/default-service-account/") && !found.contains("crd-race"),
        "{found}"
    );
    sandbox.run("explain --error 'the kettle is empty'").exits(1);
}

#[test]
fn changes_that_keep_their_verdict_are_shown_and_accepted_apart() {
    let sandbox = Sandbox::new();
    let write = |same: &str, other: &str| {
        sandbox.write("same.yaml", bare(&format!("steps: ['test ${{{{ word }}}} {same}']")));
        sandbox.write("other.yaml", bare(&format!("steps: ['test ${{{{ word }}}} {other}']")));
    };
    write("= calm", "= calm");
    sandbox.run("run --dir .").exits(1);
    sandbox.run("review --dir . --accept").exits(0);
    write("!= storm", "!= gale");
    sandbox.run("run --dir .").exits(1).says("SAME VERDICT (1 case)").says("OTHER CHANGES");
    sandbox.run("review --dir . --accept-same-verdict").exits(1);
    assert_eq!(sandbox.run("run --dir . --format json").each("snapshot"), ["mismatch", "match"]);
    assert_eq!(sandbox.run("run --dir . --shard 2/2 --format json").cases().len(), 1);
}
