//! The order of versions.

use crate::cluster::OWN;

/// A key that puts 3.9.0 before 3.19.0, and the user's own build after every release.
pub fn order(version: &str) -> Vec<u64> {
    if version == OWN {
        return vec![u64::MAX];
    }
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

/// The candidate that is nearest to `version`: by major number, then minor, then patch. A tie goes to the older.
pub fn nearest<'a>(
    version: &str,
    candidates: impl IntoIterator<Item = &'a String>,
) -> Option<&'a String> {
    let numbers = |version: &str| -> [u64; 3] {
        let mut parts = version.split(['.', '-', '+']).map(|part| part.parse().unwrap_or(0));
        std::array::from_fn(|_| parts.next().unwrap_or(0))
    };
    let wanted = numbers(version);
    let (older, newer): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|candidate| numbers(candidate) <= wanted);
    let below = older.into_iter().max_by_key(|candidate| (*candidate == version, order(candidate)));
    let above = newer.into_iter().min_by_key(|candidate| order(candidate));
    below.into_iter().chain(above).min_by_key(|candidate| {
        let numbers = numbers(candidate);
        let level = (0..3).find(|&level| numbers[level] != wanted[level]);
        level.map(|level| (3 - level, numbers[level].abs_diff(wanted[level])))
    })
}

#[cfg(test)]
mod nearest_tests {
    #[rstest::rstest]
    #[case("3.19.0", "3.19.0")]
    #[case("3.18.5", "3.19.0")]
    #[case("3.99.0", "3.19.0")]
    #[case("4.1", "4.0.0")]
    #[case("4.2.4", "4.2.0")]
    #[case("5.0.0", "4.2.0")]
    #[case("2.17.0", "3.9.0")]
    fn the_nearest_version_to(#[case] version: &str, #[case] expected: &str) {
        let candidates = ["4.2.0", "3.9.0", "4.0.0", "3.19.0"].map(String::from);
        assert_eq!(super::nearest(version, &candidates).unwrap(), expected);
    }
}
