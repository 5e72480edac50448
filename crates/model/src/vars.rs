//! Substitutes `${{ name }}` variables in a scenario's text.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use parking_lot::Mutex;
use regex::{Captures, Regex};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::scalar::Values;

/// The variables that every case has. `value` is set only for an `identify` step.
pub const BUILT_IN: [&str; 6] = ["home", "work", "ca-file", "ca-bundle", "webhook-url", "value"];
/// The variable whose value is `$`, unless a scenario gives it another.
pub const DOLLAR: &str = "dollar";
/// The maximum nesting of variable references.
const MAX_DEPTH: usize = 8;
const MAX_TEXT_LEN: usize = 16 << 20;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\{\s*([^\s{}]+)\s*\}\}").expect("a valid pattern"));

/// A failure to substitute a variable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VarError {
    /// This variable has no value.
    #[error(
        "the variable `{0}` has no value here; set it in `vars`, or capture it in an earlier step"
    )]
    Unset(String),
    /// This variable's expansion is circular or too large.
    #[error("the variable `{0}` refers to itself, or grows too large; write its value out")]
    Circular(String),
    /// The text is invalid, for the reason in this message.
    #[error("{0}")]
    Invalid(String),
}

/// The variables of one run. Records which were used, since a setting fires by being used.
#[derive(Debug, Default)]
pub struct Vars {
    templates: Values,
    literals: Values,
    used: Mutex<BTreeSet<String>>,
}

impl Clone for Vars {
    fn clone(&self) -> Self {
        Self {
            templates: self.templates.clone(),
            literals: self.literals.clone(),
            used: self.used.lock().clone().into(),
        }
    }
}

impl Vars {
    /// Sets a variable whose value may refer to others.
    pub fn define(&mut self, name: &str, template: &str) {
        self.literals.swap_remove(name);
        self.templates.insert(name.into(), template.into());
    }

    /// Sets a variable to a literal value.
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.literals.insert(name.into(), value.into());
    }

    /// Whether the variable has been substituted anywhere.
    pub fn was_used(&self, name: &str) -> bool {
        self.used.lock().contains(name)
    }

    /// Returns the names of the variables that `text` refers to.
    pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
        REFERENCE.captures_iter(text).filter_map(|captures| Some(captures.get(1)?.as_str()))
    }

    /// Substitutes every variable in `text`.
    pub fn fill(&self, text: &str) -> Result<String, VarError> {
        let mut cache = Values::new();
        replace(text, |name| self.value(name, 0, &mut cache))
    }

    /// Returns a copy of `value` with every variable in its strings and keys substituted.
    pub fn fill_all<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<T, VarError> {
        let invalid = |error: serde_json::Error| VarError::Invalid(error.to_string());
        serde_json::from_value(self.fill_value(serde_json::to_value(value).map_err(invalid)?)?)
            .map_err(invalid)
    }

    /// Splits a command into words and substitutes each. A value never spans words, whatever it holds.
    pub fn words(&self, line: &str) -> Result<Vec<String>, VarError> {
        split_command(line).map_err(VarError::Invalid)?.iter().map(|word| self.fill(word)).collect()
    }

    /// Expands a variable. Each template is expanded once and kept in `cache`, or the time could grow without bound.
    fn value(&self, name: &str, depth: usize, cache: &mut Values) -> Result<String, VarError> {
        self.used.lock().insert(name.into());
        match (self.literals.get(name).or(cache.get(name)), self.templates.get(name)) {
            (Some(literal), _) => Ok(literal.clone()),
            (None, Some(_)) if depth == MAX_DEPTH => Err(VarError::Circular(name.into())),
            (None, Some(template)) => {
                let value = replace(template, |inner| self.value(inner, depth + 1, cache))?;
                if cache.values().map(String::len).sum::<usize>() + value.len() > MAX_TEXT_LEN {
                    return Err(VarError::Circular(name.into()));
                }
                cache.insert(name.into(), value.clone());
                Ok(value)
            }
            (None, None) if name == DOLLAR => Ok("$".into()),
            (None, None) => Err(VarError::Unset(name.into())),
        }
    }

    fn fill_value(&self, value: Value) -> Result<Value, VarError> {
        Ok(match value {
            Value::String(text) => self.fill(&text)?.into(),
            Value::Array(items) => {
                items.into_iter().map(|item| self.fill_value(item)).collect::<Result<_, _>>()?
            }
            Value::Object(fields) => {
                let fields = fields
                    .into_iter()
                    .map(|(key, value)| Ok((self.fill(&key)?, self.fill_value(value)?)));
                Value::Object(fields.collect::<Result<_, _>>()?)
            }
            other => other,
        })
    }
}

/// Escapes `text` so that [`Vars::fill`] returns it unchanged.
pub fn escaped(text: &str) -> String {
    text.replace("${{", &format!("${{{{{DOLLAR}}}}}{{{{"))
}

/// Replaces each reference with the result of `value`, which receives the name.
fn replace(
    text: &str,
    mut value: impl FnMut(&str) -> Result<String, VarError>,
) -> Result<String, VarError> {
    let mut filled = String::new();
    let mut copied = 0;
    for captures in REFERENCE.captures_iter(text) {
        filled.push_str(&text[copied..captures.get_match().start()]);
        filled.push_str(&value(&captures[1])?);
        copied = captures.get_match().end();
        if filled.len() > MAX_TEXT_LEN {
            return Err(VarError::Circular(captures[1].into()));
        }
    }
    Ok(filled + &text[copied..])
}

/// Returns the source text and the name of each reference in `text`.
pub fn references(text: &str) -> impl Iterator<Item = (&str, &str)> {
    REFERENCE
        .captures_iter(text)
        .map(|captures| captures.extract::<1>())
        .map(|(written, [name])| (written, name))
}

/// Splits a command into words, with its references left in place.
pub(crate) fn split_command(line: &str) -> Result<Vec<String>, String> {
    let compact =
        REFERENCE.replace_all(line, |captures: &Captures<'_>| format!("${{{{{}}}}}", &captures[1]));
    let words = shlex::split(&compact)
        .ok_or_else(|| format!("`{line}` has an unclosed quote; close it"))?;
    // An operator in quotes is an ordinary argument.
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*""#).expect("a valid pattern")
    });
    let unquoted = QUOTED.replace_all(&compact, "x");
    let is_operator = |word: &&String| {
        ["|", "||", "&&", ";", ">", ">>", "<", "2>&1"].contains(&word.as_str())
            && unquoted.split_whitespace().any(|bare| bare == *word)
    };
    match words.iter().find(is_operator) {
        Some(operator) => {
            Err(format!("`run` has no shell, so `{operator}` would be an argument; use `sh`"))
        }
        None if words.is_empty() => Err("the command is empty; write one".into()),
        None => Ok(words),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_text_round_trips() {
        let text = "${{ github.sha }} $${{a}} ${{";
        assert_eq!(Vars::default().fill(&escaped(text)).unwrap(), text);
    }
}
