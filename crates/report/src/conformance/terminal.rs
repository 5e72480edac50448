//! A scorecard as columns of text.

use console::{Style, style};
use shakedown_model::conformance::{Grade, Score, Scorecard};

use super::words;
use crate::text::indented;

/// The table, the evidence for what needs the reader, and the totals.
pub fn terminal(card: &Scorecard) -> String {
    let [tested, pinned] = words::columns(card);
    let widest = card.requirements.iter().map(|it| it.requirement.id.len()).max().unwrap_or(0);
    let (first, second) = (
        card.requirements.iter().map(|it| words::result(it).len()).fold(tested.len(), usize::max),
        if pinned.is_empty() { 0 } else { pinned.len().max(10) },
    );
    let mut text = format!("{}\n", style(words::title(card)).bold());
    for (profile, scores) in words::by_profile(card) {
        let heading = format!("{profile:0$}  {tested:first$}  {pinned}", widest + 10);
        text += &format!("\n{}\n", style(heading).bold());
        for score in scores {
            let it = &score.requirement;
            text += &format!(
                "  {:widest$}  {:6}  {:first$}  {:second$}  {}\n",
                it.id,
                it.level,
                colour(score).apply_to(words::result(score)),
                words::pinned(card, score),
                style(&it.says).dim(),
            );
        }
    }
    for score in words::needing_reader(card) {
        let heading = format!("{}: {}", score.requirement.id, words::result(score));
        let evidence = indented(&words::evidence(card, score), 2);
        text += &format!("\n{}\n{evidence}", colour(score).apply_to(heading));
    }
    format!("{text}\n{}\n", words::totals(card).join("\n"))
}

fn colour(score: &Score) -> Style {
    match score.mark.grade {
        _ if score.is_breach() => Style::new().red().bold(),
        Grade::Fail => Style::new().yellow(),
        Grade::Pass => Style::new().green(),
        Grade::NotTested => Style::new().dim(),
    }
}
