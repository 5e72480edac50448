//! Cases that differ only in their faults have the same control, so it runs once for all of them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use shakedown_faults::Fault;
use shakedown_judge::Record;
use shakedown_scenario::{Case, Subject};

use crate::Harness;

/// A control and the path of its log. Locked while a case runs the control, so that the others wait for it.
pub(crate) type Slot = Arc<tokio::sync::Mutex<Option<(Arc<Record>, PathBuf)>>>;

/// The controls of some cases. With the default, none is shared.
#[derive(Default)]
pub(crate) struct Controls {
    /// For each case that shares its control, the number of its group.
    groups: HashMap<String, usize>,
    /// By group and round: each repeat has a control of its own.
    slots: Mutex<HashMap<(usize, usize), Slot>>,
}

impl Controls {
    pub fn of<'a>(cases: impl Iterator<Item = &'a Case>, harness: &Harness) -> Self {
        let mut alike: HashMap<_, Vec<_>> = HashMap::new();
        for case in cases {
            if !harness.settings.fresh && !case.script.faults.is_empty() {
                alike.entry(without_faults(case)).or_default().push(&case.id);
            }
        }
        let numbered = alike.into_values().filter(|ids| ids.len() > 1).enumerate();
        let groups =
            numbered.flat_map(|(group, ids)| ids.into_iter().map(move |id| (id.clone(), group)));
        Self { groups: groups.collect(), slots: Mutex::default() }
    }

    pub fn slot(&self, case: &Case, round: usize) -> Slot {
        let Some(group) = self.groups.get(&case.id) else { return Slot::default() };
        let mut slots = self.slots.lock();
        slots.entry((*group, round)).or_default().clone()
    }
}

/// All that the control of `case` depends on.
fn without_faults(case: &Case) -> String {
    let Case { family, scenario, cluster, tools, vars, script, .. } = case;
    let needs = [Fault::needs_controllers, Fault::needs_inventory]
        .map(|needs: fn(&Fault) -> bool| script.faults.iter().any(needs));
    let mut script = Subject::clone(script);
    (script.faults, script.matrix, script.about, script.tests, script.refusal) = Default::default();
    format!("{:?}", (family, scenario, cluster, tools, vars, needs, script))
}
