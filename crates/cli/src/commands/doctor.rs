//! `shakedown doctor`

use std::collections::{BTreeMap, BTreeSet};

use clap::Args;
use console::style;
use shakedown_process::Lease;
use shakedown_process::platform::Machine;
use shakedown_report::text::counted;
use shakedown_runner::{Harness, Schedule, Settings};
use shakedown_scenario::Overrides;

use crate::exit::{Exit, Result};
use crate::output::{Reporters, print};
use crate::selection::SuiteFlag;

const LABS_RUN: &str = "labs, kind and minikube can run";

#[derive(Args, Debug)]
pub struct DoctorArgs {
    /// Check only whether labs (Docker-in-Docker containers) can run; exit with 3 if they cannot
    #[arg(long)]
    docker: bool,
    #[command(flatten)]
    source: SuiteFlag,
}

impl DoctorArgs {
    pub async fn execute(self) -> Result {
        let harness = Harness::new(
            Reporters::default().watching(self.source.toolbox()?),
            Settings::default(),
        );
        if self.docker {
            let problem = harness.docker_problem().await;
            print(&format!("{}\n", problem.unwrap_or(LABS_RUN)))?;
            return Ok(problem.map_or(Exit::AsExpected, |_| Exit::Broken));
        }
        let toolbox = harness.toolbox();
        let entries = self.source.matching(&[], &Overrides::default())?;
        let cache = toolbox.cache_dir();
        let probe = cache.join(format!(".doctor-{}", std::process::id()));
        let writable = shakedown_process::write_atomically(&probe, "")
            .and_then(|()| Ok(std::fs::remove_file(probe)?));
        let essentials = [
            (
                "Platform",
                match Machine::current().limits() {
                    Some(limits) => Err(limits),
                    None => {
                        Ok(format!("Linux on x86-64, {} jobs at once", Schedule::default().jobs))
                    }
                },
            ),
            (
                "Cache",
                writable
                    .map(|()| cache.display().to_string())
                    .map_err(|error| format!("{error:#}; set SHAKEDOWN_CACHE_DIR")),
            ),
            (
                "Scratch",
                Lease::current()
                    .map(|lease| lease.dir().with_file_name("").display().to_string())
                    .map_err(|error| format!("{error:#}")),
            ),
        ];
        let docker = harness
            .docker_problem()
            .await
            .map_or(Ok(LABS_RUN.into()), |problem| Err(problem.into()));
        let seal = harness.describe_seal().await;
        for (what, found) in essentials.iter().chain([&("Docker", docker), &("Sandbox", seal)]) {
            let mark = if found.is_ok() { style("ok").green() } else { style("no").red() };
            print(&format!(
                "{mark}  {what:<9}{}\n",
                found.as_ref().unwrap_or_else(|problem| problem)
            ))?;
        }

        let mut obstacles = BTreeMap::<_, usize>::new();
        let mut programs = BTreeSet::new();
        for entry in &entries {
            match harness.obstacle_for(entry).await {
                Some(obstacle) => *obstacles.entry(obstacle).or_default() += 1,
                None => programs.extend(harness.programs_for(&entry.case)),
            }
        }
        let ready = entries.len() - obstacles.values().sum::<usize>();
        print(&format!("\n{ready} of {} can run here.\n", counted(entries.len(), "case")))?;
        for (obstacle, count) in obstacles {
            print(&format!("  {} cannot: {obstacle}\n", counted(count, "case")))?;
        }
        let missing =
            programs.iter().filter(|(name, version)| !toolbox.is_cached(name, version)).count();
        if missing > 0 {
            print(&format!(
                "{} will be downloaded on first use. `shakedown tools fetch` does it now.\n",
                counted(missing, "tool")
            ))?;
        }
        Ok(if ready > 0 && essentials.iter().all(|(_, found)| found.is_ok()) {
            Exit::AsExpected
        } else {
            Exit::Broken
        })
    }
}
