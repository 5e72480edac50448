//! The file of known failures: one id on each line, with comments after `#`.

mod migrate;
mod retest;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use indexmap::{IndexMap, IndexSet};
use shakedown_judge::Levels;
use shakedown_judge::messages::listed;
use shakedown_model::conformance::Profiles;
use shakedown_model::finding::{Finding, NotTested, Note};
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;
use shakedown_runner::charts::Release;
use shakedown_runner::check::Known;
use shakedown_scenario::hint;

pub use self::retest::Coverage;
use self::retest::{Retest, Tried, faults_causing};

#[derive(Args, Clone, Debug)]
pub struct KnownFlags {
    /// A file with one id on each line; those failures are accepted
    #[arg(long, value_name = "FILE")]
    pub known_failures: Option<PathBuf>,
    /// Add the current failures to the known-failures file, and remove the entries that no longer fail
    #[arg(long)]
    pub update_known_failures: bool,
}

fn id_in(line: &str) -> &str {
    line.split('#')
        .next()
        .unwrap_or_default()
        .trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// Starts the comment that names the faults behind an entry, where its cause does not tell them.
const FOUND_BY: &str = "# found by ";

/// The line for a new entry.
fn line_for(finding: &Finding) -> String {
    let implied = faults_causing(&finding.cause);
    let is_implied = finding.faults.iter().any(|fault| implied.contains(fault));
    if finding.cause == "race" || !finding.faults.is_empty() && !is_implied {
        format!("{} {FOUND_BY}{}", finding.id, finding.faults.join(","))
    } else {
        finding.id.clone()
    }
}

/// The faults that the comment of `line` names.
fn found_by(line: &str) -> Vec<&str> {
    let names = line.split_once(FOUND_BY).and_then(|(_, rest)| rest.split_whitespace().next());
    names.map(|names| names.split(',').collect()).unwrap_or_default()
}

impl KnownFlags {
    fn text(&self) -> Result<String> {
        match &self.known_failures {
            Some(file) if file.exists() || !self.update_known_failures => std::fs::read_to_string(
                file,
            )
            .with_context(|| {
                format!(
                    "cannot read {} as UTF-8 text; to create the file, add --update-known-failures",
                    file.display()
                )
            }),
            None if self.update_known_failures => {
                bail!("--update-known-failures needs a file; add --known-failures FILE")
            }
            _ => Ok(String::new()),
        }
    }

    /// The ids in the file. `problem` says what is wrong with one, if anything is.
    pub fn ids(&self, problem: impl Fn(&str) -> Option<String>) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for (id, number) in
            self.text()?.lines().map(id_in).zip(1..).filter(|entry| !entry.0.is_empty())
        {
            if let Some((problem, file)) = problem(id).zip(self.known_failures.as_ref()) {
                bail!("{}:{number}: {problem}", file.display());
            }
            ids.push(id.into());
        }
        Ok(ids)
    }

    /// What a check is to accept.
    pub fn findings(&self) -> Result<Known> {
        let ids = self.ids(|id| {
            (!id.contains('/') || id.contains(char::is_whitespace)).then(|| {
                format!("`{id}` is not a finding id, which has the form CHECK/CAUSE/OBJECT; start a comment with #")
            })
        })?;
        Ok(if self.update_known_failures { Known::All } else { Known::These(ids.into()) })
    }

    /// Takes `stale` out of the file and adds the lines in `failing`. Comments and the order of its lines stay.
    pub fn update(&self, failing: &[String], stale: &[String]) -> Result<()> {
        self.rewrite(failing, &stale.iter().map(|id| (id.clone(), Vec::new())).collect())
    }

    fn rewrite(&self, failing: &[String], replaced: &Replacements) -> Result<()> {
        let Some(file) = self.known_failures.as_ref().filter(|_| self.update_known_failures) else {
            return Ok(());
        };
        shakedown_process::write_output(file, rewritten(&self.text()?, failing, replaced))
    }

    /// Updates the file for one check. Notes each entry that is out of date, and what the others have kept from being tested.
    pub fn settle(
        &self,
        results: &mut Results,
        check: &str,
        coverage: Coverage,
        levels: &Levels,
        release: Option<&Release>,
    ) -> Result<()> {
        let cases = results.cases.iter().filter(|case| case.info.name.as_deref() == Some(check));
        let tried = Tried { check, cases: cases.collect(), coverage, levels };
        let findings: Vec<_> =
            results.with_ids().filter(|finding| finding.check == check).collect();
        let failures = results.findings.iter().filter(|finding| finding.check == check);
        let untested = failures.filter_map(|finding| hidden_by(finding, &tried.cases));
        let untested: Vec<_> =
            untested.map(|says| NotTested { check: check.into(), says }).collect();

        let text = self.text()?;
        let mut unlisted = findings.clone();
        unlisted.retain(|finding| text.lines().all(|line| id_in(line) != finding.id));
        let (fixed, outdated) = if self.update_known_failures {
            ("so it was removed from the file", "The file now has")
        } else {
            (
                "so remove it from the file",
                "Run this once with --update-known-failures, which keeps your comments, to accept",
            )
        };
        let mut replaced = Replacements::new();
        let mut notes = Vec::new();
        for line in text.lines() {
            let id = id_in(line);
            if id.is_empty() || results.with_ids().any(|finding| finding.id == id) {
                continue;
            }
            let successors =
                unlisted.iter().filter(|finding| migrate::is_former_id(id, finding, release));
            let successors: Vec<_> = successors.map(|finding| finding.id.clone()).collect();
            if !successors.is_empty() {
                let ids = successors.join(", ");
                let message = format!(
                    "The known failure {id} has an id from an earlier release. {outdated} {ids}."
                );
                notes.push(Note::new(check, "known-failure-renamed", message));
                replaced.insert(id.into(), successors);
                continue;
            }
            match tried.retest(id, &found_by(line)) {
                Retest::Fixed => {
                    let message = format!("The known failure {id} no longer occurs, {fixed}.");
                    notes.push(Note::new(check, "known-failure-fixed", message));
                    replaced.insert(id.into(), Vec::new());
                }
                Retest::Lacks(faults) => {
                    let message = format!(
                        "The known failure {id} did not occur, but is kept because these faults can also cause it and were not fully tried: {}.",
                        faults.join(", ")
                    );
                    notes.push(Note::new(check, "known-failure-untested", message));
                }
                Retest::Untested => {}
            }
        }
        let failing: Vec<_> = findings.into_iter().map(line_for).collect();
        results.not_tested.extend(untested);
        self.rewrite(&failing, &replaced)?;
        results.notes.extend(notes);
        Ok(())
    }
}

