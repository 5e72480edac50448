//! What a value that varies from run to run must still be like.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::pattern::regex;

/// A shorter word may be the same in two random values by chance.
const SHORTEST_STABLE_WORD: usize = 3;
/// A key or a token is at least this long, and no word a quarter of its length can stand for it.
const SHORTEST_TOKEN: usize = 16;

/// Whether `value` is of the same sort as one of the `samples`, and has the text that they share.
pub fn admit(samples: &[Value], value: &Value) -> bool {
    let sort = |it: &Value| (discriminant(it), is_empty(it));
    if samples.iter().all(|sample| sort(sample) != sort(value)) {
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
    let samples = Vec::from_iter(samples.iter().map(|it| lines(it)));
    let lines = lines(text);
    let stable = shared(samples.iter().map(|lines| lines.iter().map(String::as_str).collect()));
    let own = BTreeSet::from_iter(lines.iter().map(String::as_str));
    if !stable.is_subset(&own) {
        return false;
    }
    let varying = |lines: &[String]| {
        Vec::from_iter(lines.iter().filter(|it| !stable.contains(it.as_str())).cloned())
    };
    let lines = varying(&lines);
    let samples = Vec::from_iter(samples.iter().map(|it| varying(it)));
    if samples.iter().any(|it| it.len() != lines.len()) {
        return has_stable_words(
            &Vec::from_iter(samples.iter().map(|it| it.join("\n"))),
            &lines.join("\n"),
        );
    }
    let at = |index: usize| Vec::from_iter(samples.iter().map(|it| it[index].clone()));
    lines.iter().enumerate().all(|(index, line)| has_stable_words(&at(index), line))
}

/// Each PEM block is one word, since two certificates can share a line by chance.
fn lines(text: &str) -> Vec<String> {
    static BLOCK: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?s)-----BEGIN .*?-----END [A-Z ]*-----"));
    let joined =
        |block: &regex::Captures<'_>| block[0].replace(|c: char| !c.is_ascii_alphanumeric(), "");
    BLOCK.replace_all(text, joined).lines().map(Into::into).collect()
}

fn has_stable_words(samples: &[String], line: &str) -> bool {
    let samples = Vec::from_iter(samples.iter().map(|it| words(it)));
    let words = words(line);
    let common = shared(samples.iter().cloned());
    if !common.iter().filter(|word| is_telling(word)).all(|word| words.contains(word)) {
        return false;
    }
    let varying_length =
        |words: &BTreeSet<&str>| words.difference(&common).map(|it| it.len()).sum::<usize>();
    let shortest = samples.iter().map(varying_length).min().unwrap_or_default();
    let longest = samples.iter().map(varying_length).max().unwrap_or_default();
    match shortest {
        0 => true,
        SHORTEST_TOKEN.. if longest <= 2 * shortest => 4 * varying_length(&words) > shortest,
        _ => varying_length(&words) > 0,
    }
}

/// Two times can share a part, such as `07Z`, that a time between them lacks.
fn is_telling(word: &str) -> bool {
    let letters = word.matches(char::is_alphabetic).count();
    word.len() >= SHORTEST_STABLE_WORD && (letters > 1 || word.starts_with(char::is_alphabetic))
}

fn words(line: &str) -> BTreeSet<&str> {
    let is_part = |c: char| c.is_alphanumeric() || "+/_.-".contains(c);
    line.split(|c| !is_part(c)).filter(|word| !word.is_empty()).collect()
}

fn shared<'a>(sets: impl Iterator<Item = BTreeSet<&'a str>>) -> BTreeSet<&'a str> {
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
    fn a_value_that_varies(#[case] samples: [&str; 2], #[case] value: Value, #[case] fits: bool) {
        assert_eq!(super::admit(&samples.map(Value::from), &value), fits);
    }
}
