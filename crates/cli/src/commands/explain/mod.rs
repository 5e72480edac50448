//! `shakedown explain`

mod search;

use clap::Args;
use shakedown_judge::Diagnosis;
use shakedown_model::results::CaseResult;
use shakedown_report::terminal;
use shakedown_runner::suite::SuiteCase;
use shakedown_scenario::{Overrides, hint};

use crate::exit::{Exit, Failure, Result};
use crate::output::print;
use crate::selection::SuiteFlag;
use crate::terms::{self, Term};

const MAX_SCENARIOS: usize = 3;

#[derive(Args, Debug)]
#[group(id = "what", required = true, multiple = true, args = ["case", "error"])]
pub struct ExplainArgs {
    /// A term, fault, verdict, requirement or cause of a finding, or all or part of a case id
    #[arg(value_name = "WORD")]
    case: Option<String>,
    /// Diagnose this error message, and find the scenarios that reproduce it
    #[arg(long, value_name = "TEXT")]
    error: Option<String>,
    #[command(flatten)]
    source: SuiteFlag,
}

impl ExplainArgs {
    pub fn execute(self) -> Result {
        let all = self.source.matching(&[], &Overrides::default())?;
        let word = self.case.as_deref().unwrap_or_default();
        let suite = self.source.suite()?;
        let terms = terms::all(suite.profiles());
        let meanings: Vec<_> =
            terms.iter().filter(|term| term.name.eq_ignore_ascii_case(word)).collect();
        if !meanings.is_empty() && self.error.is_none() {
            return self.define(&meanings, &all);
        }
        let entries = cases_matching(word, &all);
        if entries.is_empty() && meanings.is_empty() && self.case.is_some() {
            let names = all.iter().flat_map(|entry| [&*entry.case.family, &entry.case.scenario]);
            let hint = hint(
                word,
                terms.iter().map(|term| term.name).chain(names),
                "give a fault, a verdict, a requirement, a cause, or a part of an id from `shakedown list`",
            );
            return Err(Failure::usage(format!(
                "unknown term `{word}`, and no case matches it; {hint}"
            )));
        }
        let toolbox = self.source.toolbox()?;
        let cases = entries.iter().map(|entry| entry.recorded(&toolbox));
        let cases = cases.collect::<anyhow::Result<Vec<_>>>()?;
        let scenarios: Vec<_> = cases
            .chunk_by(|a, b| {
                (&a.info.family, &a.info.scenario) == (&b.info.family, &b.info.scenario)
            })
            .collect();
        if let Some(error) = &self.error {
            return self.explain_error(error, &scenarios);
        }
        print(&scenarios.into_iter().map(terminal::explain).collect::<Vec<_>>().join("\n"))?;
        Ok(Exit::AsExpected)
    }

    fn define(&self, meanings: &[&Term<'_>], all: &[SuiteCase]) -> Result {
        for term in meanings {
            print(&terminal::definition(term.name, term.category, &term.meaning))?;
        }
        if let Some(same_name) = all.iter().find(|entry| entry.case.scenario == meanings[0].name) {
            let family = &same_name.case.family;
            let scenario = &same_name.case.scenario;
            let command = terminal::explain_command(family, scenario, &self.source.as_flag());
            print(&format!("A scenario has this name too: {command}\n"))?;
        }
        Ok(Exit::AsExpected)
    }

    fn explain_error(&self, error: &str, scenarios: &[&[CaseResult]]) -> Result {
        let diagnosis = Diagnosis::of(error);
        if let Some(Diagnosis { name, cause, fix, .. }) = &diagnosis {
            print(&terminal::definition(name, "cause", &format!("{cause}\n{fix}")))?;
        }
        let found = search::scenarios_with(error, diagnosis.as_ref(), scenarios);
        let examples: Vec<_> = found.take(MAX_SCENARIOS).collect();
        for case in &examples {
            print(&terminal::pointer(case, &self.source.as_flag()))?;
        }
        if examples.is_empty() && diagnosis.is_none() {
            print(
                "No snapshot shows that error. Try a shorter part of it, or run your command under `shakedown check`.\n",
            )?;
            return Ok(Exit::Found);
        }
        Ok(Exit::AsExpected)
    }
}

/// The cases whose ids contain `word`, or else the nearest to it.
fn cases_matching<'a>(word: &str, all: &'a [SuiteCase]) -> Vec<&'a SuiteCase> {
    let containing = |part: &str| -> Vec<_> {
        all.iter().filter(|entry| entry.case.id.contains(part)).collect()
    };
    let fallbacks = fallbacks(word);
    let parts = std::iter::once(word).chain(fallbacks.iter().map(String::as_str));
    parts.map(containing).find(|cases| !cases.is_empty()).unwrap_or_default()
}

/// For the id of a case on the user's own build or on another cluster: that id without its cluster, and then without its tools too.
fn fallbacks(id: &str) -> Vec<String> {
    let mut segments: Vec<_> = id.split('/').collect();
    let is_moved = matches!(segments.last(), Some(&("kind" | "minikube")));
    if !is_moved && !id.contains("@own") {
        return Vec::new();
    }
    if is_moved {
        segments.pop();
    }
    let names = segments.iter().take_while(|segment| !segment.contains('@')).count();
    let prefixes =
        [&segments[..], &segments[..names]].into_iter().filter(|parts| !parts.is_empty());
    prefixes.map(|parts| format!("{}/", parts.join("/"))).collect()
}
