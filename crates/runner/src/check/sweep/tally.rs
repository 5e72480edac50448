//! Gathers the points of a sweep into a result for each fault, and a finding for each cause.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use shakedown_faults::{Candidate, Failure, Fault, Probe};
use shakedown_judge::findings::Draft;
use shakedown_judge::{Conclusion, Judgement, messages, sum_up};
use shakedown_model::journal::Matcher;
use shakedown_model::journal::summary::Record;
use shakedown_model::news::News;
use shakedown_model::sweep::{Harm, Point, Swept};

use crate::check::checker::Checker;
use crate::check::{Checked, FaultResult, Sweep};
use crate::engine::script::Script;
use crate::engine::{Variant, seconds};

pub struct Tally<'a> {
    checker: &'a Checker<'a>,
    probes: &'a [Probe<Fault>],
    scope: &'a Sweep,
    shares: Vec<Share<'a>>,
}

/// What one fault has come to.
#[derive(Default)]
struct Share<'a> {
    points: Vec<Point>,
    spent: Duration,
    /// For each cause, and for no cause, the point that stands for it. Runs are too large to keep them all.
    examples: IndexMap<Option<String>, Example<'a>>,
}

struct Example<'a> {
    point: Point,
    probe: &'a Probe<Fault>,
    variant: &'a Variant<Script>,
    judgement: Judgement,
}

impl<'a> Tally<'a> {
    pub fn new(checker: &'a Checker<'a>, probes: &'a [Probe<Fault>], scope: &'a Sweep) -> Self {
        Self { checker, probes, scope, shares: probes.iter().map(|_| Share::default()).collect() }
    }

    /// Returns how many points have been tried.
    pub fn add(
        &mut self,
        candidate: &Candidate,
        variant: &'a Variant<Script>,
        judgement: Judgement,
        spent: Duration,
    ) -> usize {
        let point = self.point(candidate, &judgement);
        let share = &mut self.shares[candidate.probe];
        share.spent += spent;
        let known = share.examples.get(&point.cause);
        if point.harm.is_some() && known.is_none_or(|known| point.rank() < known.point.rank()) {
            let example = Example {
                point: point.clone(),
                probe: &self.probes[candidate.probe],
                variant,
                judgement,
            };
            share.examples.insert(point.cause.clone(), example);
        }
        share.points.push(point);
        self.shares.iter().map(|share| share.points.len()).sum()
    }

    fn point(&self, candidate: &Candidate, judgement: &Judgement) -> Point {
        let probe = &self.probes[candidate.probe];
        let secrets = &self.checker.script().secrets;
        let mut point = Point {
            id: candidate.id.clone(),
            request: secrets.hide_secrets(&candidate.request),
            position: candidate.position,
            form: candidate.point.form.clone(),
            harm: judgement.harm,
            ..Point::default()
        };
        match &judgement.conclusion {
            Conclusion::Survives | Conclusion::Untouched(_) => return point,
            Conclusion::Exposed(cause) => {
                point.cause = judgement.reason();
                point.fix = messages::fix(cause)
                    .map(Into::into)
                    .or_else(|| advice(probe, judgement))
                    .unwrap_or_default();
            }
            Conclusion::Error(error) => {
                point.doubt = Some(format!("Shakedown hit an error: {error}"))
            }
            _ => point.doubt = judgement.reason(),
        }
        point.evidence = judgement.evidence();
        let flags = self.scope.replay.iter().map(|flag| secrets.hide_secrets(flag));
        let flags: Vec<_> =
            flags.chain(["--fault", probe.name, "--point", &point.id].map(String::from)).collect();
        let flags = shlex::try_join(flags.iter().map(String::as_str)).unwrap_or_default();
        point.replay = format!("{flags} -- {}", self.checker.request.title(secrets));
        point
    }

    /// `chosen` are those of `all` that it was to try.
    pub async fn finish(
        self,
        all: &[Candidate],
        chosen: &[&Candidate],
        checked: &mut Checked,
    ) -> Result<()> {
        let checker = self.checker;
        let mut reported = Vec::new();
        for (index, (probe, share)) in self.probes.iter().zip(self.shares).enumerate() {
            let over_budget = chosen.iter().filter(|candidate| candidate.probe == index).count()
                - share.points.len();
            let swept = Swept::new(
                share.points,
                all.iter().filter(|candidate| candidate.probe == index).count(),
                over_budget,
            );
            let mut examples: Vec<_> = share.examples.into_values().collect();
            examples.sort_by(|a, b| {
                (a.point.cause.is_none(), a.point.rank())
                    .cmp(&(b.point.cause.is_none(), b.point.rank()))
            });
            let results: Vec<_> = examples.iter().map(|example| example.result(checker)).collect();
            let mut result =
                match sum_up(&swept, probe.applies_if, checker.harness.is_interrupted()) {
                    Some(conclusion) => checker.without_run(probe, &conclusion),
                    None => results[0].clone(),
                };
            for (example, shown) in examples.iter().zip(results) {
                if example.point.cause.is_some() {
                    result.causes.push(shown);
                }
            }
            reported.extend(examples);
            result.result.is_partial |=
                swept.skipped > 0 || swept.points.iter().any(|point| point.doubt.is_some());
            result.result.swept = Some(swept);
            result.result.seconds = seconds(share.spent);
            if !share.spent.is_zero() {
                checker.listener.hear(News::CaseFinished(&result.result));
            }
            checked.faults.push(result);
        }
        let judgements: Vec<_> = reported.iter().map(|example| &example.judgement).collect();
        for Draft { mut finding, sources, .. } in checker.report(&judgements, checked).await {
            let Example { point, probe, variant, judgement } = &reported[sources[0]];
            finding.fix.clone_from(&point.fix);
            // A fault that is not swept may have failed in the same way.
            match checked.findings.iter_mut().find(|known| known.id == finding.id) {
                Some(known) => known.absorb(finding),
                None => checked.findings.push(finding),
            }
            checker.keep_world(probe, variant, judgement).await?;
        }
        Ok(())
    }
}

impl Example<'_> {
    /// The point as a result of its own, which can be saved.
    fn result(&self, checker: &Checker<'_>) -> FaultResult {
        let mut result = checker.result(self.probe, self.variant, &self.judgement);
        result.result.info.story.remedy.clone_from(&self.point.fix);
        let script = Arc::make_mut(&mut result.case.script);
        // How far parallel requests have got when one is failed is chance, so a snapshot lists none.
        script.record = Some(Record { except: vec![Matcher("*".into())], ..Record::default() });
        if self.point.cause.is_some() && self.point.harm == Some(Harm::Recovers) {
            // Its outcome is that of a run that was allowed a second try.
            script.rerun = false;
            result.result.outcome = None;
        }
        result
    }
}

fn advice(probe: &Probe<Fault>, judgement: &Judgement) -> Option<String> {
    let failure = Failure {
        control: judgement.control()?,
        run: judgement.faulted()?,
        failure_point: judgement.failure_point.as_ref()?,
        late: &[],
    };
    probe.suggestions(&failure).pop().map(|suggestion| suggestion.message)
}
