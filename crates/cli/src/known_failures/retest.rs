//! Whether a run would have shown a known failure, had it still been there.

use shakedown_judge::findings::as_one_word;
use shakedown_judge::rules::{RULES, Rule};
use shakedown_judge::{Diagnosis, Level, Levels};
use shakedown_model::finding::{INCOMPLETE, INCOMPLETE_VERDICT};
use shakedown_model::results::CaseResult;
use shakedown_model::sweep::Harm;
use shakedown_model::verdict::Verdict;
use shakedown_report::GLOSSARY;
use shakedown_runner::Fault;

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
    Lacks(Vec<String>),
    Untested,
}

/// What one check has tried.
pub struct Tried<'a> {
    pub check: &'a str,
    /// All the results of the check.
    pub cases: Vec<&'a CaseResult>,
    pub coverage: Coverage,
    pub levels: &'a Levels,
}

impl Tried<'_> {
    /// `found_by` are the faults that the entry names, if it names any.
    pub fn retest(&self, id: &str, found_by: &[&str]) -> Retest {
        let prefix = format!("{}/", as_one_word(self.check));
        let Some(rest) = id.strip_prefix(&prefix) else { return Retest::Untested };
        let mut segments = rest.split('/');
        let cause = segments.next().unwrap_or_default();
        // A check's name may contain a slash, so a cause in a later segment suggests a check with a longer name.
        if self.coverage == Coverage::SomeJobs || !is_cause(cause) || segments.any(is_cause) {
            return Retest::Untested;
        }
        let mut faults = faults_causing(cause);
        if !found_by.is_empty() {
            faults = found_by.iter().map(|fault| fault.to_string()).collect();
        }
        let is_retested = if is_cause_of_control(cause) {
            // A rule that is skipped, or only gives notes, has no finding whatever it sees.
            let is_on = |rule: &Rule| {
                rule.level.and_then(|level| self.levels.of(rule.id, level)) == Some(Level::Finding)
            };
            self.coverage == Coverage::AllJobs
                && controls_passed(&self.cases)
                && default_rules_with(cause).all(is_on)
        } else {
            !faults.is_empty()
        };
        let mut lacking = faults.clone();
        lacking.retain(|fault| !was_tried(fault, cause, &self.cases));
        if is_retested && lacking.is_empty() {
            Retest::Fixed
        } else if is_retested && lacking.len() < faults.len() {
            Retest::Lacks(lacking)
        } else {
            Retest::Untested
        }
    }
}

fn is_cause(word: &str) -> bool {
    GLOSSARY["cause"].contains_key(word)
        || word == INCOMPLETE_VERDICT
        || RULES.iter().any(|rule| reports(rule, word))
        || is_cause_of_control(word)
        || !faults_causing(word).is_empty()
}

fn is_cause_of_control(cause: &str) -> bool {
    cause == Verdict::AlwaysFails.name()
        || cause == INCOMPLETE
        || Diagnosis::all().iter().any(|diagnosis| !diagnosis.is_hint && diagnosis.name == cause)
        || default_rules_with(cause).next().is_some()
}

fn reports(rule: &Rule, cause: &str) -> bool {
    rule.causes.iter().any(|(name, _)| *name == cause)
}

fn default_rules_with(cause: &str) -> impl Iterator<Item = &'static Rule> {
    RULES.iter().copied().filter(move |rule| rule.level.is_some() && reports(rule, cause))
}

