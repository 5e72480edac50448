//! Runs many checks, for `charts` and for `shakedown.yaml`.

use shakedown_model::results::Results;
use shakedown_runner::check::{Job, Shard};
use shakedown_runner::{Harness, Schedule};

use crate::exit::OrUsage;
use crate::known_failures::{Coverage, KnownFlags};
use crate::output::Reporters;

pub struct Finished {
    pub results: Results,
    /// The first error in updating a file of known failures. Report it after the results.
    pub update: anyhow::Result<()>,
}

/// Runs this machine's share of `jobs`.
///
/// For a check's name, `known` gives its file of known failures, and how much of the check is in `jobs`.
pub async fn run<'a>(
    harness: &Harness,
    jobs: Vec<Job>,
    (shard, schedule): (Option<Shard>, Schedule),
    known: impl Fn(&str) -> (&'a KnownFlags, Coverage),
    reporters: &Reporters,
) -> crate::exit::Result<Finished> {
    let all = Vec::from_iter(jobs.iter().map(|it| it.name().to_owned()));
    let jobs = match shard {
        Some(shard) => shard.pick(jobs),
        None => jobs,
    };
    let mut results = harness.check_all(&jobs, schedule, reporters).await.or_usage()?;
    let mut update = Ok(());
    for own in jobs.chunk_by(|a, b| a.name() == b.name()).filter(|_| !harness.is_interrupted()) {
        let name = own[0].name();
        let is_whole = all.iter().filter(|it| *it == name).count() == own.len();
        let (flags, coverage) = known(name);
        let coverage = if is_whole { coverage } else { Coverage::SomeJobs };
        update = update.and(flags.settle(&mut results, name, coverage));
    }
    Ok(Finished { results, update })
}
