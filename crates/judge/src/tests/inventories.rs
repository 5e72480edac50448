//! How what one run has left differs from what others did.

use rstest::rstest;

use super::runs::inventory;
use crate::inventory::{Complaint, Difference, Inventory, changes, differences};

fn lines(differences: &[Difference]) -> Vec<String> {
    differences.iter().map(ToString::to_string).collect()
}

#[rstest]
#[case::another_name(&["c full {}", "c full {}"], "c degraded {}", &["c/full is missing", "c/degraded is there, and the control leaves no such object"])]
#[case::another_value(&["c a {mode: full}"], "c a {mode: none}", &[r#"c/a: mode is "none", not "full""#])]
#[case::a_secret(&["secrets a {k: one}"], "secrets a {k: two}", &["secrets/a: k has another value"])]
#[case::a_field_that_varies(&["c a {at: 1, n: 1}", "c a {at: 2, n: 1}"], "c a {at: 3, n: 2}", &["c/a: n is 2, not 1"])]
#[case::a_token_that_is_empty(&["c a {token: abcd}", "c a {token: wxyz}"], "c a {token: ''}", &["c/a: token is empty"])]
#[case::a_token_that_is_missing(&["c a {token: abcd}", "c a {token: wxyz}"], "c a {}", &["c/a: token is missing"])]
#[case::a_mixed_value(&["c a {v: 'mode=full key=abcd'}", "c a {v: 'mode=full key=wxyz'}"], "c a {v: 'mode=full key=qrst'}", &[])]
#[case::the_stable_part_of_a_mixed_value(&["c a {v: 'mode=full key=abcd'}", "c a {v: 'mode=full key=wxyz'}"], "c a {v: 'mode=none key=qrst'}", &["c/a: v lacks a part that it has in every control"])]
#[case::a_key_that_varies(&["c a {m: {k1: 1}}", "c a {m: {k2: 1}}"], "c a {m: {k3: 1}}", &[])]
#[case::names_that_vary(&["c a1 {n: 1}; c b1 {n: 2}", "c b2 {n: 2}; c a2 {n: 1}"], "c b3 {n: 2}", &["c/* is missing"])]
#[case::a_generated_name(&["c a1 {metadata: {generateName: a}}"], "c a2 {metadata: {generateName: a}}", &[])]
#[case::a_count_that_varies(&["c a {}; d x {}", "c a {}; c b {}"], "c a {}; c e {}; c f {}", &[])]
#[case::another_order(&["c a {l: [1, 2]}"], "c a {l: [2, 1]}", &[])]
#[case::a_file(&["files ci.conf {text: 'token: a'}"], "files ci.conf {text: 'token:'}", &["files/ci.conf: text has another value"])]
#[case::a_file_with_a_retry_in_it(&["files trace {text: done}"], r#"files trace {text: "retrying\ndone"}; files errors {text: late}"#, &[])]
#[case::one_more_revision(&["secrets sh.helm.release.v1.a.v1 {metadata: {labels: {name: a, version: '1', status: deployed}}}"], "secrets sh.helm.release.v1.a.v1 {metadata: {labels: {name: a, version: '1', status: failed}}}; secrets sh.helm.release.v1.a.v2 {metadata: {labels: {name: a, version: '2', status: deployed}}}", &[])]
fn against_the_controls(#[case] controls: &[&str], #[case] faulted: &str, #[case] found: &[&str]) {
    let controls: Vec<_> = controls.iter().map(|lines| inventory(lines)).collect();
    let controls: Vec<_> = controls.iter().collect();
    assert_eq!(lines(&differences(&controls, &inventory(faulted), false)), found);
}

#[test]
fn what_could_not_be_listed_is_not_missing() {
    let unread = Inventory { unreadable: ["c".into()].into(), ..inventory("") };
    let before = inventory("c a {}; d b {}");
    assert_eq!(lines(&differences(&[&before], &unread, false)), ["d/b is missing"]);
    assert_eq!(lines(&changes(&before, &unread, &[])), ["d/b is missing"]);
}

#[rstest]
#[case::nothing("c a {n: 1}", "c a {n: 1}", &[])]
#[case::a_field("c a {data: {n: 1}}", "c a {data: {n: 2}}", &["c/a: $.data.n has changed"])]
#[case::one_more("c a {}", "c a {}; c b {}", &["c/b is there, and the control leaves no such object"])]
#[case::a_hook("jobs a {hook: true, n: 1}", "jobs a {hook: true, n: 2}", &[])]
#[case::an_exception("c kept {n: 1}", "c kept {n: 2}", &[])]
fn after_a_second_run(#[case] before: &str, #[case] after: &str, #[case] found: &[&str]) {
    assert_eq!(lines(&changes(&inventory(before), &inventory(after), &["c/kept".into()])), found);
}

#[rstest]
#[case::named(Some(vec!["job.seed will be created".into()]), &["job.seed will be created, as the next plan shows"])]
#[case::unnamed(Some(vec![]), &["the next plan has changes"])]
#[case::meant(None, &[])]
fn a_plan_that_is_not_empty(#[case] planned: Option<Vec<String>>, #[case] found: &[&str]) {
    let complaint = Complaint { message: "has changes".into(), changes: planned };
    let complaints = [("the next plan".into(), Some(complaint))].into();
    let after = Inventory { complaints, ..Inventory::default() };
    assert_eq!(lines(&changes(&Inventory::default(), &after, &[])), found);
}
