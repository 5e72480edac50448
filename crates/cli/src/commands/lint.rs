//! `shakedown lint`

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use shakedown_report::text::counted;
use shakedown_scenario::Overrides;

use crate::exit::{Exit, Failure, Result};
use crate::output::{print, print_error};
use crate::selection::SuiteFlag;

#[derive(Args, Debug)]
pub struct LintArgs {
    /// Scenario files, or directories of them [default: the built-in suite]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    source: SuiteFlag,
}

impl LintArgs {
    pub fn execute(self) -> Result {
        let mut sources: Vec<_> = self
            .paths
            .into_iter()
            .chain(self.source.dir)
            .map(|path| SuiteFlag { dir: Some(path) })
            .collect();
        let noun = if sources.is_empty() { "built-in scenario" } else { "scenario" };
        sources.resize_with(sources.len().max(1), SuiteFlag::default);
        let mut scenarios = 0;
        let mut cases = 0;
        let mut errors = Vec::new();
        for source in sources {
            let toolbox = source.toolbox()?;
            let loaded = source
                .suite()
                .and_then(|suite| Ok((suite.size(), suite.cases(&Overrides::default())?)));
            match loaded {
                Ok((size, entries)) => {
                    scenarios += size;
                    cases += entries.len();
                    let unlocked = entries.iter().filter_map(|entry| {
                        Some((
                            &entry.case.scenario,
                            shakedown_runner::unlocked(&entry.case, &toolbox)?,
                        ))
                    });
                    for (scenario, problem) in unlocked.collect::<BTreeSet<_>>() {
                        print_error(&format!("warning: {scenario}: {problem}"));
                    }
                }
                Err(Failure::Scenarios(found)) => errors.extend(found),
                Err(other) => return Err(other),
            }
        }
        if !errors.is_empty() {
            return Err(errors.into());
        }
        print(&format!(
            "No errors in {}, with {}.\n",
            counted(scenarios, noun),
            counted(cases, "case")
        ))?;
        Ok(Exit::AsExpected)
    }
}
