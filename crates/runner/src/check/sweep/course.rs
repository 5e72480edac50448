//! Chooses the points of a sweep, and has them judged within its budget.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use shakedown_faults::{Candidate, Fault, Probe, candidates};
use shakedown_judge::{Conclusion, Expect, Obstacle, Policy, SweptPoint};
use shakedown_model::news::News;

use super::tally::Tally;
use crate::Schedule;
use crate::check::checker::Checker;
use crate::check::{Checked, Sweep};
use crate::engine::script::Script;
use crate::engine::{Update, Variant};

impl Checker<'_> {
    /// Adds a result for each of `probes`, and a finding for each cause. The budget counts from `start`.
    pub(in crate::check) async fn sweep(
        &self,
        probes: &[Probe<Fault>],
        schedule: Schedule,
        start: Instant,
        checked: &mut Checked,
    ) -> Result<()> {
        let scope = &self.request.sweep.clone().unwrap_or_default();
        let interruption = &self.harness.interruption;
        let all = interruption.run_until_cancelled(self.all_points(probes)).await;
        let all = match all.unwrap_or(Err(Conclusion::NotRun(Obstacle::Interrupted))) {
            Ok(all) => all,
            Err(conclusion) => {
                checked
                    .faults
                    .extend(probes.iter().map(|probe| self.without_run(probe, &conclusion)));
                return Ok(());
            }
        };
        let chosen = chosen(&all, scope)?;
        let variants: Vec<_> = chosen
            .iter()
            .map(|candidate| self.variant_at(candidate, &probes[candidate.probe], scope))
            .collect();
        let total = chosen.len();
        let lanes = self.lanes(schedule, 2 * chosen.len());
        let began = Instant::now();
        let time_left =
            || scope.budget.map_or(Duration::MAX, |budget| budget.saturating_sub(start.elapsed()));
        let announce = |done: usize| {
            let each = match done {
                0 => Duration::from_millis(2 * self.experiment.controls()[0].step_millis())
                    .div_f64(lanes as f64),
                _ => began.elapsed().div_f64(done as f64),
            };
            let left = each.mul_f64((total - done) as f64).min(time_left());
            self.listener.hear(News::Sweeping { done, total, left });
        };
        announce(0);
        let mut tally = Tally::new(self, probes, scope);
        let on_update = |update| {
            if let Update::Judged(index, judgement, spent) = update {
                announce(tally.add(chosen[index], &variants[index], *judgement, spent));
            }
        };
        let judging = interruption.run_until_cancelled(self.experiment.judge_all(
            Policy::Confirm,
            &variants,
            lanes,
            on_update,
        ));
        // The points that it does not get to are counted as such.
        let _ = tokio::time::timeout(time_left(), judging).await;
        tally.finish(&all, &chosen, checked).await
    }

    /// Every point there is, or else what all the faults come to.
    async fn all_points(&self, probes: &[Probe<Fault>]) -> Result<Vec<Candidate>, Conclusion> {
        let _task = self.harness.toolbox().task("repeating the control, to see what varies");
        let mut variant = self.control_variant();
        variant.criteria.expect = Expect::Recovers;
        match (
            self.experiment.judge(Policy::Confirm, &variant).await.conclusion,
            &self.experiment.controls()[..],
        ) {
            (Conclusion::Untouched(_), [first, second, ..]) => {
                Ok(candidates(probes, first.own_journal(), second.own_journal()))
            }
            (conclusion, _) => Err(conclusion),
        }
    }

    fn variant_at(
        &self,
        candidate: &Candidate,
        probe: &Probe<Fault>,
        scope: &Sweep,
    ) -> Variant<Script> {
        let name = format!("{}-{}", probe.name, candidate.id);
        let mut variant =
            Variant::new(&self.script().case.id, &name, vec![candidate.point.fault.clone()]);
        variant.criteria.expect = Expect::Recovers;
        variant.criteria.first_try = scope.first_try;
        variant.criteria.name = probe.name.into();
        variant.criteria.point = Some(SweptPoint {
            request: candidate.request.clone(),
            sender: candidate.sender.clone(),
        });
        variant
    }
}

fn chosen<'a>(all: &'a [Candidate], scope: &Sweep) -> Result<Vec<&'a Candidate>> {
    if let Some(unknown) =
        scope.points.iter().find(|id| all.iter().all(|candidate| candidate.id != **id))
    {
        bail!(
            "the command has no point `{unknown}`; if it has changed, sweep again to get the new ids"
        );
    }
    let is_wanted = |candidate: &&Candidate| match &scope.points[..] {
        [] => {
            (candidate.is_typical || scope.is_exhaustive)
                && scope.shard.is_none_or(|shard| shard.has(&candidate.id))
        }
        ids => ids.contains(&candidate.id),
    };
    Ok(all.iter().filter(is_wanted).collect())
}
