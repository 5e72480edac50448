//! The forms in which a secret can show, and how one is taken out of a text.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};

/// A shorter guess is hidden only where it stands as a word of its own.
const SHORTEST_PART_OF_A_WORD: usize = 8;

/// The other ways in which `secret` is commonly written.
pub fn other_forms(secret: &str) -> Vec<String> {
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
    match secret.len() {
        SHORTEST_PART_OF_A_WORD.. => text.replace(secret, with),
        _ => replace_word(text, secret, with),
    }
}

/// `text` with `with` in place of `word`, wherever no letter or digit touches that.
pub fn replace_word(text: &str, word: &str, with: &str) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        let is_within_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if !is_within_word {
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
