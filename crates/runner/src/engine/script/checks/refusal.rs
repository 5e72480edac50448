//! Judges steps that are expected to fail under a fault.

use anyhow::Result;
use regex::Regex;
use shakedown_model::outcome::CheckRecord;
use shakedown_process::Ending;

use crate::engine::script::stage::Stage;

/// Checks the steps from index `first` on. With `None`, the run is judged as usual.
pub fn judge(stage: &Stage<'_>, first: usize) -> Result<Option<CheckRecord>> {
    let Some(refusal) = &stage.script.refusal else { return Ok(None) };
    let expected = refusal.says.as_ref().map(|text| stage.vars.fill(text)).transpose()?;
    let failed = match stage.done[first..].iter().find(|done| done.stops_the_run()) {
        None if !refusal.required => return Ok(None),
        None => Some("every step succeeded".into()),
        Some(done) => match done.output.ending {
            Ending::Exited(1..) => {
                let pattern = Regex::new(expected.as_deref().unwrap_or_default())?;
                (!pattern.is_match(&done.all_output())).then(|| "it gave another error".into())
            }
            _ => Some(format!(
                "a step ended otherwise: {}",
                done.ended.as_deref().unwrap_or_default()
            )),
        },
    };
    let suffix = expected.map(|text| format!(", and says `{text}`")).unwrap_or_default();
    let check = format!("the subject refuses{suffix}");
    Ok(Some(CheckRecord { check, failed: failed.into_iter().collect::<Vec<_>>() }))
}
