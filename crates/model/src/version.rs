//! The order of versions.

use crate::cluster::OWN;

/// A key that puts 3.9.0 before 3.19.0, and the user's own build after every release.
pub fn order(version: &str) -> Vec<u64> {
    if version == OWN {
        return vec![u64::MAX];
    }
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}
