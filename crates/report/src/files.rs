//! Result files: writing one, and merging several.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use shakedown_model::finding::Finding;
use shakedown_model::results::{CaseResult, Results, SCHEMA, ShardInfo};
use shakedown_model::sweep::Swept;
use shakedown_model::text::listed;

use crate::Status;

/// Takes the place of a check's name in the entry for a missing shard.
const SHARDS: &str = "--shard";
const MAX_NAMED_SHARDS: usize = 10;

/// Pretty-printed JSON, with a final newline.
pub fn json(results: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(results)? + "\n")
}

/// Merges result files, and the `.json` files in directories. Cases are sorted by check and id.
///
/// If a case occurs twice, a failure is kept over a pass, and a pass over a case that did not run.
/// The points of a sweep's shards are merged, and so are findings with the same id. A missing shard is `incomplete`.
pub fn merge(paths: &[PathBuf]) -> Result<Results> {
    let mut cases = BTreeMap::<_, CaseResult>::new();
    let mut combined = Results::new(Vec::new());
    let rank = |case: &CaseResult| (Status::of(case) != Status::Skipped, Status::of(case));
    for file in paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>>>()?.concat() {
        let mut results = read(&file).with_context(|| format!("cannot read {}", file.display()))?;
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
    // An earlier merge may have lacked a shard that is here now.
    combined.incomplete.retain(|entry| entry.check != SHARDS);
    combined.incomplete.extend(missing_shards(&combined.shards));
    Ok(Results { cases: cases.into_values().collect(), ..combined })
}

/// One entry for each piece of work of which some shares are there, and others are not.
fn missing_shards(shards: &[ShardInfo]) -> Vec<Finding> {
    let mut present = BTreeMap::<_, Vec<_>>::new();
    for shard in shards {
        present.entry((&shard.of, shard.count)).or_default().push(shard.number);
    }
    let entry = |((of, count), numbers): ((&String, u32), Vec<u32>)| {
        let missing = (1..=count).filter(|number| !numbers.contains(number));
        let missing = listed(missing.map(|number| format!("{number}/{count}")), MAX_NAMED_SHARDS);
        let message = format!("These shards have no result file: {missing}.");
        let fix = "Merge the result file of every shard. All shards must run the same command on the same files.";
        (!missing.is_empty()).then(|| Finding::incomplete(SHARDS, of, message, fix))
    };
    present.into_iter().filter_map(entry).collect()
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
        "{} has no .json file; write one with `shakedown run --output FILE`",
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
        "it is not a result file; write one with `--output FILE.json` or `--format json`";
    let text = std::fs::read_to_string(file)?;
    let text = text.trim_start_matches('\u{feff}');
    let Versioned { schema } = serde_json::from_str(text).ok().context(NOT_RESULTS)?;
    ensure!(
        schema <= SCHEMA,
        "it has schema {schema}, and this release reads {SCHEMA}; upgrade Shakedown"
    );
    serde_json::from_str(text).context(NOT_RESULTS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{RunStatus, html, junit, markdown, sarif, terminal};

    /// Merges one file for each list of `(of, number)`. Every second file is itself the result of a merge.
    fn merged(files: &[&[(&str, u32)]]) -> Results {
        let shard = |&(of, number): &(&str, u32)| ShardInfo { of: of.into(), number, count: 2 };
        let directory = tempfile::tempdir().unwrap();
        for (index, shards) in files.iter().enumerate() {
            let shards: Vec<_> = shards.iter().map(shard).collect();
            let incomplete = if index % 2 == 0 { Vec::new() } else { missing_shards(&shards) };
            let results = Results { shards, incomplete, ..Results::new(Vec::new()) };
            let file = directory.path().join(format!("{index}.json"));
            std::fs::write(file, json(&results).unwrap()).unwrap();
        }
        merge(&[directory.path().into()]).unwrap()
    }

    #[rstest::rstest]
    #[case::not_split(&[&[][..]], RunStatus::Passed)]
    #[case::whole(&[&[("a", 1)][..], &[("a", 2)]], RunStatus::Passed)]
    #[case::one_twice(&[&[("a", 1)][..], &[("a", 1)]], RunStatus::Incomplete)]
    #[case::of_other_work(&[&[("a", 1)][..], &[("b", 2)]], RunStatus::Incomplete)]
    fn every_shard_must_be_there(#[case] files: &[&[(&str, u32)]], #[case] status: RunStatus) {
        assert_eq!(RunStatus::of(&merged(files)), status);
    }

    #[test]
    fn every_format_has_the_id_of_what_is_incomplete() {
        let results = merged(&[&[("a", 1)]]);
        let [json, junit, sarif] = [
            json(&results),
            junit::render(&results),
            sarif::render(&results, |_| Default::default(), |_| None),
        ]
        .map(Result::unwrap);
        for report in [
            json,
            junit,
            sarif,
            html::render(&results),
            markdown::render(&results),
            terminal::check(&results, false),
        ] {
            assert!(report.contains(&results.incomplete[0].id), "{report}");
        }
    }
}
