//! Turns a change to one command into changes to its script's text.

use std::ops::Range;

use shakedown_model::edit::Change;

use super::Script;
use super::commands::Command;

/// A byte range of a script, and its replacement.
pub type Splice = (Range<usize>, String);

/// `None` if the change is not safe for a command of this form.
pub fn splices(script: &Script, command: &Command, change: &Change) -> Option<Vec<Splice>> {
    let insert = |offset: usize, text: String| {
        (offset..offset, if script.is_makefile { text.replace('$', "$$") } else { text })
    };
    let end = command.words.last()?.0.end;
    Some(match change {
        Change::Add(word) => vec![insert(end, format!(" {word}"))],
        Change::PipeTo(next) => vec![insert(end, format!(" | {next}"))],
        Change::Replace(old, new) => {
            let position =
                command.words.iter().rposition(|(_, word)| word.as_ref() == Some(old))?;
            let span = command.words[position].0.clone();
            let start = if new.is_empty() {
                command.words[position.checked_sub(1)?].0.end
            } else {
                span.start
            };
            vec![(start..span.end, new.clone())]
        }
        Change::RunBefore(first) if command.follows_and => {
            vec![insert(command.pipeline.start, format!("{first} && "))]
        }
        Change::RunBefore(first) => {
            let start = command.statement.start;
            let (above, indent) =
                script.text[..start].rsplit_once('\n').unwrap_or(("", &script.text[..start]));
            let is_prefix = |c: char| c.is_whitespace() || script.is_makefile && "@-+".contains(c);
            let has_own_line = indent.chars().all(is_prefix)
                && !above.ends_with('\\')
                && script.text.contains('\n');
            vec![insert(
                start,
                if has_own_line { format!("{first}\n{indent}") } else { format!("{first}; ") },
            )]
        }
        Change::Retry if command.stands_alone => vec![
            insert(command.pipeline.start, "tries=0; until ".into()),
            insert(
                command.pipeline.end,
                "; do tries=$((tries + 1)); [ $tries -lt 60 ] || exit 1; sleep 1; done".into(),
            ),
        ],
        Change::Retry => return None,
    })
}

/// `None` if two splices overlap.
pub fn apply(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    // A command that is inserted before another must stay outside the retry loop around that one.
    splices.sort_by_key(|(span, text)| {
        (span.start, text.ends_with("until "), text.starts_with("; do "))
    });
    let mut changed = String::new();
    let mut copied = 0;
    for (span, new) in splices {
        changed += text.get(copied..span.start)?;
        changed += &new;
        copied = span.end;
    }
    Some(changed + &text[copied..])
}
