//! A scorecard for a GitHub step summary.

use shakedown_model::conformance::Scorecard;

use super::words;
use crate::markdown::{escaped, fenced};

/// The totals, a table for each profile, and the evidence for what needs the reader.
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
            let (it, bold) = (&score.requirement, if score.is_breach() { "**" } else { "" });
            let name = words::link(it).map_or(it.id.clone(), |link| format!("[{}]({link})", it.id));
            text += &format!(
                "| {} | {} | {bold}{}{bold} | {} | {} |\n",
                name,
                it.level,
                words::result(score),
                words::pinned(card, score),
                escaped(&it.says)
            );
        }
    }
    for score in words::needing_reader(card) {
        let evidence = fenced(&words::evidence(card, score));
        text += &format!("\n**{}**: {}\n\n{evidence}", score.requirement.id, words::result(score));
    }
    text
}
