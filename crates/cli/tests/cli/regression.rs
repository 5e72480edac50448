//! `run` and `bisect` with a build of the user's own, and the flags that choose cases.

use std::process::Command;

use rstest::rstest;

use crate::sandbox::{Ran, Sandbox, bare, exposed};

/// Writes a wrapper that runs `before` and then a pinned binary, and returns the flag that tests the wrapper.
fn wrap(sandbox: &Sandbox, pinned: &str, before: &str) -> String {
    let name = pinned.split('@').next().unwrap();
    let real = sandbox.run(&format!("tools fetch {pinned}")).exits(0).stdout;
    sandbox.write(name, format!("#!/bin/sh\n{before}\nexec '{}' \"$@\"\n", real.trim()));
    format!("--tool {name}=./{name}")
}

/// Scenarios on crane 0.21.3, with their snapshots. `crane storm` fails, and `crane version` does not.
fn guards() -> Sandbox {
    let sandbox = Sandbox::new();
    let scenario = |steps: &str| bare(&format!("matrix: [{{crane: 0.21.3}}]\nsteps: {steps}"));
    let step = |word: &str| format!("[sh: 'test ${{{{ word }}}} = calm || crane {word}']");
    sandbox.write("guards/fixed.yaml", scenario(&step("storm")));
    sandbox.write("guards/regressed.yaml", scenario(&step("help")));
    sandbox.write("guards/reworded.yaml", scenario(&step("gale")));
    sandbox.write("guards/same.yaml", scenario(&step("version")));
    sandbox.run("run --dir guards").exits(1);
    sandbox.run("review --dir guards --accept").exits(0);
    sandbox
}

#[test]
fn a_build_shows_regressions_then_fixes_then_rewordings_and_only_the_first_fail() {
    let sandbox = guards();
    let changes = "case $1 in storm) exit 0;; help) exit 1;; gale) echo no gale >&2; exit 1;; esac";
    let own = wrap(&sandbox, "crane@0.21.3", changes);
    let ran = sandbox.run(&format!("run --dir guards {own} -o results.json")).exits(1);
    let position = |id| ran.stdout.find(&format!("local/{id}/crane@own"));
    let order = ["regressed", "fixed", "reworded"].map(|id| position(id).unwrap());
    assert!(order.is_sorted() && position("same").is_none(), "{}", ran.stdout);

    let merged = sandbox.run("report results.json --format json");
    assert_eq!(merged.each("snapshot"), ["fixed", "mismatch", "reworded", "match"]);
    assert_eq!(merged.cases()[1]["baseline"]["id"], "local/regressed/crane@0.21.3/none");
    sandbox.run(&format!("run --dir guards {own} --skip regressed")).exits(0);
    sandbox.run("review --dir guards").exits(0);
}

#[test]
fn a_baseline_with_no_snapshot_is_run() {
    let sandbox = Sandbox::new();
    let own = wrap(&sandbox, "crane@0.21.6", "");
    let line = format!("run throttled-once/crane {own} --format json --baseline");
    assert_eq!(sandbox.run(&format!("{line} crane@0.21.2")).exits(0).each("snapshot"), ["fixed"]);
    let own = wrap(&sandbox, "crane@0.21.2", "");
    sandbox.run(&format!("run throttled-once/crane {own} --baseline crane@0.21.6")).exits(1);
}

