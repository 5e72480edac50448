//! Findings, notes and what was not tested, in the parts that every format shows.

use shakedown_model::finding::Finding;
use shakedown_model::results::Results;

pub const FIX: &str = "The fix";
pub const CHECKED_FIX: &str = "The fix, with which it passed under the same faults";

/// Its place, if that is known, and its sentence.
pub fn heading(finding: &Finding) -> String {
    let sentence = finding.says.lines().next().unwrap_or_default();
    // Most commands have no other line.
    let place = finding.place.as_ref().filter(|it| *it != "command:1");
    place.map_or(sentence.into(), |place| format!("{place}: {sentence}"))
}

/// The rest, under titles.
pub fn sections(finding: &Finding) -> Vec<(&'static str, String)> {
    let error = finding.says.split_once('\n').map_or("", |(_, error)| error);
    let sections = [
        ("The error", error.into()),
        (if finding.fix_checked { CHECKED_FIX } else { FIX }, finding.fix.clone()),
        ("Shown by", finding.faults.join(", ")),
        ("Id", finding.id.clone()),
    ];
    sections.into_iter().filter(|(_, body)| !body.is_empty()).collect()
}

/// The notes and what was not tested, each under its title as the name of its check and its words.
pub fn remarks(results: &Results) -> Vec<(&'static str, Vec<(&str, &str)>)> {
    let notes = results.notes.iter().map(|it| (&*it.check, &*it.says));
    let not_tested = results.not_tested.iter().map(|it| (&*it.check, &*it.says));
    let lists: [(_, Vec<_>); 2] =
        [("Notes", notes.collect()), ("Not tested", not_tested.collect())];
    lists.into_iter().filter(|(_, list)| !list.is_empty()).collect()
}
