//! SARIF 2.1.0, with which a code host shows each finding on its line.

use std::collections::BTreeSet;

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use shakedown_model::finding::Finding;
use shakedown_model::pattern::regex;
use shakedown_model::results::Results;

use crate::diagnostic::Diagnostic;
use crate::text::one_line;
use crate::{RunStatus, Status, overview};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

/// A file, by its path from the repository's root, and a line.
pub type Location = (String, u32);

/// The whole document. It has only new findings, since each result becomes an open alert.
///
/// `explain` returns the manual's entry for a cause.
pub fn render(
    results: &Results,
    locate: impl Fn(&Finding) -> Location,
    explain: impl Fn(&str) -> Option<String>,
) -> Result<String> {
    let new: Vec<_> = results.findings.iter().filter(|finding| !finding.known).collect();
    let causes: BTreeSet<_> = new.iter().map(|finding| &finding.cause).collect();
    let rules = causes.into_iter().map(|cause| rule(cause, explain(cause)));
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
        "results": new.iter().map(|finding| result(finding, locate(finding))).collect::<Vec<_>>(),
    });
    crate::json(&json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

fn rule(cause: &str, explanation: Option<String>) -> Value {
    let name = cause.replace('-', " ");
    let explanation = explanation.unwrap_or(name.clone());
    let help = format!(
        "{explanation}\n\nThe message has the fix. To accept a finding, add its id to the --known-failures file."
    );
    json!({
        "id": cause,
        "shortDescription": message(&name),
        "fullDescription": message(explanation.lines().next().unwrap_or_default()),
        "help": message(&help),
    })
}

fn result(finding: &Finding, (file, line): Location) -> Value {
    // A code host shows the rule and the place by itself.
    let diagnostic = Diagnostic { place: None, ..Diagnostic::of_finding(finding) };
    let text = format!("{}\n{}", one_line(&diagnostic.sentence), diagnostic.body());
    let hash = hex::encode(&Sha256::digest(&finding.id)[..8]);
    json!({
        "ruleId": finding.cause,
        "level": "error",
        "message": message(text.trim_end()),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(&file, ESCAPED).to_string()},
            "region": {"startLine": line},
        }}],
        // GitHub tells alerts apart by the second key alone.
        "partialFingerprints": {"id/v1": finding.id, "primaryLocationLineHash": format!("{hash}:1")},
    })
}

/// Escapes what SARIF would read as a placeholder or as a link.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    json!({"text": regex(r"\[([^\[\]]*)\]\(").replace_all(&text, r"\[$1\](")})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("containers[0].image", "containers[0].image")]
    #[case("{0} {{ .a }}", "{{0}} {{{{ .a }}}}")]
    #[case("a[0] [here](https://example.com)", r"a[0] \[here\](https://example.com)")]
    fn text_stays_text(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(message(text)["text"], expected);
    }

    #[test]
    fn each_new_finding_is_an_alert_of_its_own() {
        let finding = |id: &str| Finding { id: id.into(), cause: id.into(), ..Finding::default() };
        let findings = vec![finding("a"), finding("b"), Finding { known: true, ..finding("c") }];
        let results = Results { findings, ..Results::new(Vec::new()) };
        let sarif = render(&results, |_| ("a.yaml".into(), 1), |_| None).unwrap();
        let run = &serde_json::from_str::<Value>(&sarif).unwrap()["runs"][0];
        let alerts = run["results"].as_array().unwrap();
        let hash = |alert: &Value| alert["partialFingerprints"]["primaryLocationLineHash"].clone();
        assert_eq!(alerts.iter().map(|alert| &alert["ruleId"]).collect::<Vec<_>>(), ["a", "b"]);
        assert_ne!(hash(&alerts[0]), hash(&alerts[1]));
        assert_eq!(run["tool"]["driver"]["rules"].as_array().unwrap().len(), 2);
    }
}
