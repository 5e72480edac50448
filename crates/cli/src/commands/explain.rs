//! `shakedown explain`

use std::collections::BTreeSet;

use clap::Args;
use shakedown_model::results::CaseResult;
use shakedown_report::terminal;
use shakedown_scenario::Overrides;

use crate::exit::{Exit, Result};
use crate::output::print;
use crate::selection::SuiteFlag;

/// A pasted error has its own names and paths, so it is matched by runs of this many words.
const PHRASE: usize = 3;

#[derive(Args, Debug)]
#[group(id = "what", required = true, multiple = true, args = ["case", "error"])]
pub struct ExplainArgs {
    /// A case's id, or a part of it
    case: Option<String>,
    /// Find the scenarios that show this error
    #[arg(long, value_name = "TEXT")]
    error: Option<String>,
    #[command(flatten)]
    source: SuiteFlag,
}

impl ExplainArgs {
    pub fn execute(self) -> Result {
        let toolbox = self.source.toolbox()?;
        let entries = self.source.matching(self.case.as_slice(), &Overrides::default())?;
        let mut cases = entries
            .iter()
            .map(|entry| entry.recorded(&toolbox))
            .collect::<anyhow::Result<Vec<_>>>()?;
        let same_scenario = |a: &CaseResult, b: &CaseResult| {
            (&a.info.family, &a.info.scenario) == (&b.info.family, &b.info.scenario)
        };
        let Some(pasted) = &self.error else {
            print(
                &cases
                    .chunk_by(same_scenario)
                    .map(terminal::explain)
                    .collect::<Vec<_>>()
                    .join("\n"),
            )?;
            return Ok(Exit::AsExpected);
        };
        let score = |case: &CaseResult| {
            case.outcome
                .as_ref()
                .and_then(|it| it.error_text())
                .map_or(0, |error| likeness(pasted, &error))
        };
        let best = cases.iter().map(score).max().unwrap_or_default();
        cases.retain(|case| best > 0 && score(case) * 2 > best);
        let mut scenarios: Vec<_> = cases.chunk_by(same_scenario).collect();
        scenarios.sort_by_cached_key(|cases| std::cmp::Reverse(cases.iter().map(score).max()));
        for cases in &scenarios {
            print(&terminal::pointer(cases, &self.source.words()))?;
        }
        if scenarios.is_empty() {
            print(
                "No snapshot shows that error. Try a shorter part of it, or run your command under `shakedown check`.\n",
            )?;
        }
        Ok(if scenarios.is_empty() { Exit::Found } else { Exit::AsExpected })
    }
}

/// How many of the pasted text's phrases the error has.
fn likeness(pasted: &str, error: &str) -> usize {
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let (pasted, error) = (words(pasted), words(error));
    let length = pasted.len().clamp(1, PHRASE);
    let phrases: BTreeSet<_> = error.windows(length).collect();
    pasted.windows(length).filter(|phrase| phrases.contains(phrase)).count()
}
