//! Shared by the conditions that concern a registry mirror.

use shakedown_model::journal::written;
use shakedown_model::registry::Mirror;

use crate::probe::Context;

pub(crate) const FLAG: &str = "--mirror";

pub(crate) fn problems(mirror: &str) -> Vec<String> {
    mirror.parse::<Mirror>().err().into_iter().collect()
}

/// Returns the mirror, or the reason that a mirror condition does not apply to the command.
pub(crate) fn of<'a>(context: &Context<'a>) -> Result<&'a Mirror, &'static str> {
    written::workloads(context.journal).first().ok_or("creates no workload")?;
    context.mirror.ok_or("has no mirror")
}
