//! How much of a sweep the user asks for.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use shakedown_model::results::ShardInfo;

/// The choices of a sweep. The default tries one request of each kind, for as long as that takes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sweep {
    /// Try every request in every way.
    pub is_exhaustive: bool,
    /// Count it against the command if it needs a second run.
    pub first_try: bool,
    /// Stop this long after the first clean run began.
    pub budget: Option<Duration>,
    /// Try only this share of the points.
    pub shard: Option<Shard>,
    /// Try only the points with these ids.
    pub points: Vec<String>,
    /// The words that a point's replay command begins with.
    pub replay: Vec<String>,
}

/// One of several shares, written as `N/M`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// Its share of `all`, which every machine must list in the same order.
    pub fn pick<T>(self, all: Vec<T>) -> Vec<T> {
        all.into_iter().skip(self.number as usize - 1).step_by(self.count as usize).collect()
    }

    /// What a result file says of it, so that a missing share is noticed. `all` names all the work, in order.
    pub fn of<'a>(self, all: impl IntoIterator<Item = &'a str>) -> ShardInfo {
        let of = super::name::hash(&all.into_iter().collect::<Vec<_>>().join("\n"));
        ShardInfo { of, number: self.number, count: self.count }
    }

    /// The first share also has all that is not a point.
    pub(super) fn is_first(self) -> bool {
        self.number == 1
    }

    /// A point's id is a hash, so machines agree on this even if their request logs differ.
    pub(super) fn has(self, id: &str) -> bool {
        u32::from_str_radix(id, 16).unwrap_or_default() % self.count == self.number - 1
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('/').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
        let shard = parts.map(|(number, count)| Self { number, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("write N/M with N from 1 to M, as in 2/3".into())
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-of-{}", self.number, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_point_is_in_exactly_one_shard() {
        let shards = ["1/3", "2/3", "3/3"].map(|text| text.parse::<Shard>().unwrap());
        for id in ["00000000", "0a1b2c3d", "fffffffe", "00000001"] {
            assert_eq!(shards.iter().filter(|shard| shard.has(id)).count(), 1);
        }
    }

    #[test]
    fn a_shard_that_cannot_be_is_refused() {
        for text in ["0/3", "4/3", "1/0", "2", "a/b", "-1/2", ""] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
