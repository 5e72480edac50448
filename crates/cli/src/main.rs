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

use crate::commands::Cli;

fn main() -> ExitCode {
    let (cli, matches) = Cli::from_arguments();
    logging::start(cli.verbose);
    let runtime = match tokio::runtime::Runtime::new() {
        Ok(runtime) => runtime,
        Err(error) => return exit::Failure::Broken(error.into()).report(),
    };
    let result = runtime.block_on(cli.command.execute(&matches));
    // An interrupted extraction is discarded, so there is no need to wait for it.
    runtime.shutdown_background();
    result.map_or_else(exit::Failure::report, Into::into)
}
