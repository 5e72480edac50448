//! The parts that every page has. A page loads nothing and runs no script.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use shakedown_model::results::CaseResult;
use shakedown_model::verdict::Verdict;

use super::timeline;
use crate::diagnostic::{Diagnostic, HELP};
use crate::status::{explanation, headline, is_model};
use crate::text::plain;

/// `rules` is the CSS that only this page needs.
pub fn whole(title: &str, rules: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(rules)) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

pub fn diagnostic(diagnostic: &Diagnostic) -> Markup {
    html! {
        section.finding {
            h2 { (diagnostic.label()) }
            p { strong { (prose(&diagnostic.sentence)) } }
            @if let Some(place) = &diagnostic.place { p { "At " code { (plain(place)) } } }
            @if !diagnostic.evidence.is_empty() { pre { (plain(&diagnostic.evidence)) } }
            @for (label, value) in &diagnostic.fields {
                h4 { (label) }
                @if label.starts_with(HELP) && !value.contains('\n') { p { (prose(value)) } }
                @else { pre { (plain(value)) } }
            }
        }
    }
}

/// What a case is about, and what happened in it.
pub fn story(case: &CaseResult) -> Markup {
    let story = &case.info.story;
    let explanation = explanation(case);
    let credit = story.credit().filter(|(_, link)| link.starts_with("https://"));
    html! {
        h4 { (prose(&story.title)) }
        @if is_model(case) { p.warning { "Part of this case was simulated, so it says nothing about the real tool." } }
        @if case.verdict == Verdict::NotRun { p.warning { "This case did not run." } }
        dl {
            @for (term, text) in [("Result", &headline(case)), ("Subject", &story.about), ("Cause", &story.cause), ("Fix", &story.remedy)] {
                @if !text.is_empty() { dt { (term) } dd { (prose(text)) } }
            }
            @if let Some((relation, link)) = credit { dt { (relation) } dd { a href=(link) { (link) } } }
        }
        @if !explanation.is_empty() {
            h5 { @if case.outcome.is_some() { "Error" } @else { "Reason" } }
            pre.error { (explanation) }
        }
        @if let Some(diff) = crate::diff::of(case) {
            h5 {
                @match (&case.baseline, &case.expected) {
                    (Some(baseline), _) => { "Difference from " (plain(&baseline.id)) },
                    (None, Some(_)) if case.is_unstable => "Difference from its first run",
                    (None, Some(_)) => "Difference from the snapshot",
                    (None, None) => "New snapshot",
                }
                " " small { del { "- expected" } " " ins { "+ this run" } }
            }
            pre.diff { @for line in diff.split_inclusive('\n') {
                @if line.starts_with("+ ") { ins { (line) } }
                @else if line.starts_with("- ") { del { (line) } }
                @else { (line) }
            } }
        }
        (timeline::both(&case.timelines))
    }
}

/// Our own text, in which backticks mark code.
pub fn prose(text: &str) -> Markup {
    let text = plain(text);
    if text.matches('`').count() % 2 == 1 {
        return html! { (text) };
    }
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}
