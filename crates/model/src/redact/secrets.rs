//! Tells what may be a secret, and the forms in which one can show.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use regex::Regex;

/// Hiding a shorter value would damage unrelated words.
pub(super) const SHORTEST_SECRET: usize = 4;
/// A shorter guess is hidden only where it stands as a word of its own.
const SHORTEST_PART_OF_A_WORD: usize = 8;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Whether a flag, a key or a variable of this name holds a secret, and not the name of one.
pub fn is_secret_name(name: &str) -> bool {
    static HOLDS: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?i)(pass(word|wd|phrase)?|pwd?|secret|token|key|credentials?|creds|auth|dsn|licen[sc]e)[-_]?\d*$",
        )
    });
    static NAMES: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?i)existing|pull-?secret|topology|bypass"));
    HOLDS.is_match(name) && !NAMES.is_match(name)
}

/// Whether a value could be a secret. A switch, a small number, a path or a variable could not.
pub fn could_be_secret(value: &str) -> bool {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?i)^((true|false|none|null|\d{1,5})$|\$[{(]|\$[a-z_]+$|--|\.\.?/|~/)")
    });
    let is_path = value.starts_with('/') && std::path::Path::new(value).exists();
    value.len() >= SHORTEST_SECRET && !PLAIN.is_match(value) && !is_path
}

/// The values that a command line or a script gives to flags and keys with the names of secrets.
pub fn secrets_in(text: &str) -> Vec<String> {
    const VALUE: &str = r#"(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"';|&]+))"#;
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(--[\w-]+)[ \t]+|([\w.-]+)(?:=|":\s*)"#));
    static AFTER: LazyLock<Regex> = LazyLock::new(|| regex(&format!("^{VALUE}")));
    static NEXT_KEY: LazyLock<Regex> = LazyLock::new(|| regex(r",[\w.\[\]-]+="));
    static BY_PLACE: LazyLock<Regex> = LazyLock::new(|| {
        let after = r"\blogin\b[^\n;|&]* -p[ =]|(?i:authorization: *(?:bearer|basic|token) +)|(?: -u|--user|--creds)[ =][^\s:]+:";
        regex(&format!(r"(?:{after}){VALUE}|://[^\s/:@]+:([^\s/@]+)@"))
    });
    let value = |found: regex::Captures<'_>| {
        Some(found.iter().skip(1).flatten().next()?.as_str().to_owned())
    };
    let named = NAME.captures_iter(text).filter_map(|found| {
        let rest = &text[found.get_match().end()..];
        value(found).filter(|name| is_secret_name(name))?;
        // `--set` takes several keys at once.
        Some(NEXT_KEY.split(&value(AFTER.captures(rest)?)?).next()?.to_owned())
    });
    named
        .chain(BY_PLACE.captures_iter(text).filter_map(value))
        .filter(|it| could_be_secret(it))
        .collect()
}

/// The other ways in which `secret` is commonly written.
pub(super) fn other_forms(secret: &str) -> Vec<String> {
    let mut forms =
        vec![BASE64_STANDARD.encode(secret), BASE64_STANDARD.encode(format!("{secret}\n"))];
    // Within a longer text, such as `USER:PASSWORD`, it starts at one of three offsets.
    for offset in 0..3usize {
        let encoded = BASE64_STANDARD_NO_PAD.encode(" ".repeat(offset) + secret);
        let own = &encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6];
        forms.extend((own.len() >= SHORTEST_PART_OF_A_WORD - 1).then(|| own.into()));
    }
    let escaped = serde_json::Value::from(secret).to_string();
    forms.push(escaped[1..escaped.len() - 1].into());
    forms.push(form_urlencoded::byte_serialize(secret.as_bytes()).collect());
    forms.extend(
        secret
            .lines()
            .map(str::trim)
            .filter(|it| it.len() >= 2 * SHORTEST_PART_OF_A_WORD)
            .map(Into::into),
    );
    forms.retain(|form| form != secret);
    forms
}

/// `text` with `with` in place of `secret`. A short one is left where it is only a part of a word.
pub fn replace_secret(text: &str, secret: &str, with: &str) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let is_within_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if secret.len() >= SHORTEST_PART_OF_A_WORD || !is_within_word {
            replaced += &text[copied..start];
            replaced += with;
            copied = end;
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::redact::Redactor;

    #[rstest]
    #[case("helm install --set db.password=hunter2,size=large", &["hunter2"])]
    #[case("helm install --set size=large,auth.apiKey=hunter2", &["hunter2"])]
    #[case("tool --client-secret 'two words' --name shop", &["two words"])]
    #[case("kubectl create secret generic s --from-literal=token=hunter2", &["hunter2"])]
    #[case("docker login -u me -p hunter2 example.com", &["hunter2"])]
    #[case("curl -u me:hunter2 https://me:hunter3@example.com", &["hunter2", "hunter3"])]
    #[case(r#"--set-json 'db={"password": "hunter2"}'"#, &["hunter2"])]
    #[case("--set existingSecret=shop --secret-name shop --password-stdin example.com", &[])]
    #[case("--set auth=true --token $TOKEN --key ./tls.key --password --wait", &[])]
    fn a_command_line_gives_away(#[case] line: &str, #[case] secrets: &[&str]) {
        assert_eq!(secrets_in(line), secrets);
    }

    #[rstest]
    fn no_base64_form_shows(
        #[values("", "a:", "ab:", "abc:")] before: &str,
        #[values("", "\n", "@host")] after: &str,
    ) {
        let mut redactor = Redactor::default();
        redactor.likely_secret("correct-horse");
        let shown =
            redactor.hide_secrets(&BASE64_STANDARD.encode(format!("{before}correct-horse{after}")));
        assert!(shown.contains("[SECRET]") && shown.len() <= 24, "{shown}");
    }

    #[test]
    fn a_short_guess_leaves_longer_words_alone() {
        assert_eq!(replace_secret("admin, administrator", "admin", "X"), "X, administrator");
    }
}
