//! `cargo xtask test`

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use clap::Args;

use crate::case_server::CaseServer;
use crate::programs::{cargo, nextest, path_with, run, shakedown, target_dir};

/// A case mostly waits. `.config/nextest.toml` gives the heavy ones more than one thread.
const THREADS_PER_CORE: usize = 3;

/// By default this runs the unit tests, one case of every scenario, and the quick tests of the command line.
#[derive(Args, Debug)]
pub struct Test {
    /// Only the tests that need no cluster, Docker or download
    #[arg(long, conflicts_with_all = ["all", "quick", "every_version"])]
    unit: bool,
    /// Only one case of each scenario that needs no Docker
    #[arg(long, conflicts_with_all = ["all", "every_version"])]
    quick: bool,
    /// Every test and every case, as in CI. A filter also chooses among all of them
    #[arg(long)]
    all: bool,
    /// Like --all, and also the middle versions of a subject whose verdict never differs
    #[arg(long)]
    every_version: bool,
    /// Fail what this machine cannot run, where it would be skipped
    #[arg(long)]
    strict: bool,
    /// Run each case in its test's own process, sharing no cluster and no control with another
    #[arg(long)]
    fresh: bool,
    /// Run only this share of the tests
    #[arg(long, value_name = "N/TOTAL")]
    shard: Option<String>,
    /// Only the tests whose name contains one of these
    filters: Vec<String>,
}

impl Test {
    pub fn run(self) -> Result<()> {
        if self.unit {
            return run(&mut self.nextest("unit")?);
        }
        let results = std::path::absolute(target_dir().join("results"))?;
        let _ = std::fs::remove_dir_all(&results);
        let profile = if self.is_all() { "default" } else { "sample" };
        let mut tests = self.live_nextest(profile, &results)?;
        if self.quick {
            tests.args(["-E", "binary(cases)"]);
        }
        let server = if self.fresh { None } else { Some(CaseServer::start()?) };
        if let Some(server) = &server {
            tests.env("SHAKEDOWN_CASE_SERVER", &server.socket);
        }

        // Every pass runs, so that one failure hides no other.
        let mut passes = vec![run(&mut tests)];
        passes.extend(server.map(CaseServer::stop));
        if self.is_all() {
            if self.strict || shakedown()?.args(["doctor", "--docker"]).status()?.success() {
                let mut tests = self.live_nextest("docker", &results)?;
                passes.push(run(tests.args(["--run-ignored", "only"])));
            }
            if self.filters.is_empty() {
                passes.push(run(cargo().args(["test", "--workspace", "--doc"])));
            }
        }
        if results.exists() {
            let results = results.display();
            eprintln!("\nFor a report: cargo run -- report {results} --output report.html");
        }
        let result: Result<()> = passes.into_iter().collect();
        result.inspect_err(|_| eprintln!("If a snapshot has changed: cargo xtask review"))
    }

    fn is_all(&self) -> bool {
        !self.quick && (self.all || self.every_version || !self.filters.is_empty())
    }

    /// nextest, with a profile of `.config/nextest.toml`.
    fn nextest(&self, profile: &str) -> Result<Command> {
        let mut nextest = nextest()?;
        nextest.args(["--profile", profile, "--no-tests=warn"]).args(&self.filters);
        nextest.args(self.shard.iter().map(|shard| format!("--partition=hash:{shard}")));
        Ok(nextest)
    }

    /// Like [`Self::nextest`], for tests that start clusters. Each case writes a file into `results`.
    fn live_nextest(&self, profile: &str, results: &Path) -> Result<Command> {
        let programs: &[&str] =
            if self.quick { &[] } else { &["chromium", "curl", "openssl", "python3"] };
        let threads = std::thread::available_parallelism()?.get() * THREADS_PER_CORE;
        let switches = [
            ("SHAKEDOWN_QUICK", self.quick),
            ("SHAKEDOWN_SAMPLE", !self.is_all()),
            ("SHAKEDOWN_STRICT", self.strict),
            ("SHAKEDOWN_UNSEALED", true),
            ("SHAKEDOWN_SKIP_BETWEEN", self.all && !self.every_version && self.filters.is_empty()),
        ];
        let mut nextest = self.nextest(profile)?;
        nextest
            .arg(format!("--test-threads={threads}"))
            .envs(switches.map(|(name, is_on)| (name, if is_on { "1" } else { "0" })))
            .env("SHAKEDOWN_RESULTS", results)
            .env("PATH", path_with(programs)?);
        Ok(nextest)
    }
}
