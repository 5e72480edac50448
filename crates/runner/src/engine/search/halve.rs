//! Finds where along a row of points the result changes.

use std::collections::BTreeMap;

use anyhow::Result;

/// Tries the points in `first`, then halves every gap whose ends differ. Returns all that it tried.
pub async fn halve<R, F: Future<Output = Result<R>>>(
    first: Vec<usize>,
    differ: impl Fn(&R, &R) -> bool,
    try_point: impl Fn(usize) -> F,
) -> Result<BTreeMap<usize, R>> {
    let mut next = first;
    let mut tried = BTreeMap::new();
    while !next.is_empty() {
        for point in next {
            tried.insert(point, try_point(point).await?);
        }
        let gaps = differing(&tried, &differ).into_iter().filter(|(old, new)| new - old > 1);
        next = gaps.map(|(old, new)| old.midpoint(new)).collect();
    }
    Ok(tried)
}

/// The neighbours among `tried` whose results differ.
pub fn differing<R>(
    tried: &BTreeMap<usize, R>,
    differ: impl Fn(&R, &R) -> bool,
) -> Vec<(usize, usize)> {
    let pairs = tried.iter().zip(tried.iter().skip(1));
    pairs
        .filter(|((_, old), (_, new))| differ(old, new))
        .map(|((old, _), (new, _))| (*old, *new))
        .collect()
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn it_finds_both_ends_of_a_stretch_in_few_tries() {
        let in_stretch = async |point| Ok((20..70).contains(&point));
        let tried = super::halve(vec![0, 50, 99], bool::ne, in_stretch).await.unwrap();
        assert_eq!(super::differing(&tried, bool::ne), [(19, 20), (69, 70)]);
        assert!(tried.len() <= 15);
    }
}
