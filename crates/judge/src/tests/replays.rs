//! Judges the saved records in `records/` again. Each directory has one snapshot of its verdicts and finding ids.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Archive;

fn sorted_entries(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn replay(file: &Path) -> String {
    let archive = Archive::load(&fs::read(file).unwrap());
    let rounds = archive
        .and_then(|archive| archive.replay())
        .unwrap_or_else(|error| panic!("{}: {error:#}", file.display()));
    let mut lines = String::new();
    for (judgements, report) in rounds {
        for judgement in judgements {
            let name =
                if judgement.criteria.has_faults { &judgement.criteria.name } else { "control" };
            // A control that has passed is `untouched`, since it has no fault.
            let harm = judgement.harm.map(|harm| format!(" ({harm})")).unwrap_or_default();
            writeln!(lines, "  {name}: {}{harm}", judgement.conclusion.verdict()).unwrap();
        }
        for draft in report.findings {
            let level = if draft.note_of.is_some() { "note" } else { "finding" };
            let finding = draft.finding;
            writeln!(lines, "  {level} {}", finding.id.replacen(&finding.check, "CHECK", 1))
                .unwrap();
        }
    }
    lines
}

#[test]
fn saved_records_keep_their_verdicts_and_finding_ids() {
    let directories = sorted_entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("records"));
    assert!(!directories.is_empty());
    for directory in directories {
        let mut results = String::new();
        for file in sorted_entries(&directory) {
            if let Some(name) = file.file_name().unwrap().to_str().unwrap().strip_suffix(".json.gz")
            {
                write!(results, "{name}\n{}", replay(&file)).unwrap();
            }
        }
        insta::with_settings!({ snapshot_path => &directory, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!("results", results);
        });
    }
}