#[rstest]
#[case("crane@0.21.3", "throttled-once", "crane@0.21.3")]
#[case("helm@3.19.0", "throttled-once", "helm@3.19.0")]
#[case("kubeadm@1.21.0", "coredns-flat-mirror", "kubeadm@1.21.0")]
#[case("kubectl@1.24.3", "crds-then-objects/no-wait --cluster control-plane", "kubectl@1.24.3")]
#[case("kube-apiserver@1.24.3", "default-service-account/no-wait", "kubernetes@1.24.3")]
#[case("etcd@3.4.16", "helm-crds-folder/wait/helm@4.2.0", "helm@4.2.0")]
#[case("terraform-provider-helm@2.17.0", "terraform-helm-refresh", "helm@2.17.0")]
fn an_unchanged_build_passes(#[case] pinned: &str, #[case] filter: &str, #[case] baseline: &str) {
    let sandbox = Sandbox::new();
    let name = pinned.split('@').next().unwrap();
    // A provider cannot print its version, so it is recognised by its hash.
    let own = if name.starts_with("terraform-provider") {
        let real = sandbox.run(&format!("tools fetch {pinned}")).exits(0).stdout;
        std::fs::copy(real.trim(), sandbox.path("own")).unwrap();
        format!("--tool {name}=./own")
    } else {
        wrap(&sandbox, pinned, "")
    };
    for case in sandbox.run(&format!("run {filter} {own} --strict --format json")).exits(0).cases()
    {
        assert_eq!(case["snapshot"], "match", "{case:#}");
        assert!(
            case["baseline"]["id"].as_str().unwrap().contains(baseline),
            "{}",
            case["baseline"]
        );
    }
}

#[test]
fn a_snapshot_that_was_accepted_for_an_own_build_still_counts() {
    let sandbox = Sandbox::new();
    let own = wrap(&sandbox, "crane@0.21.3", "");
    let scenario =
        |version| bare(&format!("matrix: [{{crane: {version}}}]\nsteps: [crane version]"));
    sandbox.write("a.yaml", scenario("own")).run(&format!("run --dir . {own}")).exits(1);
    sandbox.run("review --accept").exits(0);
    sandbox.write("a.yaml", scenario("0.21.3")).run("review --prune").exits(0);
    let case = sandbox.run(&format!("run --dir . {own} --format json")).exits(0).cases().remove(0);
    assert!(case["snapshot"] == "match" && case["baseline"].is_null(), "{case:#}");
}

#[rstest]
#[case::in_the_tool_flag("--tool crane=./crane")]
#[case::as_the_end("--tool crane --to ./crane")]
fn bisect_ends_at_a_build_and_shows_a_diff(#[case] flags: &str) {
    let sandbox = guards();
    wrap(&sandbox, "crane@0.21.3", "[ $1 != help ] || exit 1");
    let ran = sandbox.run(&format!("bisect regressed --dir guards {flags}")).exits(0);
    ran.says("crane 0.21.3 -> own: survives -> exposed").says("+ verdict: exposed");
}

