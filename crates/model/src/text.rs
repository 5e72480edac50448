//! Wording that several crates share.

/// Joins the first `max` names with commas, and counts the rest: `a, b and 3 more`.
pub fn listed(names: impl IntoIterator<Item: AsRef<str>>, max: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(max).map(|name| name.as_ref().to_owned()).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
