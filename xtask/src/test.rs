//! `cargo xtask test`

use anyhow::Result;
use clap::Args;

use crate::case_server::CaseServer;
use crate::programs::{cargo, nextest, path_with, run, shakedown, target_dir};

/// A case mostly waits. `.config/nextest.toml` gives the heavy ones more than one thread.
const THREADS_PER_CORE: usize = 3;

#[derive(Args, Debug)]
pub struct Test {
    /// Only one case of each scenario that needs no Docker
    #[arg(long)]
    quick: bool,
    /// Fail what this machine cannot run, where it would be skipped
    #[arg(long)]
    strict: bool,
    /// Run each case in its test's own process, sharing no cluster and no control with another
    #[arg(long)]
    fresh: bool,
    /// Also run the middle versions of a subject whose verdict never differs. A filter does so too
    #[arg(long)]
    every_version: bool,
    /// Run only this share of the tests
    #[arg(long, value_name = "N/TOTAL")]
    shard: Option<String>,
    /// Only the tests whose name holds one of these
    filters: Vec<String>,
}

impl Test {
    pub fn run(self) -> Result<()> {
        let results = std::path::absolute(target_dir().join("results"))?;
        let _ = std::fs::remove_dir_all(&results);
        let has_docker = !self.quick
            && (self.strict || shakedown()?.args(["doctor", "--docker"]).status()?.success());
        let path =
            path_with(if self.quick { &[] } else { &["chromium", "curl", "openssl", "python3"] })?;
        let threads = std::thread::available_parallelism()?.get() * THREADS_PER_CORE;
        let pass = |arguments: &[&str], server: Option<&CaseServer>| {
            let mut nextest = nextest()?;
            nextest
                .args(arguments)
                .args(&self.filters)
                .args(["--no-tests=warn", &format!("--test-threads={threads}")]);
            nextest.args(self.shard.iter().map(|shard| format!("--partition=hash:{shard}")));
            let switches = [
                ("SHAKEDOWN_QUICK", self.quick),
                ("SHAKEDOWN_STRICT", self.strict),
                ("SHAKEDOWN_UNSEALED", true),
                ("SHAKEDOWN_SKIP_BETWEEN", !self.every_version && self.filters.is_empty()),
            ];
            nextest.envs(switches.map(|(name, on)| (name, if on { "1" } else { "0" })));
            nextest.envs(server.map(|server| ("SHAKEDOWN_CASE_SERVER", &server.socket)));
            run(nextest.env("SHAKEDOWN_RESULTS", &results).env("PATH", &path))
        };
        let server = (!self.fresh).then(CaseServer::start).transpose()?;
        let chosen: &[&str] = if self.quick { &["-E", "binary(cases)"] } else { &[] };
        // Every pass runs, so that one failure hides no other.
        let mut passes = vec![pass(chosen, server.as_ref())];
        passes.extend(server.map(CaseServer::stop));
        if has_docker {
            passes.push(pass(&["--profile", "docker", "--run-ignored", "only"], None));
        }
        if !self.quick && self.filters.is_empty() {
            passes.push(run(cargo().args(["test", "--workspace", "--doc"])));
        }
        if results.exists() {
            eprintln!(
                "\nFor a report: cargo run -- report {} --output report.html",
                results.display()
            );
        }
        passes
            .into_iter()
            .collect::<Result<()>>()
            .inspect_err(|_| eprintln!("If a snapshot has changed: cargo xtask review"))
    }
}
