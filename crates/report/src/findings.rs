//! Findings, notes and untested items, split into the parts that every format shows.

use indexmap::IndexMap;
use shakedown_judge::messages::listed;
use shakedown_model::finding::Finding;
use shakedown_model::results::Results;

pub const FIX: &str = "The fix";
pub const CHECKED_FIX: &str = "The fix, with which it passed under the same faults";

/// The known findings if `known`, or else the new ones, grouped by check, cause and fix.
pub fn groups<'a>(
    all: impl IntoIterator<Item = &'a Finding>,
    known: bool,
) -> Vec<Vec<&'a Finding>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for finding in all.into_iter().filter(|finding| finding.known == known) {
        groups.entry((&finding.check, &finding.cause, &finding.fix)).or_default().push(finding);
    }
    groups.into_values().collect()
}

/// The finding's location, if it has one, and the first line of its message.
pub fn heading(finding: &Finding) -> String {
    let sentence = finding.says.lines().next().unwrap_or_default();
    let remark = if finding.already_there { "Already there at the merge base. " } else { "" };
    let heading = placed(finding.place.as_deref(), &format!("{remark}{sentence}"));
    if finding.is_incomplete() { format!("incomplete: {heading}") } else { heading }
}

fn placed(place: Option<&str>, text: &str) -> String {
    // Most commands have only one line.
    let place = place.filter(|place| *place != "command:1");
    place.map_or(text.into(), |place| format!("{place}: {text}"))
}

/// The titled sections that follow the heading of the group's first finding.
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
        (
            "Likewise",
            group[1..].iter().map(|finding| heading(finding)).collect::<Vec<_>>().join("\n"),
        ),
        (if first.fix_checked { CHECKED_FIX } else { FIX }, first.fix.clone()),
        ("Shown by", format!("{} {with}", first.faults.join(", ")).trim().into()),
        ("Id", group.iter().map(|finding| finding.id.as_str()).collect::<Vec<_>>().join("\n")),
    ];
    sections.into_iter().filter(|(_, body)| !body.is_empty()).collect()
}

/// One finding as plain text.
pub fn text(finding: &Finding) -> String {
    let section = |(title, body)| format!("\n\n{title}:\n{body}");
    crate::text::plain(
        &(heading(finding) + &sections(&[finding]).into_iter().map(section).collect::<String>()),
    )
}

/// The known failures, the notes, what was not tested and the images. Each line comes with the name of its check.
pub fn remarks(results: &Results) -> Vec<(&'static str, Vec<(&str, String)>)> {
    let known = results
        .with_ids()
        .filter(|finding| finding.known)
        .map(|finding| (&*finding.check, format!("{} ({})", heading(finding), finding.id)));
    let notes =
        results.notes.iter().map(|note| (&*note.check, placed(note.place.as_deref(), &note.says)));
    let not_tested = results.not_tested.iter().map(|gap| (&*gap.check, gap.says.clone()));
    let images: indexmap::IndexSet<_> =
        results.images.iter().map(|used| (&*used.check, used.image.clone())).collect();
    let lists: [(_, Vec<_>); 4] = [
        ("Known failures", known.collect()),
        ("Notes", notes.collect()),
        ("Not tested", not_tested.collect()),
        (IMAGES, images.into_iter().collect()),
    ];
    lists.into_iter().filter(|(_, list)| !list.is_empty()).collect()
}

pub const IMAGES: &str = "Images";
