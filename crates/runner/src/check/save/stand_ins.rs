//! What takes the place of each secret. A test cluster works as well with one password as with another.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use shakedown_model::redact::{
    PRIVATE_KEY, Redactor, is_descriptive, is_plain, is_secret_name, replace_secret,
};
use shakedown_model::vars::escaped;

const PREFIX: &str = "stand-in-";
/// A shorter line of a secret may well stand elsewhere too.
const SHORTEST_LINE: usize = 16;

/// Each form of each secret with its stand-in, longest first.
pub struct StandIns(Vec<(String, String)>);

impl StandIns {
    pub fn for_all(secrets: &Redactor) -> Self {
        let mut pairs = Vec::new();
        for (number, secret) in secrets.secrets().enumerate() {
            // The server wants a registry's login to be JSON.
            let is_json = secret.starts_with('{') && secret.ends_with('}') && secret.contains('"');
            let stand_in = if is_json { "{}".into() } else { format!("{PREFIX}{:03}", number + 1) };
            for end in ["", "\n"] {
                let [secret, stand_in] =
                    [secret, &stand_in].map(|it| BASE64_STANDARD.encode(format!("{it}{end}")));
                pairs.push((secret, stand_in));
            }
            let quoted = serde_json::Value::from(secret).to_string();
            let mut forms = vec![
                secret.into(),
                escaped(secret),
                quoted[1..quoted.len() - 1].into(),
                secret.replace('\'', "''"),
            ];
            // In YAML the lines of a long secret are indented, so that it is not found as a whole.
            let is_its_own =
                |line: &&str| line.len() >= SHORTEST_LINE && !line.contains([' ', ':']);
            forms.extend(secret.lines().map(str::trim).filter(is_its_own).map(Into::into));
            pairs.extend(forms.into_iter().map(|form| (form, stand_in.clone())));
        }
        pairs.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        pairs.dedup();
        Self(pairs)
    }

    pub fn replaced(&self, text: &str) -> String {
        static KEY: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(PRIVATE_KEY).expect("a valid pattern"));
        let text = self.0.iter().fold(text.to_owned(), |text, (secret, stand_in)| match () {
            _ if !text.contains(secret) => text,
            _ if is_plain(secret) => replace_where_given(&text, secret, stand_in),
            _ => replace_secret(&text, secret, stand_in),
        });
        // A script may speak of a key's first line and hold none.
        let is_whole = |key: &regex::Captures<'_>| key[0].contains("-----END");
        let hide = |key: &regex::Captures<'_>| match is_whole(key) {
            true => format!("{PREFIX}key"),
            false => key[0].into(),
        };
        KEY.replace_all(&text, hide).into_owned()
    }
}

/// A secret that reads as a word may be an ordinary word elsewhere, so it goes only where it is given as a value.
fn replace_where_given(text: &str, secret: &str, stand_in: &str) -> String {
    static GIVEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:([\w./-]*)[\]"']*[ \t]*[=:]-?[ \t]*[\[{]?|(-[\w-]+)[ \t]+|[Bb]earer +)["']?$|["']$"#)
            .expect("a valid pattern")
    });
    if text.trim() == secret {
        return text.replace(secret, stand_in);
    }
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(secret) {
        let (before, after) = (&text[..start], &text[start + secret.len()..]);
        let line = before.rsplit('\n').next().unwrap_or_default();
        let is_login = after.starts_with('@') && line.ends_with([':', '/']);
        let is_item = line.trim() == "-";
        let is_given =
            GIVEN.captures(line).is_some_and(|found| match (found.get(1), found.get(2)) {
                (Some(key), _) => is_secret_name(key.as_str()) || !is_descriptive(key.as_str()),
                (_, Some(flag)) => is_secret_name(flag.as_str()) || flag.as_str() == "-p",
                _ => true,
            });
        let is_whole = !after.starts_with(|c: char| c.is_alphanumeric() || "-_/.:".contains(c));
        if is_whole && (is_given || is_login || is_item) {
            replaced += &text[copied..start];
            replaced += stand_in;
            copied = start + secret.len();
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("hunter2", "a=hunter2 # hunter2", "a=X # X")]
    #[case("hunter2", "k: aHVudGVyMg==", "k: c3RhbmQtaW4tMDAx")]
    #[case(
        "widgets",
        "kubectl get widgets --from-literal=k=widgets",
        "kubectl get widgets --from-literal=k=X"
    )]
    #[case(
        "widgets",
        "name: widgets\npassword: \"widgets\"\nk: widgets/a",
        "name: widgets\npassword: \"X\"\nk: widgets/a"
    )]
    #[case(
        "widgets",
        "tool -n widgets --token widgets a://me:widgets@b",
        "tool -n widgets --token X a://me:X@b"
    )]
    #[case("widgets", "widgets\n", "X\n")]
    #[case("it's \"2\"", r#"a: 'it''s "2"', b: "it's \"2\"""#, r#"a: 'X', b: "X""#)]
    #[case(r#"{"auths": 1}"#, r#"k: '{"auths": 1}'"#, "k: '{}'")]
    #[case(
        "hunter2",
        "k: |\n  -----BEGIN PRIVATE KEY-----\n  abc\n  -----END PRIVATE KEY-----\n",
        "k: |\n  stand-in-key\n"
    )]
    fn only_the_secret_changes(#[case] secret: &str, #[case] text: &str, #[case] expected: &str) {
        let mut secrets = Redactor::default();
        secrets.likely_secret(secret);
        assert_eq!(
            StandIns::for_all(&secrets).replaced(text),
            expected.replace('X', "stand-in-001")
        );
    }
}
