//! The records of one check as a file, which can be judged again with no cluster.

use std::io::{Read, Write};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shakedown_model::redact::Aliases;

use crate::findings::{self, Report};
use crate::{Criteria, Judgement, Levels, Next, Policy, Record, Runs, decide};

/// The version of the format that this release reads and writes.
const FORMAT: u64 = 1;
/// The keys whose values come from Shakedown or the API. They are never redacted, even if a password is spelled the same.
const STRUCTURAL_KEYS: [&str; 13] = [
    "answer",
    "cause",
    "ending",
    "evidence",
    "expect",
    "failed_early",
    "group",
    "mismatch",
    "phase",
    "problem",
    "resource",
    "subresource",
    "verb",
];

/// The records of one check, and the questions that the judge was asked about them. It has no verdicts.
#[derive(Default, Serialize, Deserialize)]
pub struct Archive {
    format: u64,
    check: String,
    #[serde(default)]
    levels: Levels,
    /// The questions of one round are reported together.
    rounds: Vec<Vec<(Criteria, Runs<usize>)>>,
    records: Vec<Arc<Record>>,
}

impl Archive {
    pub fn new(check: &str, levels: Levels) -> Self {
        Self { format: FORMAT, check: check.into(), levels, ..Self::default() }
    }

    /// Adds judgements that were reported together.
    pub fn add_round(&mut self, judgements: &[&Judgement]) {
        let mut index_of = |record: &Arc<Record>| {
            let known = self.records.iter().position(|known| Arc::ptr_eq(known, record));
            known.unwrap_or_else(|| {
                self.records.push(record.clone());
                self.records.len() - 1
            })
        };
        // A harness error does not come from the judge, so it cannot be replayed.
        let judged = judgements
            .iter()
            .filter(|judgement| !matches!(judgement.conclusion, crate::Conclusion::Error(_)));
        let round = judged
            .map(|judgement| (judgement.criteria.clone(), judgement.runs.map(&mut index_of)))
            .collect();
        self.rounds.push(round);
    }

    /// Judges every question again. Returns the judgements and the report of each round.
    pub fn replay(&self) -> Result<Vec<(Vec<Judgement>, Report)>> {
        let mut rounds = Vec::new();
        for questions in &self.rounds {
            let mut judgements = Vec::new();
            for (criteria, runs) in questions {
                let runs = runs.map(|index| self.records[*index].clone());
                match decide(Policy::Confirm, criteria, &runs) {
                    Next::Done(judgement) => judgements.push(*judgement),
                    Next::Run(request) => bail!(
                        "`{}` now needs a run that was not recorded: {request:?}",
                        criteria.name
                    ),
                }
            }
            let report =
                findings::report(&self.check, &judgements.iter().collect::<Vec<_>>(), &self.levels);
            rounds.push((judgements, report));
        }
        Ok(rounds)
    }

    /// Returns the archive as redacted, gzipped JSON.
    ///
    /// A secret that any run has revealed gets the same alias in all of them, so values that were
    /// equal stay equal, and values that differed still differ.
    pub fn save(&self) -> Result<Vec<u8>> {
        let mut document = serde_json::to_value(self)?;
        let mut aliases = Aliases::default();
        for record in &self.records {
            aliases.learn(&record.redactor);
        }
        aliases.learn_from(&document);
        hide_secret_data(&mut document, &mut aliases);
        aliases.hide(&mut document, &STRUCTURAL_KEYS);
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(&serde_json::to_vec(&document)?)?;
        Ok(encoder.finish()?)
    }

    /// Reads the result of [`Self::save`].
    pub fn load(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        let mut json = Vec::new();
        GzDecoder::new(bytes).read_to_end(&mut json).context("the file is not gzipped")?;
        let Header { format } = serde_json::from_slice(&json)?;
        ensure!(
            format == FORMAT,
            "the records have format {format}, and this release reads {FORMAT}"
        );
        let archive: Self = serde_json::from_slice(&json)?;
        let mut is_complete = true;
        for (_, runs) in archive.rounds.iter().flatten() {
            runs.map(|index| is_complete &= *index < archive.records.len());
        }
        ensure!(is_complete, "the file refers to a record that it does not have");
        Ok(archive)
    }
}

/// Replaces every value of every Secret, however harmless it looks.
fn hide_secret_data(document: &mut Value, aliases: &mut Aliases) {
    if document["id"]["resource"] == "secrets" {
        let data = document.pointer_mut("/fields/data").and_then(Value::as_object_mut);
        for value in data.into_iter().flat_map(|data| data.values_mut()) {
            if let Some(text) = value.as_str().filter(|text| !text.trim().is_empty()) {
                *value = aliases.alias(text).into();
            }
        }
    }
    match document {
        Value::Array(items) => {
            for item in items {
                hide_secret_data(item, aliases);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                hide_secret_data(field, aliases);
            }
        }
        _ => {}
    }
}
