//! Unless a client asks for strict validation, the server drops a field that it does not know, and only warns.

use indexmap::IndexMap;
use shakedown_model::pattern::regex;

use super::{Check, Examination, Rule, Violation};
use crate::{Level, Record};

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Finding),
    causes: &[(ID, "The server does not know a field, and drops it or rejects the object.")],
    check: Check::Record(check),
};

const ID: &str = "unknown-field";
const FIX: &str = "Check its spelling and its indentation. If it is new, update the CRD first, or use a Kubernetes that has it.";

/// The field that a warning of the server reports as dropped.
pub(crate) fn dropped_field(warning: &str) -> Option<&str> {
    let field = regex(r#"^unknown field "(.+)"$"#).captures(warning)?.get(1)?.as_str();
    // Go clients and generators write these into every object, with no value.
    (!field.ends_with(".creationTimestamp") && field != "status").then_some(field)
}

fn check(run: &Record, _: &str) -> Option<Examination> {
    let mut dropped = IndexMap::new();
    for request in run.own_requests().filter(|request| request.changed_an_object()) {
        for field in request.detail.warnings.iter().filter_map(|warning| dropped_field(warning)) {
            dropped.entry((request.label(), field)).or_insert(request);
        }
    }
    let mut found = Examination::new("the server knows every field");
    for ((object, field), request) in dropped {
        let message =
            format!("The server does not know the field {field} of {object}, and drops it.");
        let violation = Violation::new(ID, message, FIX).at(request);
        found.violations.push(Violation { container: field.into(), ..violation });
    }
    Some(found)
}
