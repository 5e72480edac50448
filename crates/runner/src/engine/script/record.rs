//! Writes a run down briefly, for its snapshot.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use shakedown_model::document::first_group;
use shakedown_model::journal::{Answer, Entry, Event, summary};
use shakedown_model::outcome::StepRecord;
use shakedown_model::pattern::regex;
use shakedown_model::redact::Redactor;
use shakedown_process::Output;

use super::stage::Stage;
use super::step::Done;

const MAX_LINES: usize = 12;
const MAX_LINE_LEN: usize = 500;
/// Of a huge output, only the two ends can reach a snapshot, so only they are worth redacting.
const MAX_LINES_READ: usize = 400;
/// Takes the place of a command's own text under `hide-output`.
const HIDDEN: &str = "[its output is in the logs]";

static ERROR: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)\b(error|fatal|failed)\b"));

pub(super) fn step(done: &Done, journal: &[Entry], stage: &Stage<'_>) -> Result<StepRecord> {
    let redactor = &stage.world.redactor();
    let wanted = stage.vars.fill_all(&stage.script.record.clone().unwrap_or_default())?;
    let entries = &journal[done.entries.clone()];
    let show = match &done.step.show {
        Some(pattern) => Some(Regex::new(&stage.vars.fill(pattern)?)?),
        None => None,
    };
    let replacement = stage.script.hide_output.then(|| server_errors(entries));
    let output = shown_output(&done.output, show.as_ref(), replacement.as_deref());

    Ok(StepRecord {
        run: done.label.clone(),
        requests: summary::requests(entries, &wanted),
        ended: done.ended.clone(),
        output: excerpt(&output, redactor),
    })
}

/// The lines that `show` picks. A step that failed also shows its error, or else `replacement`, unless `show` has picked from that.
fn shown_output(output: &Output, show: Option<&Regex>, replacement: Option<&str>) -> String {
    let picked = |text| show.map_or(Vec::new(), |show| picked_lines(show, text));
    let mut lines = [picked(&output.stdout), picked(&output.stderr)].concat();
    let error = error_stream(output);
    if !output.succeeded() && picked(error).iter().all(|line| line.trim().is_empty()) {
        lines.push(replacement.unwrap_or(error));
    }
    lines.join("\n")
}

fn picked_lines<'a>(show: &Regex, text: &'a str) -> Vec<&'a str> {
    if show.captures_len() > 1 {
        text.lines().filter_map(|line| first_group(show, line)).collect()
    } else {
        text.lines().filter(|line| show.is_match(line)).collect()
    }
}

/// The error responses to a step's requests. They are sorted, since clients send requests in parallel.
fn server_errors(entries: &[Entry]) -> String {
    let last = entries.iter().rposition(|entry| entry.api().is_some());
    let mut lines = BTreeSet::new();
    for (index, Entry { event, .. }) in entries.iter().enumerate() {
        let is_error = match event {
            // Clients look for an object before they create it, so a 404 counts only if the step ended there.
            Event::Api(request) if request.status == 404 && !request.is_write() => {
                Some(index) == last && !request.name.is_empty()
            }
            Event::Api(request) => request.status >= 400,
            Event::Registry(request) => {
                summary::matters(event) && !matches!(request.answer, Answer::Status(..400))
            }
            _ => false,
        };
        match event {
            _ if !is_error => {}
            Event::Api(request) if !request.detail.refusal.is_empty() => {
                lines.insert(format!("{event}: {}", request.detail.refusal));
            }
            _ => {
                lines.insert(event.to_string());
            }
        }
    }
    lines.into_iter().chain([HIDDEN.into()]).collect::<Vec<_>>().join("\n")
}

impl Stage<'_> {
    /// What a snapshot may show of some text that a command printed.
    pub(super) fn printed(&self, output: &str) -> String {
        if self.script.hide_output {
            HIDDEN.into()
        } else {
            excerpt(output, &self.world.redactor())
        }
    }
}

pub(super) fn ignored_errors(steps: &[Done], stage: &Stage<'_>) -> String {
    let redactor = stage.world.redactor();
    let streams =
        steps.iter().filter(|done| done.output.succeeded()).map(|done| &*done.output.stderr);
    // A secret may span lines, so it is hidden before any line is dropped.
    let text =
        redactor.hide_secrets(&streams.filter(|stream| ERROR.is_match(stream)).collect::<String>());
    excerpt(
        &text.lines().filter(|line| ERROR.is_match(line)).collect::<Vec<_>>().join("\n"),
        &redactor,
    )
}

