//! Shrinks a set of targets to fewer that still break a subject.

use std::collections::HashSet;

use anyhow::Result;

/// Each try is a whole run.
const MOST_TRIES: usize = 24;

/// The targets that are left, and the run that they broke.
pub struct Narrowed<R> {
    pub targets: Vec<String>,
    pub broken: R,
    /// Whether it was seen to pass without any one of them.
    pub is_minimal: bool,
}

/// `targets` come likeliest first, and together gave `broken`. `try_only` gives a run if it broke too.
pub async fn narrow<R, F: Future<Output = Result<Option<R>>>>(
    mut targets: Vec<String>,
    mut broken: R,
    mut try_only: impl FnMut(Vec<String>) -> F,
) -> Result<Narrowed<R>> {
    let mut tried = HashSet::new();
    'shrinking: while targets.len() > 1 {
        let likeliest = tried.is_empty().then(|| targets[..1].to_vec());
        for part in likeliest.into_iter().chain(parts(&targets)) {
            if !tried.insert(part.clone()) {
                continue;
            }
            if tried.len() > MOST_TRIES {
                return Ok(Narrowed { targets, broken, is_minimal: false });
            }
            if let Some(smaller) = try_only(part.clone()).await? {
                (targets, broken) = (part, smaller);
                continue 'shrinking;
            }
        }
        break;
    }
    Ok(Narrowed { targets, broken, is_minimal: true })
}

/// All but a half, all but a quarter, and so on to all but one.
fn parts(targets: &[String]) -> Vec<Vec<String>> {
    let mut parts = Vec::new();
    let mut size = targets.len();
    while size > 1 && parts.len() <= 2 * MOST_TRIES {
        size = size.div_ceil(2);
        let starts = (0..targets.len()).step_by(size).rev();
        parts.extend(starts.map(|start| {
            [&targets[..start], &targets[targets.len().min(start + size)..]].concat()
        }));
    }
    parts
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case::the_likeliest(100, &[0], true, 1)]
    #[case::the_least_likely(100, &[99], true, 15)]
    #[case::two_far_apart(8, &[1, 6], true, 16)]
    #[case::too_many_to_tell(60, &[3, 11, 19, 27, 35, 43, 51, 59], false, 24)]
    #[tokio::test]
    async fn it_claims_a_smallest_set_only_when_it_has_one(
        #[case] all: usize,
        #[case] needed: &[usize],
        #[case] is_minimal: bool,
        #[case] most_tries: usize,
    ) {
        let (needed, mut tries) = (Vec::from_iter(needed.iter().map(ToString::to_string)), 0);
        let try_only = |part: Vec<String>| {
            tries += 1;
            std::future::ready(Ok(needed.iter().all(|it| part.contains(it)).then_some(())))
        };
        let found =
            super::narrow((0..all).map(|it| it.to_string()).collect(), (), try_only).await.unwrap();
        assert_eq!((found.is_minimal, found.targets == needed), (is_minimal, is_minimal));
        assert!(tries <= most_tries, "{tries}");
    }
}
