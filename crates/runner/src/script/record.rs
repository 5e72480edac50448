//! Writes a run down briefly, for its snapshot.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use shakedown_model::document::first_group;
use shakedown_model::journal::{Entry, summary};
use shakedown_model::outcome::StepRecord;
use shakedown_model::pattern::regex;
use shakedown_model::redact::Redactor;
use shakedown_process::Output;

use super::stage::Stage;
use super::step::Done;

const MOST_LINES: usize = 12;
const LONGEST_LINE: usize = 500;
/// Of a huge output, only the two ends can reach a snapshot, so only they are worth redacting.
const MOST_LINES_READ: usize = 400;

static ERROR: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)\b(error|fatal|failed)\b"));

pub(super) fn step(done: &Done, journal: &[Entry], stage: &Stage<'_>) -> Result<StepRecord> {
    let redactor = &stage.world.redactor();
    let wanted = stage.vars.fill_all(&stage.script.record.clone().unwrap_or_default())?;
    let output = match &done.step.show {
        Some(pattern) => {
            let (regex, all) = (Regex::new(&stage.vars.fill(pattern)?)?, done.all_output());
            let shown = |line| {
                if regex.captures_len() > 1 {
                    first_group(&regex, line)
                } else {
                    regex.is_match(line).then_some(line)
                }
            };
            all.lines().filter_map(shown).collect::<Vec<_>>().join("\n")
        }
        None if done.output.succeeded() => String::new(),
        None => error_stream(&done.output).into(),
    };
    let requests = summary::requests(&journal[done.entries.clone()], &wanted);
    Ok(StepRecord {
        run: redactor.redact(&done.label),
        requests: requests.iter().map(|line| redactor.redact(line)).collect(),
        ended: done.ended.clone(),
        output: excerpt(&output, redactor),
    })
}

pub(super) fn ignored_errors(steps: &[Done], stage: &Stage<'_>) -> String {
    let redactor = stage.world.redactor();
    let streams = steps.iter().filter(|it| it.output.succeeded()).map(|it| &*it.output.stderr);
    // A secret may span lines, so it is hidden before any line is dropped.
    let text = redactor.hide_secrets(&String::from_iter(streams.filter(|it| ERROR.is_match(it))));
    excerpt(&Vec::from_iter(text.lines().filter(|it| ERROR.is_match(it))).join("\n"), &redactor)
}

/// Some tools, such as Ansible, write warnings to standard error and their failure to standard output.
pub(super) fn error_stream(Output { stdout, stderr, .. }: &Output) -> &str {
    static WARNING: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)warning"));
    let only_warns = WARNING.is_match(stderr) && !ERROR.is_match(stderr) && ERROR.is_match(stdout);
    if stderr.trim().is_empty() || only_warns { stdout } else { stderr }
}

pub(crate) fn fault_lines(journal: &[Entry], redactor: &Redactor) -> Vec<String> {
    summary::faults(journal).iter().map(|line| redactor.redact(line)).collect()
}

/// The start and the end of some output, redacted, with no line twice.
pub(crate) fn excerpt(output: &str, redactor: &Redactor) -> String {
    let output = redactor.hide_secrets(output);
    let read = ends(
        output.lines().map(|line| line.chars().take(4 * LONGEST_LINE).collect()).collect(),
        MOST_LINES_READ,
    );
    let text = redactor.redact(&read.join("\n"));
    let lines = text.lines().filter(|line| !line.trim().is_empty()).map(|line| {
        match line.char_indices().nth(LONGEST_LINE) {
            Some((end, _)) => format!("{}...", &line[..end]),
            None => line.trim().replace('\t', " "),
        }
    });
    let distinct: indexmap::IndexSet<_> = lines.collect();
    ends(distinct.into_iter().collect(), MOST_LINES).join("\n")
}

fn ends(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most {
        lines.splice(most / 2..lines.len() - most / 2, ["[...]".to_string()]);
    }
    lines
}

#[cfg(test)]
mod tests {
    use shakedown_process::{Ending, Output};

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
