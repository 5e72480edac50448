//! `shakedown check`

use std::num::{NonZeroU8, NonZeroU16};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use shakedown_model::cluster::{ClusterKind, Pods};
use shakedown_model::results::Results;
use shakedown_model::scalar::Values;
use shakedown_model::verdict::Verdict;
use shakedown_report::terminal;
use shakedown_runner::check::{Project, Request, fault_names};

use crate::exit::{Exit, Failure, OrUsage, Result};
use crate::interrupt::guarded;
use crate::output::{OutputFlags, Reporters};
use crate::save::save;
use crate::served_flags::ServedFlags;
use crate::sweep_flags::SweepFlags;
use crate::tool_flags::{ToolFlags, WorldFlags, open_toolbox};

#[derive(Args, Debug)]
pub struct CheckArgs {
    #[arg(long = "fault", value_name = "NAME", help = format!("Only these faults: {}", fault_names().join(", ")))]
    faults: Vec<String>,
    /// Also check that a second run succeeds and changes nothing
    #[arg(long)]
    twice: bool,
    #[command(flatten)]
    sweep: SweepFlags,
    /// What tells this check from others in results, reports and logs [default: from the folder and the command]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Exit with 3 if no fault applied
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    tools: ToolFlags,
    /// Where to run; `lab` is for a command that makes its own cluster
    #[arg(long, value_name = "control-plane|kind|minikube|lab", default_value = "control-plane")]
    cluster: ClusterKind,
    /// What becomes of Pods on control-plane [default: simulated, from Kubernetes 1.20 on]
    #[arg(long, value_parser = PossibleValuesParser::new(["simulated", "none"]).map(|it| if it == "none" { Pods::None } else { Pods::Simulated }))]
    pods: Option<Pods>,
    /// Exactly this many plain nodes [default: a node is added for each Pod that fits on none]
    #[arg(long, value_name = "N")]
    nodes: Option<NonZeroU8>,
    /// Run a shell command in place of a workload's container, as its ServiceAccount
    #[arg(long, value_name = "KIND/NAME=COMMAND")]
    play: Vec<String>,
    /// A shell command that runs first in each run, with no fault
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// A shell command that installs the old version; adds the case `upgrade`
    #[arg(long, value_name = "COMMAND")]
    upgrade_from: Option<String>,
    /// A shell command that removes what the command installed; adds the fault `uninstall`
    #[arg(long, value_name = "COMMAND")]
    uninstall: Option<String>,
    /// The registry that the command was told to use for every image; adds the mirror faults
    #[arg(long, value_name = "HOST[/PATH]")]
    mirror: Option<shakedown_model::registry::Mirror>,
    /// The time limit of each run of the command
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Pass a variable in; the command sees none of yours but PATH
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    #[command(flatten)]
    served: ServedFlags,
    /// Let the command use this file, folder or socket itself, and change it
    #[arg(long, value_name = "PATH")]
    share: Vec<PathBuf>,
    /// Let the command reach this port of your own loopback
    #[arg(long = "share-port", value_name = "PORT")]
    share_ports: Vec<NonZeroU16>,
    /// Write each fault that applied as a scenario with its snapshot, for `shakedown run --dir DIR`
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Have the saved scenarios guard this folder as it changes, and not a frozen copy
    #[arg(long, requires = "save")]
    live: bool,
    #[command(flatten)]
    worlds: WorldFlags,
    #[command(flatten)]
    output: OutputFlags,
    /// The installer
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl CheckArgs {
    pub async fn execute(self) -> Result {
        let (toolbox, tools) = self.tools.apply(open_toolbox(Some(Path::new(".")))?).await?;
        let mut request = self.request(tools)?;
        request.outputs.push(toolbox.cache_dir().into());
        let reporters = Reporters::default();
        let harness = self.worlds.harness(reporters.watching(toolbox));
        // The results are kept outside the work, so that an interruption of the saving loses none.
        let mut checked = None;
        let work = async {
            let found = harness.check(&request, self.worlds.schedule(), &reporters).await;
            let checked = checked.insert(found.or_usage()?);
            match &self.save {
                Some(dir) if !harness.is_interrupted() => {
                    save(checked, &request, dir, &harness, &reporters).await
                }
                _ => Ok(()),
            }
        };
        let ended = guarded(&harness, &reporters, work).await?;
        let results = match (checked, ended.is_some()) {
            (Some(checked), _) => checked.into(),
            (None, false) => Results::new(reporters.take_results()),
            (None, true) => return ended.transpose().map(|_| Exit::Broken),
        };
        self.output.emit(&results, || terminal::check(&results))?;
        let shows_nothing =
            self.strict && results.cases.iter().all(|case| case.verdict == Verdict::Untouched);
        let ended = ended.transpose()?.filter(|()| !shows_nothing);
        Ok(ended.map_or(Exit::Broken, |()| Exit::of(&results.cases, false)))
    }

    fn request(&self, tools: Values) -> Result<Request> {
        let mut request = Request::new(
            self.command.clone(),
            Project::read(Path::new("."), &self.share).or_usage()?,
        );
        (request.faults, request.twice, request.cluster) =
            (self.faults.clone(), self.twice, self.cluster);
        (request.tools, request.timeout, request.registry) =
            (tools, self.timeout, self.served.registry().or_usage()?);
        request.name.clone_from(&self.name);
        request.sweep = self.sweep.sweep(&self.faults)?;
        (request.setup, request.upgrade_from) = (self.setup.clone(), self.upgrade_from.clone());
        (request.online, request.record) = (self.served.online.clone(), self.served.record.clone());
        (request.pods, request.save_live) = (self.pods, self.live);
        request.shared_ports.clone_from(&self.share_ports);
        request.served_as = self.served.names();
        request.outputs = self.output.files();
        request.nodes = self.nodes;
        request.uninstall = self.uninstall.clone();
        request.mirror = self.mirror.clone();
        for flag in &self.play {
            let (workload, command) = flag
                .split_once('=')
                .filter(|(_, it)| !it.trim().is_empty())
                .context("write --play KIND/NAME=COMMAND")
                .or_usage()?;
            if request.play.insert(workload.into(), command.into()).is_some() {
                return Err(Failure::usage(format!("{workload} is played twice; keep one")));
            }
        }
        for flag in &self.env {
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, value.into()),
                None => (
                    &**flag,
                    std::env::var(flag)
                        .with_context(|| {
                            format!("{flag} is not set; export it, or write --env {flag}=VALUE")
                        })
                        .or_usage()?,
                ),
            };
            request.env.insert(name.into(), value);
        }
        Ok(request)
    }
}
