//! `check`, on installers that a user might have.

use std::process::Command;

use rstest::rstest;
use shakedown_model::results::Results;

use crate::sandbox::{Ran, Sandbox};

fn with_installer(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .fixture(".", "manifests/widgets")
        .write("install.sh", format!("#!/bin/sh\nset -e\n{script}\n"));
    sandbox
}

#[test]
fn a_finding_names_the_one_crd_that_matters_and_can_be_saved_as_a_guard() {
    let sandbox = with_installer(
        "kubectl apply -f v1/crd.yaml -f v1/gadget-crd.yaml\nkubectl apply -f widget.yaml || true",
    );
    let ran =
        sandbox.run("check --fault crd-delay --save guards --format json -- ./install.sh").exits(1);
    let results: Results = serde_json::from_str(&ran.stdout).unwrap();
    let [finding] = &results.findings[..] else { panic!("{}", ran.stdout) };
    assert_eq!(finding.cause, "race");
    assert_eq!(finding.objects, ["widgets.example.io/first", "widgets.example.io"]);
    assert_eq!(finding.place.as_deref(), Some("install.sh:4"));
    assert!(finding.fix.contains("kubectl wait --for=condition=Established"), "{finding:?}");
    assert_eq!(sandbox.run("run --dir guards --format json").exits(0).each("verdict"), ["exposed"]);
    sandbox.assert_tidy();
}

#[test]
fn a_live_scenario_follows_the_directory() {
    let sandbox = with_installer("kubectl apply -f v1/crd.yaml\nkubectl apply -f widget.yaml");
    sandbox
        .run("check --pods none --fault crd-delay --save guards --live -- ./install.sh")
        .exits(1);
    let wait = "kubectl wait --for condition=Established crd --all\nkubectl apply -f widget";
    sandbox
        .write("install.sh", sandbox.read("install.sh").replace("kubectl apply -f widget", wait));
    assert_eq!(
        sandbox.run("run --dir guards --format json").exits(1).each("verdict"),
        ["survives"]
    );
}

#[test]
fn faults_that_do_not_apply_are_untouched() {
    let ran = with_installer("kubectl create configmap settings")
        .run("check --format json -- ./install.sh")
        .exits(0);
    assert!(ran.each("verdict").iter().all(|verdict| verdict == "untouched"));
    assert_eq!(ran.each("fault")[0], "crd-delay");
    assert!(ran.each("reason")[0].ends_with("no CRD"), "{}", ran.stdout);
}

#[test]
fn a_green_check_is_a_few_lines_and_only_verbose_lists_what_did_not_apply() {
    let sandbox = with_installer("kubectl create configmap settings");
    let text = sandbox.run("check --pods none -o results.json -- ./install.sh").exits(0).stdout;
    assert!(text.trim().lines().count() <= 5 && !text.contains("crd-delay"), "{text}");
    sandbox.run("report results.json -v").exits(0).says("crd-delay");
}

#[rstest::rstest]
#[case::applies("kubectl apply -f settings.yaml", "survives", "", "")]
#[case::helm_keeps_its_own_record("helm upgrade --install app ./chart", "survives", "", "")]
#[case::creates("kubectl create -f settings.yaml", "exposed", "second-run-fails", "AlreadyExists")]
#[case::stamps(
    "kubectl apply -f settings.yaml; kubectl label --overwrite -f settings.yaml run=$$",
    "exposed",
    "second-run-changes",
    "metadata.labels.run"
)]
#[case::piles_up(
    "kubectl create configmap run-$$",
    "exposed",
    "second-run-changes",
    "configmap/run-"
)]
fn twice(#[case] script: &str, #[case] verdict: &str, #[case] cause: &str, #[case] evidence: &str) {
    let sandbox = with_installer(script);
    sandbox
        .fixture("chart", "charts/plain")
        .write("settings.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n");
    let ran = sandbox
        .run("check --pods none --fault crd-delay --twice --format json -- ./install.sh")
        .says(evidence);
    assert_eq!(ran.listed("findings", "cause").concat(), cause);
    assert_eq!(ran.each("verdict"), ["untouched", verdict]);
}

#[test]
fn runs_neither_see_each_other_nor_harm_the_users_files() {
    let sandbox = Sandbox::new();
    let script = "#!/bin/sh\nset -e\ntest ! -e state\ntouch state\necho spoilt >notes\nkubectl apply -f ../shared/v1/crd.yaml";
    sandbox
        .fixture("shared", "manifests/widgets")
        .write("project/install.sh", script)
        .write("project/notes", "mine");
    let line = format!(
        "check --fault crd-delay --format json -- '{}'",
        sandbox.path("project/install.sh").display()
    );
    assert_eq!(
        Ran::of(sandbox.command(&line).current_dir(sandbox.path("project")))
            .exits(0)
            .each("verdict"),
        ["survives"]
    );
    assert_eq!(
        (sandbox.read("project/notes").as_str(), sandbox.path("project/state").exists()),
        ("mine", false)
    );
}

