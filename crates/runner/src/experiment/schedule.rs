//! Carries out the judge's requests for some variants, which share their controls and clusters.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use shakedown_faults::Fault;
use shakedown_judge::{
    Attempt, Conclusion, Expect, Judgement, Next, Policy, RunRequest, Seen, Symptom, decide,
    symptom,
};

use super::conduct::CONTROL;
use super::{Experiment, Judged, Run, RunSpec, Workload};

/// One way of running a subject.
pub(crate) struct Variant<W> {
    /// The id of its case.
    pub id: String,
    /// What its logs are called.
    pub name: String,
    /// Where that is not the controls' own.
    pub workload: Option<W>,
    pub faults: Vec<Fault>,
    pub rules: shakedown_judge::Variant,
}

impl<W> Variant<W> {
    /// The experiment's own workload under `faults`, which it must pass.
    pub fn new(id: &str, name: &str, faults: Vec<Fault>) -> Self {
        let is_delay = !faults.is_empty() && faults.iter().all(Fault::is_delay);
        let rules = shakedown_judge::Variant {
            expect: if faults.iter().any(Fault::is_condition) {
                Expect::Complies
            } else {
                Expect::Passes
            },
            has_faults: !faults.is_empty(),
            is_delay,
            ..Default::default()
        };
        Self { id: id.into(), name: name.into(), workload: None, faults, rules }
    }
}

/// News of the variant at some position.
pub(crate) enum Update {
    Started(usize),
    Judged(usize, Box<Judged>),
}

/// A variant that has been taken up, and is not yet judged.
#[derive(Default)]
struct Open {
    /// Each with the targets that it was limited to.
    attempts: Vec<(Option<Vec<String>>, Arc<Run>)>,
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

impl<W: Workload> Experiment<'_, W> {
    /// Judges one variant, with one run at a time.
    pub async fn judge(&self, policy: Policy, variant: Variant<W>) -> Judged {
        let mut found = None;
        let hear = |update| {
            if let Update::Judged(_, judged) = update {
                found = Some(*judged);
            }
        };
        self.judge_all(policy, &[variant], 1, hear).await;
        found.expect("every variant is judged")
    }

