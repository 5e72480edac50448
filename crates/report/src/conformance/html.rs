//! An HTML table of requirements against versions, in which each cell links to its cases.

use maud::{Markup, html};
use shakedown_model::conformance::{Board, Grade, Level, Mark, Requirement, Scorecard};
use shakedown_model::results::CaseResult;
use shakedown_model::verdict::Verdict;

use super::text;
use crate::html::page;
use crate::text::plain;

const CSS: &str = include_str!("grades.css");

/// One build of a tool, beside the newest pinned version.
pub fn html(card: &Scorecard) -> String {
    let body = html! {
        header {
            h1 { (text::title(card)) }
            @for line in text::totals(card) { p { (page::prose(&line)) } }
        }
        @for (profile, scores) in text::by_profile(card) {
            table.grades {
                thead { tr { th { (profile) } @for column in text::columns(card) { th { (column) } } } }
                tbody {
                    @for score in scores {
                        tr {
                            (heading(&score.requirement))
                            td { (cell(&score.requirement, &score.mark, &score.requirement.id, &text::result(score))) }
                            @if card.pinned_version.is_some() {
                                td { span class=(chip(&score.requirement, score.pinned)) { (score.pinned) } }
                            }
                        }
                    }
                }
            }
        }
        @for score in card.requirements.iter().filter(|score| !score.mark.cases.is_empty()) {
            (stories(&score.requirement.id, &text::columns(card)[0], &score.requirement, &score.mark, &card.results.cases, Some(text::evidence(card, score))))
        }
    };
    page::whole(&text::title(card), CSS, body)
}

/// Every recorded version of every tool.
pub fn scoreboard(boards: &[Board]) -> String {
    const TITLE: &str = "What does each version survive?";
    let body = html! {
        header {
            h1 { (TITLE) }
            p {
                "Shakedown injects one fault, runs a real, unmodified tool, and records what the tool does. "
                "A tool that fails a MUST gives a wrong result. One that fails a SHOULD gives up where it could have continued. "
                "Select a result to see its details and the command that reproduces it. "
                (text::LEVELS)
            }
        }
        nav aria-label="Tools" { @for board in boards { a href={ "#" (board.tool) } { (board.tool) } } }
        @for board in boards { (section(board)) }
    };
    page::whole(TITLE, CSS, body)
}

fn section(board: &Board) -> Markup {
    let anchor = |requirement: &Requirement, version: &str| {
        format!("{}-{version}-{}", board.tool, requirement.id)
    };
    let versions = || board.versions.iter().rev();
    html! {
        section id=(board.tool) {
            h2 { (board.tool) }
            table.grades {
                thead { tr { th { "Requirement" } th { "Tested versions" } } }
                tbody { @for requirement in &board.requirements { tr {
                    (heading(requirement))
                    td.versions { @for (version, cases) in versions() {
                        @let mark = Mark::of(requirement, cases);
                        @let defence = if mark.grade == Grade::Fail { requirement.defence(&board.tool, version) } else { None };
                        @let remark = defence.map(|defence| format!(" ({defence})")).unwrap_or_default();
                        @if has_run(&mark, cases) {
                            (cell(requirement, &mark, &anchor(requirement, version), &format!("{version} {}{remark}", mark.grade))) " "
                        }
                    } }
                } } }
            }
            @for requirement in &board.requirements {
                @for (version, cases) in versions() {
                    @let mark = Mark::of(requirement, cases);
                    @if has_run(&mark, cases) { (stories(&anchor(requirement, version), &format!("{} {version}", board.tool), requirement, &mark, cases, None)) }
                }
            }
        }
    }
}

fn has_run(mark: &Mark, cases: &[CaseResult]) -> bool {
    cases.iter().any(|case| case.verdict != Verdict::NotRun && mark.cases.contains(&case.info.id))
}

fn heading(requirement: &Requirement) -> Markup {
    html! { th { (requirement.says) br; small { (requirement.level) " · " a href=[text::link(requirement)] { (requirement.id) } } } }
}

fn chip(requirement: &Requirement, grade: Grade) -> &'static str {
    match (grade, requirement.level) {
        (Grade::Pass, _) => "chip survives",
        (Grade::Fail, Level::Must) => "chip failed",
        (Grade::Fail, Level::Should | Level::May) => "chip exposed",
        (Grade::NotTested, _) => "chip not-run",
    }
}

fn cell(requirement: &Requirement, mark: &Mark, anchor: &str, text: &str) -> Markup {
    let link = if mark.cases.is_empty() { None } else { Some(format!("#{anchor}")) };
    html! { a class=(chip(requirement, mark.grade)) href=[link] title=[&mark.reason] { (text) } }
}

/// The details of one cell, hidden until the cell is clicked.
fn stories(
    anchor: &str,
    build: &str,
    requirement: &Requirement,
    mark: &Mark,
    cases: &[CaseResult],
    evidence: Option<String>,
) -> Markup {
    let find = |id: &String| cases.iter().find(|case| case.info.id == *id);
    html! {
        aside id=(anchor) {
            // No element has this id, so the page stays where it is.
            a.close href="#closed" { "Close" }
            h3 { span class=(chip(requirement, mark.grade)) { (mark.grade) } " " (build) ": " (requirement.id) }
            p { (requirement.level) ": " (requirement.says) }
            @if let Some(reason) = &mark.reason { p.warning { "Not tested: " (reason) "." } }
            @if let Some(evidence) = &evidence { pre { (plain(evidence)) } }
            @for case in mark.cases.iter().filter_map(find) {
                (page::story(case))
                @if evidence.is_none() { pre.command { (text::command(requirement, case)) } }
            }
        }
    }
}
