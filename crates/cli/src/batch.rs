//! Runs many checks, for `charts` and for `shakedown.yaml`.

use shakedown_model::results::Results;
use shakedown_report::terminal;
use shakedown_runner::charts::package_served_charts;
use shakedown_runner::check::{Job, Request, Shard};
use shakedown_runner::{Harness, Schedule};

use crate::exit::{Exit, Failure, OrUsage, Result};
use crate::interrupt::run_until_signal;
use crate::known_failures::{Coverage, KnownFlags};
use crate::output::{OutputFlags, Reporters};

pub struct Batch<'a> {
    pub harness: &'a Harness,
    pub reporters: &'a Reporters,
    pub output: &'a OutputFlags,
    pub shard: Option<Shard>,
    pub schedule: Schedule,
}

impl Batch<'_> {
    /// Runs this machine's share of `jobs`, and writes the results. Returns them with the exit status.
    ///
    /// For a check's name, `known` gives its file of known failures, and how much of the check is in `jobs`.
    pub async fn run<'k>(
        &self,
        jobs: impl Future<Output = Result<Vec<Job>>>,
        known: impl Fn(&str) -> (&'k KnownFlags, Coverage),
    ) -> Result<(Exit, Results)> {
        // The results are kept outside the work, so that an interruption loses none.
        let mut finished = None;
        let work = async {
            finished = Some(self.check(jobs.await?, known).await?);
            Ok::<_, Failure>(())
        };
        let ended = run_until_signal(self.harness, self.reporters, work).await?.transpose()?;
        let Some((results, update)) = finished else {
            return Ok((Exit::Broken, Results::new(Vec::new())));
        };
        self.output.emit(&results, || terminal::check(&results, self.output.is_verbose()))?;
        update?;
        Ok((ended.map_or(Exit::Broken, |()| Exit::of_checks(&results)), results))
    }

    /// Returns the results, and the first error in updating a file of known failures.
    async fn check<'k>(
        &self,
        mut jobs: Vec<Job>,
        known: impl Fn(&str) -> (&'k KnownFlags, Coverage),
    ) -> Result<(Results, anyhow::Result<()>)> {
        let all: Vec<_> = jobs.iter().map(|job| job.name().to_owned()).collect();
        if let Some(shard) = self.shard {
            jobs = shard.pick(jobs);
        }
        let mut packages = Vec::new();
        for job in &mut jobs {
            let Request { tools, registry, .. } = &mut job.request;
            packages.push(package_served_charts(self.harness, tools, registry).await.or_usage()?);
        }
        let mut results =
            self.harness.check_all(&jobs, self.schedule, self.reporters).await.or_usage()?;
        results.shards.extend(self.shard.map(|shard| shard.of(all.iter().map(String::as_str))));
        let mut update = Ok(());
        if !self.harness.is_interrupted() {
            for own in jobs.chunk_by(|a, b| a.name() == b.name()) {
                let name = own[0].name();
                let is_whole = all.iter().filter(|other| *other == name).count() == own.len();
                let (flags, coverage) = known(name);
                let coverage = if is_whole { coverage } else { Coverage::SomeJobs };
                let (levels, release) = (own[0].request.levels(), own[0].release.as_ref());
                update = update.and(flags.settle(&mut results, name, coverage, &levels, release));
            }
        }
        Ok((results, update))
    }
}
