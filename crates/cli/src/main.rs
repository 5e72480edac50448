//! The `shakedown` binary.

mod baselines;
mod batch;
mod check_flags;
mod commands;
mod config;
mod exit;
mod interrupt;
mod known_failures;
mod logging;
mod output;
mod pending;
mod sarif;
mod save;
mod scorecard;
mod selection;
mod served_flags;
mod sweep_flags;
mod terms;
mod tool_flags;

use std::process::ExitCode;

use anyhow::Context;

use crate::commands::Cli;

fn main() -> ExitCode {
    exit::explain_panics();
    let (cli, matches) = Cli::from_arguments();
    logging::start(cli.verbose);
    exit::status_of(|| {
        let runtime = tokio::runtime::Runtime::new().context("cannot start worker threads")?;
        let result = runtime.block_on(cli.command.execute(&matches));
        // An interrupted extraction is discarded, so there is no need to wait for it.
        runtime.shutdown_background();
        result
    })
}
