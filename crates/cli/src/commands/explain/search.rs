//! Finds the scenarios that show an error.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Deserialize;
use shakedown_judge::Diagnosis;
use shakedown_model::pattern::regex;
use shakedown_model::results::CaseResult;

/// A pasted error has its own names and paths, so it is matched by runs of this many words.
const PHRASE_WORDS: usize = 3;
/// A long error is mostly context, so this many matching phrases are enough.
const ENOUGH_PHRASES: usize = 8;

#[derive(Deserialize)]
struct Symptom {
    pattern: String,
    scenarios: Vec<String>,
}

fn symptoms() -> Vec<Symptom> {
    shakedown_model::yaml::read(include_str!("symptoms.yaml")).expect("a test reads this file")
}

/// One case of each scenario that shows the `pasted` error, likeliest first.
///
/// If the error has a diagnosis, only cases with the same diagnosis match, however similar other errors are.
pub fn scenarios_with<'a>(
    pasted: &str,
    diagnosis: Option<&Diagnosis>,
    scenarios: &[&'a [CaseResult]],
) -> impl Iterator<Item = &'a CaseResult> {
    let one_line = pasted.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut symptoms = symptoms();
    symptoms.retain(|symptom| regex(&symptom.pattern).is_match(&one_line));
    let listed: Vec<_> = symptoms.into_iter().flat_map(|symptom| symptom.scenarios).collect();
    let position = |case: &CaseResult| {
        let name = format!("{}/{}", case.info.family, case.info.scenario);
        listed.iter().position(|listed| *listed == name)
    };

    let mut scored = Vec::new();
    for cases in scenarios {
        let scores = cases
            .iter()
            .map(|case| (error_of(case).map(|error| shared_phrases(pasted, &error)), case));
        if let Some((score, case)) = scores.min_by_key(|(score, _)| Reverse(*score)) {
            scored.push((score.unwrap_or_default(), case));
        }
    }
    let best = scored.iter().map(|(score, _)| *score).max().unwrap_or_default();
    // Most errors share a few phrases, such as "error from server".
    let threshold = shared_phrases(pasted, pasted).div_ceil(3).clamp(1, ENOUGH_PHRASES);
    scored.retain(|(score, case)| {
        position(case).is_some() || (*score >= threshold && score * 2 > best)
    });
    scored.sort_by_key(|(score, case)| (position(case).unwrap_or(usize::MAX), Reverse(*score)));

    let wanted = diagnosis.map(|diagnosis| diagnosis.name);
    scored.into_iter().map(|(_, case)| case).filter(move |case| {
        wanted.is_none()
            || error_of(case).and_then(|error| Some(Diagnosis::of(&error)?.name)) == wanted
    })
}

fn error_of(case: &CaseResult) -> Option<String> {
    case.outcome.as_ref()?.error_text()
}

/// How many of the pasted text's phrases the error has.
fn shared_phrases(pasted: &str, error: &str) -> usize {
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let pasted = words(pasted);
    let error = words(error);
    let length = pasted.len().clamp(1, PHRASE_WORDS);
    let phrases: BTreeSet<_> = error.windows(length).collect();
    pasted.windows(length).filter(|phrase| phrases.contains(phrase)).count()
}

#[cfg(test)]
mod tests {
    use crate::selection::SuiteFlag;

    #[test]
    fn every_symptom_names_scenarios_that_exist() {
        let all = SuiteFlag::default().matching(&[], &Default::default()).unwrap();
        for name in super::symptoms().iter().flat_map(|symptom| &symptom.scenarios) {
            let prefix = format!("{name}/");
            assert!(all.iter().any(|entry| entry.case.id.starts_with(&prefix)), "{name}");
        }
    }
}
