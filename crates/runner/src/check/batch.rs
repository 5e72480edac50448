//! Many checks at once, which share the machine and its warm clusters.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use shakedown_model::cluster::KUBERNETES;
use shakedown_model::finding::NotTested;
use shakedown_model::news::{Listener, News};
use shakedown_model::results::Results;
use shakedown_model::verdict::Verdict;

use super::checker::Checker;
use super::shortcut::Installs;
use super::{Request, probes};
use crate::charts::Release;
use crate::engine::search;
use crate::{Harness, Schedule};

/// One of many requests, and what its results must say of where it comes from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    /// It must have a name.
    pub request: Request,
    /// `FILE:LINE`, for a finding that has no place in a file.
    pub origin: String,
    /// The path that leads to its directory from where the results are read.
    pub dir: PathBuf,
    /// Ends the id of a finding that names no object, so that one failure is not taken for another.
    pub(crate) id_ending: Option<String>,
    pub(crate) not_tested: Vec<String>,
    /// Whether its images are the command's own, and not those of a mirror that we made up.
    pub(crate) lists_images: bool,
    /// What its command installs, if it checks a chart.
    #[doc(hidden)]
    pub release: Option<Release>,
    /// Whether it would go just as another job whose chart renders the same objects.
    pub(crate) is_known_by_rendering: bool,
    /// Whether it checks a mirror, and the job before it installs the same values with none.
    pub(crate) follows_install: bool,
    /// The jobs that would show its findings at the merge base.
    pub(crate) base: Vec<Arc<Job>>,
}

/// A job that has run.
pub(super) struct Finished<'a> {
    pub job: &'a Job,
    pub results: Results,
    /// Whether its control has passed.
    pub has_installed: bool,
    /// Whether a rendering with no cluster has every container that was installed.
    pub is_as_rendered: bool,
    /// Whether it was judged from such renderings, which the install before it must bear out.
    pub is_provisional: bool,
}

impl Job {
    /// For a request in the current directory.
    pub fn new(request: Request, origin: String) -> Self {
        Self {
            request,
            origin,
            dir: PathBuf::new(),
            id_ending: None,
            not_tested: Vec::new(),
            lists_images: true,
            release: None,
            is_known_by_rendering: false,
            follows_install: false,
            base: Vec::new(),
        }
    }

    /// Its check's name.
    pub fn name(&self) -> &str {
        self.request.name.as_deref().unwrap_or_default()
    }

    pub(super) fn finish(&self, results: &mut Results) {
        let in_file = |place: Option<String>| {
            let place = place.filter(|place| !place.starts_with("command:"))?;
            Some(self.dir.join(place).display().to_string())
        };
        for entry in &mut results.incomplete {
            entry.place = in_file(entry.place.take()).or(Some(self.origin.clone()));
        }
        for note in &mut results.notes {
            note.place = in_file(note.place.take());
        }
        for finding in &mut results.findings {
            finding.place = in_file(finding.place.take()).or(Some(self.origin.clone()));
            if finding.objects.is_empty()
                && let Some(ending) = self.id_ending.as_ref()
            {
                finding.id += &format!("/{ending}");
                finding.known = self.request.known.has(&finding.id);
            }
        }
        let check = self.name();
        results.not_tested.extend(
            self.not_tested
                .iter()
                .map(|reason| NotTested { check: check.into(), says: reason.clone() }),
        );
        results.images.retain(|_| self.lists_images);
        // Hundreds of checks must fit in memory, and nobody reads the runs of one that has passed.
        for case in &mut results.cases {
            if matches!(case.verdict, Verdict::Survives | Verdict::Untouched) {
                (case.timelines, case.outcome) = Default::default();
            }
        }
    }
}

impl Harness {
    /// The results of all `jobs`, in their order. An error means that one of them cannot be tried.
    pub async fn check_all(
        &self,
        jobs: &[Job],
        schedule: Schedule,
        listener: &dyn Listener,
    ) -> Result<Results> {
        for alike in jobs.chunk_by(|a, b| a.name() == b.name()) {
            let request = &alike[0].request;
            let checker = probes::chosen(request)
                .and_then(|probes| Checker::new(self, request, &(), &probes));
            checker.with_context(|| {
                format!("{}: cannot check {}", alike[0].origin, alike[0].name())
            })?;
        }
        listener.hear(News::ChecksPlanned(jobs.len()));
        // A run also waits, so there is room for one more than there are cores.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let room = schedule.jobs.min(cores + 1);
        // The check of a mirror needs one cluster at most, and usually none.
        let mirrors = jobs.iter().filter(|job| job.follows_install).count();
        let share = room.saturating_sub(mirrors) / (jobs.len() - mirrors).max(1);
        let each = Schedule { jobs: share.max(1), ..schedule };
        let single = Schedule { jobs: 1, ..schedule };
        let mut waiting: Vec<_> = jobs.iter().enumerate().collect();
        waiting.sort_by_key(|(_, job)| {
            (job.request.cluster, job.request.tools.get(KUBERNETES), job.request.nodes)
        });
        // A chart is rendered before it is installed, and its cluster can start meanwhile.
        if let Some((_, Job { request, release: Some(_), .. })) = waiting.first()
            && request.obstacle.is_none()
        {
            let checker = Checker::new(self, request, &(), &probes::chosen(request)?)?;
            let starting = self.start_cluster_for(&checker.script().case);
            self.interruption.run_until_cancelled(starting).await;
        }
        let weight = |(_, Job { request, .. }): &(usize, &Job)| {
            let shares = !request.project.shared().is_empty() || !request.shared_ports.is_empty();
            if shares { room } else { schedule.weight(request.cluster) }
        };
        let installs = Installs::default();
        let check = async |(position, job): (usize, _)| {
            let schedule = if jobs[position].follows_install { single } else { each };
            let finished = self.run_job(job, schedule, &installs).await?;
            if !finished.is_provisional {
                listener.hear(News::CheckFinished(&finished.results));
            }
            anyhow::Ok((position, finished))
        };
        let all = search::scan(waiting, room, weight, check).await;
        let mut all = all.into_iter().collect::<Result<Vec<_>>>()?;
        all.sort_by_key(|(position, _)| *position);
        let mut all: Vec<_> = all.into_iter().map(|(_, finished)| finished).collect();
        let mut doubtful = Vec::new();
        for (position, finished) in all.iter().enumerate() {
            if finished.is_provisional && all[position - 1].is_as_rendered {
                listener.hear(News::CheckFinished(&finished.results));
            } else if finished.is_provisional {
                doubtful.push((position, Job { follows_install: false, ..finished.job.clone() }));
            }
        }
        let doubtful = doubtful.iter().map(|(position, job)| (*position, job)).collect();
        for installed in search::scan(doubtful, room, weight, check).await {
            let (position, finished) = installed?;
            all[position] = finished;
        }

        let checks = all.chunk_by_mut(|a, b| a.job.name() == b.job.name()).collect();
        let weight = |jobs: &&mut [Finished<'_>]| schedule.weight(jobs[0].job.request.cluster);
        let compared =
            search::scan(checks, room, weight, |jobs| self.compare_with_base(jobs, each));
        compared.await.into_iter().collect::<Result<()>>()?;
        let mut results = Results::new(Vec::new());
        for finished in all {
            results.absorb(finished.results);
        }
        Ok(results)
    }
}