/// Every fault that is known to give findings with this cause.
pub fn faults_causing(cause: &str) -> Vec<String> {
    let probes = Fault::probes().into_iter().filter(|probe| probe.can_cause(cause));
    probes.map(|probe| probe.name.into()).collect()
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
    let is_selective =
        Fault::probes().iter().any(|probe| probe.name == fault && probe.is_selective);
    let is_complete = |case: &&CaseResult| {
        let may_be_skipped = case.verdict == Verdict::Untouched && is_selective;
        // Without --first-try, a point that recovers gives no finding.
        let mut points = case.swept.iter().flat_map(|swept| &swept.points);
        let has_recovered =
            cause == "needs-second-run" && points.any(|point| point.harm == Some(Harm::Recovers));
        let is_hidden = case.is_partial || case.is_tolerated;
        has_passed_control(case) && !is_hidden && !may_be_skipped && !has_recovered
    };
    let mut own = cases.iter().filter(|case| case.info.fault.as_deref() == Some(fault)).peekable();
    own.peek().is_some() && own.all(is_complete)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    /// Each of `lines` reads `FAULT VERDICT`, and may end in `partial` or `note`.
    fn retested(id: &str, lines: &[&str], coverage: Coverage) -> Retest {
        retested_at(&Levels::default(), id, lines, coverage)
    }

    fn retested_at(levels: &Levels, id: &str, lines: &[&str], coverage: Coverage) -> Retest {
        let case = |line: &&str| {
            let words: Vec<_> = line.split(' ').collect();
            let fields = json!({
                "id": "", "family": "check", "cluster": "control-plane", "tools": {}, "evidence": "real",
                "fault": words[0], "verdict": words[1], "seconds": 0,
            });
            CaseResult {
                is_partial: words.contains(&"partial"),
                is_tolerated: words.contains(&"note"),
                ..serde_json::from_value(fields).unwrap()
            }
        };
        let cases: Vec<_> = lines.iter().map(case).collect();
        let tried = Tried { check: "web", cases: cases.iter().collect(), coverage, levels };
        tried.retest(super::super::id_in(id), &super::super::found_by(id))
    }

    #[rstest]
    #[case::its_fault_passes("web/hook-left/jobs.batch/a", &["uninstall survives"])]
    #[case::every_breach_is_listed("web/hook-left/jobs.batch/a", &["uninstall exposed"])]
    #[case::its_fault_no_longer_applies("web/no-login-for-image/pods/a", &["pull-secret untouched"])]
    #[case::the_fault_that_it_names("web/race/pods/a # found by crd-delay # ticket 12", &["crd-delay survives"])]
    #[case::the_control_passes("web/always-fails", &["crd-delay untouched", "twice exposed partial"])]
    #[case::a_diagnosis_of_the_control("web/unknown-kind/Widget", &["crd-delay survives"])]
    #[case::a_fault_that_declares_nothing("web/wedged/pods/a # found by new", &["new survives"])]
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
    #[case::only_a_note("web/hook-left/jobs.batch/a", &["uninstall exposed note"])]
    #[case::not_by_the_control("web/missing-key/pods/a # found by new", &["crd-delay survives"])]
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
        let delays = faults_causing("race");
        let lines: Vec<_> = delays.iter().map(|delay| format!("{delay} survives")).collect();
        let lines: Vec<_> = lines.iter().map(String::as_str).collect();
        let race = |cases| retested("web/race/pods/a", cases, Coverage::AllJobs);
        assert_eq!(race(&lines), Retest::Fixed);
        assert_eq!(race(&lines[1..]), Retest::Lacks(vec!["crd-delay".into()]));
    }

    #[test]
    fn a_rule_is_retested_only_where_it_gives_findings() {
        for rule in RULES {
            let Some(level) = rule.level else { continue };
            let id = format!("web/{}/pods/a # found by twice", rule.causes[0].0);
            let is_fixed = |levels| {
                retested_at(&levels, &id, &["twice survives"], Coverage::AllJobs) == Retest::Fixed
            };
            let names = vec![rule.id.to_owned()];
            assert_eq!(is_fixed(Levels::default()), level == Level::Finding, "{id}");
            assert!(is_fixed(Levels { named: names.clone(), ..Levels::default() }), "{id}");
            assert!(!is_fixed(Levels { skipped: names, ..Levels::default() }), "{id}");
        }
    }

    #[test]
    fn every_delay_causes_races() {
        let is_delay = |name: &&str| {
            serde_json::from_value::<Fault>(json!({*name: {}})).is_ok_and(|fault| fault.is_delay())
        };
        let names = Fault::probes().into_iter().map(|probe| probe.name);
        assert_eq!(names.filter(is_delay).collect::<Vec<_>>(), faults_causing("race"));
    }
}