    /// Judges every variant, with up to `lanes` runs at a time.
    pub async fn judge_all(
        &self,
        policy: Policy,
        variants: &[Variant<W>],
        lanes: usize,
        mut hear: impl FnMut(Update),
    ) {
        // A sweep has too many variants to keep the runs of all, and may be cut short, so it finishes each in turn.
        let is_sweep = variants.iter().any(|it| it.rules.expect == Expect::Recovers);
        let (mut progress, mut running) = (Progress::default(), FuturesUnordered::new());
        while progress.taken < variants.len() || !progress.open.is_empty() {
            while progress.taken < variants.len() && !(is_sweep && progress.open.len() > lanes) {
                progress.open.insert(progress.taken, Open::default());
                progress.taken += 1;
            }
            let mut wanted = self.ask_the_judge(policy, variants, &mut progress, &mut hear);
            // What one first run shows may spare another its repeat, and one later control then serves them all.
            let is_first = |index: &usize, request: &RunRequest| {
                matches!(request, RunRequest::Faulted { .. })
                    && progress.open[index].attempts.is_empty()
            };
            let has_first_runs = wanted.iter().any(|(index, request)| is_first(index, request))
                || progress.open.values().any(|it| it.is_running && it.attempts.is_empty());
            if has_first_runs && !is_sweep {
                wanted.retain(|(index, request)| is_first(index, request));
            }
            for (index, request) in wanted {
                let is_shared = !matches!(request, RunRequest::Faulted { .. });
                let Some(open) = progress.open.get_mut(&index) else { continue };
                if running.len() == lanes || is_shared && progress.is_sharing {
                    continue;
                }
                let turn = open.attempts.len();
                if turn == 0 && !is_shared {
                    hear(Update::Started(index));
                }
                open.is_running = true;
                progress.is_sharing |= is_shared;
                running.push(Box::pin(async move {
                    let start = Instant::now();
                    let run = self.carry_out(&request, &variants[index], turn).await;
                    (index, request, run, start.elapsed())
                }));
            }
            let Some((index, request, run, spent)) = running.next().await else { continue };
            let Some(open) = progress.open.get_mut(&index) else { continue };
            open.is_running = false;
            open.spent += spent;
            progress.is_sharing &= matches!(request, RunRequest::Faulted { .. });
            match (request, run) {
                (RunRequest::Faulted { only }, Ok(run)) => {
                    progress.has_one_passed |= run.seen.record.passed && run.is_rewound;
                    let found =
                        symptom(&variants[index].rules, &self.controls()[0].seen, &run.seen);
                    progress
                        .symptoms
                        .extend(found.filter(|_| open.attempts.is_empty()).map(|it| (index, it)));
                    open.attempts.push((only, run));
                }
                (_, Ok(_)) => {}
                (_, Err(error)) => {
                    let judgement = Conclusion::Error(format!("{error:#}")).into();
                    hear(self.conclude(index, judgement, variants, &mut progress));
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
        hear: &mut impl FnMut(Update),
    ) -> Vec<(usize, RunRequest)> {
        let (controls, twice) = (self.controls(), self.twice.lock().clone());
        let mut wanted = Vec::new();
        for index in Vec::from_iter(
            progress.open.iter().filter(|(_, it)| !it.is_running).map(|(index, _)| *index),
        ) {
            let attempts = progress.open[&index].attempts.iter();
            let seen = Seen {
                controls: controls.iter().map(|it| &it.seen).collect(),
                twice: twice.as_ref().map(|it| &it.seen),
                attempts: attempts
                    .map(|(only, run)| Attempt { only: only.as_deref(), run: &run.seen })
                    .collect(),
                symptoms: progress
                    .symptoms
                    .iter()
                    .filter(|(other, _)| **other != index)
                    .map(|(_, it)| it)
                    .collect(),
                has_other_passed: progress.has_one_passed,
            };
            match decide(policy, &variants[index].rules, &seen) {
                Next::Run(request) => wanted.push((index, request)),
                Next::Done(judgement) => hear(self.conclude(index, *judgement, variants, progress)),
            }
        }
        wanted
    }

    fn conclude(
        &self,
        index: usize,
        judgement: Judgement,
        variants: &[Variant<W>],
        progress: &mut Progress,
    ) -> Update {
        let Open { attempts, spent, .. } = progress.open.remove(&index).unwrap_or_default();
        if !matches!(judgement.conclusion, Conclusion::Exposed(_)) {
            progress.symptoms.remove(&index);
        }
        progress.symptoms.extend(judgement.symptom.clone().map(|it| (index, it)));
        let judged = Judged {
            judgement,
            faults: variants[index].faults.clone(),
            control: self.controls().into_iter().next(),
            attempts: attempts.into_iter().map(|(_, run)| run).collect(),
            spent,
        };
        Update::Judged(index, judged.into())
    }

    /// `turn` is how many runs the variant has had.
    async fn carry_out(
        &self,
        request: &RunRequest,
        variant: &Variant<W>,
        turn: usize,
    ) -> Result<Arc<Run>> {
        let controls = self.controls();
        let Some(first) = controls.first() else { return self.first_control().await };
        let spec = RunSpec { control: Some(&first.seen), ..RunSpec::default() };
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
            RunRequest::Faulted { .. } if let Some(run) = first.reread(&variant.faults) => {
                Ok(run.into())
            }
            RunRequest::Faulted { only } => {
                let (faults, name) = match only {
                    Some(targets) => {
                        let faults = variant.faults.iter().filter_map(|it| it.limited_to(targets));
                        (faults.collect(), format!("{}-narrowed-{turn}", variant.name))
                    }
                    None if turn == 0 => (variant.faults.clone(), variant.name.clone()),
                    None => (variant.faults.clone(), format!("{}-again", variant.name)),
                };
                let workload = variant.workload.as_ref().unwrap_or(&self.workload);
                self.run(workload, RunSpec { faults: &faults, ..spec }, &variant.id, &name).await
            }
        }
    }
}
