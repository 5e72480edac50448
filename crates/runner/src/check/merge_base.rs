//! Finds out which findings of a changed chart its merge base has too.

use std::collections::BTreeSet;

use anyhow::Result;
use shakedown_model::finding::{Finding, INCOMPLETE, INCOMPLETE_VERDICT, NotTested};
use shakedown_model::results::CaseResult;
use shakedown_model::verdict::Verdict;

use super::batch::Finished;
use super::{Job, Known};
use crate::{Harness, Schedule};

/// The result of running some of a job's faults again.
struct Retried {
    findings: Vec<Finding>,
    /// The cases that have no verdict, because the harness broke or was interrupted.
    unfinished: Vec<CaseResult>,
}

impl Harness {
    /// Marks the findings that were already there. `jobs` are those of one chart.
    pub(super) async fn compare_with_base(
        &self,
        jobs: &mut [Finished<'_>],
        schedule: Schedule,
    ) -> Result<()> {
        // Nothing of such a chart was tested, so it must not pass.
        // After an interruption, a values file that did not run might have installed.
        if !jobs.iter().any(|finished| finished.has_installed) && !self.is_interrupted() {
            return Ok(());
        }
        // The search of values has asked the merge base by itself.
        let findings = jobs.iter().flat_map(|finished| &finished.results.findings);
        let old = findings.filter(|finding| finding.already_there);
        let mut on_base: BTreeSet<_> = old.map(|finding| finding.id.clone()).collect();
        let mut not_compared = BTreeSet::new();
        for Finished { job, results, .. } in jobs.iter_mut() {
            // At worst such an entry is a race, which does not fail the run if it was there before.
            // `Results::absorb` moves it back to its own list.
            let guesses =
                results.incomplete.extract_if(.., |entry| entry.cause == INCOMPLETE_VERDICT);
            let findings = &mut results.findings;
            findings.extend(guesses);
            for base in &job.base {
                let is_new = |finding: &&Finding| !finding.known && !on_base.contains(&finding.id);
                let new: Vec<_> = findings.iter().filter(is_new).collect();
                if new.is_empty() {
                    break;
                }
                let old = self.retry(base, &new, Known::All, "at the merge base", schedule).await?;
                if !old.unfinished.is_empty() {
                    not_compared.extend(new.iter().map(|finding| finding.id.clone()));
                }
                on_base.extend(old.findings.into_iter().map(|finding| finding.id));
                results.cases.extend(old.unfinished);
            }
            // A run stops at its first race, so an old one could hide a new one.
            let is_old_race = |finding: &&Finding| {
                finding.cause == "race" && !finding.known && on_base.contains(&finding.id)
            };
            let races: Vec<_> = findings.iter().filter(is_old_race).collect();
            if !races.is_empty() {
                let known = findings.iter().filter(|finding| finding.known);
                let ids = known.map(|finding| &finding.id).chain(&on_base).cloned();
                let known = Known::These(ids.collect());
                let Retried { findings: mut more, unfinished } =
                    self.retry(job, &races, known, "for races behind known ones", schedule).await?;
                results.cases.extend(unfinished);
                more.retain(|finding| !finding.known);
                more.retain(|finding| findings.iter().all(|seen| seen.id != finding.id));
                findings.append(&mut more);
            }
        }
        for Finished { job, results, .. } in jobs {
            for finding in &mut results.findings {
                finding.already_there = !finding.known && on_base.contains(&finding.id);
                finding.known |= finding.already_there;
                if !finding.known && not_compared.contains(&finding.id) {
                    mark_incomplete(finding, &mut results.cases);
                }
            }
            let failed = results.cases.iter().find(|case| case.verdict == Verdict::AlwaysFails);
            if let Some(setting) = failed.and_then(|case| case.info.setting.as_ref())
                && results.findings.iter().any(|finding| finding.already_there)
            {
                let message = format!(
                    "No fault was tried with {setting}, because that install fails, as it does at the merge base."
                );
                results.not_tested.push(NotTested { check: job.name().into(), says: message });
            }
        }
        Ok(())
    }

    /// Runs `job` under only the faults that have shown `wanted`. `purpose` tells its logs from the first run's.
    async fn retry(
        &self,
        job: &Job,
        wanted: &[&Finding],
        known: Known,
        purpose: &str,
        schedule: Schedule,
    ) -> Result<Retried> {
        let _task = self.toolbox().task(format!("checking {} {purpose}", job.name()));
        let mut job = Job { follows_install: false, ..job.clone() };
        let request = &mut job.request;
        request.only = Some(wanted.iter().flat_map(|finding| finding.faults.clone()).collect());
        request.known = known;
        request.setting = request.setting.take().map(|setting| format!("{setting}, {purpose}"));
        let mut results = self.run_job(&job, schedule, &Default::default()).await?.results;
        results.cases.retain(|case| {
            case.verdict == Verdict::Error
                || case.verdict == Verdict::NotRun && self.is_interrupted()
        });
        Ok(Retried { findings: results.with_ids().cloned().collect(), unfinished: results.cases })
    }
}

/// The merge base may have `finding` too, so it and its cases count as incomplete, not as failed.
fn mark_incomplete(finding: &mut Finding, cases: &mut [CaseResult]) {
    finding.cause = INCOMPLETE.into();
    finding.says.insert_str(0, "The merge base was not checked, so this may not be new: ");
    for case in cases {
        let has_fault =
            case.info.fault.as_ref().is_some_and(|fault| finding.faults.contains(fault));
        case.is_incomplete |=
            case.verdict == Verdict::AlwaysFails || case.verdict == Verdict::Exposed && has_fault;
    }
}
