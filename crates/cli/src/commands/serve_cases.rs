//! `shakedown serve-cases`, which `cargo xtask test` runs beside nextest.

use anyhow::Context;
use shakedown_process::Lease;
use shakedown_runner::{Harness, cases};
use tokio::net::UnixListener;
use tokio::sync::oneshot;

use crate::exit::{Exit, Result};
use crate::interrupt::run_until_signal;
use crate::output::{Reporters, print};

/// Prints the path of its socket, and serves until its standard input ends.
pub async fn execute() -> Result {
    let socket = Lease::current()?.dir().join("cases.sock");
    let listener = UnixListener::bind(&socket).context("cannot listen for tests")?;
    print(&format!("{}\n", socket.display()))?;

    // A read on one of the runtime's threads would keep the process alive after a signal.
    let (input, input_ended) = oneshot::channel::<()>();
    std::thread::spawn(move || {
        let _input = input;
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink())
    });
    let harness = Harness::open()?;
    let serving = async {
        tokio::select! {
            () = cases::serve(&harness, listener) => Exit::Broken,
            _ = input_ended => Exit::AsExpected,
        }
    };
    Ok(run_until_signal(&harness, &Reporters::default(), serving).await?.unwrap_or(Exit::Broken))
}
