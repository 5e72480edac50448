//! Draws the fault against the subject's requests, the control beside the faulted run.

use maud::{Markup, html};
use shakedown_model::journal::{Answer, Entry, Event, Phase, summary};
use shakedown_model::results::Timelines;

use crate::text::one_line;

const WIDTH: f64 = 600.0;
const LABEL_WIDTH: f64 = 84.0;
const MAX_LISTED: usize = 30;

pub fn both(timelines: &Timelines) -> Markup {
    let runs = [("Control", &timelines.control), ("With the fault", &timelines.faulted)];
    // Both runs use one scale, so that a wait shows as a longer line.
    let longest =
        runs.iter().map(|(_, entries)| duration_millis(entries)).max().unwrap_or_default().max(1);
    html! {
        div.runs {
            @for (title, entries) in runs.iter().filter(|(_, entries)| !entries.is_empty()) {
                figure {
                    figcaption { (title) " " small { (format!("{:.1} s", duration_millis(entries) as f64 / 1000.0)) } }
                    (drawing(entries, longest))
                    ol { @for line in summary::story(entries, MAX_LISTED) { li { (one_line(&line)) } } }
                }
            }
        }
        @if runs.iter().any(|(_, entries)| !entries.is_empty()) {
            p.legend {
                span.good { "request succeeded" } span.bad { "request failed" }
                span.routine { "routine request" } span.held { "fault active" }
            }
        }
    }
}

fn duration_millis(entries: &[Entry]) -> u64 {
    entries
        .first()
        .zip(entries.last())
        .map_or(0, |(first, last)| last.millis.saturating_sub(first.millis))
}

fn drawing(entries: &[Entry], longest: u64) -> Markup {
    let x = |entry: &Entry| {
        (LABEL_WIDTH
            + (WIDTH - LABEL_WIDTH - 8.0) * entry.millis.saturating_sub(entries[0].millis) as f64
                / longest as f64)
            .round()
    };
    let end_of = |target: &str| {
        let released = |entry: &&Entry| matches!(&entry.event, Event::Fault(fault) if fault.phase == Phase::Released && fault.target == target);
        entries.iter().find(released).or(entries.last()).map_or(0.0, x)
    };
    html! {
        svg viewBox={ "0 0 " (WIDTH) " 66" } role="img" aria-label="The fault and the requests, over time" {
            @for (lane, y) in [("steps", 14), ("requests", 36), ("fault", 58)] {
                text x="0" y=(y) { (lane) }
                line x1=(LABEL_WIDTH) x2=(WIDTH) y1=(y - 4) y2=(y - 4) {}
            }
            @for entry in entries {
                @let tooltip = html! { title { (one_line(&entry.event.to_string())) } };
                @match &entry.event {
                    Event::Step(_) => rect.step x=(x(entry)) y="2" width="3" height="16" { (tooltip) },
                    Event::Fault(event) if event.phase == Phase::Fired => {
                        rect.held x=(x(entry)) y="47" width=((end_of(&event.target) - x(entry)).max(4.0)) height="14" { (tooltip) }
                    },
                    Event::Fault(_) => circle.released cx=(x(entry)) cy="54" r="5" { (tooltip) },
                    event => circle class=(request_class(event)) cx=(x(entry)) cy="32" r="4" { (tooltip) },
                }
            }
        }
    }
}

fn request_class(event: &Event) -> &'static str {
    match event {
        _ if !summary::matters(event) => "routine",
        Event::Api(request) if request.succeeded() => "good",
        Event::Played(played) if played.request.succeeded() => "good",
        Event::Registry(request) if matches!(request.answer, Answer::Status(..400)) => "good",
        _ => "bad",
    }
}
