//! `shakedown bisect`

use clap::Args;
use console::style;
use shakedown_model::results::{CaseResult, Results};
use shakedown_report::text::indented;
use shakedown_runner::bisect::Found;
use shakedown_runner::suite::SuiteCase;
use shakedown_scenario::Overrides;

use crate::exit::{Exit, Failure, OrUsage, Result};
use crate::interrupt::guarded;
use crate::output::{OutputFlags, Reporters};
use crate::selection::SuiteFlag;
use crate::tool_flags::WorldFlags;

#[derive(Args, Debug)]
pub struct BisectArgs {
    /// A part of a case's id; the first case that has the tool is used
    scenario: String,
    /// The tool whose version varies, or `kubernetes`
    #[arg(long, value_name = "NAME")]
    tool: String,
    /// The oldest version to try [default: the oldest in the scenario]
    #[arg(long, value_name = "VERSION")]
    from: Option<String>,
    /// The newest version to try [default: the newest there is]
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,
    /// Also try the versions that the channel has added since the lock; this downloads its index
    #[arg(long)]
    offered: bool,
    #[command(flatten)]
    source: SuiteFlag,
    #[command(flatten)]
    worlds: WorldFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl BisectArgs {
    pub async fn execute(self) -> Result {
        let tool = self.tool.as_str();
        let program = shakedown_runner::program_for(tool);
        let mut entries =
            self.source.matching(std::slice::from_ref(&self.scenario), &Overrides::default())?;
        entries.retain(|entry| entry.case.tools.contains_key(tool));
        let entry = entries.first().ok_or_else(|| {
            Failure::usage(format!(
                "no case of `{}` has {tool} in its matrix; see `shakedown list`",
                self.scenario
            ))
        })?;
        let reporters = Reporters::default();
        let mut toolbox = reporters.watching(self.source.toolbox()?);
        if self.offered {
            toolbox = toolbox.with_offered(&[program]).await?;
        }

        let is_sibling = |other: &&SuiteCase| {
            (&other.case.scenario, &other.case.subject)
                == (&entry.case.scenario, &entry.case.subject)
        };
        let resolve = |version: &str| toolbox.resolve(program, Some(version));
        let known: Vec<_> = entries
            .iter()
            .filter(is_sibling)
            .flat_map(|it| resolve(&it.case.tools[tool]))
            .collect();
        let all = toolbox.versions(program).or_usage()?;
        let position = |flag: &Option<String>| {
            let version = flag.as_deref().map(resolve).transpose().or_usage()?;
            Ok::<_, Failure>(all.iter().position(|it| Some(it) == version.as_ref()))
        };
        let oldest_known = all
            .iter()
            .position(|it| known.contains(it))
            .filter(|_| known.iter().any(|it| *it != known[0]));
        let range = position(&self.from)?.or(oldest_known).unwrap_or(0)
            ..position(&self.to)?.map_or(all.len(), |last| last + 1);
        let versions = all.get(range).filter(|versions| versions.len() > 1);
        let versions = versions.ok_or_else(|| {
            Failure::usage(format!(
                "that leaves fewer than two of {}; widen --from and --to",
                all.join(", ")
            ))
        })?;

        let harness = self.worlds.harness(toolbox.clone());
        let searched = guarded(
            &harness,
            &reporters,
            harness.bisect(entry, tool, versions, &known, &reporters),
        )
        .await?;
        let found = match searched {
            Some(Ok(found)) => found,
            cut_short => {
                let results = Results::new(reporters.take_results());
                let line = |case: &CaseResult| format!("{}: {}\n", case.info.id, case.verdict);
                self.output.emit(&results, || results.cases.iter().map(line).collect())?;
                return Ok(cut_short.transpose().map(|_| Exit::Broken)?);
            }
        };
        self.output.emit(&Results::new(found.tried.clone()), || words(&found, tool, versions))?;
        Ok(if found.changes.is_empty() { Exit::Found } else { Exit::AsExpected })
    }
}

fn words(found: &Found, tool: &str, versions: &[String]) -> String {
    let version = |case: &CaseResult| case.info.tools.get(tool).cloned().unwrap_or_default();
    let mut text = String::new();
    for change in &found.changes {
        let (before, after) = (&change.before, &change.after);
        let heading = format!(
            "{tool} {} -> {}: {} -> {}",
            version(before),
            version(after),
            before.verdict,
            after.verdict
        );
        text += &format!("{}\n", style(heading).bold());
        for case in [before, after] {
            text += &format!(
                "\n  {}\n{}",
                case.info.id,
                indented(&case.outcome.as_ref().map(|it| it.to_yaml()).unwrap_or_default(), 4)
            );
        }
        text += "\n";
    }
    let tried = format!(
        "Tried {} of the {} versions from {} to {}",
        found.tried.len(),
        versions.len(),
        versions[0],
        versions[versions.len() - 1]
    );
    text + &match found.changes.first() {
        Some(change) => {
            format!("{tried}. The verdict first changes at {tool} {}.\n", version(&change.after))
        }
        None => format!("{tried}. Each gives `{}`.\n", found.tried[0].verdict),
    }
}
