//! Runs many checks, for `charts` and for `shakedown.yaml`.

use shakedown_model::results::Results;
use shakedown_runner::check::{Job, Shard};
use shakedown_runner::{Harness, Schedule};

use crate::exit::OrUsage;
use crate::known_failures::KnownFlags;
use crate::output::Reporters;

/// The results of this machine's share of `jobs`. `known` gives the file of known failures for a check's name.
pub async fn run<'a>(
    harness: &Harness,
    jobs: Vec<Job>,
    (shard, schedule): (Option<Shard>, Schedule),
    known: impl Fn(&str) -> &'a KnownFlags,
    reporters: &Reporters,
) -> crate::exit::Result<Results> {
    let all = Vec::from_iter(jobs.iter().map(|it| it.name().to_owned()));
    let jobs = match shard {
        Some(shard) => shard.pick(jobs),
        None => jobs,
    };
    let mut results = harness.check_all(&jobs, schedule, reporters).await.or_usage()?;
    for own in jobs.chunk_by(|a, b| a.name() == b.name()).filter(|_| !harness.is_interrupted()) {
        let name = own[0].name();
        let is_whole = all.iter().filter(|it| *it == name).count() == own.len();
        known(name).settle(&mut results, name, is_whole)?;
    }
    Ok(results)
}