/// The ids that take the place of each entry. An entry with none is removed.
type Replacements = IndexMap<String, Vec<String>>;

/// The text of a file with some entries replaced, each under its old comment, and with the lines in `failing`.
fn rewritten(old: &str, failing: &[String], replaced: &Replacements) -> String {
    let mut listed: HashSet<_> = old.lines().map(id_in).collect();
    let mut lines = Vec::new();
    for line in old.lines() {
        let Some(successors) = replaced.get(id_in(line)) else {
            lines.push(line.to_owned());
            continue;
        };
        let new: Vec<_> = successors.iter().filter(|id| listed.insert(id)).collect();
        lines.extend(new.iter().map(|id| line.replacen(id_in(line), id, 1)));
        // Two entries may have become one.
        if new.is_empty() && !successors.is_empty() {
            lines.extend(line.find('#').map(|start| line[start..].to_owned()));
        }
    }
    lines.extend(failing.iter().filter(|line| listed.insert(id_in(line))).cloned());
    let end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    lines.into_iter().map(|line| line + end).collect()
}

/// What `finding` has kept from being tested, if it is known. The check itself looks behind a known race.
fn hidden_by(finding: &Finding, cases: &[&CaseResult]) -> Option<String> {
    let Finding { id, faults, settings, .. } = finding;
    let is_stopped = |case: &&&CaseResult| {
        let is_own = case.info.fault.as_ref().is_some_and(|fault| faults.contains(fault));
        case.info.setting.iter().all(|setting| settings.contains(setting))
            && (case.verdict == Verdict::AlwaysFails || is_own && case.is_partial)
    };
    let stopped: IndexSet<_> =
        cases.iter().filter(is_stopped).filter_map(|case| case.info.fault.as_deref()).collect();
    if !finding.known || finding.cause == "race" || stopped.is_empty() {
        return None;
    }
    let stopped = stopped.into_iter().collect::<Vec<_>>().join(", ");
    let with =
        if settings.is_empty() { String::new() } else { format!(" with {}", listed(settings)) };
    Some(if faults.is_empty() {
        format!(
            "The known failure {id} stops the command{with}. Its later steps, the rules and these faults were not tested: {stopped}."
        )
    } else {
        format!(
            "The known failure {id} stops the command under {stopped}{with}, so its later steps were not tested there."
        )
    })
}

/// What is wrong with `id`, unless a requirement has it.
pub fn requirement_problem(profiles: &Profiles, id: &str) -> Option<String> {
    let hint = hint(
        id,
        profiles.requirements().map(|requirement| requirement.id.as_str()),
        "docs/conformance.md lists them",
    );
    profiles.find(id).is_none().then(|| format!("there is no requirement `{id}`; {hint}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewrite_keeps_comments_and_order() {
        let old = "# Ours\na/x  # one\n\na/y # two\na/gone # fixed\nb/z\n";
        let replaced = [("a/x", &["a/x/1", "a/x/2"][..]), ("a/y", &["a/x/2"]), ("a/gone", &[])];
        let replaced =
            replaced.map(|(id, new)| (id.into(), new.iter().map(|id| id.to_string()).collect()));
        let failing = ["a/x/1", "a/x/2", "a/new"].map(String::from);
        let expected = "# Ours\na/x/1  # one\na/x/2  # one\n\n# two\nb/z\na/new\n";
        assert_eq!(rewritten(old, &failing, &replaced.into()), expected);
    }
}
