//! A scorecard as columns of text.

use console::{Style, style};
use shakedown_model::conformance::{Grade, Score, Scorecard};

use super::text;
use crate::text::indented;

/// The table, the evidence for each failed or untested requirement, and the totals.
pub fn terminal(card: &Scorecard) -> String {
    let [tested, pinned] = text::columns(card);
    let id_width =
        card.requirements.iter().map(|score| score.requirement.id.len()).max().unwrap_or(0);
    let tested_width = card
        .requirements
        .iter()
        .map(|score| text::result(score).len())
        .fold(tested.len(), usize::max);
    let pinned_width = if pinned.is_empty() { 0 } else { pinned.len().max(10) };
    let mut text = format!("{}\n", style(text::title(card)).bold());
    for (profile, scores) in text::by_profile(card) {
        let heading = format!("{profile:0$}  {tested:tested_width$}  {pinned}", id_width + 10);
        text += &format!("\n{}\n", style(heading).bold());
        for score in scores {
            let requirement = &score.requirement;
            text += &format!(
                "  {:id_width$}  {:6}  {:tested_width$}  {:pinned_width$}  {}\n",
                requirement.id,
                requirement.level,
                colour(score).apply_to(text::result(score)),
                text::pinned(card, score),
                style(&requirement.says).dim(),
            );
        }
    }
    for score in text::needing_attention(card) {
        let heading = format!("{}: {}", score.requirement.id, text::result(score));
        let evidence = indented(&text::evidence(card, score), 2);
        text += &format!("\n{}\n{evidence}", colour(score).apply_to(heading));
    }
    format!("{text}\n{}\n", text::totals(card).join("\n"))
}

fn colour(score: &Score) -> Style {
    match score.mark.grade {
        _ if score.is_breach() => Style::new().red().bold(),
        Grade::Fail => Style::new().yellow(),
        Grade::Pass => Style::new().green(),
        Grade::NotTested => Style::new().dim(),
    }
}