fn git(sandbox: &Sandbox, line: &str) -> Ran {
    let identity = ["-c", "user.name=u", "-c", "user.email=u@example.com"];
    let shakedown = sandbox.command("");
    let mut git = Command::new("git");
    git.args(identity).args(shlex::split(line).unwrap()).current_dir(sandbox.path(""));
    git.envs(shakedown.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::of(&mut git).exits(0)
}

fn commit(sandbox: &Sandbox, subject: &str) {
    git(sandbox, "add --all");
    git(sandbox, &format!("commit --quiet --allow-empty --message {subject}"));
}

#[test]
fn git_bisect_finds_the_commit_that_broke_a_build() {
    let sandbox = guards();
    git(&sandbox, "init --quiet");
    for (subject, before) in
        [("good", ""), ("harmless", ":"), ("culprit", "[ $1 != help ] || exit 1")]
    {
        wrap(&sandbox, "crane@0.21.3", before);
        commit(&sandbox, subject);
    }
    commit(&sandbox, "later");
    git(&sandbox, "bisect start HEAD HEAD~3");
    let binary = crate::sandbox::BINARY;
    git(&sandbox, &format!("bisect run '{binary}' run --dir guards --tool crane=./crane"));
    assert_eq!(git(&sandbox, "log -1 --format=%s refs/bisect/bad").stdout, "culprit\n");
    assert_eq!(git(&sandbox, "status --porcelain").stdout, "");
}

#[rstest]
#[case::nothing("README.md", "words", &[])]
#[case::a_scenario("guards/plain.yaml", &exposed(), &["plain"])]
#[case::a_new_scenario("guards/new.yaml", &exposed(), &["new"])]
#[case::a_snapshot("guards/snapshots/plain__none.snap", "", &["plain"])]
#[case::a_fixture("fixtures/data/new.txt", "", &["fixture"])]
#[case::a_nearer_fixture("guards/fixtures/data/a.txt", "", &["fixture"])]
#[case::the_target_of_a_link("linked.txt", "other", &["fixture"])]
#[case::a_live_directory("installer/run.sh", "other", &["live"])]
#[case::the_lock("guards/shakedown.lock", "{version: 1, tools: {crane: {default: 0.21.3}}}", &["tool"])]
fn since_selects_the_cases_that_a_change_can_affect(
    #[case] path: &str,
    #[case] text: &str,
    #[case] expected: &[&str],
) {
    let sandbox = Sandbox::new();
    let scenario = |key: &str| bare(&format!("{key}\nsteps: ['true']"));
    sandbox
        .write("guards/plain.yaml", scenario(""))
        .write("guards/fixture.yaml", scenario("fixtures: {.: data}"))
        .write("guards/live.yaml", scenario("folder: ../installer"))
        .write("guards/tool.yaml", scenario("requires: {tools: [crane]}"))
        .write("fixtures/data/a.txt", "")
        .write("linked.txt", "")
        .write("installer/run.sh", "");
    std::os::unix::fs::symlink("../../linked.txt", sandbox.path("fixtures/data/link")).unwrap();
    git(&sandbox, "init --quiet --initial-branch main");
    commit(&sandbox, "first");
    let ran = sandbox.write(path, text).run("list --dir guards --since main --format json");
    assert_eq!(ran.exits(0).each("scenario"), expected);
    if expected.is_empty() {
        sandbox.run("run --dir guards --since main").exits(0);
        sandbox.run("run --since main").exits(2).says("--dir");
    }
}

#[test]
fn skip_exact_and_fail_fast_choose_cases_as_nextest_does() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", exposed()).write("ab.yaml", exposed());
    let listed =
        |flags: &str| sandbox.run(&format!("list --dir . --format json {flags}")).each("scenario");
    assert_eq!(listed("local/a"), ["a", "ab"]);
    assert_eq!(listed("--exact local/a/none"), ["a"]);
    assert_eq!(listed("--skip ab"), ["a"]);
    assert_eq!(listed("--skip ab --exact"), ["a", "ab"]);
    sandbox.run("list --dir . --exact local/a").exits(2);
    sandbox.run("run --dir . --skip local").exits(2);
    let ran = sandbox.run("run --dir . --jobs 1 --fail-fast --strict --format json").exits(1);
    assert_eq!(ran.each("verdict"), ["exposed", "not-run"]);
}

#[test]
fn a_sample_has_each_verdict_of_a_scenario_once() {
    let ran = Sandbox::new().run("list helm-crds-folder --sample --format json").exits(0);
    let mut subjects = ran.each("subject");
    subjects.sort();
    assert_eq!(subjects.len(), 2);
    assert_eq!(ran.each("cluster"), ["control-plane"; 2]);
}

#[rstest]
#[case("forms-crane-catalog/scheme", "cluster: none")]
#[case("webhook-pod-not-ready/no-wait", "pod-images")]
#[case("one-apply/ --skip 1.24.3 --skip 1.34.3", "Kubernetes 1.15.4")]
fn a_case_that_cannot_move_says_why(#[case] filter: &str, #[case] why: &str) {
    let ran = Sandbox::new().run(&format!("run --on kind {filter} --format json")).exits(3);
    assert!(ran.each("verdict").iter().all(|verdict| verdict == "not-run"));
    assert!(ran.each("reason").iter().all(|reason| reason.contains(why)), "{}", ran.stdout);
}

#[rstest]
#[case("run --baseline helm@4.2.0", "--tool helm=PATH")]
#[case("run --tool helm@4.2.0 --baseline helm", "NAME@VERSION")]
#[case("run --tool helm=/bin/true --baseline helm@1.0", "is not locked")]
#[case("run --tool helm=/bin/true forms-crane-catalog", "none of these cases runs helm")]
#[case("run --on lab", "kind, minikube")]
#[case("bisect helm-crds-folder --tool helm --from ./a --to ./b", "only one end")]
fn bad_usage_names_its_cause(#[case] line: &str, #[case] message: &str) {
    Sandbox::new().run(line).exits(2).says(message);
}
