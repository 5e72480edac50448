//! Shrinks a set of targets to fewer that still break a subject.

use anyhow::Result;

/// `targets` come likeliest first, and together gave `broken`. `try_only` gives a run if it broke too.
pub async fn narrow<R, F: Future<Output = Result<Option<R>>>>(
    mut targets: Vec<String>,
    mut broken: R,
    mut try_only: impl FnMut(Vec<String>) -> F,
) -> Result<(Vec<String>, R)> {
    let mut split = 1;
    'shrinking: while targets.len() > 1 {
        let (front, back) = targets.split_at(split);
        for part in [front.to_vec(), back.to_vec()] {
            if let Some(smaller) = try_only(part.clone()).await? {
                (targets, broken) = (part, smaller);
                split = targets.len() / 2;
                continue 'shrinking;
            }
        }
        break;
    }
    Ok((targets, broken))
}
