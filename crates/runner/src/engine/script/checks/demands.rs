//! The `has` and `lacks` keys, which several checks share.

use shakedown_model::scalar::OneOrMany;

/// Describes the expectations, as in "has `a`, lacks `b`".
pub fn demands(has: &OneOrMany, lacks: &OneOrMany) -> Vec<String> {
    let has = has.0.iter().map(|text| format!("has `{text}`"));
    has.chain(lacks.0.iter().map(|text| format!("lacks `{text}`"))).collect()
}

/// Describes each unmet expectation. `found` returns the match for a text or a pattern.
pub fn unmet(
    has: &OneOrMany,
    lacks: &OneOrMany,
    found: impl Fn(&str) -> Option<String>,
) -> Vec<String> {
    let missing = has
        .0
        .iter()
        .filter(|wanted| found(wanted).is_none())
        .map(|wanted| format!("it lacks `{wanted}`"));
    missing
        .chain(lacks.0.iter().filter_map(|banned| Some(format!("it has `{}`", found(banned)?))))
        .collect()
}

pub fn unmet_in_text(has: &OneOrMany, lacks: &OneOrMany, text: &str) -> Vec<String> {
    unmet(has, lacks, |part| text.contains(part).then(|| part.into()))
}
