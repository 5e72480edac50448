//! A run stops at its first race, so a known one could hide a new one. Its targets are left out, and the fault is tried again.

use std::collections::BTreeMap;

use anyhow::Result;
use shakedown_faults::{Fault, Probe};
use shakedown_judge::{Conclusion, Policy};
use shakedown_model::finding::NotTested;

use super::Checked;
use super::checker::Checker;
use super::findings::Trial;

/// Each is at least one whole run.
const MAX_ROUNDS: usize = 8;

/// The position of a delay among the check's faults, and the targets whose delay is known to break the command.
pub(super) type KnownRace = (usize, Vec<String>);

impl Checker<'_> {
    pub(super) async fn find_hidden_races(
        &self,
        probes: &[Probe<Fault>],
        mut known: Vec<KnownRace>,
        checked: &mut Checked,
    ) -> Result<()> {
        let control = &self.experiment.controls()[0];
        let mut left_out = BTreeMap::<_, Vec<_>>::new();
        let mut unsure = Vec::new();
        for round in 1..=MAX_ROUNDS {
            let mut trials = Vec::new();
            for (position, late) in std::mem::take(&mut known) {
                let probe = &probes[position];
                let targets = left_out.entry(position).or_default();
                targets.extend(late);
                let Ok(mut variant) = self.variant(probe, self.script().clone(), control) else {
                    continue;
                };
                variant.faults =
                    variant.faults.iter().filter_map(|fault| fault.except(targets)).collect();
                variant.name = format!("{}-beyond-known-{round}", variant.name);
                let judging = self.experiment.judge(Policy::Confirm, &variant);
                let Some(judgement) = self.harness.interruption.run_until_cancelled(judging).await
                else {
                    return Ok(());
                };
                match judgement.conclusion {
                    Conclusion::Survives | Conclusion::Untouched(_) => {
                        checked.faults[position].result.is_partial = false;
                    }
                    Conclusion::Exposed(_) => {}
                    _ => unsure.push(probe.name),
                }
                trials.push(Trial { probe, position, variant, judgement });
            }
            if trials.is_empty() {
                break;
            }
            let mut further = Checked { faults: checked.faults.clone(), ..Checked::default() };
            known = self.add_findings(trials, &mut further).await?;
            further.findings.retain(|new| checked.findings.iter().all(|old| old.id != new.id));
            checked.findings.append(&mut further.findings);
            checked.incomplete.append(&mut further.incomplete);
        }
        unsure.extend(known.iter().map(|race| probes[race.0].name));
        checked.not_tested.extend(unsure.into_iter().map(|fault| NotTested {
            check: self.name.clone(),
            says: format!("{fault}: a known race may hide another. Fix it to test the rest."),
        }));
        Ok(())
    }
}
