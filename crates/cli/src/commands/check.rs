//! `shakedown check`

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use shakedown_model::cluster::{ClusterKind, Pods};
use shakedown_model::results::{CaseInfo, Results};
use shakedown_model::scalar::Values;
use shakedown_model::verdict::Verdict;
use shakedown_report::terminal;
use shakedown_runner::check::{Finding, Project, Request, fault_names, is_swept};
use shakedown_runner::suite::Suite;
use shakedown_runner::{Harness, review};
use shakedown_scenario::Overrides;

use crate::exit::{Exit, Failure, OrUsage, Result};
use crate::interrupt::guarded;
use crate::output::{OutputFlags, Reporters};
use crate::selection::SuiteFlag;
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
    /// A shell command that runs first in each run, with no fault
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// A shell command that installs the old version; adds the case `upgrade`
    #[arg(long, value_name = "COMMAND")]
    upgrade_from: Option<String>,
    /// The time limit of each run of the command
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Pass a variable in; the command sees none of yours but PATH
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    #[command(flatten)]
    served: ServedFlags,
    /// Let every run use this path itself, and not a copy, and write to it
    #[arg(long, value_name = "PATH")]
    share: Vec<PathBuf>,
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
        let request = self.request(tools)?;
        let reporters = Reporters::default();
        let harness = self.worlds.harness(reporters.watching(toolbox));
        let work = async {
            let findings =
                harness.check(&request, self.worlds.schedule(), &reporters).await.or_usage()?;
            let saved = match &self.save {
                Some(dir) => save(&findings, &request, dir, &harness, &reporters).await,
                None => Ok(()),
            };
            Ok::<_, Failure>((findings, saved))
        };
        let (cases, ended) = match guarded(&harness, &reporters, work).await?.transpose()? {
            Some((findings, saved)) => {
                (findings.into_iter().map(|finding| finding.result).collect(), Some(saved))
            }
            None => (reporters.take_results(), None),
        };
        let results = Results::new(cases);
        self.output.emit(&results, || terminal::findings(&results))?;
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
        // Scripts call it from places where no reading of their text would find it.
        request.expected_tools = vec!["kubectl".into()];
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

/// Each snapshot comes from a run of the saved scenario itself.
async fn save(
    findings: &[Finding],
    request: &Request,
    dir: &Path,
    harness: &Harness,
    reporters: &Reporters,
) -> Result<()> {
    let mut worth_it = Vec::from_iter(findings.iter().flat_map(Finding::parts));
    // The faults of a sweep often lead to one cause.
    let mut causes = HashSet::new();
    worth_it.retain(|it| {
        let CaseInfo { fault, story, .. } = &it.result.info;
        !fault.as_deref().is_some_and(is_swept) || causes.insert(&story.cause)
    });
    worth_it.dedup_by(|_, first| first.result.verdict == Verdict::AlwaysFails);
    if worth_it.is_empty() {
        reporters.note("Nothing was saved: no fault applied, or a sweep found no harm.");
    }
    for finding in worth_it {
        let file = finding.save(request, dir).or_usage()?;
        let _task = harness.toolbox().task(format!("recording {}", file.display()));
        for entry in Suite::read(&file)?.cases(&Overrides::default())? {
            let result = harness.run_case(&entry, 1).await;
            if result.verdict != finding.result.verdict {
                return Err(Failure::usage(format!(
                    "{} gives `{}`, not `{}`, so it has no snapshot yet. A saved scenario has only the files of this folder that git does not \
                     ignore, stand-ins for secrets, and none of --env, --share, --online or your PATH: add what it lacks, then run it",
                    file.display(),
                    result.verdict,
                    finding.result.verdict,
                )));
            }
            review::propose(&entry, &result)?;
            review::pending(dir)?
                .iter()
                .filter(|it| it.id == entry.case.id)
                .try_for_each(review::Pending::accept)?;
        }
        let source = SuiteFlag { dir: Some(dir.into()) };
        reporters.note(&format!(
            "Saved {}. Guard it with: shakedown run {}",
            file.display(),
            source.words()
        ));
    }
    Ok(())
}
