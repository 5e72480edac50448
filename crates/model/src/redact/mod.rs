//! Removes secrets, and text that varies between runs, from a run's output.

mod aliases;
mod documents;
mod embedded;
mod find;
mod forms;
mod guess;

use std::sync::LazyLock;

pub use aliases::Aliases;
pub use documents::{secrets_in_document, secrets_in_lines};
pub use find::{
    secret_files_in, secrets_in, secrets_in_entry, secrets_in_setting, secrets_in_variable,
};
use forms::{other_forms, replace_word};
pub use forms::{replace_secret, shell_forms};
use guess::{COMMON_WORDS, MIN_SECRET_LEN, could_be_secret};
pub use guess::{is_descriptive, is_plain, is_secret_name};
use regex::{Captures, NoExpand, Regex};

use crate::outcome::RunRecord;

const SECRET: &str = "[SECRET]";
/// The pattern of a private key, or of one that has been cut short.
pub const PRIVATE_KEY: &str =
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\z)";

/// Patterns that must not reach a snapshot, a log or a report.
static SECRETS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    compile(&[
        (PRIVATE_KEY, SECRET),
        (find::KNOWN_TOKENS, SECRET),
        // The base64 form of a JSON Web Token, as a Secret holds it.
        (r"\bZXlK[A-Za-z0-9+/]{60,}=*", SECRET),
        (r"(?i)(authorization:\s*\[?(?:bearer|basic) +)[\w.~+/=-]+", "${1}[SECRET]"),
        (r"(--(?:password|token)[= ])[^\s-]\S*", "${1}[SECRET]"),
        (r#"((?:client-key-data|"auth"|"password"|"token")"?: *"?)[^\s"]+"#, "${1}[SECRET]"),
        (r"(://[^\s/:@]*:)[^\s/@]+@", "${1}[SECRET]@"),
        (r"(https?://)[^\s/:@]+@", "${1}[SECRET]@"),
        (
            r#"(?i)([?&][\w-]*(?:token|secret|password|api_?key|signature)=)[^\s&"'\[]+"#,
            "${1}[SECRET]",
        ),
        // A common word is hidden only where it is given as a password.
        (&format!(r"(?i-u)((?:password|passwd|token)=)(?:{COMMON_WORDS})\b"), "${1}[SECRET]"),
    ])
});

/// Patterns for text that differs meaninglessly between runs.
static NOISE: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    compile(&[
        (r"\x1b\[[0-9;?]*[A-Za-z]", ""),
        (r"[\x00-\x08\x0b-\x1f\x7f]", ""),
        (r"(?m)^([IWEF])\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ ", "${1} [TIME] "),
        (r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-]\d\d:?\d\d( UTC)?)?", "[TIME]"),
        (r"(\b\d{1,3}(?:\.\d{1,3}){3}):\d{5}\b", "${1}:[PORT]"),
        (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "[UID]"),
        (r"(?m)[ \t]+$", ""),
        (r"\[SECRET-\d+\]", SECRET),
    ])
});

