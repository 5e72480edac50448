//! What someone with no Shakedown needs in order to read a case.

use std::path::{Path, PathBuf};

use anyhow::Result;
use shakedown_model::results::CaseResult;
use shakedown_model::yaml;

use crate::suite::SuiteCase;

/// Its steps, what came of them, and the files that they ran on.
pub fn files_of_case(entry: &SuiteCase, result: &CaseResult) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let script = &entry.case.script;
    let steps = serde_json::json!({
        "vars": script.vars, "setup": script.setup, "faults": script.faults, "steps": script.steps,
        "afterwards": script.afterwards, "checks": script.checks,
    });
    let mut files: Vec<_> = result
        .outcome
        .iter()
        .map(|outcome| ("outcome.yaml".into(), outcome.to_yaml().into()))
        .collect();
    // A suite of the user's may hold secrets, which only the outcome hides.
    if matches!(entry.origin, crate::suite::Origin::Directory(_)) {
        return Ok(files);
    }
    files.push(("steps.yaml".into(), yaml::write(&steps)?.into()));
    for (target, name) in &script.fixtures {
        let below = Path::new("files").join(target);
        files.extend(
            entry.origin.fixture(name)?.into_iter().map(|(path, bytes)| (below.join(path), bytes)),
        );
    }
    files.extend(
        script
            .files
            .iter()
            .map(|(path, text)| (Path::new("files").join(path), text.clone().into())),
    );
    Ok(files)
}
