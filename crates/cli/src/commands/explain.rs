//! `shakedown explain`

use std::collections::BTreeSet;

use clap::Args;
use shakedown_judge::Diagnosis;
use shakedown_model::results::CaseResult;
use shakedown_report::terminal;
use shakedown_scenario::Overrides;
use shakedown_scenario::hint;

use crate::exit::Failure;
use crate::exit::{Exit, Result};
use crate::output::print;
use crate::selection::SuiteFlag;
use crate::words;

/// A pasted error has its own names and paths, so it is matched by runs of this many words.
const PHRASE: usize = 3;
/// A long paste is mostly context, so this many of its phrases will do.
const ENOUGH_PHRASES: usize = 8;

#[derive(Args, Debug)]
#[group(id = "what", required = true, multiple = true, args = ["case", "error"])]
pub struct ExplainArgs {
    /// A fault, a verdict, a requirement or a finding's cause; or a case's id, or a part of it
    #[arg(value_name = "WORD")]
    case: Option<String>,
    /// Name the cause of this error, and find the scenarios that show it
    #[arg(long, value_name = "TEXT")]
    error: Option<String>,
    #[command(flatten)]
    source: SuiteFlag,
}

impl ExplainArgs {
    pub fn execute(self) -> Result {
        let toolbox = self.source.toolbox()?;
        let mut entries = self.source.matching(&[], &Overrides::default())?;
        if let Some(word) = &self.case {
            let words = words::all();
            let names = entries.iter().flat_map(|it| [&*it.case.family, &it.case.scenario]);
            let hint = hint(
                word,
                words.iter().map(|it| it.name).chain(names),
                "give a fault, a verdict, a requirement, a cause, or a part of an id from `shakedown list`",
            );
            let meant =
                Vec::from_iter(words.iter().filter(|it| it.name.eq_ignore_ascii_case(word)));
            entries.retain(|it| it.case.id.contains(word));
            if meant.is_empty() && entries.is_empty() {
                return Err(Failure::usage(format!(
                    "`{word}` is no word of ours, and no case's id holds it; {hint}"
                )));
            }
            meant
                .iter()
                .try_for_each(|it| print(&terminal::definition(it.name, it.sort, &it.meaning)))?;
        }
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
        let diagnosis = Diagnosis::of(pasted);
        if let Some(Diagnosis { name, cause, cure, .. }) = &diagnosis {
            print(&terminal::definition(name, "cause", &format!("{cause}\n{cure}")))?;
        }
        let best = cases.iter().map(score).max().unwrap_or_default();
        // Most errors share a few phrases, such as "error from server".
        let least = likeness(pasted, pasted).div_ceil(3).clamp(1, ENOUGH_PHRASES);
        cases.retain(|case| score(case) >= least && score(case) * 2 > best);
        let mut scenarios: Vec<_> = cases.chunk_by(same_scenario).collect();
        scenarios.sort_by_cached_key(|cases| std::cmp::Reverse(cases.iter().map(score).max()));
        for cases in &scenarios {
            print(&terminal::pointer(cases, &self.source.words()))?;
        }
        let is_unknown = scenarios.is_empty() && diagnosis.is_none();
        if is_unknown {
            print(
                "No snapshot shows that error. Try a shorter part of it, or run your command under `shakedown check`.\n",
            )?;
        }
        Ok(if is_unknown { Exit::Found } else { Exit::AsExpected })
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
