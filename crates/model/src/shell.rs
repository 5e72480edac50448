//! Shell quoting.

use std::sync::LazyLock;

use regex::Regex;

/// Joins `words` into one shell command line.
pub fn join<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quoted = |word: S| {
        let word = word.as_ref();
        // shlex would quote a flag for its `=`, which no one does by hand.
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@,+".contains(c));
        if word.starts_with('-') && is_plain {
            word.into()
        } else {
            shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
        }
    };
    words.into_iter().map(quoted).collect::<Vec<String>>().join(" ")
}

/// The quoting context of a position in a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Quoting {
    /// Unquoted, or inside `$( )`.
    Bare,
    Backquotes,
    Single,
    Double,
    Comment,
    /// A here-document that ends at the line `end`.
    Document {
        end: String,
        expands: bool,
    },
}

/// Returns the quoting context at the end of `script`.
pub(crate) fn quoting_after(script: &str) -> Quoting {
    static HEREDOC: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^<<-?[ \t]*(['"\\]?)([A-Za-z_][\w.-]*)['"]?"#).expect("a valid pattern")
    });
    let mut open = Vec::new();
    let mut pending_heredocs = Vec::new();
    let mut offset = 0;
    while let Some(next) = script[offset..].chars().next() {
        let (before, rest) = script.split_at(offset);
        offset += next.len_utf8();
        match (open.last().unwrap_or(&Quoting::Bare), next) {
            (Quoting::Document { end, .. }, '\n')
                if before.rsplit('\n').next().map(str::trim) == Some(end) =>
            {
                open.pop();
            }
            (Quoting::Comment, '\n') => {
                open.pop();
                open.extend(pending_heredocs.drain(..).rev());
            }
            (Quoting::Single, '\'') | (Quoting::Double, '"') | (Quoting::Backquotes, '`') => {
                open.pop();
            }
            (Quoting::Single | Quoting::Comment | Quoting::Document { expands: false, .. }, _) => {}
            (_, '\\') => offset += script[offset..].chars().next().map_or(0, char::len_utf8),
            (_, '`') => open.push(Quoting::Backquotes),
            (_, '$') if rest.starts_with("$(") => {
                open.push(Quoting::Bare);
                offset += 1;
            }
            (Quoting::Double | Quoting::Document { .. }, _) => {}
            (_, '(') => open.push(Quoting::Bare),
            (Quoting::Bare, ')') => {
                open.pop();
            }
            (_, '\'') => open.push(Quoting::Single),
            (_, '"') => open.push(Quoting::Double),
            (_, '#') if before.chars().next_back().is_none_or(char::is_whitespace) => {
                open.push(Quoting::Comment)
            }
            (_, '\n') => open.extend(pending_heredocs.drain(..).rev()),
            _ => {
                if let Some(captures) = HEREDOC.captures(rest) {
                    pending_heredocs.push(Quoting::Document {
                        end: captures[2].into(),
                        expands: captures[1].is_empty(),
                    });
                    offset += captures[0].len() - 1;
                }
            }
        }
    }
    open.pop().unwrap_or(Quoting::Bare)
}
