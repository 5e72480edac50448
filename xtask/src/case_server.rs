//! nextest gives each case a process. This one runs them all, so that they share clusters.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};

use crate::programs::shakedown;

/// It also ends if this process dies, since its input then closes.
pub struct CaseServer {
    process: Child,
    pub socket: String,
}

impl CaseServer {
    pub fn start() -> Result<Self> {
        let mut command = shakedown()?;
        command.arg("serve-cases").stdin(Stdio::piped()).stdout(Stdio::piped());
        // Our own scenarios harm nothing, so they run even where the kernel has no sandbox.
        command.env("SHAKEDOWN_UNSEALED", "1");
        let mut process = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
        let first_line =
            process.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next());
        let socket = first_line.context("the case server did not start; try --fresh")??;
        Ok(Self { process, socket })
    }

    /// Returns once its clusters have gone.
    pub fn stop(mut self) -> Result<()> {
        drop(self.process.stdin.take());
        let status = self.process.wait()?;
        ensure!(status.success(), "the case server failed ({status})");
        Ok(())
    }
}
