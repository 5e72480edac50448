//! Finds the words of a script that may name a file or a program.

use std::collections::BTreeSet;

/// `line` itself, its shell words, and the words of those, as in `sh -c './install.sh; ./test.sh'`.
pub fn arguments_in(line: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut pending = vec![line.to_owned()];
    while let Some(text) = pending.pop() {
        if found.insert(text.trim_end_matches(';').to_owned()) {
            // An open quote, as in a here-document's prose, must not hide the other words.
            let unquoted = || text.split_whitespace().map(String::from).collect();
            pending.extend(shlex::split(&text).unwrap_or_else(unquoted));
        }
    }
    found
}

/// Every name in `text` that could be a program's. The text need not be shell: a Makefile or Python starts programs too.
pub fn mentioned_names(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !(c.is_alphanumeric() || "-_./:".contains(c))).collect()
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("my script.sh")]
    #[case(r#"sh -c '"./other.sh"; sh "my script.sh"; true'"#)]
    fn a_path_with_a_space_is_one_argument(#[case] line: &str) {
        assert!(super::arguments_in(line).contains("my script.sh"));
    }
}
