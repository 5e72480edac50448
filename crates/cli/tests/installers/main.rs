//! One test for each installer in the YAML files beside this one, whose right verdicts are known.
//!
//! The verdicts are model-labelled: each follows from reading the script, and was written down
//! before `check` had run it. Each runs with the settings that users get, but for its own flags.
//!
//! The installers that test judging also have saved records, which the judge's own tests replay with no cluster.
//! A live run must agree with its record. `SHAKEDOWN_SAVE_RECORDS=1` saves the records anew.

#[allow(dead_code, reason = "the tests of the command line use the rest")]
#[path = "../cli/sandbox.rs"]
mod sandbox;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use serde::Deserialize;
use serde_json::Value;
use shakedown_judge::{Archive, Conclusion};
use shakedown_model::scalar::OneOrMany;

use crate::sandbox::{ROOT, Sandbox};

const DIR: &str = "crates/cli/tests/installers";
const RECORDS: &str = "crates/judge/records";
const RECORDED: [&str; 6] = ["conditions", "end-state", "findings", "harness", "meant", "sweep"];
const SHORTHANDS: [(&str, &str); 3] = [
    ("@CRD", "kubectl apply -f crd.yaml"),
    ("@WAIT", "kubectl wait --for=condition=Established crd --all --timeout=2m"),
    ("@WIDGET", "kubectl apply -f widget.yaml"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Installer {
    /// For `sh -e`, in a copy of `files`.
    script: String,
    /// The verdict of the last fault that is not `untouched`, or else that.
    verdict: String,
    /// The harm of that fault, in a sweep.
    harm: Option<String>,
    /// Fields of its one and only finding.
    finding: Option<BTreeMap<String, Value>>,
    /// The id of its one entry under `incomplete`, after the name of the check.
    incomplete: Option<String>,
    /// The cause of one of its notes.
    note: Option<String>,
    /// How often the script may run.
    most_runs: Option<usize>,
    /// For `check`.
    #[serde(default)]
    flags: String,
    /// Text that the results must have, such as a name in the evidence, a flag in the advice, or a reason that has no id.
    #[serde(default)]
    says: OneOrMany,
    /// Text that they must not have.
    #[serde(default)]
    never_says: OneOrMany,
}

fn main() -> ExitCode {
    let files =
        std::fs::read_dir(format!("{ROOT}/{DIR}")).unwrap().map(|entry| entry.unwrap().path());
    let mut trials = Vec::new();
    for file in files.filter(|file| file.extension() == Some("yaml".as_ref())) {
        let all: BTreeMap<String, Installer> =
            shakedown_model::yaml::read(&std::fs::read_to_string(&file).unwrap()).unwrap();
        let group = file.file_stem().unwrap().to_str().unwrap();
        for (name, installer) in all {
            let record = RECORDED
                .contains(&group)
                .then(|| PathBuf::from(format!("{ROOT}/{RECORDS}/{group}/{name}.json.gz")));
            trials.push(Trial::test(
                format!("{group}::{}::{name}", installer.verdict),
                move || {
                    installer.check(record.as_deref());
                    Ok(())
                },
            ));
        }
    }
    assert!(trials.len() >= 60);
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

impl Installer {
    fn check(&self, record: Option<&Path>) {
        let sandbox = Sandbox::new();
        let expand = |text: &str| {
            SHORTHANDS.iter().fold(text.to_owned(), |text, (short, long)| text.replace(short, long))
        };
        let script = format!("#!/bin/sh\nset -e\n{}\n", expand(&self.script));
        sandbox.copy(&format!("{DIR}/files")).write("install.sh", &script);
        sandbox
            .fixture(".", "manifests/widgets/v1")
            .fixture(".", "manifests/operator")
            .fixture("chart", "charts/crds-folder")
            .fixture(".", "terraform/release");
        sandbox
            .fixture("manifest", "terraform/manifest")
            .fixture("manifest/widgets", "manifests/widgets");
        let new_records = tempfile::tempdir().unwrap();
        let is_saving = record.is_some() && std::env::var_os("SHAKEDOWN_SAVE_RECORDS").is_some();
        let mut flags = expand(&self.flags);
        if is_saving {
            flags += &format!(" --save-records {}", new_records.path().display());
        }
        let ran = sandbox.run(&format!("check --format json {flags} -- ./install.sh"));

        let mut verdicts = ran.each("verdict");
        verdicts.retain(|verdict| verdict != "untouched");
        let reasons = ran.each("reason");
        assert_eq!(
            verdicts.last().map_or("untouched", String::as_str),
            self.verdict,
            "{reasons:#?}"
        );
        if let Some(harm) = &self.harm {
            assert_eq!(ran.each("harm").last(), Some(harm), "{reasons:#?}");
        }
        assert_eq!(sandbox.read("install.sh"), script, "a fix is for the run's own copy");
        let results: Value = serde_json::from_str(&ran.stdout).unwrap();
        let findings = results["findings"].as_array().unwrap();
        if let Some(fields) = &self.finding {
            assert_eq!(findings.len(), 1, "{findings:#?}");
            for (field, value) in fields {
                assert_eq!(findings[0][field], *value, "{findings:#?}");
            }
        }
        if let Some(cause) = &self.note {
            assert!(ran.listed("notes", "cause").contains(cause), "{:#}", results["notes"]);
        }
        let incomplete = ran.listed("incomplete", "id");
        let ids = incomplete.iter().map(|id| id.split_once('/').unwrap().1);
        assert_eq!(ids.collect::<Vec<_>>(), Vec::from_iter(self.incomplete.as_deref()));
        if let Some(most) = self.most_runs {
            let logs = walkdir::WalkDir::new(sandbox.logs().join("check")).max_depth(2);
            let mut runs: Vec<_> =
                logs.into_iter().map(|entry| entry.unwrap().into_path()).collect();
            runs.retain(|path| path.is_file());
            assert!((2..=most).contains(&runs.len()), "{runs:#?}");
        }
        let status = match &*self.verdict {
            // A rule gives a finding with no fault.
            _ if self.finding.is_some() => 1,
            "survives" | "untouched" if self.incomplete.is_none() => 0,
            "exposed" | "always-fails" => 1,
            _ => 3,
        };
        assert_eq!(findings.is_empty(), status != 1, "{findings:#?}");
        assert_eq!(ran.status, status, "{reasons:#?}");
        for (texts, is_wanted) in [(&self.says, true), (&self.never_says, false)] {
            for text in &texts.0 {
                assert_eq!(ran.stdout.contains(text), is_wanted, "`{text}` in {}", ran.stdout);
            }
        }
        let Some(record) = record else { return };
        if is_saving {
            let saved = fs::read_dir(new_records.path()).unwrap().next().unwrap().unwrap();
            fs::create_dir_all(record.parent().unwrap()).unwrap();
            fs::write(record, fs::read(saved.path()).unwrap()).unwrap();
        }
        assert_agrees(record, &results);
    }
}

fn assert_agrees(record: &Path, live: &Value) {
    const ADVICE: &str = "if the change is intended, run this test with SHAKEDOWN_SAVE_RECORDS=1";
    let rounds = Archive::load(&fs::read(record).expect(ADVICE)).unwrap().replay().expect(ADVICE);
    // The name of a check depends on its directory.
    let without_check = |id: &str| id.split_once('/').unwrap().1.to_owned();
    let drafts = rounds.iter().flat_map(|(_, report)| &report.findings);
    let drafts = drafts.filter(|draft| draft.note_of.is_none());
    let recorded_ids: BTreeSet<_> = drafts.map(|draft| without_check(&draft.finding.id)).collect();
    let findings = live["findings"].as_array().unwrap().iter();
    let live_ids: BTreeSet<_> =
        findings.map(|finding| without_check(finding["id"].as_str().unwrap())).collect();
    assert_eq!(live_ids, recorded_ids, "{ADVICE}");

    let judgements = || rounds.iter().flat_map(|(judgements, _)| judgements);
    let failed_control = judgements()
        .next()
        .filter(|control| !matches!(control.conclusion, Conclusion::Untouched(_)));
    for case in live["cases"].as_array().unwrap() {
        // A record keeps only some points of a sweep, and nothing of a fault that does not apply.
        let own = judgements().find(|judgement| {
            case["fault"] == judgement.criteria.name && judgement.criteria.point.is_none()
        });
        if let Some(recorded) = failed_control.or(own) {
            assert_eq!(
                case["verdict"],
                recorded.conclusion.verdict().name(),
                "{}: {ADVICE}",
                case["fault"]
            );
        }
    }
}
