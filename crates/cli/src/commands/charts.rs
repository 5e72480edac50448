//! `shakedown charts`

use std::path::{Path, PathBuf};

use clap::Args;
use shakedown_report::terminal;
use shakedown_runner::charts::{Plan, Selection};
use shakedown_runner::check::{Project, Shard};

use crate::batch::{self, Finished};
use crate::check_flags::CommonFlags;
use crate::exit::{Exit, Failure, OrUsage, Result};
use crate::interrupt::guarded;
use crate::known_failures::Coverage;
use crate::output::{OutputFlags, Reporters};
use crate::tool_flags::name_in;
use crate::tool_flags::{ToolFlags, WorldFlags, open_toolbox};

const EXAMPLES: &str = "Examples:
  shakedown charts
  shakedown charts --since origin/main --known-failures known-failures.txt -o summary.md
  shakedown charts charts/web --helm 3.19.0,4.2.0 --kubernetes 1.33.4,1.34.3";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct ChartsArgs {
    /// Charts, or folders of them [default: the folders in ct.yaml, or else this one]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only the charts that have changed since this commit and those that depend on them, each with an upgrade from there
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// The versions of Helm
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    helm: Vec<String>,
    /// The versions of the server
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    kubernetes: Vec<String>,
    /// Use this version of a tool, or your own binary
    #[arg(long = "tool", value_name = "NAME@VERSION|NAME=PATH")]
    tools: Vec<String>,
    /// The settings of chart-testing [default: ct.yaml, here or in .github]
    #[arg(long, value_name = "FILE")]
    ct: Option<PathBuf>,
    #[command(flatten)]
    common: CommonFlags,
    /// Run only one share of the checks; `shakedown report` merges the shares
    #[arg(long, value_name = "N/M", help_heading = "This machine")]
    shard: Option<Shard>,
    #[command(flatten)]
    worlds: WorldFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl ChartsArgs {
    pub async fn execute(self) -> Result {
        let selection =
            Selection::new(&self.paths, self.ct.as_deref(), self.since.as_deref()).or_usage()?;
        let (mut toolbox, mut versions) = (open_toolbox(Some(Path::new(".")))?, Vec::new());
        for (label, flags) in self.tool_sets() {
            let tools;
            (toolbox, tools) = flags.apply(toolbox).await?;
            versions.push((label, tools));
        }
        let template =
            self.common.request(Vec::new(), Project::read(Path::new("."), &[]).or_usage()?)?;
        let reporters = Reporters::default();
        let harness = self.worlds.harness(reporters.watching(toolbox));
        let coverage = if self.common.faults.is_empty() {
            Coverage::AllJobs
        } else {
            Coverage::JobsOfChosenFaults
        };
        let mut finished = None;
        let work = async {
            let jobs = Plan { template, versions }.jobs(&selection, &harness).await.or_usage()?;
            if jobs.is_empty() {
                reporters.note("No chart needs a check.");
            }
            let share = (self.shard, self.worlds.schedule());
            let known = |_: &str| (&self.common.known, coverage);
            finished = Some(batch::run(&harness, jobs, share, known, &reporters).await?);
            Ok::<_, Failure>(())
        };
        let ended = guarded(&harness, &reporters, work).await?.transpose()?;
        let Some(Finished { results, update }) = finished else { return Ok(Exit::Broken) };
        self.output.emit(&results, || terminal::check(&results))?;
        update?;
        Ok(ended.map_or(Exit::Broken, |()| Exit::of_checks(&results)))
    }

    /// One for each version of Helm on each of the server, with the words that tell it from the others.
    fn tool_sets(&self) -> Vec<(String, ToolFlags)> {
        let (mut helms, others): (Vec<_>, Vec<_>) =
            self.tools.iter().cloned().partition(|it| name_in(it) == "helm");
        helms.extend(self.helm.iter().map(|it| format!("helm@{it}")));
        let or_default = |list: &[String]| {
            if list.is_empty() { vec![None] } else { list.iter().cloned().map(Some).collect() }
        };
        let mut sets = Vec::new();
        for kubernetes in or_default(&self.kubernetes) {
            for helm in or_default(&helms) {
                let parts = helm
                    .iter()
                    .map(|it| it.replace('@', " "))
                    .chain(kubernetes.iter().map(|it| format!("kubernetes {it}")));
                let label = Vec::from_iter(parts).join(", ");
                sets.push((
                    label,
                    ToolFlags {
                        tools: others.iter().cloned().chain(helm).collect(),
                        kubernetes: kubernetes.clone(),
                    },
                ));
            }
        }
        sets
    }
}
