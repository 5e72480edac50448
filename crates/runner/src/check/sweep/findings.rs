//! Gathers the points of a sweep into one finding for each fault.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use shakedown_faults::{Fault, Probe};
use shakedown_model::journal::Matcher;
use shakedown_model::journal::summary::Record;
use shakedown_model::news::News;
use shakedown_model::results::CaseResult;
use shakedown_model::sweep::{Harm, Point, Swept};
use shakedown_model::verdict::Verdict;

use super::points::Candidate;
use crate::check::checker::Checker;
use crate::check::{Finding, INTERRUPTED};
use crate::experiment::{Run, Trial};

pub struct Tally<'a> {
    checker: &'a Checker<'a>,
    probes: &'a [Probe<Fault>],
    shares: Vec<Share>,
}

/// What one fault has come to.
#[derive(Default)]
struct Share {
    points: Vec<Point>,
    over_budget: usize,
    spent: Duration,
    /// For each cause, and for no cause, the point that stands for it. Runs are too large to keep them all.
    examples: IndexMap<Option<String>, (Point, Finding)>,
}

impl<'a> Tally<'a> {
    pub fn new(checker: &'a Checker<'a>, probes: &'a [Probe<Fault>]) -> Self {
        Self { checker, probes, shares: probes.iter().map(|_| Share::default()).collect() }
    }

    /// Returns how many points have been tried.
    pub fn add(
        &mut self,
        candidate: &Candidate,
        point: Point,
        trial: Option<Trial>,
        spent: Duration,
    ) -> usize {
        let known = self.shares[candidate.probe].examples.get(&point.cause);
        let is_better = known.is_none_or(|(known, _)| point.rank() < known.rank());
        let example = trial.filter(|_| is_better && point.harm.is_some());
        let example =
            example.map(|trial| self.example(&self.probes[candidate.probe], &point, trial));
        let share = &mut self.shares[candidate.probe];
        share.examples.extend(example.map(|it| (point.cause.clone(), (point.clone(), it))));
        share.points.push(point);
        share.spent += spent;
        self.shares.iter().map(|share| share.points.len()).sum()
    }

    pub fn run_out(&mut self, candidate: &Candidate) {
        self.shares[candidate.probe].over_budget += 1;
    }

    /// One point as a finding of its own, which can be saved.
    fn example(&self, probe: &Probe<Fault>, point: &Point, trial: Trial) -> Finding {
        let mut info = self.checker.info(probe);
        (info.story.cause, info.story.remedy) =
            (point.cause.clone().unwrap_or_default(), point.fix.clone());
        let mut finding = self.checker.finding(trial.result(info));
        let script = Arc::make_mut(&mut finding.case.script);
        // How far parallel requests have got when one is spoiled is chance, so a snapshot lists none.
        script.record = Some(Record { except: vec![Matcher("*".into())], ..Record::default() });
        script.faults = trial.faults;
        if point.cause.is_some() && point.harm == Some(Harm::Recovers) {
            // The outcome is that of a run that was allowed a second try.
            (script.rerun, finding.result.verdict, finding.result.outcome) =
                (false, Verdict::Exposed, None);
        }
        finding
    }

    pub fn findings(&mut self, all: &[Candidate], control: &Run) -> Vec<Finding> {
        let shares = std::mem::take(&mut self.shares).into_iter().enumerate();
        let finding = |(index, share): (usize, Share)| {
            let seconds = share.spent.as_millis() as f64 / 1000.0;
            let in_all = all.iter().filter(|it| it.probe == index).count();
            let mut finding = self.finding(&self.probes[index], share, in_all);
            let (warnings, logs) =
                (self.checker.warnings(control), Some(self.checker.logs.path.clone()));
            finding.result = CaseResult { seconds, warnings, logs, ..finding.result };
            if seconds > 0.0 {
                self.checker.listener.hear(News::CaseFinished(&finding.result));
            }
            finding
        };
        shares.map(finding).collect()
    }

    fn finding(&self, probe: &Probe<Fault>, share: Share, in_all: usize) -> Finding {
        let swept = Swept::new(share.points, in_all, share.over_budget);
        let mut examples = Vec::from_iter(share.examples.into_values());
        examples.sort_by(|(a, _), (b, _)| a.rank().cmp(&b.rank()));
        let blamed = examples.iter().filter(|(point, _)| point.cause.is_some());
        let causes = Vec::from_iter(blamed.map(|(_, finding)| finding.clone()));
        let without_run = |verdict, reason| self.checker.without_run(probe, verdict, reason);
        let doubt = swept.points.iter().find_map(|it| Some((&it.request, it.doubt.as_ref()?)));
        let mut finding = match (causes.first(), doubt, examples.into_iter().next()) {
            (Some(worst), ..) => {
                let mut worst = worst.clone();
                worst.result.reason = Some(worst.result.info.story.cause.clone());
                worst
            }
            (None, Some((request, doubt)), _) => {
                without_run(Verdict::Inconclusive, format!("at {request}, {doubt}"))
            }
            (None, None, Some((_, example))) => example,
            _ if swept.over_budget > 0 && self.checker.harness.is_interrupted() => {
                without_run(Verdict::NotRun, INTERRUPTED.into())
            }
            _ if swept.over_budget > 0 => without_run(
                Verdict::NotRun,
                "the time of --budget ran out before any point of this fault; give it more".into(),
            ),
            _ if in_all == 0 => without_run(
                Verdict::Untouched,
                format!("it applies only if the command {}", probe.applies_if),
            ),
            _ if swept.points.is_empty() => {
                without_run(Verdict::Untouched, "none of its points was chosen".into())
            }
            _ => without_run(
                Verdict::Untouched,
                "the requests that it was to spoil never came".into(),
            ),
        };
        (finding.result.swept, finding.causes) = (Some(swept), causes);
        finding
    }
}
