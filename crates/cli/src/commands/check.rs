//! `shakedown check`

use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args};
use shakedown_model::results::Results;
use shakedown_report::terminal;
use shakedown_runner::charts::package_served_charts;
use shakedown_runner::check::Shard;

use crate::batch::Batch;
use crate::check_flags::CheckFlags;
use crate::config;
use crate::exit::{Exit, OrUsage, Result};
use crate::interrupt::run_until_signal;
use crate::known_failures::Coverage;
use crate::output::{OutputFlags, Reporters};
use crate::save::save;
use crate::tool_flags::{WorldFlags, open_toolbox};

const EXAMPLES: &str = "Examples:
  shakedown check -- ./install.sh
  shakedown check --twice --uninstall 'helm uninstall app' -- helm upgrade --install app ./chart
  shakedown check                  # every check in shakedown.yaml";

#[derive(Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct CheckArgs {
    #[command(flatten)]
    flags: CheckFlags,
    /// Run only one shard of a sweep's points, or of the checks in shakedown.yaml; `shakedown report` merges the shards
    #[arg(long, value_name = "N/M", help_heading = "This machine")]
    shard: Option<Shard>,
    #[command(flatten)]
    worlds: WorldFlags,
    #[command(flatten)]
    output: OutputFlags,
    /// Save each fault that applied as a scenario with its snapshot, for `shakedown run --dir DIR`
    #[arg(long, value_name = "DIR", requires = "command")]
    save: Option<PathBuf>,
    /// Make the saved scenarios test the current contents of this directory, instead of a frozen copy
    #[arg(long, requires = "save")]
    live: bool,
    /// The install command [default: the checks in shakedown.yaml, or the one that --name selects]
    #[arg(last = true, value_name = "COMMAND", help_heading = None)]
    command: Vec<String>,
}

impl CheckArgs {
    /// `matches` are those that these arguments were parsed from.
    pub async fn execute(self, matches: &ArgMatches) -> Result {
        if self.command.is_empty() { self.check_all(matches).await } else { self.check_one().await }
    }

    async fn check_one(self) -> Result {
        let (toolbox, tools) = self.flags.tools.apply(open_toolbox(Some(Path::new(".")))?).await?;
        let typed: Vec<_> = std::env::args_os()
            .skip(1)
            .map(|argument| argument.to_string_lossy().into_owned())
            .collect();
        let mut request = self.flags.request(
            (self.command.clone(), Path::new(".")),
            tools,
            self.shard,
            &typed,
        )?;
        request.save_live = self.live;
        request.outputs = self.output.files();
        request.outputs.push(toolbox.cache_dir().into());
        let reporters = Reporters::default();
        let harness = self.worlds.harness(reporters.watching(toolbox));
        // The results are kept outside the work, so that an interruption of the saving loses none.
        let mut checked = None;
        let work = async {
            let mut served = request.clone();
            let packages = package_served_charts(&harness, &request.tools, &mut served.registry);
            let _packages = packages.await.or_usage()?;
            let found = harness.check(&served, self.worlds.schedule(), &reporters).await;
            let checked = checked.insert(found.or_usage()?);
            match &self.save {
                Some(dir) if !harness.is_interrupted() => {
                    save(&checked.faults, &request, dir, &harness, &reporters).await
                }
                _ => Ok(()),
            }
        };
        let ended = run_until_signal(&harness, &reporters, work).await?;
        let mut results = match (checked, ended.is_some()) {
            (Some(checked), _) => checked.into(),
            (None, false) => Results::new(reporters.take_results()),
            (None, true) => return ended.transpose().map(|_| Exit::Broken),
        };
        let name = results
            .cases
            .first()
            .and_then(|case| case.info.name.clone())
            .filter(|_| ended.is_some());
        results.shards.extend(self.shard.map(|shard| shard.of(name.as_deref())));
        let coverage = if self.shard.is_none() { Coverage::AllJobs } else { Coverage::SomeJobs };
        let settled = name.iter().try_for_each(|name| {
            self.flags.common.known.settle(&mut results, name, coverage, &request.levels(), None)
        });
        self.output.emit(&results, || terminal::check(&results, self.output.is_verbose()))?;
        settled?;
        Ok(ended.transpose()?.map_or(Exit::Broken, |()| Exit::of_checks(&results)))
    }

    async fn check_all(self, matches: &ArgMatches) -> Result {
        let mut toolbox = open_toolbox(Some(Path::new(".")))?;
        let checks = config::read(self.flags.name.as_deref(), matches)?;
        let mut jobs = Vec::new();
        for check in &checks {
            let tools;
            (toolbox, tools) =
                check.flags.tools.apply(toolbox).await.map_err(|error| check.failure(&error))?;
            jobs.push(check.job(tools).map_err(|error| check.failure(&error))?);
        }
        let reporters = Reporters::default();
        let harness = self.worlds.harness(reporters.watching(toolbox));
        let known = |name: &str| {
            let own = checks.iter().find(|check| check.flags.name.as_deref() == Some(name));
            own.map_or((&self.flags.common.known, Coverage::SomeJobs), |check| {
                (&check.flags.common.known, check.coverage)
            })
        };
        let batch = Batch {
            harness: &harness,
            reporters: &reporters,
            output: &self.output,
            shard: self.shard,
            schedule: self.worlds.schedule(),
        };
        let (exit, _) = batch.run(async { Ok(jobs) }, known).await?;
        Ok(exit)
    }
}
