//! A scorecard for a GitHub step summary.

use shakedown_model::conformance::Scorecard;

use super::text;
use crate::markdown::{escaped, fenced};

/// The totals, a table for each profile, and the evidence for each failed or untested requirement.
pub fn markdown(card: &Scorecard) -> String {
    let [tested, pinned] = text::columns(card);
    let mut text = format!("## {}\n\n", escaped(&text::title(card)));
    text.extend(text::totals(card).iter().map(|line| format!("- {}\n", escaped(line))));
    for (profile, scores) in text::by_profile(card) {
        text += &format!(
            "\n| {} | Level | {tested} | {pinned} | |\n|---|---|---|---|---|\n",
            escaped(profile)
        );
        for score in scores {
            let requirement = &score.requirement;
            let bold = if score.is_breach() { "**" } else { "" };
            let name = text::link(requirement)
                .map_or(requirement.id.clone(), |link| format!("[{}]({link})", requirement.id));
            text += &format!(
                "| {} | {} | {bold}{}{bold} | {} | {} |\n",
                name,
                requirement.level,
                text::result(score),
                text::pinned(card, score),
                escaped(&requirement.says)
            );
        }
    }
    for score in text::needing_attention(card) {
        let evidence = fenced(&text::evidence(card, score));
        text += &format!("\n**{}**: {}\n\n{evidence}", score.requirement.id, text::result(score));
    }
    text
}
