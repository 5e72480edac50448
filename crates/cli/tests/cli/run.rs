//! `run`, `list`, `lint` and `new`: the contract that scripts are written against.

use rstest::rstest;

use crate::sandbox::{Ran, Sandbox, bare, exposed};

#[test]
fn a_snapshot_goes_from_missing_to_matching_to_mismatched() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", exposed());
    let run = || sandbox.run("run --dir . --format json");
    assert_eq!(run().exits(1).each("snapshot"), ["missing"]);
    sandbox.run("review --accept").exits(0);
    let case = run().exits(0).cases().remove(0);
    for (field, value) in [
        ("id", "local/a/none"),
        ("family", "local"),
        ("cluster", "none"),
        ("evidence", "real"),
        ("verdict", "exposed"),
        ("snapshot", "match"),
    ] {
        assert_eq!(case[field], value);
    }
    assert!(case["tools"].is_object() && case["seconds"].is_number() && case["reason"].is_null());

    sandbox.write("a.yaml", exposed().replace("= calm", "!= rain"));
    let hiding = [("INSTA_FORCE_PASS", "1"), ("INSTA_UPDATE", "always")];
    let ran = Ran::of(sandbox.command("run --dir .").envs(hiding)).exits(1);
    let ran = ran
        .says("exposed -> survives")
        .says("+ verdict: survives")
        .says("next: shakedown review --dir . local/a/none")
        .says("logs: ");
    assert!(!ran.stdout.contains('\x1b'));
    sandbox.assert_tidy();
}

#[rstest]
#[case::survives("steps: ['test ${{ word }}']", "survives")]
#[case::always_fails("steps: ['false']", "always-fails")]
#[case::setting_never_used("steps: ['true']", "untouched")]
#[case::missing_program("requires: {programs: [no-such-program]}\nsteps: ['true']", "not-run")]
#[case::cannot_start("steps: [no-such-program]", "error")]
#[case::exit(
    "steps: [{run: 'test ${{ word }} = storm', allow-failure: true}]\nchecks: [exit: {is: 1}]",
    "exposed"
)]
#[case::output("steps: ['echo ${{ word }}']\nchecks: [output: {has: calm}]", "exposed")]
#[case::file(
    "steps: [write: {a.json: '{\"a\": [\"${{ word }}\"]}'}]\nchecks: [file: {path: a.json, at: '$.a[0]', is: calm}]",
    "exposed"
)]
#[case::no_file("steps: ['touch ${{ word }}']\nchecks: [no-file: storm]", "exposed")]
#[case::capture(
    "steps: [{run: 'echo it is ${{ word }}', capture: {it: '/is (.*)/'}}, 'test ${{ it }} = calm']",
    "exposed"
)]
#[case::background("steps: [{when: '$ echo storm', run: 'false'}, 'echo ${{ word }}']", "exposed")]
fn verdicts_follow_from_what_happens(#[case] script: &str, #[case] verdict: &str) {
    let sandbox = Sandbox::new();
    let ran = sandbox.write("a.yaml", bare(script)).run("run --dir . --format json");
    assert_eq!(ran.each("verdict"), [verdict], "{}", ran.stdout);
    assert_eq!(ran.status, if ["not-run", "error"].contains(&verdict) { 3 } else { 1 });
}

#[test]
fn a_request_belongs_to_the_step_that_ended_before_its_response() {
    // The API proxy holds the last request until the namespace is gone, which takes 5 s.
    let scenario = "version: 1
title: A test
requires: {controllers: true}
matrix: [{kubectl: 1.34.3}]
record: {only: ['list namespaces*']}
steps:
  - kubectl create namespace a
  - kubectl delete namespace a --wait=false
  - {run: kubectl get namespaces --request-timeout=2s, allow-failure: true}
";
    let sandbox = Sandbox::new();
    let ran = sandbox.write("a.yaml", scenario).run("run --dir . --format json");
    let step = &ran.cases()[0]["outcome"]["control"]["steps"][2];
    assert_eq!(step["requests"][0], "list namespaces -> 200", "{}", ran.stdout);
}

#[test]
fn a_result_file_that_cannot_be_written_loses_no_outcome() {
    let sandbox = Sandbox::new();
    let ran = sandbox.write("a.yaml", exposed()).run("run --dir . --output a.yaml/results.json");
    ran.exits(3).says("a.yaml/results.json").says("exposed");
    assert!(sandbox.path("snapshots/a__none.snap.new").exists());
}

