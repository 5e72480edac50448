//! The encodings in which a secret can appear, and how to replace one in a text.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};

/// A shorter guess is hidden only where it is a whole word.
const MIN_SUBSTRING_LEN: usize = 8;
/// A line of this length is no password or token, and would be slow to encode in every way.
const MIN_BLOB_LEN: usize = 1 << 14;

/// The other ways in which `secret` is commonly written.
pub fn other_forms(secret: &str) -> Vec<String> {
    let mut forms = vec![BASE64_STANDARD.encode(secret)];
    // Such as a Helm release record, which appears only as it is or in its Secret.
    if secret.len() >= MIN_BLOB_LEN && !secret.contains('\n') {
        return forms;
    }
    forms.push(BASE64_STANDARD.encode(format!("{secret}\n")));
    // Within a longer text, such as `USER:PASSWORD`, the secret starts at one of three base64 offsets.
    for offset in 0..3usize {
        let encoded = BASE64_STANDARD_NO_PAD.encode(" ".repeat(offset) + secret);
        let part = &encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6];
        if part.len() >= MIN_SUBSTRING_LEN - 1 {
            forms.push(part.into());
        }
    }
    let escaped = serde_json::Value::from(secret).to_string();
    forms.push(escaped[1..escaped.len() - 1].into());
    forms.extend(shell_forms(secret));
    forms.push(form_urlencoded::byte_serialize(secret.as_bytes()).collect());
    forms.extend(
        secret
            .lines()
            .map(str::trim)
            .filter(|line| line.len() >= 2 * MIN_SUBSTRING_LEN)
            .map(Into::into),
    );
    forms.retain(|form| form != secret);
    forms
}

/// How `secret` is written between a shell's quotes, in a script or in the trace of `set -x`.
pub fn shell_forms(secret: &str) -> Vec<String> {
    let escaping = |special: &str| {
        let mut escaped = String::new();
        for character in secret.chars() {
            if special.contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        escaped
    };
    let mut forms = vec![
        secret.replace('\'', r"'\''"),
        secret.replace('\'', r#"'"'"'"#),
        escaping(r#""\$`"#),
        escaping(r"'\"),
    ];
    if secret.contains(['\'', '\\', '!', '^']) {
        // Our own quoting changes its style within such a word.
        let quoted = crate::shell::join([secret]);
        forms.push(quoted.trim_matches(['\'', '"']).into());
    }
    forms.retain(|form| form != secret && form.len() >= secret.len());
    forms
}

/// Replaces `secret` in `text`. A short secret is kept where it is only part of a word.
pub fn replace_secret(text: &str, secret: &str, replacement: &str) -> String {
    if secret.len() >= MIN_SUBSTRING_LEN {
        text.replace(secret, replacement)
    } else {
        replace_word(text, secret, replacement)
    }
}

/// Replaces `word` in `text` wherever no letter or digit is next to it.
pub fn replace_word(text: &str, word: &str, replacement: &str) -> String {
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        let is_within_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if !is_within_word {
            replaced += &text[copied..start];
            replaced += replacement;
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

    #[rstest]
    fn no_trace_of_a_shell_shows(
        #[values("sh", "bash")] shell: &str,
        #[values("correct'horse", "correct\"horse", "'correct' $horse\\'")] secret: &str,
    ) {
        let script = r#"copy=$1; : "--set=a=$1" "$1""#;
        let traced = std::process::Command::new(shell).args(["-xc", script, "sh", secret]).output();
        let trace = String::from_utf8(traced.unwrap().stderr).unwrap();
        let mut redactor = Redactor::default();
        redactor.likely_secret(secret);
        let shown = redactor.hide_secrets(&trace);
        assert!(trace.contains("horse") && !shown.contains("horse"), "{shown}");
    }

    #[test]
    fn a_short_guess_leaves_longer_words_alone() {
        assert_eq!(replace_secret("admin, administrator", "admin", "X"), "X, administrator");
    }
}
