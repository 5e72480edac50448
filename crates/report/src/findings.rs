//! Findings, notes and what was not tested, in the parts that every format shows.

use indexmap::IndexMap;
use shakedown_judge::messages::listed;
use shakedown_model::finding::Finding;
use shakedown_model::results::Results;

pub const FIX: &str = "The fix";
pub const CHECKED_FIX: &str = "The fix, with which it passed under the same faults";

/// The findings that are known, or else the new ones. Those of one check, cause and fix are told as one.
pub fn groups<'a>(
    all: impl IntoIterator<Item = &'a Finding>,
    known: bool,
) -> Vec<Vec<&'a Finding>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for finding in all.into_iter().filter(|it| it.known == known) {
        groups.entry((&finding.check, &finding.cause, &finding.fix)).or_default().push(finding);
    }
    groups.into_values().collect()
}

/// Its place, if that is known, and its sentence.
pub fn heading(finding: &Finding) -> String {
    let sentence = finding.says.lines().next().unwrap_or_default();
    // Most commands have no other line.
    let place = finding.place.as_ref().filter(|it| *it != "command:1");
    place.map_or(sentence.into(), |place| format!("{place}: {sentence}"))
}

/// All but the heading of the first of `group`, under titles.
pub fn sections(group: &[&Finding]) -> Vec<(&'static str, String)> {
    let first = group[0];
    let error = first.says.split_once('\n').map_or("", |(_, error)| error);
    let with = if first.settings.is_empty() {
        String::new()
    } else {
        format!("with {}", listed(&first.settings))
    };
    let sections = [
        ("The error", error.into()),
        ("Likewise", Vec::from_iter(group[1..].iter().map(|it| heading(it))).join("\n")),
        (if first.fix_checked { CHECKED_FIX } else { FIX }, first.fix.clone()),
        ("Shown by", format!("{} {with}", first.faults.join(", ")).trim().into()),
        ("Id", Vec::from_iter(group.iter().map(|it| it.id.as_str())).join("\n")),
    ];
    sections.into_iter().filter(|(_, body)| !body.is_empty()).collect()
}

/// One finding as plain text.
pub fn text(finding: &Finding) -> String {
    let section = |(title, body)| format!("\n\n{title}:\n{body}");
    crate::text::plain(
        &(heading(finding) + &String::from_iter(sections(&[finding]).into_iter().map(section))),
    )
}

/// The known failures, the notes, what was not tested and the images. Each line comes with the name of its check.
pub fn remarks(results: &Results) -> Vec<(&'static str, Vec<(&str, String)>)> {
    let known = results
        .findings
        .iter()
        .filter(|it| it.known)
        .map(|it| (&*it.check, format!("{} ({})", heading(it), it.id)));
    let notes = results.notes.iter().map(|it| (&*it.check, it.says.clone()));
    let not_tested = results.not_tested.iter().map(|it| (&*it.check, it.says.clone()));
    let images = indexmap::IndexSet::<_>::from_iter(
        results.images.iter().map(|it| (&*it.check, it.image.clone())),
    );
    let lists: [(_, Vec<_>); 4] = [
        ("Known failures", known.collect()),
        ("Notes", notes.collect()),
        ("Not tested", not_tested.collect()),
        (IMAGES, images.into_iter().collect()),
    ];
    lists.into_iter().filter(|(_, list)| !list.is_empty()).collect()
}

pub const IMAGES: &str = "Images";
