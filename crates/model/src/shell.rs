//! Shell quoting.

/// Joins `words` into one shell command line.
pub fn join<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quoted = |word: S| {
        let word = word.as_ref();
        // shlex would quote a flag for its `=`, which no one does by hand.
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@,+".contains(c));
        if word.starts_with('-') && is_plain {
            word.into()
        } else {
            shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
        }
    };
    words.into_iter().map(quoted).collect::<Vec<String>>().join(" ")
}
