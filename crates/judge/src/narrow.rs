//! Shrinks a set of targets to fewer that still break a subject.

use std::collections::HashSet;

/// Each try is a whole run.
const MAX_TRIES: usize = 12;

#[derive(Debug, PartialEq)]
pub struct Narrowed {
    pub targets: Vec<String>,
    /// Whether it was seen to pass without any one of them.
    pub is_minimal: bool,
}

/// `targets` come likeliest first, and together break it. `breaks` says whether a part does, if that has been tried.
///
/// Returns the subset to try next as `Err`, until the search is over.
pub fn narrow(
    mut targets: Vec<String>,
    breaks: impl Fn(&[String]) -> Option<bool>,
) -> Result<Narrowed, Vec<String>> {
    let mut tried = HashSet::new();
    'shrinking: while targets.len() > 1 {
        let likeliest = tried.is_empty().then(|| targets[..1].to_vec());
        for part in likeliest.into_iter().chain(parts(&targets)) {
            if !tried.insert(part.clone()) {
                continue;
            }
            if tried.len() > MAX_TRIES {
                return Ok(Narrowed { targets, is_minimal: false });
            }
            match breaks(&part) {
                None => return Err(part),
                Some(false) => {}
                Some(true) => {
                    targets = part;
                    continue 'shrinking;
                }
            }
        }
        break;
    }
    Ok(Narrowed { targets, is_minimal: true })
}

/// All but a half, all but a quarter, and so on to all but one.
fn parts(targets: &[String]) -> Vec<Vec<String>> {
    let mut parts = Vec::new();
    let mut size = targets.len();
    while size > 1 && parts.len() <= 2 * MAX_TRIES {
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
    #[case::the_least_likely(30, &[29], true, 12)]
    #[case::two_apart(4, &[1, 3], true, 12)]
    #[case::too_many_to_tell(60, &[3, 11, 19, 27, 35, 43, 51, 59], false, 12)]
    fn it_claims_a_smallest_set_only_when_it_has_one(
        #[case] all: usize,
        #[case] needed: &[usize],
        #[case] is_minimal: bool,
        #[case] most_tries: usize,
    ) {
        let needed: Vec<_> = needed.iter().map(ToString::to_string).collect();
        let mut tried = Vec::<Vec<String>>::new();
        let found = loop {
            let breaks = |part: &[String]| {
                tried
                    .iter()
                    .any(|earlier| earlier == part)
                    .then(|| needed.iter().all(|target| part.contains(target)))
            };
            match super::narrow((0..all).map(|number| number.to_string()).collect(), breaks) {
                Ok(found) => break found,
                Err(part) => tried.push(part),
            }
        };
        assert_eq!((found.is_minimal, found.targets == needed), (is_minimal, is_minimal));
        assert!(tried.len() <= most_tries, "{}", tried.len());
    }
}
