//! What every format says of a scorecard.

use shakedown_model::cluster::OWN;
use shakedown_model::conformance::Requirement;
use shakedown_model::conformance::Shortfall;
use shakedown_model::conformance::{Grade, Score, Scorecard};
use shakedown_model::results::CaseResult;

use crate::status::{particulars, seals};
use crate::text::{counted, shortened};

const LONGEST_EVIDENCE: usize = 30;
pub const LEVELS: &str = "The levels MUST, SHOULD and MAY are Shakedown's own judgement, and not that of the tool's makers.";

/// The headings of the two columns of grades. The second is empty for a tool that is not pinned.
pub fn columns(card: &Scorecard) -> [String; 2] {
    let tested = if card.version == OWN { "your build" } else { &card.version };
    [
        tested.into(),
        card.pinned_version.as_ref().map(|it| format!("pinned {it}")).unwrap_or_default(),
    ]
}

pub fn title(card: &Scorecard) -> String {
    format!("Conformance of {} ({})", card.tool, columns(card)[0])
}

pub fn result(score: &Score) -> String {
    let is_known = score.known_failure && score.mark.grade == Grade::Fail;
    let remarks =
        Vec::from_iter(is_known.then_some("known").into_iter().chain(score.defence.as_deref()));
    match remarks.is_empty() {
        true => score.mark.grade.to_string(),
        false => format!("{} ({})", score.mark.grade, remarks.join(", ")),
    }
}

/// The lines under each profile's name.
pub fn by_profile(card: &Scorecard) -> impl Iterator<Item = (&str, &[Score])> {
    card.requirements
        .chunk_by(|a, b| a.requirement.profile == b.requirement.profile)
        .map(|scores| (scores[0].requirement.profile.as_str(), scores))
}

/// The lines that a reader must look into.
pub fn needing_reader(card: &Scorecard) -> impl Iterator<Item = &Score> {
    card.requirements.iter().filter(|score| match score.mark.grade {
        Grade::Fail => true,
        Grade::NotTested => !score.mark.cases.is_empty() && !score.known_failure,
        Grade::Pass => false,
    })
}

/// Why a line did not pass, and the command that shows it again.
pub fn evidence(card: &Scorecard, score: &Score) -> String {
    let Some(case) = card.cases_of(score).next() else {
        return score.mark.reason.clone().unwrap_or_default();
    };
    let again = format!("To see it again: {}", score.replay);
    if let Some(Shortfall { expected, found }) = &score.shortfall {
        let design =
            score.requirement.by_design.get(&card.tool).map(|why| format!("By design: {why}\n"));
        let found = shortened(found, LONGEST_EVIDENCE).replace('\n', "\n  ");
        return format!(
            "Expected: {expected}\nFound: {found}\n{}{again}",
            design.unwrap_or_default()
        );
    }
    let details = shortened(&particulars(case), LONGEST_EVIDENCE);
    let reason = score.mark.reason.iter().filter(|reason| !details.contains(*reason));
    let parts = [
        format!("{}.", case.info.story.title),
        reason.map(|reason| format!("It was not tested, because {reason}.")).collect(),
        details,
        again,
    ];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
}

/// The command that runs one case, in the matrix or not.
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
    let ids = |is_it: &dyn Fn(&Score) -> bool| {
        let found = card.requirements.iter().filter(|it| is_it(it));
        Vec::from_iter(found.map(|it| it.requirement.id.as_str()))
    };
    let [pass, fail, untested] = [Grade::Pass, Grade::Fail, Grade::NotTested]
        .map(|grade| ids(&|it| it.mark.grade == grade).len());
    let all = counted(card.requirements.len(), "requirement");
    let mut lines = vec![format!("{all}: {pass} pass, {fail} fail, {untested} not tested.")];
    let lists = [
        ("Failed MUST", ids(&Score::is_breach)),
        (
            "Passed by the pinned version, and failed here",
            ids(&|it| (it.mark.grade, it.pinned) == (Grade::Fail, Grade::Pass)),
        ),
        (
            "Failed by the pinned version, and passed here",
            ids(&|it| (it.mark.grade, it.pinned) == (Grade::Pass, Grade::Fail)),
        ),
        ("Not tested because a run broke", ids(&|it| card.is_in_doubt(it))),
        ("Known failures that now pass, so remove them from the file", ids(&Score::is_mended)),
    ];
    let lists = lists.iter().filter(|(_, ids)| !ids.is_empty());
    lines.extend(lists.map(|(words, ids)| format!("{words}: {}.", ids.join(", "))));
    lines.push(identity(card));
    lines.push(LEVELS.into());
    lines.extend(seals(&card.results.cases).map(|line| format!("{line}.")));
    lines
}

fn identity(card: &Scorecard) -> String {
    let mut line =
        format!("It was scored on {} by Shakedown {}.", card.date, env!("CARGO_PKG_VERSION"));
    if let Some(binary) = &card.binary {
        line.extend(binary.version.iter().map(|it| format!(" The binary says `{it}`.")));
        line += &format!(" Its SHA-256 is {}.", binary.sha256);
    }
    line
}

/// Its ground, if that is safe to link to. A user's own may be any text.
pub fn link(requirement: &Requirement) -> Option<&str> {
    let ground = requirement.ground.as_str();
    (ground.starts_with("https://") && !ground.contains([' ', '\n', '|', ')', '<']))
        .then_some(ground)
}

/// The grade of the pinned version, if there is one.
pub fn pinned(card: &Scorecard, score: &Score) -> String {
    card.pinned_version.as_ref().map(|_| score.pinned.to_string()).unwrap_or_default()
}
