//! The text that every format of a scorecard shares.

use shakedown_model::cluster::OWN;
use shakedown_model::conformance::Requirement;
use shakedown_model::conformance::Shortfall;
use shakedown_model::conformance::{Grade, Score, Scorecard};
use shakedown_model::results::CaseResult;

use crate::status::{full_explanation, sandboxes};
use crate::text::{counted, shortened};

const MAX_EVIDENCE_LINES: usize = 30;
pub const LEVELS: &str =
    "The levels MUST, SHOULD and MAY are assigned by Shakedown, not by the upstream project.";

/// The headings of the two columns of grades. The second is empty for a tool that is not pinned.
pub fn columns(card: &Scorecard) -> [String; 2] {
    let tested = if card.version == OWN { "your build" } else { &card.version };
    [
        tested.into(),
        card.pinned_version.as_ref().map(|version| format!("pinned {version}")).unwrap_or_default(),
    ]
}

pub fn title(card: &Scorecard) -> String {
    format!("Conformance of {} ({})", card.tool, columns(card)[0])
}

pub fn result(score: &Score) -> String {
    let is_known = score.known_failure && score.mark.grade == Grade::Fail;
    let mut remarks = if is_known { vec!["known"] } else { Vec::new() };
    remarks.extend(score.defence.as_deref());
    if remarks.is_empty() {
        score.mark.grade.to_string()
    } else {
        format!("{} ({})", score.mark.grade, remarks.join(", "))
    }
}

/// The scores, grouped by profile name.
pub fn by_profile(card: &Scorecard) -> impl Iterator<Item = (&str, &[Score])> {
    card.requirements
        .chunk_by(|a, b| a.requirement.profile == b.requirement.profile)
        .map(|scores| (scores[0].requirement.profile.as_str(), scores))
}

/// The scores that failed, or that have cases and were not tested.
pub fn needing_attention(card: &Scorecard) -> impl Iterator<Item = &Score> {
    card.requirements.iter().filter(|score| match score.mark.grade {
        Grade::Fail => true,
        Grade::NotTested => !score.mark.cases.is_empty() && !score.known_failure,
        Grade::Pass => false,
    })
}

/// Why a requirement did not pass, and the command that reproduces the result.
pub fn evidence(card: &Scorecard, score: &Score) -> String {
    let Some(case) = card.cases_of(score).next() else {
        return score.mark.reason.clone().unwrap_or_default();
    };
    let replay = format!("To reproduce: {}", score.replay);
    if let Some(Shortfall { expected, found }) = &score.shortfall {
        let design =
            score.requirement.by_design.get(&card.tool).map(|why| format!("By design: {why}\n"));
        let found = shortened(found, MAX_EVIDENCE_LINES).replace('\n', "\n  ");
        return format!(
            "Expected: {expected}\nFound: {found}\n{}{replay}",
            design.unwrap_or_default()
        );
    }
    let details = shortened(&full_explanation(case), MAX_EVIDENCE_LINES);
    let reason = score.mark.reason.iter().filter(|reason| !details.contains(*reason));
    let parts = [
        format!("{}.", case.info.story.title),
        reason.map(|reason| format!("Not tested, because {reason}.")).collect(),
        details,
        replay,
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The command that runs one case, even if its version is not in the scenario's matrix.
pub fn command(requirement: &Requirement, case: &CaseResult) -> String {
    let chosen =
        requirement.tool_under_test(&case.info).map(|tool| match case.info.tools[tool].as_str() {
            OWN => format!(" --tool {tool}=PATH"),
            version => format!(" --tool {tool}@{version}"),
        });
    format!("shakedown run {}{}", case.info.id, chosen.unwrap_or_default())
}

/// The closing sentences.
pub fn totals(card: &Scorecard) -> Vec<String> {
    let ids = |predicate: &dyn Fn(&Score) -> bool| {
        let found = card.requirements.iter().filter(|score| predicate(score));
        found.map(|score| score.requirement.id.as_str()).collect::<Vec<_>>()
    };
    let [pass, fail, untested] = [Grade::Pass, Grade::Fail, Grade::NotTested]
        .map(|grade| ids(&|score| score.mark.grade == grade).len());
    let all = counted(card.requirements.len(), "requirement");
    let mut lines = vec![format!("{all}: {pass} pass, {fail} fail, {untested} not tested.")];
    let lists = [
        ("Failed MUST", ids(&Score::is_breach)),
        (
            "Regressions from the pinned version",
            ids(&|score| (score.mark.grade, score.pinned) == (Grade::Fail, Grade::Pass)),
        ),
        (
            "Fixed since the pinned version",
            ids(&|score| (score.mark.grade, score.pinned) == (Grade::Pass, Grade::Fail)),
        ),
        (
            "Not tested because of an error or an inconclusive run",
            ids(&|score| card.is_in_doubt(score)),
        ),
        ("Known failures that now pass, so remove them from the file", ids(&Score::is_fixed)),
    ];
    let lists = lists.iter().filter(|(_, ids)| !ids.is_empty());
    lines.extend(lists.map(|(label, ids)| format!("{label}: {}.", ids.join(", "))));
    lines.push(identity(card));
    lines.push(LEVELS.into());
    lines.extend(sandboxes(&card.results.cases).map(|line| format!("{line}.")));
    lines
}

fn identity(card: &Scorecard) -> String {
    let mut line = format!("Scored on {} by Shakedown {}.", card.date, env!("CARGO_PKG_VERSION"));
    if let Some(binary) = &card.binary {
        if let Some(version) = &binary.version {
            line += &format!(" The binary reports `{version}`.");
        }
        line += &format!(" Its SHA-256 is {}.", binary.sha256);
    }
    line
}

/// The requirement's source, if that is safe to link to. In a user's requirement it may be any text.
pub fn link(requirement: &Requirement) -> Option<&str> {
    let source = requirement.ground.as_str();
    (source.starts_with("https://") && !source.contains([' ', '\n', '|', ')', '<']))
        .then_some(source)
}

/// The grade of the pinned version, if there is one.
pub fn pinned(card: &Scorecard, score: &Score) -> String {
    card.pinned_version.as_ref().map(|_| score.pinned.to_string()).unwrap_or_default()
}
