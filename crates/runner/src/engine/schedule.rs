//! Carries out the judge's requests for some variants, which share their controls and clusters.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use shakedown_faults::Fault;
use shakedown_judge::{
    Attempt, Conclusion, Criteria, Expect, Judgement, Next, Policy, Record, RunRequest, Runs,
    Symptom, decide, symptom,
};

use super::conduct::CONTROL;
use super::continuation::Earlier;
use super::{Experiment, RunSpec, Workload};

/// One way of running a subject.
#[derive(Clone)]
pub(crate) struct Variant<W> {
    /// The id of its case.
    pub id: String,
    /// What its logs are called.
    pub name: String,
    /// Where that is not the controls' own.
    pub workload: Option<W>,
    pub faults: Vec<Fault>,
    pub criteria: Criteria,
}

impl<W> Variant<W> {
    /// The experiment's own workload under `faults`, which it must pass.
    pub fn new(id: &str, name: &str, faults: Vec<Fault>) -> Self {
        let is_delay = !faults.is_empty() && faults.iter().all(Fault::is_delay);
        let criteria = Criteria {
            name: name.into(),
            rules: faults.iter().filter_map(Fault::rule).collect(),
            expect: if faults.iter().any(Fault::is_condition) {
                Expect::Complies
            } else {
                Expect::Passes
            },
            has_faults: !faults.is_empty(),
            is_delay,
            ..Default::default()
        };
        Self { id: id.into(), name: name.into(), workload: None, faults, criteria }
    }

    /// Rules change nothing, so a run of their own would go as the control did.
    pub fn needs_run(&self) -> bool {
        !self.faults.iter().all(Fault::only_reads)
    }

    /// Whether it takes about as long as the control. An inspection only renders.
    pub fn changes_cluster(&self) -> bool {
        self.needs_run() && !self.inspects()
    }

    pub(super) fn inspects(&self) -> bool {
        let mut phases = self.faults.iter().flat_map(|fault| fault.phases(&[])).peekable();
        phases.peek().is_some() && phases.all(|phase| phase.inspects())
    }

    /// The faults of the run that shows `judgement`, which may have been limited to some targets.
    pub fn shown_faults(&self, judgement: &Judgement) -> Vec<Fault> {
        self.limited_to(
            judgement.attempt.and_then(|index| judgement.runs.attempts[index].only.as_deref()),
        )
    }

    fn limited_to(&self, targets: Option<&[String]>) -> Vec<Fault> {
        match targets {
            Some(targets) => {
                self.faults.iter().filter_map(|fault| fault.limited_to(targets)).collect()
            }
            None => self.faults.clone(),
        }
    }
}

/// News of the variant at some position.
pub(crate) enum Update {
    Started(usize),
    /// With the time that its runs took.
    Judged(usize, Box<Judgement>, Duration),
}

/// A variant that has been taken up, and is not yet judged.
#[derive(Default)]
struct Open {
    attempts: Vec<Attempt>,
    is_running: bool,
    spent: Duration,
}

#[derive(Default)]
struct Progress {
    open: BTreeMap<usize, Open>,
    /// How many variants have been taken up.
    taken: usize,
    symptoms: BTreeMap<usize, Symptom>,
    has_one_passed: bool,
    /// Whether a run that all variants share is under way.
    is_sharing: bool,
}

impl Progress {
    fn conclude(&mut self, index: usize, judgement: Judgement) -> Update {
        let spent = self.open.remove(&index).unwrap_or_default().spent;
        if judgement.cause().is_none() {
            self.symptoms.remove(&index);
        }
        if let Some(symptom) = &judgement.symptom {
            self.symptoms.insert(index, symptom.clone());
        }
        Update::Judged(index, judgement.into(), spent)
    }
}

