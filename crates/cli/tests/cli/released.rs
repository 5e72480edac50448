//! Files that released commits wrote still open, whole, and still match.
//!
//! `tests/released/COMMIT` holds what that commit's own binary wrote. Never edit or record those files again.

use rstest::rstest;
use serde_json::Value;

use crate::sandbox::Sandbox;

fn with_files_of(commit: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&format!("crates/cli/tests/released/{commit}"));
    sandbox
}

#[rstest]
#[case::a_scenario("scenario", &["exposed"])]
#[case::what_check_saved("saved", &["exposed", "survives"])]
fn scenarios_match_their_snapshots(#[case] dir: &str, #[case] verdicts: &[&str]) {
    let ran =
        with_files_of("f99c8fc").run(&format!("run --dir {dir} --strict --format json")).exits(0);
    assert_eq!(ran.each("verdict"), verdicts);
    assert!(ran.each("snapshot").iter().all(|comparison| comparison == "match"));
}

#[rstest]
#[case("run.json", 0)]
#[case("check.json", 1)]
fn results_are_read_whole(#[case] file: &str, #[case] status: i32) {
    let sandbox = with_files_of("f99c8fc");
    let written: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    let read = sandbox.run(&format!("report {file} --format json")).exits(status).cases();
    assert_eq!(read.len(), written["cases"].as_array().unwrap().len());
    for case in written["cases"].as_array().unwrap() {
        assert!(read.contains(case), "{} has changed", case["id"]);
    }
    for format in ["text", "html", "junit", "markdown"] {
        sandbox.run(&format!("report {file} --format {format}")).exits(status).says("exposed");
    }
}

#[test]
fn a_lock_still_pins_its_tool() {
    let sandbox = with_files_of("f99c8fc");
    sandbox
        .run("tools --dir lock fetch crane@0.21.3")
        .exits(0)
        .says("5c84aa2ae004f2b7-crane-0.21.3");
    // The built-in lock has that version too, so only another version shows that this file was read.
    sandbox.write(
        "lock/shakedown.lock",
        sandbox.read("lock/shakedown.lock").replace("0.21.3:", "0.99.0:"),
    );
    sandbox
        .run("tools --dir lock fetch crane@0.99.0")
        .exits(0)
        .says("5c84aa2ae004f2b7-crane-0.21.3");
}
