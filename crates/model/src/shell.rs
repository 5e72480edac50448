//! Quoting, as a shell reads it.

use std::sync::LazyLock;

use regex::Regex;

/// These words as one line for a shell.
pub fn join<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quoted = |word: S| {
        let word = word.as_ref();
        // shlex would quote a flag for its `=`, which no one does by hand.
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@,+".contains(c));
        match word.starts_with('-') && is_plain {
            true => word.into(),
            false => {
                shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
            }
        }
    };
    Vec::from_iter(words.into_iter().map(quoted)).join(" ")
}

/// What surrounds a place in a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Quoting {
    /// Nothing, or a `$( )`.
    Bare,
    Backquotes,
    Single,
    Double,
    Comment,
    /// A here-document that ends at this line.
    Document {
        end: String,
        expands: bool,
    },
}

/// What surrounds the place that follows `script`.
pub(crate) fn quoting_after(script: &str) -> Quoting {
    static DOCUMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^<<-?[ \t]*(['"\\]?)([A-Za-z_][\w.-]*)['"]?"#).expect("a valid pattern")
    });
    let (mut open, mut documents, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(next) = script[at..].chars().next() {
        let (before, rest) = script.split_at(at);
        at += next.len_utf8();
        match (open.last().unwrap_or(&Quoting::Bare), next) {
            (Quoting::Document { end, .. }, '\n')
                if before.rsplit('\n').next().map(str::trim) == Some(end) =>
            {
                drop(open.pop())
            }
            (Quoting::Comment, '\n') => {
                open.pop();
                open.extend(documents.drain(..).rev());
            }
            (Quoting::Single, '\'') | (Quoting::Double, '"') | (Quoting::Backquotes, '`') => {
                drop(open.pop())
            }
            (Quoting::Single | Quoting::Comment | Quoting::Document { expands: false, .. }, _) => {}
            (_, '\\') => at += script[at..].chars().next().map_or(0, char::len_utf8),
            (_, '`') => open.push(Quoting::Backquotes),
            (_, '$') if rest.starts_with("$(") => {
                open.push(Quoting::Bare);
                at += 1;
            }
            (Quoting::Double | Quoting::Document { .. }, _) => {}
            (_, '(') => open.push(Quoting::Bare),
            (Quoting::Bare, ')') => drop(open.pop()),
            (_, '\'') => open.push(Quoting::Single),
            (_, '"') => open.push(Quoting::Double),
            (_, '#') if before.chars().next_back().is_none_or(char::is_whitespace) => {
                open.push(Quoting::Comment)
            }
            (_, '\n') => open.extend(documents.drain(..).rev()),
            _ => {
                if let Some(found) = DOCUMENT.captures(rest) {
                    documents.push(Quoting::Document {
                        end: found[2].into(),
                        expands: found[1].is_empty(),
                    });
                    at += found[0].len() - 1;
                }
            }
        }
    }
    open.pop().unwrap_or(Quoting::Bare)
}
