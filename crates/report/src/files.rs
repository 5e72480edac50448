//! Result files: writing one, and merging several.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use shakedown_model::results::{CaseResult, Results, SCHEMA};
use shakedown_model::sweep::Swept;

use crate::Status;

/// Pretty-printed JSON, with a final newline.
pub fn json(results: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(results)? + "\n")
}

/// Merges result files, and the `.json` files in directories. Cases are sorted by check and id.
///
/// If a case occurs twice, a failure is kept over a pass, and a pass over a case that did not run.
/// The points of a sweep's shards are merged, and so are findings with the same id.
pub fn merge(paths: &[PathBuf]) -> Result<Results> {
    let mut cases = BTreeMap::<_, CaseResult>::new();
    let mut combined = Results::new(Vec::new());
    let rank = |case: &CaseResult| (Status::of(case) != Status::Skipped, Status::of(case));
    for file in paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>>>()?.concat() {
        let mut results = read(&file).with_context(|| format!("cannot use {}", file.display()))?;
        let file_cases = std::mem::take(&mut results.cases);
        combined.absorb(results);
        for mut case in file_cases {
            // Older results have no check name, so the command identifies the check.
            let check = case.info.name.clone().or(case
                .info
                .fault
                .as_ref()
                .map(|_| case.info.story.title.clone()));
            let key = (check, case.info.setting.clone(), case.info.id.clone());
            if let Some(mut earlier) = cases.remove(&key) {
                let shards = [earlier.swept.take(), case.swept.take()].into_iter().flatten();
                if rank(&earlier) > rank(&case) {
                    case = earlier;
                }
                case.swept = shards.reduce(Swept::merged);
            }
            cases.insert(key, case);
        }
    }
    Ok(Results { cases: cases.into_values().collect(), ..combined })
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    let Ok(entries) = path.read_dir() else { return Ok(vec![path.into()]) };
    let mut files: Vec<_> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|file| file.extension() == Some("json".as_ref()))
        .collect();
    ensure!(
        !files.is_empty(),
        "{} holds no .json file; make one with `shakedown run --output FILE`",
        path.display()
    );
    files.sort();
    Ok(files)
}

fn read(file: &Path) -> Result<Results> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: u32,
    }
    const NOT_RESULTS: &str =
        "it is not from `shakedown run` or `check` with `--output` or `--format json`";
    let text = std::fs::read_to_string(file)?;
    let text = text.trim_start_matches('\u{feff}');
    let Versioned { schema } = serde_json::from_str(text).context(NOT_RESULTS)?;
    ensure!(
        schema <= SCHEMA,
        "it has schema {schema}, and this release reads {SCHEMA}; upgrade Shakedown"
    );
    serde_json::from_str(text).context(NOT_RESULTS)
}
