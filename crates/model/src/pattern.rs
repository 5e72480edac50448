//! Text patterns: globs in which `*` matches anything, and built-in regular expressions.

/// Whether all of `text` matches the glob `pattern`.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, later)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, end) = later.rsplit_once('*').unwrap_or(("", later));
    let between = text.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    between.is_some_and(|between| {
        let mut parts = middle.split('*');
        parts.try_fold(between, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}

/// Like [`fits`], but `None` matches everything.
pub fn fits_if_given(pattern: Option<&String>, text: &str) -> bool {
    pattern.is_none_or(|pattern| fits(pattern, text))
}

/// Compiles a regular expression from the source code, which is known to be valid.
pub fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("gcr.io", "gcr.io", true)]
    #[case("gcr.io", "eu.gcr.io", false)]
    #[case("*", "", true)]
    #[case("*/manifests/*", "/v2/a/b/manifests/1", true)]
    #[case("*/manifests/*", "/v2/a/blobs/1", false)]
    #[case("a*a", "a", false)]
    #[case("a*b*c*d", "acbd", false)]
    fn fits(#[case] pattern: &str, #[case] text: &str, #[case] expected: bool) {
        assert_eq!(super::fits(pattern, text), expected);
    }
}
