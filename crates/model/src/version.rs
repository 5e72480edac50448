//! The ordering of tool versions.
//!
//! It follows SemVer, but accepts what tools really publish: `v1.30`, `1.0.0rc1`, `1.30.3+k3s1`.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;

use crate::cluster::OWN;
use crate::pattern::regex;

/// A sort key for a version, from [`order`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VersionKey {
    numbers: Vec<u64>,
    stage: Stage,
    /// SemVer ignores this part, but k3s and RKE2 number their releases in it.
    build: Vec<Identifier>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Prerelease(Vec<Identifier>),
    Release,
    /// A conda version such as `1.0.post1`.
    Postrelease(Vec<Identifier>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Text(String),
}

/// Returns a key that puts 3.9.0 before 3.19.0, a prerelease before its release, and the user's
/// own build last. Text that is not a version comes first.
pub fn order(version: &str) -> VersionKey {
    if version == OWN {
        return VersionKey { numbers: vec![u64::MAX], stage: Stage::Release, build: Vec::new() };
    }
    let version = version.strip_prefix('v').unwrap_or(version);
    let (version, build) = version.split_once('+').unwrap_or((version, ""));
    let suffix = version.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '_');
    let release = &version[..version.len() - suffix.len()];
    let stage = match suffix {
        "" => Stage::Release,
        _ if suffix.starts_with("post") => Stage::Postrelease(identifiers(suffix)),
        _ => Stage::Prerelease(identifiers(suffix)),
    };
    let numbers = release.split(['.', '_']).filter_map(|number| number.parse().ok()).collect();
    VersionKey { numbers, stage, build: identifiers(build) }
}

/// Returns the candidate that is nearest to `version`: by major number, then minor, then patch.
/// A tie goes to the older one.
pub fn nearest<'a>(
    version: &str,
    candidates: impl IntoIterator<Item = &'a String>,
) -> Option<&'a String> {
    let wanted = order(version);
    let (older, newer): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|candidate| order(candidate) <= wanted);
    let below = older.into_iter().max_by_key(|candidate| order(candidate));
    let above = newer.into_iter().min_by_key(|candidate| order(candidate));
    below.into_iter().chain(above).min_by_key(|candidate| {
        let distances = order(candidate).numbers.into_iter().zip(&wanted.numbers);
        let mut distances = distances.map(|(number, wanted)| number.abs_diff(*wanted)).enumerate();
        let first = distances.find(|(_, distance)| *distance > 0);
        first.map(|(position, distance)| (Reverse(position), distance))
    })
}

impl VersionKey {
    /// Returns the release numbers, such as `[1, 30, 3]` for `v1.30.3-rc1`.
    pub fn numbers(&self) -> &[u64] {
        &self.numbers
    }

    /// Whether it has a suffix such as `-rc1`.
    pub fn is_prerelease(&self) -> bool {
        matches!(self.stage, Stage::Prerelease(_))
    }

    /// Returns what SemVer compares: exactly three numbers, and any prerelease.
    pub fn into_semver(mut self) -> Self {
        self.numbers.resize(3, 0);
        let stage = if self.is_prerelease() { self.stage } else { Stage::Release };
        Self { numbers: self.numbers, stage, build: Vec::new() }
    }

    /// Whether this version is `prefix`, or `prefix` with more numbers or a suffix.
    pub fn starts_with(&self, prefix: &Self) -> bool {
        let has_suffix = prefix.stage != Stage::Release || !prefix.build.is_empty();
        if has_suffix { self == prefix } else { self.numbers.starts_with(&prefix.numbers) }
    }
}

/// Splits `text` into runs of digits and runs of letters, so that `rc2` comes before `rc10`.
fn identifiers(text: &str) -> Vec<Identifier> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| regex("[0-9]+|[A-Za-z]+"));
    let identifier = |run: &str| match run.parse() {
        Ok(number) => Identifier::Number(number),
        Err(_) => Identifier::Text(run.to_ascii_lowercase()),
    };
    RUN.find_iter(text).map(|run| identifier(run.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::{nearest, order};

    #[rstest]
    #[case::numeric("3.9.0", "3.19.0")]
    #[case::leading_v("v3.9.0", "3.19.0")]
    #[case::series_before_its_releases("1.30", "1.30.0")]
    #[case::underscores("2024_9_1", "2024_10_1")]
    #[case::prerelease_before_its_release("1.0.0-rc1", "1.0.0")]
    #[case::prerelease_after_the_previous_release("0.9.9", "1.0.0-alpha")]
    #[case::conda_prerelease("1.0.0rc1", "1.0.0")]
    #[case::numeric_prerelease("1.0.0-1", "1.0.0-alpha")]
    #[case::prerelease_names("1.0.0-beta.9", "1.0.0-rc.1")]
    #[case::prerelease_numbers("1.0.0-rc2", "1.0.0-rc10")]
    #[case::postrelease_after_its_release("1.0.0", "1.0.0.post1")]
    #[case::postrelease_before_the_next_release("1.0.0.post1", "1.0.1")]
    #[case::build_after_its_release("1.30.3", "1.30.3+k3s1")]
    #[case::build_numbers("1.30.3+rke2r2", "1.30.3+rke2r10")]
    #[case::prerelease_with_a_build("1.30.3-rc1+k3s2", "1.30.3+k3s1")]
    #[case::own_last("9999.0.0", "own")]
    #[case::text_first("latest", "0.0.1")]
    fn sorts_older_first(#[case] older: &str, #[case] newer: &str) {
        assert!(order(older) < order(newer));
    }

    #[rstest]
    #[case("v1.30.3", "1.30.3")]
    #[case("1.0.0-rc.1", "1.0.0rc1")]
    #[case("1.0.0-RC1", "1.0.0-rc1")]
    fn spellings_of_one_version_are_equal(#[case] left: &str, #[case] right: &str) {
        assert_eq!(order(left), order(right));
    }

    #[rstest]
    #[case("1.30.3", "1.30.3", true)]
    #[case("1.30.3", "1.30", true)]
    #[case("1.30.3", "1.3", false)]
    #[case("1.30.3+k3s1", "1.30.3", true)]
    #[case("1.30.3-rc1", "1.30.3", true)]
    #[case("1.30.3-rc1", "1.30.3-rc1", true)]
    #[case("1.30.3", "1.30.3-rc1", false)]
    #[case("own", "1.30.3", false)]
    fn starts_with(#[case] version: &str, #[case] prefix: &str, #[case] expected: bool) {
        assert_eq!(order(version).starts_with(&order(prefix)), expected);
    }

    #[rstest]
    #[case("3.19.0", "3.19.0")]
    #[case("3.18.5", "3.19.0")]
    #[case("3.99.0", "3.19.0")]
    #[case("4.1", "4.0.0")]
    #[case("4.2", "4.2.0")]
    #[case("4.2.4", "4.2.0")]
    #[case("5.0.0", "4.2.0")]
    #[case("2.17.0", "3.9.0")]
    fn finds_the_nearest_version(#[case] version: &str, #[case] expected: &str) {
        let candidates = ["4.2.0", "3.9.0", "4.0.0", "3.19.0"].map(String::from);
        assert_eq!(nearest(version, &candidates).unwrap(), expected);
    }
}
