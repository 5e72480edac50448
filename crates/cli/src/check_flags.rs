//! The flags that describe one check. They are the keys of `shakedown.yaml` too.

use std::num::{NonZeroU8, NonZeroU16};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use shakedown_model::cluster::{ClusterKind, Pods};
use shakedown_model::registry::Mirror;
use shakedown_model::scalar::Values;
use shakedown_runner::check::{Project, Request, Shard, fault_names};

use crate::exit::{Failure, OrUsage, Result};
use crate::known_failures::KnownFlags;
use crate::served_flags::ServedFlags;
use crate::sweep_flags::SweepFlags;
use crate::tool_flags::ToolFlags;

/// Those that `charts` has too.
#[derive(Args, Debug)]
pub struct CommonFlags {
    #[arg(long = "fault", value_name = "NAME", value_delimiter = ',', help = format!("Only these faults: {}", fault_names().join(", ")))]
    pub faults: Vec<String>,
    /// Also try this fault or variant, or report the notes of this variant or rule as findings
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    also: Vec<String>,
    /// Turn off this fault, variant or rule
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub skip: Vec<String>,
    /// A shell command that runs first in each run, with no fault
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// Use exactly this many plain nodes [default: autoscale, adding a node for each unschedulable Pod]
    #[arg(long, value_name = "N")]
    nodes: Option<NonZeroU8>,
    /// Assume that this simulated Job waits for the delayed objects; * is a wildcard
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    job_waits: Vec<String>,
    /// The time limit of each run of the command
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Pass an environment variable to the command, which otherwise inherits only PATH
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Save the redacted records of the runs in this directory, to attach to a bug report
    #[arg(long, value_name = "DIR")]
    save_records: Option<PathBuf>,
    #[command(flatten)]
    pub known: KnownFlags,
    #[command(flatten)]
    served: ServedFlags,
}

#[derive(Parser, Debug)]
#[command(about = None, long_about = None)]
pub struct CheckFlags {
    /// The name of this check in ids, reports and logs [default: derived from the directory and the command]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub name: Option<String>,
    #[command(flatten)]
    pub common: CommonFlags,
    /// Also check that a second run succeeds and changes nothing
    #[arg(long, help_heading = "More faults")]
    twice: bool,
    /// A shell command that installs the old version; adds the fault `upgrade`
    #[arg(long, value_name = "COMMAND", help_heading = "More faults")]
    upgrade_from: Option<String>,
    /// A shell command that removes what the command installed; adds the fault `uninstall`
    #[arg(long, value_name = "COMMAND", help_heading = "More faults")]
    uninstall: Option<String>,
    /// The registry that the command was told to use for every image; adds the mirror faults
    #[arg(long, value_name = "HOST[/PATH]", help_heading = "More faults")]
    mirror: Option<Mirror>,
    /// Exit with 3 if no fault applied
    #[arg(long, help_heading = "More faults")]
    pub strict: bool,
    #[command(flatten)]
    sweep: SweepFlags,
    #[command(flatten, next_help_heading = "The command's environment")]
    pub tools: ToolFlags,
    /// The cluster to run on; use `lab` for a command that creates its own cluster
    #[arg(long, value_name = "control-plane|kind|minikube|lab", default_value = "control-plane")]
    cluster: ClusterKind,
    /// How Pods are handled on control-plane [default: simulated, from Kubernetes 1.20 on]
    #[arg(long, value_parser = PossibleValuesParser::new(["simulated", "none"]).map(|name| if name == "none" { Pods::None } else { Pods::Simulated }))]
    pods: Option<Pods>,
    #[command(flatten)]
    play: PlayFlags,
    /// Give the command direct read-write access to this file, directory or socket
    #[arg(long, value_name = "PATH")]
    share: Vec<PathBuf>,
    /// Let the command connect to this port on the host's loopback interface
    #[arg(long = "share-port", value_name = "PORT")]
    share_ports: Vec<NonZeroU16>,
}

impl CommonFlags {
    pub fn request(&self, command: Vec<String>, project: Project) -> Result<Request> {
        let mut request = Request::new(command, project);
        request.faults = self.faults.clone();
        request.also = self.also.clone();
        request.skip = self.skip.clone();
        request.setup = self.setup.clone();
        request.nodes = self.nodes;
        request.job_waits = self.job_waits.clone();
        request.timeout = self.timeout;
        request.known = self.known.findings().or_usage()?;
        request.registry = self.served.registry().or_usage()?;
        request.online = self.served.online.clone();
        request.record = self.served.record.clone();
        request.save_records = self.save_records.clone();
        request.served_as = self.served.names();
        for flag in &self.env {
            let unset = || format!("{flag} is not set; export it, or write --env {flag}=VALUE");
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, value.into()),
                None => (&**flag, std::env::var(flag).with_context(unset).or_usage()?),
            };
            request.env.insert(name.into(), value);
        }
        Ok(request)
    }
}

impl CheckFlags {
    /// `command` runs in `dir`. `typed` are the arguments after `shakedown` that would give these flags.
    pub fn request(
        &self,
        (command, dir): (Vec<String>, &Path),
        tools: Values,
        shard: Option<Shard>,
        typed: &[String],
    ) -> Result<Request> {
        let shared = self
            .share
            .iter()
            .map(std::path::absolute)
            .collect::<std::io::Result<Vec<_>>>()
            .or_usage()?;
        let mut request = self.common.request(command, Project::read(dir, &shared).or_usage()?)?;
        request.name = self.name.clone();
        request.twice = self.twice;
        request.is_strict = self.strict;
        request.upgrade_from = self.upgrade_from.clone();
        request.uninstall = self.uninstall.clone();
        request.mirror = self.mirror.clone();
        request.sweep =
            self.sweep.sweep(&[&request.faults[..], &request.also].concat(), shard, typed)?;
        request.tools = tools;
        request.cluster = self.cluster;
        request.pods = self.pods;
        request.shared_ports = self.share_ports.clone();
        request.play = self.play.commands()?;
        Ok(request)
    }
}

#[derive(Args, Debug)]
pub struct PlayFlags {
    /// Run a shell command in place of a workload's container, as its ServiceAccount
    #[arg(long, value_name = "KIND/NAME=COMMAND")]
    play: Vec<String>,
}

impl PlayFlags {
    pub fn commands(&self) -> Result<Values> {
        let mut commands = Values::new();
        for flag in &self.play {
            let played = flag.split_once('=').filter(|(_, command)| !command.trim().is_empty());
            let (workload, command) =
                played.context("write --play KIND/NAME=COMMAND").or_usage()?;
            if commands.insert(workload.into(), command.into()).is_some() {
                return Err(Failure::usage(format!("--play names {workload} twice; keep one")));
            }
        }
        Ok(commands)
    }
}
