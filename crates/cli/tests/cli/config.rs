//! `shakedown.yaml`.

use rstest::rstest;

use crate::sandbox::Sandbox;

const FILE: &str = r#"version: 1
checks:
  - name: café
    run: test "$WORD" = calm && kubectl get ns
    pods: none
    env: [WORD=calm]
    matrix: {kubectl: [1.33.4, 1.34.3]}
  - {name: inner, dir: sub, run: test -e marker && kubectl get ns, pods: none}
"#;

fn with(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shakedown.yaml", text).write("sub/marker", "");
    sandbox
}

#[test]
fn each_check_runs_with_its_matrix_as_an_editor_on_windows_saves_it() {
    let text = format!("\u{feff}{}", FILE.replace('\n', "\r\n"));
    let sandbox = with(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let mut settings = sandbox.run("check --format json").exits(0).each("setting");
    settings.sort();
    settings.dedup();
    assert_eq!(settings, ["kubectl 1.33.4", "kubectl 1.34.3", "null"]);
}

#[test]
fn a_flag_overrides_the_file_and_a_name_picks_one_check() {
    let ran = with(FILE)
        .run("check --name café --env WORD=storm --tool kubectl@1.34.3 --format json")
        .exits(1);
    assert!(ran.each("name").iter().all(|name| name == "café"));
    ran.has("findings", "where", "shakedown.yaml:4");
}

#[rstest]
#[case(
    "pods: none\n    env",
    "twise: true\n    env",
    "shakedown.yaml:5:5: unknown key `twise`; did you mean `twice`?"
)]
#[case(
    "    run: test \"$WORD\" = calm && kubectl get ns\n",
    "",
    "shakedown.yaml:3:5: this check has no `run`"
)]
#[case("name: inner", "name: café", "another check has this name")]
#[case("version: 1", "version: 2", "upgrade Shakedown")]
#[case("[1.33.4, 1.34.3]", "[]", "shakedown.yaml:7:5: a `matrix`")]
fn a_mistake_is_told_with_its_line(
    #[case] right: &str,
    #[case] wrong: &str,
    #[case] message: &str,
) {
    with(FILE.replace(right, wrong)).run("check").exits(2).says(message);
}

#[test]
fn an_update_uses_the_file_of_a_check_and_keeps_what_it_did_not_test() {
    let sandbox = with(FILE.replace("dir: sub,", "dir: sub, known-failures: known,"));
    let untested = "inner/hook-left/jobs.batch/a # ticket 12\ninner/eu/always-fails\n";
    sandbox.write("known", format!("inner/always-fails # fixed since\n{untested}"));
    let ran = sandbox.run("check --update-known-failures --format json").exits(0);
    ran.has("notes", "cause", "known-failure-fixed");
    assert_eq!(sandbox.read("known"), untested);
    sandbox.run("check --name café --update-known-failures").exits(2).says("needs a file");
}

#[test]
fn an_update_with_part_of_a_matrix_removes_nothing() {
    let sandbox = with(FILE);
    sandbox.write("known", "café/always-fails\n");
    let flags = "--tool kubectl@1.34.3 --known-failures known --update-known-failures";
    sandbox.run(&format!("check --name café {flags}")).exits(0);
    assert_eq!(sandbox.read("known"), "café/always-fails\n");
}

#[test]
fn a_file_of_known_failures_that_cannot_be_written_loses_no_result() {
    let sandbox = with(FILE);
    let flags = "--known-failures sub/marker/known --update-known-failures";
    sandbox.run(&format!("check --name inner {flags} -o results.json")).exits(3).says("sub/marker");
    assert!(sandbox.read("results.json").contains("untouched"));
}

#[test]
fn a_word_that_looks_like_a_number_keeps_its_spelling() {
    let ran = with("version: 1\nchecks: [{name: a, run: [010, 0x1F]}]").run("check");
    ran.exits(2).says("`010`");
}
