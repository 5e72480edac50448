//! Whether a run would have shown a known failure, had it still been there.

use shakedown_judge::rules::{RULES, Rule};
use shakedown_judge::tools::TOOLS;
use shakedown_judge::{Diagnosis, Expect};
use shakedown_model::finding::{INCOMPLETE, INCOMPLETE_VERDICT};
use shakedown_model::results::CaseResult;
use shakedown_model::sweep::Harm;
use shakedown_model::verdict::Verdict;
use shakedown_runner::Fault;

const DELAYS: [&str; 8] = [
    "crd-delay",
    "webhook-delay",
    "service-account-delay",
    "namespace-stuck",
    "controller-delay",
    "deletion-delay",
    "webhook-lag",
    "discovery-lag",
];
/// Unless the user names them, these skip some commands that they could break.
const SELECTIVE: [&str; 2] = ["apiservice-down", "pods-lost"];

/// How much of a check was run. A check has one job for each values file and each set of versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    AllJobs,
    /// Every job that has one of the chosen faults. The controls of the other jobs did not run.
    JobsOfChosenFaults,
    /// A shard, or part of a matrix.
    SomeJobs,
}

/// What a run says of an entry for which it has no finding.
#[derive(Debug, PartialEq, Eq)]
pub enum Retest {
    /// Everything that can cause it was tried.
    Fixed,
    /// Some of the faults that can cause it were tried, but not these.
    Lacks(Vec<&'static str>),
    Untested,
}

/// `cases` are all the results of `check`. `found_by` are the faults that the entry names, if it names any.
pub fn retest(
    id: &str,
    found_by: &[&str],
    check: &str,
    cases: &[&CaseResult],
    coverage: Coverage,
) -> Retest {
    let prefix = format!("{}/", check.replace(|c: char| c.is_whitespace() || c == '#', "-"));
    let Some(rest) = id.strip_prefix(&prefix) else { return Retest::Untested };
    let mut segments = rest.split('/');
    let cause = segments.next().unwrap_or_default();
    // A check's name may contain a slash, so a cause in a later segment suggests a check with a longer name.
    if coverage == Coverage::SomeJobs || !is_cause(cause) || segments.any(is_cause) {
        return Retest::Untested;
    }
    if is_cause_of_control(cause) && !(coverage == Coverage::AllJobs && controls_passed(cases)) {
        return Retest::Untested;
    }
    let mut faults = faults_causing(cause);
    if !found_by.is_empty() && found_by.iter().all(|fault| faults.contains(fault)) {
        faults.retain(|fault| found_by.contains(fault));
    }
    let mut lacking = faults.clone();
    lacking.retain(|fault| !was_tried(fault, cause, cases));
    if lacking.is_empty() {
        Retest::Fixed
    } else if lacking.len() < faults.len() {
        Retest::Lacks(lacking)
    } else {
        Retest::Untested
    }
}

fn is_cause(word: &str) -> bool {
    is_cause_of_control(word) || !faults_causing(word).is_empty()
}

fn is_cause_of_control(cause: &str) -> bool {
    cause == Verdict::AlwaysFails.name()
        || cause == INCOMPLETE
        || Diagnosis::all().iter().any(|diagnosis| diagnosis.name == cause)
        || rule_reporting(cause).is_some_and(|rule| rule.level.is_some())
}

fn rule_reporting(cause: &str) -> Option<&'static Rule> {
    RULES.iter().copied().find(|rule| rule.causes.iter().any(|(name, _)| *name == cause))
}

/// Every fault that can give a finding with this cause.
fn faults_causing(cause: &str) -> Vec<&'static str> {
    let expecting = |expected: &[Expect]| -> Vec<_> {
        let probes = Fault::probes().into_iter().filter(|probe| expected.contains(&probe.expect));
        probes.map(|probe| probe.name).filter(|name| !DELAYS.contains(name)).collect()
    };
    match cause {
        "race" | INCOMPLETE_VERDICT => DELAYS.into(),
        "unhandled-fault" => expecting(&[Expect::Passes, Expect::Complies]),
        "second-run-fails" | "second-run-changes" => vec!["twice"],
        "upgrade-fails" | "upgrade-differs" => vec!["upgrade"],
        "image-not-mirrored" | "mirror-name-mangled" => vec!["air-gap", "mirror-forms"],

        "refused-by-policy" => vec!["pod-security"],
        "refused-by-quota" => vec!["quota"],
        "webhook-blocks-itself" | "pods-stay-lost" => vec!["pods-lost"],

        "needs-second-run" | "runs-only-once" | "wedged" | "left-over" | "unfinished"
        | "silent-extra" | "silently-undone" => expecting(&[Expect::Recovers]),
        _ if TOOLS.harms.iter().any(|harm| harm.name == cause) => expecting(&[Expect::Recovers]),
        _ => {
            // A rule has the name of the fault that applies it, and a required phase that of its variant.
            let name = rule_reporting(cause).map(|rule| rule.id).or(cause.strip_suffix("-fails"));
            let names = Fault::probes().into_iter().map(|probe| probe.name);
            names.filter(|probe| Some(*probe) == name).collect()
        }
    }
}

fn has_passed_control(case: &CaseResult) -> bool {
    matches!(case.verdict, Verdict::Survives | Verdict::Exposed | Verdict::Untouched)
}

/// Whether the control of every job ran to the command's end. All cases of one that did not are partial.
fn controls_passed(cases: &[&CaseResult]) -> bool {
    let has_finished = |case: &CaseResult| {
        cases.iter().any(|other| other.info.setting == case.info.setting && !other.is_partial)
    };
    !cases.is_empty() && cases.iter().all(|case| has_passed_control(case) && has_finished(case))
}

