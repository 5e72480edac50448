//! Gathers the points of a sweep into a result for each fault, and a finding for each cause.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use shakedown_faults::{Candidate, Failure, Fault, Probe};
use shakedown_judge::{Conclusion, Doubt, sum_up};
use shakedown_model::journal::Matcher;
use shakedown_model::journal::summary::Record;
use shakedown_model::news::News;
use shakedown_model::sweep::{Harm, Point, Swept};
use shakedown_report::words::{self, Names, sentence};

use crate::case::seconds;
use crate::check::checker::Checker;
use crate::check::{Checked, FaultResult, Sweep};
use crate::experiment::Judged;

pub struct Tally<'a> {
    checker: &'a Checker<'a>,
    probes: &'a [Probe<Fault>],
    scope: &'a Sweep,
    shares: Vec<Share>,
}

/// What one fault has come to.
#[derive(Default)]
struct Share {
    points: Vec<Point>,
    spent: Duration,
    /// For each cause, and for no cause, the point that stands for it. Runs are too large to keep them all.
    examples: IndexMap<Option<String>, Example>,
}

struct Example {
    point: Point,
    sender: String,
    judged: Judged,
}

impl<'a> Tally<'a> {
    pub fn new(checker: &'a Checker<'a>, probes: &'a [Probe<Fault>], scope: &'a Sweep) -> Self {
        Self { checker, probes, scope, shares: probes.iter().map(|_| Share::default()).collect() }
    }

    /// Returns how many points have been tried.
    pub fn add(&mut self, candidate: &Candidate, judged: Judged) -> usize {
        let point = self.point(candidate, &judged);
        let share = &mut self.shares[candidate.probe];
        share.spent += judged.spent;
        let known = share.examples.get(&point.cause);
        if point.harm.is_some() && known.is_none_or(|known| point.rank() < known.point.rank()) {
            let example =
                Example { point: point.clone(), sender: candidate.sender.clone(), judged };
            share.examples.insert(point.cause.clone(), example);
        }
        share.points.push(point);
        self.shares.iter().map(|share| share.points.len()).sum()
    }

    fn point(&self, candidate: &Candidate, judged: &Judged) -> Point {
        let (probe, secrets) = (&self.probes[candidate.probe], &self.checker.script().secrets);
        let mut point = Point {
            id: candidate.id.clone(),
            request: secrets.hide_secrets(&candidate.request),
            position: candidate.position,
            form: candidate.point.form.clone(),
            harm: judged.judgement.harm,
            ..Point::default()
        };
        let names = Names { fault: probe.name, sender: &candidate.sender, fired: &[] };
        let reason =
            |conclusion| words::reason(conclusion, names).map(|it| judged.hide_secrets(&it));
        match &judged.judgement.conclusion {
            Conclusion::Survives | Conclusion::Untouched(_) => return point,
            conclusion @ Conclusion::Exposed(cause) => {
                point.cause = reason(conclusion);
                point.fix = words::fix(cause)
                    .map(Into::into)
                    .or_else(|| advice(probe, judged))
                    .unwrap_or_default();
            }
            Conclusion::Error(error) => {
                let doubt = Conclusion::Inconclusive(Doubt::NoAnswer(format!(
                    "the harness broke: {error}"
                )));
                point.doubt = words::reason(&doubt, names);
            }
            conclusion => point.doubt = reason(conclusion),
        }
        point.evidence = judged.evidence();
        let flags = self.scope.replay.iter().map(|it| secrets.hide_secrets(it));
        let flags = Vec::from_iter(
            flags.chain(["--fault", probe.name, "--point", &point.id].map(String::from)),
        );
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
        for (index, (probe, share)) in self.probes.iter().zip(self.shares).enumerate() {
            let over_budget =
                chosen.iter().filter(|it| it.probe == index).count() - share.points.len();
            let swept = Swept::new(
                share.points,
                all.iter().filter(|it| it.probe == index).count(),
                over_budget,
            );
            let mut examples = Vec::from_iter(share.examples.into_values());
            examples.sort_by(|a, b| {
                (a.point.cause.is_none(), a.point.rank())
                    .cmp(&(b.point.cause.is_none(), b.point.rank()))
            });
            let results = Vec::from_iter(examples.iter().map(|it| it.result(checker, probe)));
            let mut result =
                match sum_up(&swept, probe.applies_if, checker.harness.is_interrupted()) {
                    Some(conclusion) => checker.without_run(probe, &conclusion),
                    None => results[0].clone(),
                };
            for (example, shown) in
                examples.iter().zip(results).filter(|(it, _)| it.point.cause.is_some())
            {
                example.add_finding(checker, probe, checked).await?;
                result.causes.push(shown);
            }
            result.result.is_partial |=
                swept.skipped > 0 || swept.points.iter().any(|point| point.doubt.is_some());
            result.result.swept = Some(swept);
            result.result.seconds = seconds(share.spent);
            if !share.spent.is_zero() {
                checker.listener.hear(News::CaseFinished(&result.result));
            }
            checked.faults.push(result);
        }
        Ok(())
    }
}

impl Example {
    /// The point as a result of its own, which can be saved.
    fn result(&self, checker: &Checker<'_>, probe: &Probe<Fault>) -> FaultResult {
        let mut result = checker.result(probe, &self.judged, checker.script(), &self.sender);
        result.result.info.story.remedy.clone_from(&self.point.fix);
        let script = Arc::make_mut(&mut result.case.script);
        // How far parallel requests have got when one is spoiled is chance, so a snapshot lists none.
        script.record = Some(Record { except: vec![Matcher("*".into())], ..Record::default() });
        if self.point.cause.is_some() && self.point.harm == Some(Harm::Recovers) {
            // Its outcome is that of a run that was allowed a second try.
            script.rerun = false;
            result.result.outcome = None;
        }
        result
    }

    async fn add_finding(
        &self,
        checker: &Checker<'_>,
        probe: &Probe<Fault>,
        checked: &mut Checked,
    ) -> Result<()> {
        let (Conclusion::Exposed(cause), Some(words)) =
            (&self.judged.judgement.conclusion, &self.point.cause)
        else {
            return Ok(());
        };
        let mut finding =
            checker.finding(words::code(cause), Vec::new(), &sentence(words), &self.judged);
        finding.fix.clone_from(&self.point.fix);
        let position = checked.findings.iter().position(|it| it.id == finding.id);
        if position.is_none() {
            checked.findings.push(finding);
            if let Some(run) = self.judged.faulted().filter(|_| !checker.harness.is_interrupted()) {
                checker
                    .experiment
                    .keep_one_like(run, checker.script(), &checker.info(probe).id)
                    .await?;
            }
        }
        let position = position.unwrap_or(checked.findings.len() - 1);
        let finding = &mut checked.findings[position];
        for (list, item) in
            [(&mut finding.faults, probe.name), (&mut finding.objects, &self.point.request)]
        {
            if !list.iter().any(|it| it == item) {
                list.push(item.into());
            }
        }
        Ok(())
    }
}

fn advice(probe: &Probe<Fault>, judged: &Judged) -> Option<String> {
    let (control, run) = (&judged.control.as_ref()?.seen, &judged.faulted()?.seen);
    let failure = Failure { control, run, stumble: judged.judgement.stumble.as_ref()?, late: &[] };
    probe.remedies(&failure).pop().map(|it| it.says)
}
