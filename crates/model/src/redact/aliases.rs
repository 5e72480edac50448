//! Hides the secrets in a document without changing which of its values are equal.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::Value;

use super::{Redactor, is_plain, is_secret_name};

/// Replaces each secret with `[SECRET-N]`. The number is a counter, so it reveals nothing.
#[derive(Default)]
pub struct Aliases {
    redactor: Redactor,
    secrets: IndexSet<String>,
    /// Most strings occur many times, and each search costs a dozen patterns.
    hidden: HashMap<String, String>,
}

impl Aliases {
    /// Adds the secrets that `redactor` knows. Add all secrets before hiding any.
    pub fn learn(&mut self, redactor: &Redactor) {
        self.redactor.forms.extend(redactor.forms.clone());
    }

    /// Adds the values in `document` whose key, or whose variable's name, marks them as secrets.
    pub fn learn_from(&mut self, document: &Value) {
        match document {
            Value::Array(items) => items.iter().for_each(|item| self.learn_from(item)),
            Value::Object(fields) => {
                for (key, value) in fields {
                    let name = match key.as_str() {
                        "value" => document["name"].as_str().unwrap_or(key),
                        // It names an entry of a Secret, a label or a taint.
                        "key" => "",
                        _ => key,
                    };
                    match value {
                        Value::String(text) if is_secret_name(name) && !is_plain(text) => {
                            self.redactor.likely_secret(text);
                        }
                        _ => self.learn_from(value),
                    }
                }
            }
            _ => {}
        }
    }

    /// Returns the alias of a text that is secret as a whole.
    pub fn alias(&mut self, secret: &str) -> String {
        alias(&mut self.secrets, secret)
    }

    /// Hides the secrets in every string of `document`, except directly under the `kept` keys.
    pub fn hide(&mut self, document: &mut Value, kept: &[&str]) {
        match document {
            Value::String(text) => {
                let Self { redactor, secrets, hidden } = self;
                let replace = |text: &String| {
                    redactor.replace_secrets(text, &mut |secret| alias(secrets, secret))
                };
                *text = hidden.entry(std::mem::take(text)).or_insert_with_key(replace).clone();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide(item, kept)),
            Value::Object(fields) => {
                for (key, value) in fields {
                    if !(value.is_string() && kept.contains(&key.as_str())) {
                        self.hide(value, kept);
                    }
                }
            }
            _ => {}
        }
    }
}

fn alias(secrets: &mut IndexSet<String>, secret: &str) -> String {
    format!("[SECRET-{}]", secrets.insert_full(secret.into()).0 + 1)
}
