//! The file of known failures: one id on each line, with comments after `#`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use shakedown_model::conformance::Requirement;
use shakedown_model::finding::Note;
use shakedown_model::results::Results;
use shakedown_model::verdict::Verdict;
use shakedown_runner::check::Known;
use shakedown_scenario::hint;

#[derive(Args, Clone, Debug)]
pub struct KnownFlags {
    /// A file with one id on each line; those failures are accepted
    #[arg(long, value_name = "FILE")]
    pub known_failures: Option<PathBuf>,
    /// Write what fails now into that file, and take out what no longer does
    #[arg(long, requires = "known_failures")]
    pub update_known_failures: bool,
}

fn id_in(line: &str) -> &str {
    line.split('#')
        .next()
        .unwrap_or_default()
        .trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

impl KnownFlags {
    fn text(&self) -> Result<String> {
        match &self.known_failures {
            Some(file) if file.exists() || !self.update_known_failures => std::fs::read_to_string(file).with_context(|| {
                format!("cannot read {} as UTF-8 text; to start such a file, add --update-known-failures", file.display())
            }),
            _ => Ok(String::new()),
        }
    }

    /// The ids in the file. `problem` says what is wrong with one, if anything is.
    pub fn ids(&self, problem: impl Fn(&str) -> Option<String>) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for (id, number) in self.text()?.lines().map(id_in).zip(1..).filter(|it| !it.0.is_empty()) {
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

    /// Takes `stale` out of the file and adds `failing`. Comments and the order of its lines stay.
    pub fn update(&self, failing: &[String], stale: &[String]) -> Result<()> {
        let Some(file) = self.known_failures.as_ref().filter(|_| self.update_known_failures) else {
            return Ok(());
        };
        let old = self.text()?;
        let end = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let kept = old.lines().filter(|line| !stale.iter().any(|it| it == id_in(line)));
        let new = failing
            .iter()
            .map(String::as_str)
            .filter(|id| old.lines().all(|line| id_in(line) != *id));
        shakedown_process::write_output(
            file,
            String::from_iter(kept.chain(new).map(|line| format!("{line}{end}"))),
        )
    }

    /// Updates the file for one check, and notes its entries that are no longer needed, if it has run whole.
    pub fn settle(&self, results: &mut Results, check: &str, is_whole: bool) -> Result<()> {
        let mut own = results.cases.iter().filter(|it| it.info.name.as_deref() == Some(check));
        let is_answered = own.all(|it| {
            matches!(it.verdict, Verdict::Survives | Verdict::Exposed | Verdict::Untouched)
        });
        let failing = Vec::from_iter(
            results.findings.iter().filter(|it| it.check == check).map(|it| it.id.clone()),
        );
        let start = format!("{}/", check.replace(char::is_whitespace, "-"));
        let mut stale = self.ids(|_| None)?;
        stale.retain(|id| {
            is_whole && is_answered && id.starts_with(&start) && !failing.contains(id)
        });
        let next = if self.update_known_failures {
            "so it was taken out of the file"
        } else {
            "so remove it from the file"
        };
        results.notes.extend(stale.iter().map(|id| Note {
            check: check.into(),
            says: format!("The known failure {id} is no longer needed, {next}."),
        }));
        self.update(&failing, &stale)
    }
}

/// What is wrong with `id`, unless a requirement has it.
pub fn requirement_problem(id: &str) -> Option<String> {
    let hint =
        hint(id, Requirement::all().map(|it| it.id.as_str()), "docs/conformance.md lists them");
    Requirement::find(id).is_none().then(|| format!("there is no requirement `{id}`; {hint}"))
}
