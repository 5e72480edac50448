//! Checks on the files that a run left.

use anyhow::Result;
use serde_json::Value;
use serde_json_path::JsonPath;
use shakedown_model::document;
use shakedown_model::outcome::CheckRecord;
use shakedown_scenario::FileCheck;

use super::demands::{demands, unmet_in_text};
use crate::world::RunDir;

pub fn contents(check: &FileCheck, run_dir: &RunDir) -> Result<CheckRecord> {
    let mut wanted = demands(&check.has, &check.lacks);
    wanted.extend(check.is.iter().map(|value| format!("is {}", document::plain(value))));
    let wanted = if wanted.is_empty() { "exists".into() } else { wanted.join(", ") };
    let at = check.at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
    let failed = match run_dir.resolve(&check.path).and_then(|path| Ok(std::fs::read(path)?)) {
        Ok(bytes) => findings(check, &String::from_utf8_lossy(&bytes))?,
        Err(_) => vec!["there is no such file".into()],
    };
    Ok(CheckRecord { check: format!("{}{at} {wanted}", check.path), failed })
}

fn findings(check: &FileCheck, text: &str) -> Result<Vec<String>> {
    let value = match (&check.at, &check.is) {
        (None, None | Some(Value::String(_))) => text.trim().into(),
        (at, _) => {
            let Ok(parsed) = document::parse(text) else {
                return Ok(vec!["it is neither JSON nor YAML".into()]);
            };
            let found =
                JsonPath::parse(at.as_deref().unwrap_or("$"))?.query(&parsed).first().cloned();
            let Some(found) = found else { return Ok(vec!["there is nothing there".into()]) };
            found
        }
    };
    let mut failed = unmet_in_text(&check.has, &check.lacks, &document::plain(&value));
    let mismatches = check.is.iter().flat_map(|expected| document::mismatches(expected, &value));
    failed.extend(
        mismatches.map(|found| {
            found.strip_prefix("$ ").map_or(found.clone(), |rest| format!("it {rest}"))
        }),
    );
    Ok(failed)
}

pub fn absent(path: &str, run_dir: &RunDir) -> CheckRecord {
    let exists = run_dir.resolve_entry(path).is_ok_and(|path| path.symlink_metadata().is_ok());
    CheckRecord {
        check: format!("there is no {path}"),
        failed: if exists { vec!["there is one".into()] } else { Vec::new() },
    }
}
