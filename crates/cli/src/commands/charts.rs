//! `shakedown charts`

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use shakedown_model::cluster::ClusterKind;
use shakedown_runner::charts::{InstallOptions, Plan, Selection, package_served_charts};
use shakedown_runner::check::{Project, Shard};

use crate::batch::Batch;
use crate::check_flags::{CommonFlags, PlayFlags};
use crate::exit::{OrUsage, Result};

use crate::known_failures::Coverage;
use crate::output::{OutputFlags, Reporters};

use crate::tool_flags::{ToolFlags, WorldFlags, name_in, open_toolbox};

const EXAMPLES: &str = "Examples:
  shakedown charts
  shakedown charts --since origin/main --known-failures known-failures.txt -o summary.md
  shakedown charts charts/web --helm 3.19.0,4.2.0 --kubernetes 1.33.4,1.34.3";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct ChartsArgs {
    /// Charts, or directories of charts [default: the directories in ct.yaml, or else the current one]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Check only the charts that changed since this commit and the charts that depend on them, including an upgrade from that commit; problems that the commit already had do not fail the run
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Set a value for every chart, as in Helm
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// A values file for every chart, applied on top of each of the chart's own values files
    #[arg(long, short = 'f', value_name = "FILE")]
    values: Vec<PathBuf>,
    /// The namespace to install into [default: the one in ct.yaml, or else `chart-test`]
    #[arg(long, short, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    /// The Helm versions to test [default: the newest pinned one]
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    helm: Vec<String>,
    /// The Kubernetes versions to test
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    kubernetes: Vec<String>,
    /// The cluster to install on; on `kind` and `minikube` the Pods are real, and `helm test` runs
    #[arg(long, default_value = "control-plane", value_parser = PossibleValuesParser::new(["control-plane", "kind", "minikube"]).try_map(|name| name.parse::<ClusterKind>()))]
    cluster: ClusterKind,
    #[command(flatten)]
    play: PlayFlags,
    /// Use this version of a tool, or your own binary
    #[arg(long = "tool", value_name = "NAME@VERSION|NAME=PATH")]
    tools: Vec<String>,
    /// The chart-testing config file [default: ct.yaml, in the current directory or in .github]
    #[arg(long, value_name = "FILE")]
    ct: Option<PathBuf>,
    #[command(flatten)]
    common: CommonFlags,
    /// Run only one shard of the checks; `shakedown report` merges the shards
    #[arg(long, value_name = "N/M", help_heading = "This machine")]
    shard: Option<Shard>,
    #[command(flatten)]
    worlds: WorldFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl ChartsArgs {
    pub async fn execute(self) -> Result {
        let mut selection = Selection::new(&self.paths, self.ct.as_deref()).or_usage()?;
        let mut toolbox = open_toolbox(Some(Path::new(".")))?;
        let mut versions = Vec::new();
        for (label, flags) in self.tool_sets() {
            let mut tools;
            (toolbox, tools) = flags.apply(toolbox).await?;
            // The command is ours, so it does not use the Helm on PATH.
            if let Ok(newest) = toolbox.newest("helm") {
                tools.entry("helm".into()).or_insert(newest);
            }
            versions.push((label, tools));
        }
        let mut template =
            self.common.request(Vec::new(), Project::read(Path::new("."), &[]).or_usage()?)?;
        template.cluster = self.cluster;
        template.play = self.play.commands()?;
        let mut plan = Plan { template, versions, install: self.install_options().or_usage()? };
        if let Some(reference) = &self.since {
            selection.retain_changed(reference, &plan).or_usage()?;
        }
        let reporters = Reporters::default();
        if let Some(warning) = selection.unused_settings() {
            reporters.note(&warning);
        }
        let harness = self.worlds.harness(reporters.watching(toolbox));
        let coverage = if self.common.faults.is_empty() && self.common.skip.is_empty() {
            Coverage::AllJobs
        } else {
            Coverage::JobsOfChosenFaults
        };
        let mut packages = None;
        let jobs = async {
            let served = &mut plan.template.registry;
            packages =
                package_served_charts(&harness, &plan.versions[0].1, served).await.or_usage()?;
            let planned = plan.jobs(&selection, &harness).await.or_usage()?;
            for note in &planned.notes {
                reporters.note(note);
            }
            if planned.jobs.is_empty() {
                reporters.note("No charts to check.");
            }
            Ok(planned.jobs)
        };
        let batch = Batch {
            harness: &harness,
            reporters: &reporters,
            output: &self.output,
            shard: self.shard,
            schedule: self.worlds.schedule(),
        };
        let (exit, _) = batch.run(jobs, |_| (&self.common.known, coverage)).await?;
        Ok(exit)
    }

    fn install_options(&self) -> anyhow::Result<InstallOptions> {
        let real = |file: &PathBuf| {
            file.canonicalize().with_context(|| format!("cannot read {}", file.display()))
        };
        Ok(InstallOptions {
            set: self.set.clone(),
            values: self.values.iter().map(real).collect::<anyhow::Result<_>>()?,
            namespace: self.namespace.clone(),
        })
    }

    /// Each combination of a version of Helm and a version of the server, with its label.
    fn tool_sets(&self) -> Vec<(String, ToolFlags)> {
        let (mut helms, others): (Vec<_>, Vec<_>) =
            self.tools.iter().cloned().partition(|tool| name_in(tool) == "helm");
        helms.extend(self.helm.iter().map(|version| format!("helm@{version}")));
        let or_default = |list: &[String]| {
            if list.is_empty() { vec![None] } else { list.iter().cloned().map(Some).collect() }
        };
        let mut sets = Vec::new();
        for kubernetes in or_default(&self.kubernetes) {
            for helm in or_default(&helms) {
                let labels: Vec<_> = helm
                    .iter()
                    .map(|helm| helm.replace('@', " "))
                    .chain(kubernetes.iter().map(|version| format!("kubernetes {version}")))
                    .collect();
                let tools = others.iter().cloned().chain(helm).collect();
                sets.push((labels.join(", "), ToolFlags { tools, kubernetes: kubernetes.clone() }));
            }
        }
        sets
    }
}