/// Some tools, such as Ansible, write warnings to standard error and their failure to standard output.
pub(super) fn error_stream(Output { stdout, stderr, .. }: &Output) -> &str {
    static WARNING: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)warning"));
    let only_warns = WARNING.is_match(stderr) && !ERROR.is_match(stderr) && ERROR.is_match(stdout);
    if stderr.trim().is_empty() || only_warns { stdout } else { stderr }
}

/// The start and the end of some output, redacted, with no line twice.
pub(crate) fn excerpt(output: &str, redactor: &Redactor) -> String {
    let output = redactor.hide_secrets(output);
    let read = ends(
        output.lines().map(|line| line.chars().take(4 * MAX_LINE_LEN).collect()).collect(),
        MAX_LINES_READ,
    );
    let text = redactor.redact(&read.join("\n"));
    let lines = text.lines().filter(|line| !line.trim().is_empty()).map(|line| {
        match line.char_indices().nth(MAX_LINE_LEN) {
            Some((end, _)) => format!("{}...", &line[..end]),
            None => line.trim().replace('\t', " "),
        }
    });
    let distinct: indexmap::IndexSet<_> = lines.collect();
    ends(distinct.into_iter().collect(), MAX_LINES).join("\n")
}

fn ends(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most {
        lines.splice(most / 2..lines.len() - most / 2, ["[...]".to_string()]);
    }
    lines
}

#[cfg(test)]
mod tests {
    use shakedown_model::journal::{ApiRequest, RegistryRequest};
    use shakedown_process::Ending;

    use super::*;

    #[rstest::rstest]
    #[case::no_pattern(1, None, None, "Error: refused")]
    #[case::no_match(1, Some("ready"), None, "Error: refused")]
    #[case::a_match_beside_the_error(1, Some("created"), None, "web created\nError: refused")]
    #[case::a_part_of_the_error(1, Some("Error: (.*)"), None, "refused")]
    #[case::a_success(0, Some("ready"), None, "")]
    #[case::hidden(1, None, Some("403"), "403")]
    #[case::hidden_with_no_match(1, Some("ready"), Some("403"), "403")]
    #[case::a_hidden_success(0, None, Some("403"), "")]
    fn a_step_shows(
        #[case] status: i32,
        #[case] show: Option<&str>,
        #[case] replacement: Option<&str>,
        #[case] expected: &str,
    ) {
        let output = Output {
            ending: Ending::Exited(status),
            stdout: "web created".into(),
            stderr: "Error: refused".into(),
        };
        assert_eq!(shown_output(&output, show.map(regex).as_ref(), replacement), expected);
    }

    #[test]
    fn server_errors_leave_routine_responses_out() {
        let api = |verb: &str, name: &str, status, message: &str| {
            let mut request = ApiRequest {
                verb: verb.into(),
                resource: "secrets".into(),
                name: name.into(),
                status,
                ..ApiRequest::default()
            };
            request.detail.refusal = message.into();
            Entry::at(0, request)
        };
        let registry = |path: &str, status| {
            let request = RegistryRequest {
                host: "example.com".into(),
                method: "GET".into(),
                path: path.into(),
                answer: Answer::Status(status),
                client: String::new(),
            };
            Entry::at(0, request)
        };
        let entries = [
            registry("/v2/", 401),
            registry("/v2/a/manifests/1", 429),
            api("get", "a", 404, ""),
            api("create", "a", 201, ""),
            api("create", "b", 403, "exceeded quota"),
            api("get", "c", 404, ""),
        ];
        let expected = [
            "GET example.com/v2/a/manifests/1 -> 429",
            "create secrets/b -> 403: exceeded quota",
            "get secrets/c -> 404",
            HIDDEN,
        ];
        assert_eq!(server_errors(&entries), expected.join("\n"));
    }

    #[rstest::rstest]
    #[case("fatal: no such task", "[WARNING]: no inventory", "fatal: no such task")]
    #[case("error_page created", "Warning: old\nError: refused", "Warning: old\nError: refused")]
    #[case("it failed", "", "it failed")]
    #[case("0 failed", "cannot go on", "cannot go on")]
    fn the_error_is_in(#[case] stdout: &str, #[case] stderr: &str, #[case] shown: &str) {
        let output =
            Output { ending: Ending::Exited(1), stdout: stdout.into(), stderr: stderr.into() };
        assert_eq!(super::error_stream(&output), shown);
    }
}
