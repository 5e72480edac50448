//! Saving records hides their secrets, and changes no verdict.

use std::io::{Read, Write};

use rstest::rstest;

use super::runs::waits_for;
use super::*;
use crate::{Archive, Conclusion};

fn leaves(objects: &str) -> Record {
    waits_for(&["a"]).leaves(objects)
}

/// Only the faulted runs have revealed the secrets.
#[rstest]
#[case::equal_data("secrets s {data: {a: cleartext}}", "secrets s {data: {a: cleartext}}")]
#[case::other_data("secrets s {data: {a: cleartext}}", "secrets s {data: {a: clearer}}")]
#[case::equal_in_a_config_map(
    "configmaps c {data: {a: hunter2}}",
    "configmaps c {data: {a: hunter2}}"
)]
#[case::other_in_a_config_map(
    "configmaps c {data: {a: hunter2}}",
    "configmaps c {data: {a: hunter3}}"
)]
#[case::other_by_a_pattern(
    "configmaps c {url: 'db://me:clear1@db'}",
    "configmaps c {url: 'db://me:clear2@db'}"
)]
#[case::other_by_a_name(
    "pods p {env: [{name: DB_PASSWORD, value: clear1x9}]}",
    "pods p {env: [{name: DB_PASSWORD, value: clear2x9}]}"
)]
fn a_replay_has_the_same_verdict_and_no_secret(#[case] control: &str, #[case] faulted: &str) {
    let attempt = || {
        let mut run = leaves(faulted);
        run.redactor.secret("hunter2");
        run.redactor.secret("hunter3");
        (FAULTED, run)
    };
    let mut runs = vec![(CONTROL, leaves(control)), attempt()];
    if control != faulted {
        runs.extend([(CONTROL, leaves(control)), attempt()]);
    }
    let live = judge(Policy::Confirm, plain(), runs);
    assert_eq!(live.conclusion == Conclusion::Survives, control == faulted);

    let mut archive = Archive::new("app", crate::Levels::default());
    archive.add_round(&[&live]);
    let bytes = archive.save().unwrap();
    let mut json = String::new();
    flate2::read::GzDecoder::new(&*bytes).read_to_string(&mut json).unwrap();
    assert!(!json.contains("hunter") && !json.contains("clear"), "{json}");
    let rounds = Archive::load(&bytes).unwrap().replay().unwrap();
    assert_eq!(rounds[0].0[0].conclusion, live.conclusion);
}

#[rstest]
#[case::a_newer_format(r#"{"format": 2}"#, "format 2")]
#[case::a_missing_record(
    r#"{"format": 1, "check": "a", "records": [], "rounds": [[[{}, {"controls": [0], "attempts": [], "symptoms": [], "has_other_passed": false}]]]}"#,
    "refers to a record",
)]
fn a_bad_file_is_rejected(#[case] json: &str, #[case] expected: &str) {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(json.as_bytes()).unwrap();
    let error = Archive::load(&encoder.finish().unwrap()).err().unwrap().to_string();
    assert!(error.contains(expected), "{error}");
}
