//! A scorecard for a GitHub step summary.

use shakedown_model::conformance::Scorecard;

use super::words;
use crate::markdown::{escaped, fenced};

/// The totals, a table for each profile, and the evidence for each failed or untested requirement.
pub fn markdown(card: &Scorecard) -> String {
    let [tested, pinned] = words::columns(card);
    let mut text = format!("## {}\n\n", escaped(&words::title(card)));
    text.extend(words::totals(card).iter().map(|line| format!("- {}\n", escaped(line))));
    for (profile, scores) in words::by_profile(card) {
        text += &format!(
            "\n| {} | Level | {tested} | {pinned} | |\n|---|---|---|---|---|\n",
            escaped(profile)
        );
        for score in scores {
            let requirement = &score.requirement;
            let bold = if score.is_breach() { "**" } else { "" };
            let name = words::link(requirement)
                .map_or(requirement.id.clone(), |link| format!("[{}]({link})", requirement.id));
            text += &format!(
                "| {} | {} | {bold}{}{bold} | {} | {} |\n",
                name,
                requirement.level,
                words::result(score),
                words::pinned(card, score),
                escaped(&requirement.says)
            );
        }
    }
    for score in words::needing_attention(card) {
        let evidence = fenced(&words::evidence(card, score));
        text += &format!("\n**{}**: {}\n\n{evidence}", score.requirement.id, words::result(score));
    }
    text
}