impl<W: Workload> Experiment<'_, W> {
    /// Judges one variant, with one run at a time.
    pub async fn judge(&self, policy: Policy, variant: &Variant<W>) -> Judgement {
        let mut found = None;
        let on_update = |update| {
            if let Update::Judged(_, judgement, _) = update {
                found = Some(*judgement);
            }
        };
        self.judge_all(policy, std::slice::from_ref(variant), 1, on_update).await;
        found.expect("every variant is judged")
    }

    /// Judges every variant, with up to `lanes` runs at a time.
    pub async fn judge_all(
        &self,
        policy: Policy,
        variants: &[Variant<W>],
        lanes: usize,
        mut on_update: impl FnMut(Update),
    ) {
        // A sweep has too many variants to keep the runs of all, and may be cut short, so it finishes each in turn.
        let is_sweep = variants.iter().any(|variant| variant.criteria.expect == Expect::Recovers);
        let earlier = self.plan_continuations(variants);
        let mut progress = Progress::default();
        let mut running = FuturesUnordered::new();
        running.extend(
            self.continue_control().map(|rest| Box::pin(rest).map(|()| None).left_future()),
        );
        let mut is_control_running = !running.is_empty();
        while progress.taken < variants.len() || !progress.open.is_empty() || is_control_running {
            while progress.taken < variants.len() && !(is_sweep && progress.open.len() > lanes) {
                progress.open.insert(progress.taken, Open::default());
                progress.taken += 1;
            }
            let mut wanted = self.ask_the_judge(policy, variants, &mut progress, &mut on_update);
            // What one first run shows may spare another its repeat, and one later control then serves them all.
            let is_first = |index: &usize, request: &RunRequest| {
                matches!(request, RunRequest::Faulted { .. })
                    && progress.open[index].attempts.is_empty()
            };
            let has_first_runs = wanted.iter().any(|(index, request)| is_first(index, request))
                || progress.open.values().any(|open| open.is_running && open.attempts.is_empty());
            if has_first_runs && !is_sweep {
                wanted.retain(|(index, request)| is_first(index, request));
            }
            for (index, request) in wanted {
                let is_shared = !matches!(request, RunRequest::Faulted { .. });
                let must_wait = match earlier[index] {
                    _ if is_shared => false,
                    Some(Earlier::Control) => is_control_running,
                    Some(Earlier::Variant(other)) => {
                        progress.open.get(&other).is_some_and(|open| open.attempts.is_empty())
                    }
                    None => false,
                };
                let Some(open) = progress.open.get_mut(&index) else { continue };
                if running.len() == lanes || is_shared && progress.is_sharing || must_wait {
                    continue;
                }
                let turn = open.attempts.len();
                if turn == 0 && !is_shared {
                    on_update(Update::Started(index));
                }
                open.is_running = true;
                progress.is_sharing |= is_shared;
                let run = Box::pin(async move {
                    let start = Instant::now();
                    let run = self.carry_out(&request, &variants[index], turn).await;
                    Some((index, request, run, start.elapsed()))
                });
                running.push(run.right_future());
            }
            let Some((index, request, run, spent)) = running.next().await.flatten() else {
                is_control_running = false;
                continue;
            };
            let Some(open) = progress.open.get_mut(&index) else { continue };
            open.is_running = false;
            open.spent += spent;
            progress.is_sharing &= matches!(request, RunRequest::Faulted { .. });
            match (request, run) {
                (RunRequest::Faulted { only, .. }, Ok(run)) => {
                    let control = &self.controls()[0];
                    progress.has_one_passed |=
                        run.summary.passed && run.is_rewound && !Arc::ptr_eq(&run, control);
                    if open.attempts.is_empty()
                        && let Some(found) = symptom(&variants[index].criteria, control, &run)
                    {
                        progress.symptoms.insert(index, found);
                    }
                    open.attempts.push(Attempt { only, run });
                }
                (_, Ok(_)) => {}
                (_, Err(error)) => {
                    let judgement = Judgement {
                        criteria: variants[index].criteria.clone(),
                        runs: self.runs(index, &progress),
                        ..Conclusion::Error(format!("{error:#}")).into()
                    };
                    on_update(progress.conclude(index, judgement));
                }
            }
        }
    }

    /// Concludes each idle variant that can be judged, and returns the runs that the others need.
    fn ask_the_judge(
        &self,
        policy: Policy,
        variants: &[Variant<W>],
        progress: &mut Progress,
        on_update: &mut impl FnMut(Update),
    ) -> Vec<(usize, RunRequest)> {
        let idle = progress.open.iter().filter(|(_, open)| !open.is_running);
        let idle: Vec<_> = idle.map(|(index, _)| *index).collect();
        let mut wanted = Vec::new();
        for index in idle {
            match decide(policy, &variants[index].criteria, &self.runs(index, progress)) {
                Next::Run(request) => wanted.push((index, request)),
                Next::Done(judgement) => on_update(progress.conclude(index, *judgement)),
            }
        }
        wanted
    }

    /// The runs so far that bear on the open variant at `index`.
    fn runs(&self, index: usize, progress: &Progress) -> Runs {
        let of_others = progress.symptoms.iter().filter(|(other, _)| **other != index);
        Runs {
            controls: self.controls(),
            twice: self.twice.lock().clone(),
            attempts: progress.open[&index].attempts.clone(),
            symptoms: of_others.map(|(_, symptom)| symptom.clone()).collect(),
            has_other_passed: progress.has_one_passed,
        }
    }

    /// Runs the workload once more with no fault.
    pub async fn repeat_control(&self, control: &Variant<W>) -> Result<Arc<Record>> {
        self.carry_out(&RunRequest::Control { is_fresh: false }, control, 0).await
    }

    /// `turn` is how many runs the variant has had.
    async fn carry_out(
        &self,
        request: &RunRequest,
        variant: &Variant<W>,
        turn: usize,
    ) -> Result<Arc<Record>> {
        let controls = self.controls();
        let Some(first) = controls.first() else { return self.first_control().await };
        let spec = RunSpec { control: Some(first), ..RunSpec::default() };
        match request {
            RunRequest::Control { is_fresh } => {
                let name = format!("{CONTROL}-{}", controls.len() + 1);
                let run = self
                    .run(
                        &self.workload,
                        RunSpec { is_fresh: *is_fresh, ..spec },
                        &variant.id,
                        &name,
                    )
                    .await?;
                self.controls.lock().push(run.clone());
                Ok(run)
            }
            RunRequest::Twice => {
                let run = self
                    .run(
                        &self.workload,
                        RunSpec { is_twice: true, ..spec },
                        &variant.id,
                        "run-twice",
                    )
                    .await?;
                Ok(self.twice.lock().insert(run).clone())
            }
            RunRequest::Faulted { .. } if !variant.needs_run() => Ok(first.clone()),
            RunRequest::Faulted { .. } if let Some(run) = self.take_continued(variant) => Ok(run),
            RunRequest::Faulted { only, jobs_wait } => {
                let faults = variant.limited_to(only.as_deref());
                let name = match only {
                    Some(_) => format!("{}-narrowed-{turn}", variant.name),
                    None if turn == 0 => variant.name.clone(),
                    None if turn == 1 && *jobs_wait => format!("{}-jobs-wait", variant.name),
                    None => format!("{}-again", variant.name),
                };
                let workload = variant.workload.as_ref().unwrap_or(&self.workload);
                let spec = RunSpec { faults: &faults, jobs_wait: *jobs_wait, ..spec };
                self.run(workload, spec, &variant.id, &name).await
            }
        }
    }
}
