//! The flags and the reports of a sweep. `installers/sweep.yaml` has its verdicts.

use serde_json::Value;

use crate::sandbox::{Ran, Sandbox};

const CHECK: &str = "check --pods none --name app";
const CREATES: &str = "-- sh -ec 'kubectl create configmap a; kubectl create secret generic b'";

/// The id and the harm of every point.
pub fn points(ran: &Ran) -> Vec<(String, Value)> {
    let cases = ran.cases();
    let points = cases.iter().flat_map(|case| case["points"].as_array()).flatten();
    let mut points: Vec<_> =
        points.map(|point| (point["id"].to_string(), point["harm"].clone())).collect();
    points.sort_by(|a, b| a.0.cmp(&b.0));
    points
}

#[test]
fn an_installer_that_cannot_run_twice_is_one_finding_that_can_be_replayed_and_saved() {
    let sandbox = Sandbox::new();
    let faults = "--fault interrupt --fault api-lost-answer";
    let ran = sandbox.run(&format!("{CHECK} {faults} --save guards {CREATES}")).exits(1);
    assert_eq!(ran.stdout.matches("error[").count(), 1, "{}", ran.stdout);
    assert!(ran.stdout.contains("id: app/runs-only-once"), "{}", ran.stdout);
    assert_eq!(sandbox.run("run --dir guards --format json").exits(0).each("verdict"), ["exposed"]);

    let replay = ran.stdout.lines().find_map(|line| Some(line.split_once("shakedown check")?.1));
    let again = sandbox.run(&format!("check --format json {}", replay.unwrap())).exits(1);
    assert_eq!(points(&again).into_iter().map(|(_, harm)| harm).collect::<Vec<_>>(), ["wedged"]);
    sandbox.assert_tidy();
}

#[test]
fn shards_merge_into_the_whole_sweep() {
    let sandbox = Sandbox::new();
    let sweep =
        |flags| sandbox.run(&format!("{CHECK} --fault interrupt --format json {flags} {CREATES}"));
    let shares = ["--shard 1/2 --output all/1.json", "--shard 2/2 --output all/2.json"].map(sweep);
    let whole = sweep("");
    let merged = sandbox.run("report all --format json");
    assert_eq!(points(&shares[0]).len() + points(&shares[1]).len(), 4);
    assert_eq!(points(&merged), points(&whole));
    assert_eq!(merged.each("verdict"), ["exposed"]);
    sandbox.run("report all --format html").says("create configmaps/a");
}

#[test]
fn a_budget_that_leaves_no_time_passes_nothing() {
    let ran = Sandbox::new()
        .run(&format!("{CHECK} --fault interrupt --budget 1ms --format json {CREATES}"))
        .exits(3);
    assert_eq!(ran.each("verdict"), ["not-run"]);
    assert!(ran.each("reason")[0].contains("--budget"), "{}", ran.stdout);
}

#[rstest::rstest]
#[case("--budget 1m", "add --sweep")]
#[case("--sweep --shard 3/2", "from 1 to M")]
#[case("--fault interrupt --point 00000000", "no point `00000000`")]
fn a_wrong_flag_is_named(#[case] flags: &str, #[case] message: &str) {
    Sandbox::new().run(&format!("{CHECK} {flags} {CREATES}")).exits(2).says(message);
}