fn compile(rules: &[(&str, &'static str)]) -> Vec<(Regex, &'static str)> {
    rules
        .iter()
        .map(|(pattern, replacement)| (Regex::new(pattern).expect("a valid pattern"), *replacement))
        .collect()
}

/// Makes a run's text stable, and safe to share.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    /// Each secret, as it was given.
    secrets: std::collections::BTreeSet<String>,
    /// Each form to hide, longest first, and whether it is only a guess.
    forms: std::collections::BTreeMap<(std::cmp::Reverse<usize>, String), bool>,
    literals: Vec<(String, String)>,
    directories: Vec<(String, String)>,
    patterns: Vec<(Regex, String)>,
}

impl Redactor {
    /// Hides `value` everywhere, logs included.
    pub fn secret(&mut self, value: &str) {
        self.add(value, false);
    }

    /// Like [`Self::secret`], for a guess. A value that cannot be a secret is ignored.
    pub fn likely_secret(&mut self, value: &str) {
        if could_be_secret(value.trim()) {
            self.add(value.trim(), true);
        }
    }

    fn add(&mut self, value: &str, is_guess: bool) {
        if value.len() >= MIN_SECRET_LEN {
            self.secrets.insert(value.into());
            let forms = other_forms(value).into_iter().map(|form| (form, false));
            for (form, is_guess) in forms.chain([(value.into(), is_guess)]) {
                *self.forms.entry((std::cmp::Reverse(form.len()), form)).or_insert(true) &=
                    is_guess;
            }
        }
    }

    /// Every value that is hidden.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.secrets.iter().map(String::as_str)
    }

    /// Hides `value` if `name` says that it is a password, a secret or a token.
    pub fn secret_if_named_so(&mut self, name: &str, value: &str) {
        let name = name.to_lowercase();
        if ["password", "secret", "token"].iter().any(|word| name.contains(word)) {
            self.secret(value);
        } else if is_secret_name(&name) {
            self.likely_secret(value);
        }
    }

    /// Shows `text` as `[NAME]`. The longest text wins where several overlap.
    pub fn literal(&mut self, name: &str, text: &str) {
        if !text.is_empty() {
            self.literals.push((text.into(), format!("[{name}]")));
            self.literals.sort_by_key(|(text, _)| std::cmp::Reverse(text.len()));
        }
    }

    /// Like [`Self::literal`], for a directory. Its path may be as short as `/app`, so only whole words are replaced.
    pub fn directory(&mut self, name: &str, path: &str) {
        if path != "/" {
            self.directories.push((path.into(), format!("[{name}]")));
        }
    }

    /// Shows what matches `pattern` as `[NAME]`.
    pub fn pattern(&mut self, name: &str, pattern: &str) -> Result<(), regex::Error> {
        self.patterns.push((Regex::new(pattern)?, format!("[{name}]")));
        Ok(())
    }

    /// `text` without its secrets, for a log.
    pub fn hide_secrets(&self, text: &str) -> String {
        self.replace_secrets(text, &mut |_| SECRET.into())
    }

    fn replace_secrets(&self, text: &str, replacement: &mut dyn FnMut(&str) -> String) -> String {
        let mut text = text.to_owned();
        for ((_, form), is_guess) in &self.forms {
            // A chart's whole release is one secret, and setting up a search for it takes long.
            if text.contains(form) {
                let with = replacement(form);
                text = if *is_guess {
                    replace_secret(&text, form, &with)
                } else {
                    text.replace(form, &with)
                };
            }
        }
        for (regex, template) in SECRETS.iter() {
            let replace = |found: &Captures<'_>| {
                let mut expanded = String::new();
                found.expand(&template.replace(SECRET, &replacement(&found[0])), &mut expanded);
                expanded
            };
            text = regex.replace_all(&text, replace).into_owned();
        }
        text
    }

    /// Redacts a run's summary, which is what a snapshot holds.
    pub fn redact_summary(&self, mut summary: RunRecord) -> RunRecord {
        summary.redact(self);
        summary
    }

    /// `text` without its secrets or anything that varies between runs, for an outcome.
    pub fn redact(&self, text: &str) -> String {
        let text = self.hide_secrets(text);
        let text =
            self.literals.iter().fold(text, |text, (literal, name)| text.replace(literal, name));
        let text = apply(&NOISE, text);
        let text = self
            .directories
            .iter()
            .fold(text, |text, (path, name)| replace_word(&text, path, name));
        self.patterns
            .iter()
            .fold(text, |text, (regex, name)| regex.replace_all(&text, NoExpand(name)).into_owned())
    }
}

fn apply(rules: &[(Regex, &str)], text: String) -> String {
    rules.iter().fold(text, |text, (regex, replacement)| {
        regex.replace_all(&text, *replacement).into_owned()
    })
}
