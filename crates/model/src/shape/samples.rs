//! Checks a value that varies between runs against samples from other runs.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::pattern::regex;

/// Two random values may share a shorter word by chance.
const MIN_STABLE_WORD_LEN: usize = 3;
/// A varying part this long is taken for a key or token, which a word a quarter of its length cannot replace.
const MIN_TOKEN_LEN: usize = 16;

/// Whether `value` has the same type and emptiness as one of the `samples`, and has the text that they share.
pub fn admit(samples: &[Value], value: &Value) -> bool {
    let kind = |value: &Value| (discriminant(value), is_empty(value));
    if samples.iter().all(|sample| kind(sample) != kind(value)) {
        return false;
    }
    let texts: Option<Vec<_>> = samples.iter().map(Value::as_str).collect();
    match (texts, value.as_str()) {
        (Some(texts), Some(text)) => has_stable_part(&texts, text),
        _ => true,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

fn has_stable_part(samples: &[&str], text: &str) -> bool {
    let samples: Vec<_> = samples.iter().map(|sample| lines(sample)).collect();
    let lines = lines(text);
    let stable =
        intersection(samples.iter().map(|lines| lines.iter().map(String::as_str).collect()));
    let actual: BTreeSet<_> = lines.iter().map(String::as_str).collect();
    if !stable.is_subset(&actual) {
        return false;
    }
    let varying = |lines: &[String]| -> Vec<_> {
        lines.iter().filter(|line| !stable.contains(line.as_str())).cloned().collect()
    };
    let lines = varying(&lines);
    let samples: Vec<_> = samples.iter().map(|sample| varying(sample)).collect();
    if samples.iter().any(|sample| sample.len() != lines.len()) {
        let joined: Vec<_> = samples.iter().map(|sample| sample.join("\n")).collect();
        return has_stable_words(&joined, &lines.join("\n"));
    }
    lines.iter().enumerate().all(|(index, line)| {
        let sample_lines: Vec<_> = samples.iter().map(|sample| sample[index].clone()).collect();
        has_stable_words(&sample_lines, line)
    })
}

/// Splits `text` into lines. Each PEM block becomes one word, since two certificates can share a line by chance.
fn lines(text: &str) -> Vec<String> {
    static BLOCK: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?s)-----BEGIN .*?-----END [A-Z ]*-----"));
    let joined =
        |block: &regex::Captures<'_>| block[0].replace(|c: char| !c.is_ascii_alphanumeric(), "");
    BLOCK.replace_all(text, joined).lines().map(Into::into).collect()
}

fn has_stable_words(samples: &[String], line: &str) -> bool {
    let samples: Vec<_> = samples.iter().map(|sample| words(sample)).collect();
    let words = words(line);
    let common = intersection(samples.iter().cloned());
    if !common.iter().filter(|word| is_significant(word)).all(|word| words.contains(word)) {
        return false;
    }
    let varying_length =
        |words: &BTreeSet<&str>| words.difference(&common).map(|word| word.len()).sum::<usize>();
    let shortest = samples.iter().map(varying_length).min().unwrap_or_default();
    let longest = samples.iter().map(varying_length).max().unwrap_or_default();
    match shortest {
        0 => true,
        MIN_TOKEN_LEN.. if longest <= 2 * shortest => 4 * varying_length(&words) > shortest,
        _ => varying_length(&words) > 0,
    }
}

/// Whether a shared word must be present. Two timestamps can share a part, such as `07Z`, that one between them lacks.
fn is_significant(word: &str) -> bool {
    let letters = word.matches(char::is_alphabetic).count();
    word.len() >= MIN_STABLE_WORD_LEN && (letters > 1 || word.starts_with(char::is_alphabetic))
}

fn words(line: &str) -> BTreeSet<&str> {
    let is_part = |c: char| c.is_alphanumeric() || "+/_.-".contains(c);
    line.split(|c| !is_part(c)).filter(|word| !word.is_empty()).collect()
}

fn intersection<'a>(sets: impl Iterator<Item = BTreeSet<&'a str>>) -> BTreeSet<&'a str> {
    sets.reduce(|all, set| &all & &set).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    const TOKENS: [&str; 2] = ["eyJhbGciOiJSUzI1NiIsImtpZCI6Ik", "eyJhbGciOiJSUzI1NiIsImtpZCI6Qz"];
    const FILES: [&str; 2] = ["key: Xk3f\nwidgets: true\n", "key: 9bQz\nwidgets: true\n"];
    const URLS: [&str; 2] = ["postgres://app:Xk3f@db/shop", "postgres://app:9bQz@db/shop"];
    const CERTIFICATES: [&str; 2] = [
        "-----BEGIN CERTIFICATE-----\nMIID\nabc1\n-----END CERTIFICATE-----",
        "-----BEGIN CERTIFICATE-----\nMIID\nabc2\n-----END CERTIFICATE-----",
    ];

    #[rstest::rstest]
    #[case::another_token(TOKENS, json!("eyJhbGciOiJSUzI1NiIsImtpZCI6bb"), true)]
    #[case::an_empty_token(TOKENS, json!(""), false)]
    #[case::no_token(TOKENS, json!(null), false)]
    #[case::a_word_for_a_token(TOKENS, json!("null"), false)]
    #[case::a_number_for_a_token(TOKENS, json!(7), false)]
    #[case::another_key(FILES, json!("key: aaaa\nwidgets: true\n"), true)]
    #[case::another_setting(FILES, json!("key: aaaa\nwidgets: false\n"), false)]
    #[case::an_empty_key(FILES, json!("key: \nwidgets: true\n"), false)]
    #[case::no_line_for_the_key(FILES, json!("widgets: true\n"), false)]
    #[case::another_password(URLS, json!("postgres://app:aaaa@db/shop"), true)]
    #[case::another_host(URLS, json!("postgres://app:aaaa@localhost/shop"), false)]
    #[case::another_certificate(CERTIFICATES, json!("-----BEGIN CERTIFICATE-----\nMIIE\nx\n-----END CERTIFICATE-----"), true)]
    #[case::a_time_between(["2026-01-01T10:00:07Z", "2026-01-01T10:01:07Z"], json!("2026-01-01T10:00:31Z"), true)]
    #[case::symbols_that_agree_by_chance(["#a9$x", "#b7$y"], json!("zq!2%"), true)]
    #[case::empty_in_a_clean_run_too(["", "abc"], json!(""), true)]
    fn admits_varying_value(#[case] samples: [&str; 2], #[case] value: Value, #[case] fits: bool) {
        assert_eq!(super::admit(&samples.map(Value::from), &value), fits);
    }
}
