//! Turns each case of a directory into a test, for `cargo test` and nextest.
//!
//! `SHAKEDOWN_STRICT` fails a case that this machine cannot run, where it would be ignored.
//! `SHAKEDOWN_QUICK` keeps one case of each scenario that needs no Docker.
//! `SHAKEDOWN_SAMPLE` keeps one case of each scenario, and at least one on each kind of cluster.
//! `SHAKEDOWN_SKIP_BETWEEN` ignores the middle versions of a subject whose verdict never differs.
//! `SHAKEDOWN_RESULTS` names a directory for a result file of each case.
//! `SHAKEDOWN_CASE_SERVER` names the socket of the case server that `cargo xtask test` starts.

mod between;
mod sample;
mod server;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use libtest_mimic::{Arguments, Trial};
#[doc(hidden)]
pub use server::serve;
use shakedown_model::results::{CaseResult, Comparison, Results};
use shakedown_model::snapshot::ACCEPTED;
use shakedown_process::write_atomically;
use tokio::runtime::Runtime;

use self::server::{SERVER, load};
use crate::Harness;
use crate::suite::SuiteCase;
use crate::world::harness::is_set;
use crate::world::plan;

/// The `main` of a test with `harness = false`, for the scenarios in `dir`.
pub fn main(dir: impl AsRef<Path>) -> ExitCode {
    let arguments = Arguments::from_args();
    match trials(dir.as_ref(), &arguments) {
        Ok(trials) => libtest_mimic::run(&arguments, trials).exit_code(),
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn trials(dir: &Path, arguments: &Arguments) -> Result<Vec<Trial>> {
    let mut entries = load(dir)?;
    let harness = Harness::open()?;
    let runtime = Runtime::new()?;
    let is_own = |entry: &SuiteCase| {
        plan::lacks_own(&plan::info(&entry.case, harness.toolbox()), harness.toolbox())
    };
    if is_set("SHAKEDOWN_QUICK") {
        entries.retain(|entry| !plan::needs_docker(&entry.case) && !is_own(entry));
    }
    if is_set("SHAKEDOWN_QUICK") || is_set("SHAKEDOWN_SAMPLE") {
        entries = sample::one_per_scenario(entries);
    }
    let is_wanted = |entry: &&SuiteCase| {
        arguments.filter.as_ref().is_none_or(|part| entry.case.id.contains(part))
    };
    let trial = |entry: &SuiteCase| {
        // A skip at run time would show as a pass, so it is decided here.
        let may_skip = is_own(entry) || !is_set("SHAKEDOWN_STRICT");
        let is_skipped = (is_set("SHAKEDOWN_SKIP_BETWEEN") && between::is_between(entry, &entries))
            || (may_skip && runtime.block_on(harness.obstacle_for(entry)).is_some());
        let dir = dir.to_owned();
        let entry = entry.clone();
        Trial::test(entry.case.id.clone(), move || {
            test(&dir, &entry).map_err(|error| format!("{error:#}").into())
        })
        .with_ignored_flag(is_skipped)
    };
    Ok(entries.iter().filter(is_wanted).map(trial).collect())
}

async fn run_here(entry: &SuiteCase) -> Result<CaseResult> {
    let harness = Harness::open()?;
    let result = harness.run_case(entry, 1).await;
    harness.stop().await.map(|()| result)
}

fn test(dir: &Path, entry: &SuiteCase) -> Result<()> {
    let id = &entry.case.id;
    let result = match std::env::var_os(SERVER) {
        Some(socket) => server::ask(socket.as_ref(), dir, id)?,
        None => Runtime::new()?.block_on(run_here(entry))?,
    };
    if let Some(directory) = std::env::var_os("SHAKEDOWN_RESULTS") {
        let file = Path::new(&directory).join(format!("{}.json", id.replace('/', "__")));
        write_atomically(&file, serde_json::to_string(&Results::new(vec![result.clone()]))?)?;
    }
    if let Some(logs) = &result.logs {
        println!("logs: {}", logs.display());
    }
    let outcome = result
        .outcome
        .with_context(|| format!("{}: {}", result.verdict, result.reason.unwrap_or_default()))?;
    let path = entry.snapshot_path(ACCEPTED).context("the case has no directory")?;
    // insta compares the text itself, and so would fail a snapshot in an earlier release's words.
    if result.snapshot == Some(Comparison::Match)
        && !std::fs::read_to_string(&path)?.contains(&outcome.to_yaml())
    {
        return Ok(());
    }
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(path.with_file_name(""));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.set_description(id);
    settings.bind(|| insta::assert_snapshot!(entry.case.snapshot_name(), outcome.to_yaml()));
    Ok(())
}
