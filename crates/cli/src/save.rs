//! `check --save`: writes each finding as a scenario, and keeps only those that a run bears out.

use std::collections::HashSet;
use std::path::Path;

use crate::pending;
use shakedown_model::results::{CaseInfo, CaseResult};
use shakedown_model::verdict::Verdict;
use shakedown_runner::Harness;
use shakedown_runner::check::{FaultResult, Request, Saved, is_swept};
use shakedown_runner::suite::Suite;
use shakedown_scenario::Overrides;

use crate::exit::{Failure, OrUsage, Result};
use crate::output::Reporters;
use crate::selection::SuiteFlag;

/// One run could give a snapshot that the next does not match.
const RUNS_FOR_A_SNAPSHOT: usize = 2;

/// A scenario that has no snapshot, and goes again unless it gets one. So it does on Ctrl-C too.
struct Draft(Option<Saved>);

impl Drop for Draft {
    fn drop(&mut self) {
        // The error that led here says more than a failure to tidy up would.
        let _ = self.0.take().map(Saved::discard);
    }
}

pub async fn save(
    findings: &[FaultResult],
    request: &Request,
    dir: &Path,
    harness: &Harness,
    reporters: &Reporters,
) -> Result<()> {
    let mut to_save: Vec<_> = findings.iter().flat_map(FaultResult::parts).collect();
    // The faults of a sweep often lead to one cause.
    let mut causes = HashSet::new();
    to_save.retain(|part| {
        let CaseInfo { fault, story, .. } = &part.result.info;
        !fault.as_deref().is_some_and(is_swept) || causes.insert(&story.cause)
    });
    to_save.dedup_by(|_, first| first.result.verdict == Verdict::AlwaysFails);
    if to_save.is_empty() {
        reporters.note("Nothing was saved: no fault applied, or the sweep found no failure.");
    }
    let (mut told, mut failures) = (HashSet::new(), Vec::new());
    for finding in to_save {
        let saved = finding.save(request, dir).or_usage()?;
        let file = saved.file.clone();
        for note in saved.notes.iter().filter(|note| told.insert(note.to_string())) {
            reporters.note(note);
        }
        let mut draft = Draft(Some(saved));
        match record(&file, finding.result.verdict, dir, harness).await? {
            Some(problem) => failures.push(format!("{} was not saved: {problem}", file.display())),
            None => {
                draft.0 = None;
                let source = SuiteFlag { dir: Some(dir.into()) };
                let run = format!("shakedown run {}", source.as_flag());
                reporters.note(&format!("Saved {}. Run it with: {run}", file.display()));
            }
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(Failure::usage(failures.join("\n"))) }
}

/// Makes the snapshot from runs of the saved scenario itself. Returns why it cannot, if it cannot.
async fn record(
    file: &Path,
    expected: Verdict,
    dir: &Path,
    harness: &Harness,
) -> Result<Option<String>> {
    let _task = harness.toolbox().task(format!("recording {}", file.display()));
    for entry in Suite::read(file)?.cases(&Overrides::default())? {
        let result = harness.run_case(&entry, RUNS_FOR_A_SNAPSHOT).await;
        if let Some(problem) = problem(&result, expected) {
            return Ok(Some(problem));
        }
        pending::propose(&entry, &result)?;
        let pending = pending::all(dir)?;
        pending
            .iter()
            .filter(|change| change.after.id == entry.case.id)
            .try_for_each(pending::Pending::accept)?;
    }
    Ok(None)
}

fn problem(result: &CaseResult, expected: Verdict) -> Option<String> {
    if result.is_unstable {
        let diff = shakedown_report::diff::of(result).unwrap_or_default();
        return Some(format!(
            "two runs of it differ, so no snapshot would match. Make the command send the same requests each time.\n{diff}"
        ));
    }
    let error =
        result.outcome.as_ref().and_then(|outcome| outcome.error_text()).or(result.reason.clone());
    let logs = result.logs.as_ref().map(|logs| format!("\nLogs: {}", logs.display()));
    (result.verdict != expected).then(|| {
        format!(
            "it gives `{}`, not `{expected}`. A saved scenario lacks the files that were left out and the responses from --online, \
             and has dummy values for secrets. With --live it uses your directory as it is.\n{}{}",
            result.verdict,
            error.unwrap_or_default(),
            logs.unwrap_or_default()
        )
    })
}
