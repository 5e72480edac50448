//! SARIF 2.1.0, with which a code host shows each finding on its line.

use std::collections::BTreeSet;

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use shakedown_model::finding::Finding;
use shakedown_model::results::Results;

use crate::{RunStatus, Status, findings, overview};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The whole document.
pub fn render(results: &Results) -> Result<String> {
    let causes: BTreeSet<_> = results.findings.iter().map(|finding| &finding.cause).collect();
    let rules = causes
        .into_iter()
        .map(|cause| json!({"id": cause, "shortDescription": {"text": cause.replace('-', " ")}}));
    let notices = overview::limits(results).into_iter();
    let is_complete = RunStatus::of(results) != RunStatus::Incomplete
        && results.incomplete.iter().all(|entry| entry.known)
        && results
            .cases
            .iter()
            .all(|case| !matches!(Status::of(case), Status::Broken | Status::Unsure));
    let run = json!({
        "tool": {"driver": {"name": "Shakedown", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()}},
        "invocations": [{
            "executionSuccessful": is_complete,
            "toolExecutionNotifications": notices.map(|notice| json!({"level": "note", "message": message(&notice)})).collect::<Vec<_>>(),
        }],
        "results": results.findings.iter().map(result).collect::<Vec<_>>(),
    });
    crate::json(&json!({"version": "2.1.0", "runs": [run]}))
}

fn result(finding: &Finding) -> Value {
    let place = finding.place.as_deref().unwrap_or("command:1");
    let numbered =
        place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
    let (file, line) = numbered.unwrap_or((place, 1));
    let mut result = json!({
        "ruleId": finding.cause,
        "level": if finding.known { "note" } else { "error" },
        "message": message(&findings::text(finding)),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(file, ESCAPED).to_string()},
            "region": {"startLine": line},
        }}],
        "partialFingerprints": {"id/v1": finding.id},
    });
    if finding.known {
        result["suppressions"] = json!([{"kind": "external"}]);
    }
    result
}

/// Escapes brackets, which SARIF reads as a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('[', "\\[").replace(']', "\\]")})
}