fn was_tried(fault: &str, cause: &str, cases: &[&CaseResult]) -> bool {
    let is_complete = |case: &&CaseResult| {
        let may_be_skipped = case.verdict == Verdict::Untouched && SELECTIVE.contains(&fault);
        // Without --first-try, a point that recovers gives no finding.
        let mut points = case.swept.iter().flat_map(|swept| &swept.points);
        let is_tolerated =
            cause == "needs-second-run" && points.any(|point| point.harm == Some(Harm::Recovers));
        has_passed_control(case) && !case.is_partial && !may_be_skipped && !is_tolerated
    };
    let mut own = cases.iter().filter(|case| case.info.fault.as_deref() == Some(fault)).peekable();
    own.peek().is_some() && own.all(is_complete)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;
    use shakedown_report::GLOSSARY;

    use super::*;

    /// Each of `lines` reads `FAULT VERDICT`, and may end in `partial`.
    fn retested(id: &str, lines: &[&str], coverage: Coverage) -> Retest {
        let case = |line: &&str| {
            let words: Vec<_> = line.split(' ').collect();
            let fields = json!({
                "id": "", "family": "check", "cluster": "control-plane", "tools": {}, "evidence": "real",
                "fault": words[0], "verdict": words[1], "seconds": 0,
            });
            CaseResult { is_partial: words.len() > 2, ..serde_json::from_value(fields).unwrap() }
        };
        let cases: Vec<_> = lines.iter().map(case).collect();
        retest(
            super::super::id_in(id),
            &super::super::found_by(id),
            "web",
            &cases.iter().collect::<Vec<_>>(),
            coverage,
        )
    }

    #[rstest]
    #[case::its_fault_passes("web/hook-left/jobs.batch/a", &["uninstall survives"])]
    #[case::every_breach_is_listed("web/hook-left/jobs.batch/a", &["uninstall exposed"])]
    #[case::its_fault_no_longer_applies("web/no-login-for-image/pods/a", &["pull-secret untouched"])]
    #[case::the_fault_that_it_names("web/race/pods/a # found by crd-delay # ticket 12", &["crd-delay survives"])]
    #[case::the_control_passes("web/always-fails", &["crd-delay untouched", "twice exposed partial"])]
    #[case::a_diagnosis_of_the_control("web/unknown-kind/Widget", &["crd-delay survives"])]
    fn an_entry_is_fixed(#[case] id: &str, #[case] cases: &[&str]) {
        assert_eq!(retested(id, cases, Coverage::AllJobs), Retest::Fixed);
        assert_eq!(retested(id, cases, Coverage::SomeJobs), Retest::Untested);
    }

    #[rstest]
    #[case::another_fault("web/hook-left/jobs.batch/a", &["crd-delay survives"])]
    #[case::not_the_fault_that_it_names("web/race/pods/a # found by webhook-lag", &["crd-delay survives"])]
    #[case::no_sweep("web/release-pending", &["crd-delay survives"])]
    #[case::no_upgrade("web/upgrade-fails/secrets/a", &["twice survives"])]
    #[case::no_policy("web/refused-by-quota/pods/a", &["crd-delay survives"])]
    #[case::a_longer_name("web/eu/always-fails", &["crd-delay survives"])]
    #[case::a_longer_name_like_a_cause("web/always-fails/race/pods/a", &["crd-delay survives"])]
    #[case::another_name("web-eu/always-fails", &["crd-delay survives"])]
    #[case::an_unknown_cause("web/from-a-later-release", &["crd-delay survives"])]
    #[case::one_job_broke("web/hook-left/jobs.batch/a", &["uninstall survives", "uninstall error"])]
    #[case::hidden_by_a_failure("web/second-run-changes/secrets/a", &["twice exposed partial"])]
    #[case::the_control_fails("web/missing-object/pods/a", &["crd-delay always-fails"])]
    #[case::the_control_ends_early("web/always-fails", &["crd-delay untouched partial"])]
    #[case::tried_only_if_named("web/pods-stay-lost/pods/a", &["pods-lost untouched"])]
    #[case::nothing_ran("web/always-fails", &[])]
    fn an_entry_is_untested(#[case] id: &str, #[case] cases: &[&str]) {
        assert_eq!(retested(id, cases, Coverage::AllJobs), Retest::Untested);
    }

    #[test]
    fn a_control_that_was_left_out_may_still_fail() {
        let found =
            retested("web/always-fails", &["air-gap survives"], Coverage::JobsOfChosenFaults);
        assert_eq!(found, Retest::Untested);
    }

    #[test]
    fn a_race_is_fixed_only_once_every_delay_was_tried() {
        let lines = DELAYS.map(|delay| format!("{delay} survives"));
        let lines: Vec<_> = lines.iter().map(String::as_str).collect();
        let race = |cases| retested("web/race/pods/a", cases, Coverage::AllJobs);
        assert_eq!(race(&lines), Retest::Fixed);
        assert_eq!(race(&lines[1..]), Retest::Lacks(vec!["crd-delay"]));
    }

    #[test]
    fn every_cause_has_faults_that_exist() {
        let names: Vec<_> = Fault::probes().iter().map(|probe| probe.name).collect();
        for cause in GLOSSARY["cause"].keys() {
            let faults = faults_causing(cause);
            assert!(!faults.is_empty(), "{cause}");
            assert!(faults.iter().all(|fault| names.contains(fault)), "{cause}: {faults:?}");
        }
    }

    #[test]
    fn every_delay_is_listed() {
        let is_delay = |name: &&str| {
            serde_json::from_value::<Fault>(json!({*name: {}})).is_ok_and(|fault| fault.is_delay())
        };
        let names = Fault::probes().into_iter().map(|probe| probe.name);
        assert_eq!(names.filter(is_delay).collect::<Vec<_>>(), DELAYS);
    }
}
