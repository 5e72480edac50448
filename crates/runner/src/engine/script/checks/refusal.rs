//! Judges steps whose right answer to a fault is to fail.

use anyhow::Result;
use regex::Regex;
use shakedown_model::outcome::CheckRecord;
use shakedown_process::Ending;

use crate::engine::script::stage::Stage;

/// Looks at the steps from number `first` on. `None` leaves the run to be judged as any other.
pub fn judge(stage: &Stage<'_>, first: usize) -> Result<Option<CheckRecord>> {
    let Some(refusal) = &stage.script.refusal else { return Ok(None) };
    let says = refusal.says.as_ref().map(|says| stage.vars.fill(says)).transpose()?;
    let failed = match stage.done[first..].iter().find(|done| done.stops_the_run()) {
        None if !refusal.required => return Ok(None),
        None => Some("every step succeeded".into()),
        Some(done) => match done.output.ending {
            Ending::Exited(1..) => {
                let pattern = Regex::new(says.as_deref().unwrap_or_default())?;
                (!pattern.is_match(&done.all_output())).then(|| "it gave another error".into())
            }
            _ => Some(format!(
                "a step ended otherwise: {}",
                done.ended.as_deref().unwrap_or_default()
            )),
        },
    };
    let words = says.map(|says| format!(", and says `{says}`")).unwrap_or_default();
    let check = format!("the subject refuses{words}");
    Ok(Some(CheckRecord { check, failed: failed.into_iter().collect::<Vec<_>>() }))
}
