//! `shakedown bisect`

use clap::Args;
use console::style;
use shakedown_model::cluster::OWN;
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::version::order;
use shakedown_report::terminal;
use shakedown_runner::bisect::{Change, Found};
use shakedown_runner::conformance::release_of_own;
use shakedown_runner::program_for;
use shakedown_runner::suite::SuiteCase;
use shakedown_scenario::Overrides;
use shakedown_toolbox::Toolbox;

use crate::exit::{Exit, Failure, OrUsage, Result};
use crate::interrupt::run_until_signal;
use crate::output::{OutputFlags, Reporters};
use crate::selection::SuiteFlag;
use crate::tool_flags::{WorldFlags, name_in};

#[derive(Args, Debug)]
pub struct BisectArgs {
    /// Part of a case id; the first matching case that uses the tool is bisected
    scenario: String,
    /// The tool to bisect, or `kubernetes`; with a path, your own build is the newest version in the range
    #[arg(long, value_name = "NAME|NAME=PATH")]
    tool: String,
    /// The oldest version to try, or the path of your own build [default: the oldest in the scenario]
    #[arg(long, value_name = "VERSION|PATH")]
    from: Option<String>,
    /// The newest version to try, or the path of your own build [default: the newest available]
    #[arg(long, value_name = "VERSION|PATH")]
    to: Option<String>,
    /// Also try versions that the package channel has added since the lock file was written; this downloads the channel's index
    #[arg(long)]
    offered: bool,
    #[command(flatten)]
    source: SuiteFlag,
    #[command(flatten)]
    worlds: WorldFlags,
    #[command(flatten)]
    output: OutputFlags,
}

/// Which end of the range the user's own build is.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Oldest,
    Newest,
}

impl BisectArgs {
    pub async fn execute(mut self) -> Result {
        let own = self.take_own_build()?;
        let tool = name_in(&self.tool);
        let program = program_for(tool);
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

        let is_sibling = |other: &&SuiteCase| other.case.subject_id() == entry.case.subject_id();
        let siblings = entries.iter().filter(is_sibling);
        let known: Vec<_> = siblings
            .flat_map(|other| toolbox.resolve(program, Some(&other.case.tools[tool])))
            .collect();
        let mut versions = self.range(&toolbox, program, &known)?;
        if let Some((end, path)) = own {
            toolbox = toolbox.with_own(program, path).or_usage()?.with_pinned(program);
            let harness = self.worlds.harness(toolbox.clone());
            let release = release_of_own(&harness, self.source.suite()?.profiles(), program).await;
            if let Some(release) = &release {
                toolbox = toolbox.with_own_release(program, release);
            }
            versions = with_own_end(versions, end, release.as_deref());
        }
        if versions.len() < 2 {
            return Err(Failure::usage(format!(
                "the range has fewer than two of these versions: {}; widen --from and --to",
                toolbox.versions(program).or_usage()?.join(", ")
            )));
        }
        let versions = &versions;

        let harness = self.worlds.harness(toolbox.clone());
        let searched = run_until_signal(
            &harness,
            &reporters,
            harness.bisect(entry, tool, versions, &known, &reporters),
        )
        .await?;
        let found = match searched {
            Some(Ok(found)) => found,
            unfinished => {
                let results = Results::new(reporters.take_results());
                let line = |case: &CaseResult| format!("{}: {}\n", case.info.id, case.verdict);
                self.output.emit(&results, || results.cases.iter().map(line).collect())?;
                return Ok(unfinished.transpose().map(|_| Exit::Broken)?);
            }
        };
        self.output.emit(&Results::new(found.tried.clone()), || summary(&found, tool, versions))?;
        Ok(if found.changes.is_empty() { Exit::Found } else { Exit::AsExpected })
    }

    /// Takes the path of the user's build out of whichever flag has it.
    fn take_own_build(&mut self) -> Result<Option<(End, String)>> {
        let is_path = |value: &mut String| value.contains('/');
        let in_tool = self.tool.split_once('=').map(|(_, path)| path.to_owned());
        match (self.from.take_if(is_path), self.to.take_if(is_path), in_tool) {
            (None, None, None) => Ok(None),
            (Some(path), None, None) => Ok(Some((End::Oldest, path))),
            (None, Some(path), None) | (None, None, Some(path)) => Ok(Some((End::Newest, path))),
            _ => Err(Failure::usage(
                "only one end can be your own build; between two builds of yours, use `git bisect run shakedown run`",
            )),
        }
    }

    /// The pinned versions from `--from` to `--to`, oldest first. `known` are those of the scenario.
    fn range(&self, toolbox: &Toolbox, program: &str, known: &[String]) -> Result<Vec<String>> {
        let all = toolbox.versions(program).or_usage()?;
        let position = |flag: &Option<String>| {
            let resolve = |version| toolbox.resolve(program, Some(version));
            let version = flag.as_deref().map(resolve).transpose().or_usage()?;
            Ok::<_, Failure>(all.iter().position(|other| Some(other) == version.as_ref()))
        };
        let mut first = position(&self.from)?;
        if first.is_none() && known.iter().any(|version| *version != known[0]) {
            first = all.iter().position(|version| known.contains(version));
        }
        let end = position(&self.to)?.map_or(all.len(), |last| last + 1);
        Ok(all.get(first.unwrap_or(0)..end).unwrap_or_default().into())
    }
}

/// Puts the user's build at one end of `versions`, and drops those that lie beyond its `release`.
fn with_own_end(mut versions: Vec<String>, end: End, release: Option<&str>) -> Vec<String> {
    if let Some(release) = release.map(order) {
        versions.retain(|version| match end {
            End::Oldest => order(version) >= release,
            End::Newest => order(version) <= release,
        });
    }
    versions.insert(if end == End::Oldest { 0 } else { versions.len() }, OWN.into());
    versions
}

fn summary(found: &Found, tool: &str, versions: &[String]) -> String {
    let version = |case: &CaseResult| case.info.tools.get(tool).cloned().unwrap_or_default();
    let outcome =
        |case: &CaseResult| case.outcome.as_ref().map(Outcome::to_yaml).unwrap_or_default();
    let mut text = String::new();
    for Change { before, after } in &found.changes {
        let heading = format!(
            "{tool} {} -> {}: {} -> {}",
            version(before),
            version(after),
            before.verdict,
            after.verdict
        );
        let diff = terminal::diff(&outcome(before), &outcome(after));
        text += &format!("{}\n  {}\n{diff}\n", style(heading).bold(), after.info.id);
    }
    let tried = format!(
        "Tried {} of the {} versions from {} to {}",
        found.tried.len(),
        versions.len(),
        versions[0],
        versions[versions.len() - 1]
    );
    text + &match found.changes.first() {
        Some(Change { before, after }) => {
            let before = version(before);
            let after = version(after);
            format!(
                "{tried}. The verdict first changes at {tool} {after}.\nNo version between {before} and {after} is pinned, so the change may be anywhere between them.\n"
            )
        }
        None => format!("{tried}. Each gives `{}`.\n", found.tried[0].verdict),
    }
}
