//! `shakedown conform --installer`, requirements of the user's own, and the export.

use rstest::rstest;

use crate::conform::column;
use crate::sandbox::Sandbox;

const INSTALLER: &str = "version: 1
name: ours
program: ./deploy
tools: [kubectl]
show-version: '\"$PROGRAM\" --version'
install: '\"$PROGRAM\" \"$FOLDER\"'
";

fn with_program(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "deploy",
        format!("#!/bin/sh\n[ \"$1\" != --version ] || exec echo ours 7\n{script}\n"),
    );
    sandbox.write("it's.yaml", format!("\u{feff}{}", INSTALLER.replace('\n', "\r\n")));
    sandbox
}

#[test]
fn an_installer_that_hides_errors_fails_and_its_replay_works_as_typed() {
    let sandbox = with_program("kubectl apply -f \"$1\" || true");
    let line = "conform --installer \"it's.yaml\" --requirement failed-write --requirement partial-discovery --export out";
    let ran = sandbox.run(&format!("{line} --format json")).exits(1);
    assert_eq!(column(&ran, "result").into_values().collect::<Vec<_>>(), ["fail", "pass"]);
    let replay = column(&ran, "replay")["failed-write"].replacen("shakedown ", "", 1);
    sandbox.run(&replay).exits(1).says("Expected: ").says("Found: ").says("`ours 7`");
    assert!(sandbox.read("out/README.md").contains("SHA-256"));
    assert!(sandbox.read("out/failed-write/files/plain/settings.yaml").contains("ConfigMap"));
    sandbox.run(line).exits(2).says("out is not empty");
}

#[test]
fn an_installer_that_does_nothing_passes_nothing() {
    let ran = with_program("true").run("conform --installer \"it's.yaml\" --format json");
    assert!(column(&ran, "result").values().all(|result| result != "pass"), "{}", ran.stdout);
}

#[test]
fn a_requirement_of_the_users_own_is_scored() {
    let sandbox = with_program("kubectl apply -f \"$1\"");
    let requirements = "{name: Ours, tools: [installer], requirements: [{id: labels, level: MUST, says: It labels <b>all</b>., ground: 'javascript:alert(1)'}]}";
    sandbox.write("ours/shakedown-requirements.yaml", requirements);
    sandbox.write(
        "ours/labels.yaml",
        "version: 1
title: An object is installed
tests: labels
matrix: [{installer: own}]
files: {in/a.yaml: '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}'}
faults: [action: ['true']]
steps: [installer install in]
checks: [object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]
",
    );
    let ran = sandbox.run("conform --installer \"it's.yaml\" --with ours --requirement labels --format json -o a.html").exits(0);
    assert_eq!(column(&ran, "result")["labels"], "pass");
    let page = sandbox.read("a.html");
    assert!(!page.contains("<b>") && !page.contains("javascript:"));
    sandbox.write("ours/shakedown-requirements.yaml", requirements.replace("labels,", "crd-wait,"));
    sandbox.run("lint ours").exits(2).says("there is a requirement `crd-wait` already");
}

#[rstest]
#[case("install:", "instal:", "did you mean `install`?")]
#[case("./deploy", "./nothing", "`./nothing` is not on PATH")]
#[case("$FOLDER", "manifests", "never uses")]
fn a_mistake_in_the_file_is_named(#[case] right: &str, #[case] wrong: &str, #[case] message: &str) {
    let sandbox = with_program("true");
    sandbox.write("a.yaml", INSTALLER.replace(right, wrong));
    sandbox.run("conform --installer a.yaml").exits(2).says(message);
}
