//! Marks the faults that an incomplete check has not tried.

use indexmap::IndexMap;
use shakedown_judge::Judgement;
use shakedown_model::finding::{Finding, INCOMPLETE, NotTested};
use shakedown_model::verdict::Verdict;

use super::Checked;
use super::checker::Checker;

impl Checker<'_> {
    /// Call this once every fault has its result.
    pub(super) fn settle_incomplete(&self, control: &Judgement, checked: &mut Checked) {
        // Several faults may rest on one Job.
        let mut by_id = IndexMap::<_, Finding>::new();
        for entry in std::mem::take(&mut checked.incomplete) {
            by_id.entry(entry.id.clone()).or_insert(entry.clone()).absorb(entry);
        }
        checked.incomplete = by_id.into_values().collect();

        let results = checked.faults.iter_mut().map(|fault| &mut fault.result);
        let Some(entry) = checked.incomplete.iter().find(|entry| entry.cause == INCOMPLETE) else {
            // In a lab, no request to a cluster is seen, so only a fault can show that something was tested.
            let is_in_a_lab = control.control().is_some_and(|run| run.cluster.is_empty());
            if (self.request.is_strict || is_in_a_lab)
                && results.into_iter().all(|result| result.verdict == Verdict::Untouched)
            {
                checked.incomplete.push(self.no_fault_applied());
            }
            return;
        };
        let why = entry.says.lines().next().unwrap_or_default();
        let mut untried = Vec::new();
        for result in results {
            result.is_partial = true;
            if result.verdict == Verdict::Untouched {
                result.is_incomplete = true;
                result.reason = Some(format!("not tried, because the check is incomplete. {why}"));
                result.info.story.remedy.clone_from(&entry.fix);
                untried.extend(result.info.fault.clone());
            }
        }
        if !untried.is_empty() {
            let says =
                format!("{}: not tried, because the check is incomplete", untried.join(", "));
            checked.not_tested.push(NotTested { check: self.name.clone(), says });
        }
    }

    fn no_fault_applied(&self) -> Finding {
        let message = "No fault applied, so the command was not tested under any.".into();
        let fix = "Remove --fault, or add a variant such as --twice.";
        Finding::incomplete(&self.name, "no-fault", message, fix)
    }
}