#[test]
fn the_command_sees_only_the_variables_that_are_passed_by_name() {
    let sandbox = with_installer(
        r#"test -z "$HIDDEN"; test "$PASSED" = yes; test "$KUBECONFIG" != /mine; test "$HOME" != "$OUTER_HOME"; kubectl get ns"#,
    );
    let mut command =
        sandbox.command("check --fault crd-delay --env PASSED --env OUTER_HOME -- ./install.sh");
    command
        .envs([("HIDDEN", "yes"), ("PASSED", "yes"), ("KUBECONFIG", "/mine")])
        .env("OUTER_HOME", std::env::var("HOME").unwrap());
    Ran::of(&mut command).exits(0);
}

#[test]
fn a_missing_capability_is_reported_once_with_its_flag() {
    let script = "crane digest quay.io/app:1 || true\nkubectl create deployment web --image web\nkubectl rollout status deployment web --timeout 2s";
    let ran =
        with_installer(script).run("check --pods none -- ./install.sh").exits(3).says("quay.io");
    for text in ["`--pods simulated`", "--online"] {
        assert_eq!(ran.stdout.matches(text).count(), 1, "{}", ran.stdout);
    }
}

#[test]
fn an_incomplete_check_is_not_green_until_it_is_accepted() {
    let sandbox = Sandbox::new();
    let check = |rest| sandbox.run(&format!("check --name a --pods none --fault crd-delay {rest}"));
    let ran = check("--format json -o results.json -- true").exits(3);
    assert_eq!(ran.cases()[0]["incomplete"], true);
    let report = sandbox.run("report results.json --format json").exits(3);
    report.has("incomplete", "id", "a/incomplete/no-request");
    check("--known-failures known --update-known-failures -- true").exits(0);
    assert_eq!(sandbox.read("known"), "a/incomplete/no-request\n");
    check("--known-failures known -- true").exits(0);
    check("--known-failures known --strict --format json -- kubectl get ns").exits(3).has(
        "incomplete",
        "id",
        "a/incomplete/no-fault",
    );
}

#[test]
fn images_and_charts_can_be_given_for_it_to_pull_and_push() {
    let script = "crane copy example.com/app:1 mine.example.com/app:1\nhelm pull oci://example.com/plain --version 1.0.0";
    let sandbox = with_installer(script);
    let crane = sandbox.fixture("chart", "charts/plain").run("tools fetch crane").stdout;
    let make = "tar -cf layer.tar widget.yaml && \"$0\" append -f layer.tar -t example.com/app:1 -o app.tar";
    Ran::of(Command::new("sh").args(["-c", make, crane.trim()]).current_dir(sandbox.path("")))
        .exits(0);
    let content =
        "--image app.tar --chart example.com/plain:1.0.0=chart --registry mine.example.com";
    let faults = "--fault registry-throttle --fault registry-redirect";
    let ran = sandbox
        .run(&format!("check {content} {faults} --tool crane@0.21.3 --format json -- ./install.sh"))
        .exits(1);
    assert_eq!(ran.each("verdict"), ["exposed", "survives"]);
}

#[rstest]
#[case::a_version("helm pull oci://example.com/other --version 1.0.0", 3, "example.com/other")]
#[case::any_version("helm pull oci://example.com/other", 3, "example.com/other")]
#[case::an_image("crane digest example.com/team/app:1", 3, "example.com/team/app")]
#[case::pushed_elsewhere(
    "helm package chart\nhelm push plain-*.tgz oci://example.com/a\nhelm pull oci://example.com/b/plain",
    1,
    "error[always-fails]"
)]
fn content_missing_from_a_served_host_is_not_blamed_on_the_command(
    #[case] script: &str,
    #[case] code: i32,
    #[case] message: &str,
) {
    let flags = "--chart example.com/plain:1.0.0=chart --tool crane --pods none";
    with_installer(script)
        .fixture("chart", "charts/plain")
        .run(&format!("check {flags} --fault registry-throttle -- ./install.sh"))
        .exits(code)
        .says(message);
}

#[rstest]
#[case("--play service/a=true", "KIND is deployment")]
#[case("--play deployment/a", "KIND/NAME=COMMAND")]
#[case("--play deployment/a=true --play deployment/a=false", "deployment/a twice")]
#[case("--play deployment/a=true --pods none", "need simulated Pods")]
#[case("--nodes 2 --cluster kind", "need simulated Pods")]
#[case("--nodes 0", "--nodes")]
fn a_wrong_flag_for_the_simulation_is_named(#[case] flags: &str, #[case] message: &str) {
    Sandbox::new().run(&format!("check {flags} -- true")).exits(2).says(message);
}
