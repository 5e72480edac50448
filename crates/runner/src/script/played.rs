//! The commands of a script that run in place of containers.

use anyhow::{Error, Result};
use shakedown_model::outcome::CheckRecord;
use shakedown_model::play::as_typed;
use shakedown_model::step::Place;
use shakedown_process::{Ending, Output};

use super::stage::Stage;
use super::step::with_env;

impl Stage<'_> {
    pub(super) fn start_playing(&self) -> Result<()> {
        let mut commands = Vec::new();
        for (workload, text) in &self.script.play {
            let (source, values) = shakedown_project::script::interpolate(text, &self.vars)?;
            // The container's arguments follow, as "$@".
            let command = self.world.command_in(Place::Host, "sh").args(["-ec", &source, "sh"]);
            let command = with_env(command.envs(values), &self.script.env, &self.vars)?;
            commands.push((workload.parse().map_err(Error::msg)?, command));
        }
        if commands.is_empty() { Ok(()) } else { self.world.play(commands) }
    }

    /// A failed check for each that still crashes, or fails its probe. What they have printed goes into the log.
    pub(super) async fn check_played(&self) -> Result<Vec<CheckRecord>> {
        let Some(simulation) = self.world.simulation() else { return Ok(Vec::new()) };
        simulation.restart_crashed().await?;
        let mut checks = Vec::new();
        for (place, report) in simulation.played() {
            let workload = as_typed(&place);
            let ending = report.ending.unwrap_or(Ending::Exited(0));
            let output = Output { ending, stdout: report.output, stderr: String::new() };
            self.world.transcribe(&format!("{workload}, played"), &output);
            let failure = match report.failed_probe {
                _ if !output.succeeded() => format!("it crashes ({ending})"),
                Some(port) => format!("its readiness probe fails at port {port}"),
                None => continue,
            };
            let printed = self.printed(&output.stdout);
            let failed = vec![format!("{failure}\n{printed}").trim_end().into()];
            checks.push(CheckRecord {
                check: format!("the command that plays {workload} works"),
                failed,
            });
        }
        Ok(checks)
    }
}
