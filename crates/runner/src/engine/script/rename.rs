//! A script in which a name has taken another form, as a fault demands.

use std::sync::Arc;

use shakedown_faults::{Fault, ScriptPart};

use super::Script;

impl Script {
    /// With the fault that has changed it. `None` if none of `faults` finds its name in it.
    pub(super) fn renamed(&self, faults: &[Fault]) -> Option<(&'static str, Self)> {
        let (fault, name, rename) = faults.iter().find_map(|fault| match fault.script_part() {
            ScriptPart::Rename(name, rename) => Some((fault.name(), name, rename)),
            _ => None,
        })?;
        let mut script = self.clone();
        let subject = Arc::make_mut(&mut script.case.script);
        let steps =
            subject.setup.iter_mut().chain(&mut subject.steps).chain(&mut subject.afterwards);
        let of_steps = steps.flat_map(|step| {
            let texts = step.run.iter_mut().chain(&mut step.sh).chain(&mut step.stdin);
            texts.chain(step.env.values_mut()).chain(step.write.values_mut())
        });
        let maps = [&mut subject.vars, &mut subject.env, &mut subject.files, &mut script.case.vars];
        let mut has_changed = false;
        for text in of_steps.chain(maps.into_iter().flat_map(|map| map.values_mut())) {
            let new = rename(text, name);
            has_changed |= std::mem::replace(text, new) != *text;
        }
        for (path, text) in self.project().iter().flat_map(|project| project.private_sources()) {
            let new = rename(text, name);
            if new != text {
                script.patched.push((path, new));
                has_changed = true;
            }
        }
        has_changed.then_some((fault, script))
    }
}
