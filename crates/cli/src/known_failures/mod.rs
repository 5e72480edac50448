//! The file of known failures: one id on each line, with comments after `#`.

mod retest;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use shakedown_model::conformance::Profiles;
use shakedown_model::finding::{Finding, INCOMPLETE_VERDICT, Note};
use shakedown_model::results::Results;
use shakedown_runner::check::Known;
use shakedown_scenario::hint;

pub use self::retest::Coverage;
use self::retest::{Retest, retest};

#[derive(Args, Clone, Debug)]
pub struct KnownFlags {
    /// A file with one id on each line; those failures are accepted
    #[arg(long, value_name = "FILE")]
    pub known_failures: Option<PathBuf>,
    /// Write what fails now into that file, and take out what no longer does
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
    if finding.id.contains("/race/") || finding.cause == INCOMPLETE_VERDICT {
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
            Some(file) if file.exists() || !self.update_known_failures => std::fs::read_to_string(file).with_context(|| {
                format!("cannot read {} as UTF-8 text; to start such a file, add --update-known-failures", file.display())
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
                format!("`{id}` is no id of a finding, which reads CHECK/CAUSE/OBJECT; start a comment with #")
            })
        })?;
        Ok(if self.update_known_failures { Known::All } else { Known::These(ids.into()) })
    }

    /// Takes `stale` out of the file and adds the lines in `failing`. Comments and the order of its lines stay.
    pub fn update(&self, failing: &[String], stale: &[String]) -> Result<()> {
        let Some(file) = self.known_failures.as_ref().filter(|_| self.update_known_failures) else {
            return Ok(());
        };
        let old = self.text()?;
        let end = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let kept = old.lines().filter(|line| !stale.iter().any(|id| id == id_in(line)));
        let new = failing
            .iter()
            .map(String::as_str)
            .filter(|new| old.lines().all(|line| id_in(line) != id_in(new)));
        shakedown_process::write_output(
            file,
            kept.chain(new).map(|line| format!("{line}{end}")).collect::<String>(),
        )
    }

    /// Updates the file for one check, and notes each entry that the run has shown to be fixed.
    pub fn settle(&self, results: &mut Results, check: &str, coverage: Coverage) -> Result<()> {
        let cases: Vec<_> =
            results.cases.iter().filter(|case| case.info.name.as_deref() == Some(check)).collect();
        let own_findings = results.with_ids().filter(|finding| finding.check == check);
        let failing: Vec<_> = own_findings.map(line_for).collect();
        let next = if self.update_known_failures {
            "so it was taken out of the file"
        } else {
            "so remove it from the file"
        };
        let mut stale = Vec::new();
        let mut notes = Vec::new();
        for line in self.text()?.lines() {
            let id = id_in(line).to_owned();
            if results.with_ids().any(|finding| finding.id == id) {
                continue;
            }
            match retest(&id, &found_by(line), check, &cases, coverage) {
                Retest::Fixed => {
                    notes.push(format!("The known failure {id} is no longer needed, {next}."));
                    stale.push(id);
                }
                Retest::Lacks(faults) => notes.push(format!(
                    "The known failure {id} did not show. It stays, since these faults can cause it too and were not tried in full: {}.",
                    faults.join(", ")
                )),
                Retest::Untested => {}
            }
        }
        self.update(&failing, &stale)?;
        results.notes.extend(notes.into_iter().map(|note| Note::new(check, note)));
        Ok(())
    }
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
