//! Snapshot files, in the form that insta reads and writes.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::regex;
use crate::yaml;

/// The ending of an accepted snapshot's file name.
pub const ACCEPTED: &str = ".snap";
/// The ending of a snapshot that waits for review.
pub const PENDING: &str = ".snap.new";
/// The directory, beside a scenario file, that holds its snapshots.
pub const FOLDER: &str = "snapshots";

/// Lines as an earlier release wrote them, and as this one does.
const REWORDED: [(&str, &str); 5] = [
    (", and the clean run leaves no such object", ", and the control leaves no such object"),
    (" is set, and the clean run leaves it out", " is set, and the control leaves it out"),
    (" that it has in every clean run", " that it has in every control"),
    ("\n  - the world - changed before the steps\n", "\n  - the extra steps ran first\n"),
    (
        "\n  - the world - changed during the steps\n",
        "\n  - the extra steps ran in the background\n",
    ),
];

/// Under a delay that is described so, an earlier release also wrote how a watch or a read had ended it.
const BEYOND_CONTROL: &str = "a request is repeated more than in the control";
static RELEASE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^  - .* - released by (a watch|repeated reads)\n"));

/// A snapshot file's text for the outcome `body` of the case `id`.
pub fn render(id: &str, body: &str) -> String {
    let header = yaml::write(&serde_json::json!({"description": id})).unwrap_or_default();
    format!("---\n{header}---\n{}\n", body.trim_end())
}

/// The name, with no extension, of the snapshot file of the case `id`.
pub fn name(id: &str) -> String {
    id.split_once('/').map_or(id, |(_family, rest)| rest).replace('/', "__")
}

/// The id of the case that a snapshot file was recorded for.
pub fn id(file: &str) -> Option<String> {
    let header = file.split_once("---")?.1.split_once("\n---")?.0;
    yaml::read::<serde_json::Value>(header).ok()?["description"].as_str().map(Into::into)
}

/// The outcome in a snapshot file, whatever line endings it was checked out with, in this release's wording.
pub fn body(file: &str) -> String {
    let text = file.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let text = REWORDED.iter().fold(text, |text, (old, new)| text.replace(old, new));
    let text = if text.contains(BEYOND_CONTROL) {
        RELEASE.replace_all(&text, "").into_owned()
    } else {
        text
    };
    let below_header = text.strip_prefix("---\n").and_then(|rest| rest.split_once("---\n"));
    format!("{}\n", below_header.map_or(text.as_str(), |(_, body)| body).trim_end())
}

#[cfg(test)]
mod tests {
    use crate::outcome::{Outcome, RunRecord};

    /// The file is a copy of one that the released commit recorded. Never edit it.
    #[rstest::rstest]
    #[case::a_reworded_label(|run: &mut RunRecord| run.checks[0].check = "reworded".into(), true)]
    #[case::another_failure(|run: &mut RunRecord| run.checks[0].failed[0].push('s'), false)]
    #[case::no_failure(|run: &mut RunRecord| run.checks[0].failed.clear(), false)]
    #[case::one_more_check(|run: &mut RunRecord| run.checks.push(Default::default()), false)]
    #[case::no_check(|run: &mut RunRecord| run.checks.clear(), false)]
    #[case::another_output(|run: &mut RunRecord| run.steps[0].output.push('x'), false)]
    fn a_released_snapshot_matches_if_only_a_label_differs(
        #[case] change: fn(&mut RunRecord),
        #[case] matches: bool,
    ) {
        let snapshot = super::body(include_str!("released/0dc6d55.snap"));
        let mut outcome = Outcome::from_yaml(&snapshot).unwrap();
        change(outcome.faulted.as_mut().unwrap());
        assert_eq!(outcome.matches(&snapshot), matches);
    }

    #[rstest::rstest]
    #[case("a request is repeated more than in the control", false)]
    #[case("a watch of 1s", true)]
    fn how_a_delay_ended_is_kept_only_where_chance_has_no_say(
        #[case] until: &str,
        #[case] is_kept: bool,
    ) {
        let file = format!(
            "faults:\n- a until {until}\nfaulted:\n  fault:\n  - a - released by a watch\n"
        );
        assert_eq!(super::body(&file).contains("released"), is_kept);
    }

    #[test]
    fn a_checkout_with_crlf_and_a_bom_holds_the_same_outcome() {
        let body = "format: 1\noutput: |-\n  ---\n  x\n";
        let file = super::render("a/b", body);
        assert_eq!(super::body(&file), body);
        assert_eq!(super::id(&file).as_deref(), Some("a/b"));
        assert_eq!(super::body(&format!("\u{feff}{}", file.replace('\n', "\r\n"))), body);
    }
}
