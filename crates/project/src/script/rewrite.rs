//! Turns a change to one command into changes to its script's text.

use std::ops::Range;

use shakedown_model::edit::Change;

use super::Script;
use super::commands::Command;

/// Some bytes of a script, and what takes their place.
pub type Splice = (Range<usize>, String);

/// Missing where the command is not of a form that the change is safe for.
pub fn splices(script: &Script, command: &Command, change: &Change) -> Option<Vec<Splice>> {
    let at = |place: usize, text: String| {
        (place..place, if script.is_makefile { text.replace('$', "$$") } else { text })
    };
    let end = command.words.last()?.0.end;
    Some(match change {
        Change::Add(word) => vec![at(end, format!(" {word}"))],
        Change::PipeTo(next) => vec![at(end, format!(" | {next}"))],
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
            vec![at(command.pipeline.start, format!("{first} && "))]
        }
        Change::RunBefore(first) => {
            let start = command.statement.start;
            let (above, indent) =
                script.text[..start].rsplit_once('\n').unwrap_or(("", &script.text[..start]));
            let is_prefix = |c: char| c.is_whitespace() || script.is_makefile && "@-+".contains(c);
            let has_own_line = indent.chars().all(is_prefix)
                && !above.ends_with('\\')
                && script.text.contains('\n');
            vec![at(
                start,
                if has_own_line { format!("{first}\n{indent}") } else { format!("{first}; ") },
            )]
        }
        Change::Retry if command.stands_alone => vec![
            at(command.pipeline.start, "tries=0; until ".into()),
            at(
                command.pipeline.end,
                "; do tries=$((tries + 1)); [ $tries -lt 60 ] || exit 1; sleep 1; done".into(),
            ),
        ],
        Change::Retry => return None,
    })
}

/// Missing where two of the splices overlap.
pub fn apply(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    // What runs before a command must not land inside the loop around it.
    splices.sort_by_key(|(span, text)| {
        (span.start, text.ends_with("until "), text.starts_with("; do "))
    });
    let (mut changed, mut copied) = (String::new(), 0);
    for (span, new) in splices {
        changed += text.get(copied..span.start)?;
        changed += &new;
        copied = span.end;
    }
    Some(changed + &text[copied..])
}