#[test]
fn repeats_that_disagree_are_a_mismatch_and_cannot_be_accepted() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", bare("steps: [{sh: 'echo $$', show: .+}]"));
    let ran = sandbox.run("run --dir . --repeat 3 --format json").exits(1);
    assert_eq!(ran.cases()[0]["unstable"], true);
    sandbox.run("review").exits(0);
    assert!(!sandbox.path("snapshots").exists());
}

#[rstest]
#[case::shared("", 1)]
#[case::not_between_repeats("--repeat 2", 2)]
#[case::not_when_fresh("--fresh", 2)]
fn cases_that_differ_only_in_their_faults_have_one_control(
    #[case] flags: &str,
    #[case] controls: usize,
) {
    let sandbox = Sandbox::new();
    let subjects = "{a: {}, b: {faults: [setting: {word: rain}]}, c: {vars: {word: mild}}}";
    let step = format!("sh: echo ${{{{ word }}}} >>'{}'", sandbox.path("runs").display());
    sandbox.write("a.yaml", bare(&format!("share: [.]\nsteps:\n- {step}\nsubjects: {subjects}")));
    let ran = sandbox.run(&format!("run --dir . --format json {flags}"));
    assert_eq!(ran.each("verdict"), ["survives"; 3]);
    let count = |word| sandbox.read("runs").matches(word).count();
    assert_eq!((count("calm"), count("mild")), (controls, count("rain")));
}

#[test]
fn without_docker_other_cases_run_and_only_strict_fails() {
    let sandbox = Sandbox::new();
    let filters = "forms-crane-catalog/host-path/ forms-skopeo/host-path/ rke2";
    let ran = sandbox.run(&format!("run {filters} --format json")).exits(0);
    assert_eq!(ran.each("verdict"), ["exposed", "not-run", "not-run"]);
    assert!(
        ran.each("reason")[1].contains("install and start Docker")
            && ran.each("reason")[2].contains("--tool rke2=PATH")
    );
    sandbox.run(&format!("run {filters} --strict -o strict.json")).exits(3);
    sandbox.run("report strict.json").exits(3);
    sandbox.run("run forms-crane-catalog/host-path/ rke2 --strict").exits(0);
}

#[rstest]
#[case::agrees("exposed", "agrees with the report")]
#[case::differs("survives", "differs from the report")]
fn a_binary_that_the_user_brings_is_compared_with_the_report(
    #[case] reported: &str,
    #[case] message: &str,
) {
    let sandbox = Sandbox::new();
    let script = "matrix: [{parser: own}]\nregistry: {hosts: [calm.example.com]}\nsteps: ['parser catalog ${{ word }}.example.com']";
    sandbox.write("a.yaml", bare(&format!("reported: {reported}\n{script}")));
    sandbox.run("run --dir .").exits(3).says("--tool parser=PATH");
    let crane = sandbox.run("tools fetch crane").exits(0).stdout;
    sandbox.run(&format!("run --dir . --tool parser={}", crane.trim())).exits(1).says(message);
}

#[test]
fn list_leaves_out_the_result_fields_and_the_suite_is_large() {
    let cases = Sandbox::new().run("list --format json").exits(0).cases();
    assert!(cases.iter().all(|case| case.get("verdict").is_none()
        && case["id"].as_str().unwrap().starts_with(case["family"].as_str().unwrap())));
    assert!(cases.iter().filter(|case| case["evidence"] == "real").count() >= 150);
}

#[rstest]
#[case("run crd-rase", "did you mean `crd-race`?")]
#[case("run --dir nowhere", "check the path")]
#[case("run --tool helm@1.0", "is not locked")]
#[case("run --tool hlem@3.19.0", "did you mean `helm`?")]
#[case("run --tool helm=nowhere", "cannot use")]
#[case("run --cluster k3s", "there is no cluster `k3s`")]
#[case("run --repeat 0", "--repeat")]
#[case("check --fault crd-dely -- true", "did you mean `crd-delay`?")]
#[case("check -- ./nothing.sh", "cannot run `nothing.sh`")]
#[case("check --env NOT_SET_AT_ALL -- true", "NOT_SET_AT_ALL is not set")]
#[case("check --image nowhere.tar -- true", "cannot serve nowhere.tar")]
#[case("new ../outside", "use letters")]
#[case("report nowhere.json", "cannot read nowhere.json")]
fn bad_usage_names_its_cause(#[case] line: &str, #[case] message: &str) {
    Sandbox::new().run(line).exits(2).says(message);
}

