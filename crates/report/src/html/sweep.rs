//! Draws a sweep as a grid of requests against faults.

use std::collections::BTreeMap;

use maud::{Markup, html};
use shakedown_model::results::CaseResult;
use shakedown_model::sweep::Point;

use crate::text::one_line;

const LEGEND: [(&str, &str); 6] = [
    ("none", "the command succeeded, with the control's end state"),
    ("recovers", "the command failed, and a second run recovered"),
    ("wedged", "the command failed, and a second run did not recover"),
    ("silent", "the command exited 0, with a different end state"),
    ("doubt", "the runs were inconclusive"),
    ("unreached", "the request was never sent"),
];

/// One grid for each check that has been swept.
pub fn all(cases: &[CaseResult]) -> Markup {
    let swept: Vec<_> = cases.iter().filter(|case| !case.points().is_empty()).collect();
    html! {
        @for cases in swept.chunk_by(|a, b| a.info.name == b.info.name) { (grid(cases)) }
    }
}

fn harm(point: &Point) -> String {
    let fallback = if point.doubt.is_some() { "doubt" } else { "unreached" };
    point.harm.map_or(fallback.into(), |harm| harm.to_string())
}

fn grid(cases: &[&CaseResult]) -> Markup {
    let mut positions = BTreeMap::new();
    let mut cells = BTreeMap::new();
    let mut forms = vec![Vec::new(); cases.len()];
    for (column, case) in cases.iter().enumerate() {
        for point in case.points() {
            positions.entry(&point.request).or_insert(point.position);
            cells.insert((&point.request, column, &point.form), point);
            forms[column].push(&point.form);
        }
        forms[column].sort();
        forms[column].dedup();
    }
    let mut requests: Vec<_> = positions.keys().copied().collect();
    requests.sort_by_key(|request| positions[request]);
    let columns = || {
        forms
            .iter()
            .enumerate()
            .flat_map(|(column, forms)| forms.iter().map(move |form| (column, *form)))
    };
    html! {
        section.sweep {
            h2 { "Sweep of " code { (one_line(&cases[0].info.story.title)) } }
            table {
                thead {
                    tr {
                        th rowspan="2" { "Request" }
                        @for (case, forms) in cases.iter().zip(&forms) {
                            th colspan=(forms.len()) { (one_line(case.info.fault.as_deref().unwrap_or_default())) }
                        }
                    }
                    tr { @for (_, form) in columns() { th { small { (one_line(form)) } } } }
                }
                tbody {
                    @for request in requests {
                        tr {
                            th { (one_line(request)) }
                            @for (column, form) in columns() {
                                td {
                                    @if let Some(point) = cells.get(&(request, column, form)) {
                                        span class={ "chip harm-" (harm(point)) } title={ "point " (point.id) } { (harm(point)) }
                                    }
                                }
                            }
                        }
                    }
                }
            }
            ul {
                @for (harm, meaning) in LEGEND {
                    @if cells.values().any(|point| self::harm(point) == harm) {
                        li { span class={ "chip harm-" (harm) } { (harm) } " " (meaning) }
                    }
                }
            }
        }
    }
}