#[test]
fn an_error_has_no_code_of_the_system_and_survives_a_closed_standard_error() {
    let sandbox = Sandbox::new();
    assert!(!sandbox.run("report nowhere.json").exits(2).stderr.contains("os error"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::of(sandbox.command("report nowhere.json").stderr(writer)).exits(2);
}

#[test]
fn lint_shows_every_bad_file_with_its_position() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.yaml", bare("stpes: ['true']"))
        .write("b.yml", bare("fixtures: {.: nothing}\nsteps: ['true']"));
    sandbox
        .run("lint .")
        .exits(2)
        .says("a.yaml:6:1: unknown key `stpes`; did you mean `steps`?")
        .says("b.yml: there is no fixture `nothing`");
}

#[test]
fn a_new_scenario_runs_and_is_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox
        .run("new first --dir 'my scenarios'")
        .exits(0)
        .says("shakedown run --dir 'my scenarios' first");
    sandbox.run("new first --dir 'my scenarios'").exits(2).says("already exists");
    assert_eq!(
        sandbox.run("run --dir 'my scenarios' first --format json").each("verdict"),
        ["exposed"]
    );
}

#[test]
fn outcomes_are_the_same_for_any_directory_locale_time_zone_and_line_ending() {
    let scenario = bare(
        "steps: [{sh: 'pwd; echo ~; date -d @0; ls /${{ word }}', show: .+, allow-failure: true}]",
    );
    let first = Sandbox::new();
    let second = Sandbox::new();
    first.write("a.yaml", &scenario).run("run --dir .").exits(1);
    first.run("review --accept").exits(0);
    let as_saved_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    second.write("a.yml", as_saved_on_windows(&scenario));
    second.write(
        "snapshots/a__none.snap",
        as_saved_on_windows(&first.read("snapshots/a__none.snap")),
    );
    Ran::of(second.command("run --dir .").envs([
        ("TZ", "Asia/Tokyo"),
        ("LC_ALL", "de_DE.UTF-8"),
        ("USER", "other"),
    ]))
    .exits(0);
}

#[test]
fn a_failed_run_keeps_the_logs_of_its_servers_and_a_passing_one_does_not() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", exposed().replace("cluster: none", "requires: {controllers: true}"));
    sandbox.run("run --dir . -v").exits(1).says("starting a control plane");
    let logs = sandbox.logs().join("local/a/control-plane");
    for server in ["etcd", "kube-apiserver", "kube-controller-manager"] {
        assert!(logs.join(format!("faulted/{server}.log")).metadata().unwrap().len() > 0);
    }
    assert!(logs.join("control.log").exists() && !logs.join("control").exists());
}

#[test]
fn a_server_that_never_starts_leaves_its_log() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.yaml", exposed().replace("cluster: none", ""))
        .write("broken", "#!/bin/sh\necho out of luck");
    sandbox.run("run --dir . --tool kube-apiserver=broken").exits(3).says("did not start");
    let log = sandbox.logs().join("local/a/control-plane/control/kube-apiserver.log");
    assert_eq!(std::fs::read_to_string(log).unwrap(), "out of luck\n");
}

#[test]
fn the_harness_logs_only_when_it_is_asked_to() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.write("a.yaml", exposed()).command("run --dir .");
    assert!(!Ran::of(run.env_remove("RUST_LOG")).stderr.contains("the run is over"));
    Ran::of(run.env("RUST_LOG", "shakedown_runner=info")).says("the run is over");
}

#[rstest]
#[case::during_the_steps("$ sh -c*", "exposed")]
#[case::never("$ no such step", "untouched")]
fn a_background_step_of_an_action_starts(#[case] when: &str, #[case] verdict: &str) {
    let sandbox = Sandbox::new();
    let fault = format!("faults: [action: [{{when: '{when}', run: touch spoilt}}]]");
    sandbox.write("a.yaml", format!("version: 1\ntitle: a\ncluster: none\n{fault}\nsteps: [sh -c true]\nchecks: [no-file: spoilt]"));
    assert_eq!(sandbox.run("run --dir . --format json").each("verdict"), [verdict]);
}

#[test]
fn checks_look_at_the_cluster_once_the_faults_are_lifted() {
    let sandbox = Sandbox::new();
    let established = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, status: {conditions: [{type: Established, status: 'True'}]}}";
    let rest = "matrix: [kubectl: 1.34.3]\nfixtures: {.: manifests/widgets}\nfaults: [crd-delay: {}]\nsteps: [kubectl apply -f v1/crd.yaml]";
    sandbox
        .write("a.yaml", format!("version: 1\ntitle: a\n{rest}\nchecks: [object: {established}]"));
    assert_eq!(sandbox.run("run --dir . --format json").each("verdict"), ["survives"]);
}
