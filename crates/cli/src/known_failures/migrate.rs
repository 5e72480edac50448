//! Recognizes the ids that commit 0dc6d55 wrote. They accept nothing, and an update replaces them.

use std::path::Path;

use shakedown_judge::findings::as_one_word;
use shakedown_model::finding::Finding;
use shakedown_model::pattern::{fits, regex};
use shakedown_runner::charts::Release;

/// Whether that commit would have given `finding` the id `old`. `release` is that of a chart.
pub fn is_former_id(old: &str, finding: &Finding, release: Option<&Release>) -> bool {
    let check = as_one_word(&finding.check);
    let Some((cause, old)) = without_check(old, &check) else { return false };
    let old: Vec<_> = old.split_terminator('/').collect();
    let new: Vec<_> = finding.id[check.len()..].split('/').skip(2).collect();
    let as_before = |name: &str| match release {
        Some(release) => name
            .replace(&release.name, &release.former_name)
            .replace(&release.namespace, &release.former_namespace),
        None => name.into(),
    };
    let is_same_cause = cause == finding.cause;
    match (&old[..], &new[..]) {
        // An id with no object had no detail, and in `charts` it ended with the values file.
        ([], _) => is_same_cause,
        (["ci", file], _) => {
            let is_with =
                |setting: &String| as_one_word(setting).starts_with(&format!("ci/{file}"));
            is_same_cause && finding.settings.iter().any(is_with)
        }
        // It blamed the first object of a command that could not start on top of an earlier run.
        _ if finding.objects.is_empty() => {
            is_same_cause && ["second-run-fails", "upgrade-fails"].contains(&cause)
        }
        ([old_resource, old_name, container @ ..], [resource, name, details @ ..]) => {
            (is_same_cause || cause == "always-fails" && finding.faults.is_empty())
                && (resource == old_resource || resource.starts_with(&format!("{old_resource}.")))
                && is_former_name(old_name, &as_before(name))
                && details.len() >= container.len()
                && container.iter().zip(details).all(|(old, new)| *old == as_before(new))
        }
        _ => is_same_cause && old == new,
    }
}

/// The cause and the rest of `id`, if it starts with a name that `check` has had.
fn without_check<'a>(id: &'a str, check: &str) -> Option<(&'a str, &'a str)> {
    // A chart's path started at the current directory, or was left out.
    let mut paths = check.match_indices('/').map(|(at, _)| &check[at + 1..]).chain([check]);
    let of_chart = paths.find_map(|path| id.strip_prefix(path)?.strip_prefix('/'));
    let rest = of_chart.or_else(|| {
        let (old, rest) = id.split_once('/')?;
        is_former_default_name(old, check).then_some(rest)
    })?;
    Some(rest.split_once('/').unwrap_or((rest, "")))
}

/// A default name began with the checkout's directory. Outside a repository, its hash had the whole path.
fn is_former_default_name(old: &str, new: &str) -> bool {
    let form = regex("^(.+)-([0-9a-f]{8})$");
    let (Some(old), Some(new)) = (form.captures(old), form.captures(new)) else { return false };
    let is_in_repository = || {
        std::env::current_dir()
            .is_ok_and(|dir| dir.ancestors().any(|dir: &Path| dir.join(".git").exists()))
    };
    old[2] == new[2] || old[1].ends_with(&format!("-{}", &new[1])) && !is_in_repository()
}

/// An old `NAME@NAMESPACE` may lack its namespace, have a random part, or be a `*`.
fn is_former_name(old: &str, new: &str) -> bool {
    let new = if old.contains('@') { new } else { new.split('@').next().unwrap_or(new) };
    fits(new, old) || fits(old, new)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn finding(id: &str) -> Finding {
        let (check, rest) = id.split_once(' ').unwrap();
        let (cause, object) = rest.split_once('/').unwrap_or((rest, ""));
        Finding {
            id: format!("{check}/{rest}"),
            check: check.into(),
            cause: cause.into(),
            objects: object
                .split_terminator('\n')
                .filter(|object| !object.contains("templates"))
                .map(Into::into)
                .collect(),
            settings: vec!["ci/a-values.yaml, helm 4.2.0".into()],
            ..Finding::default()
        }
    }

    #[rstest]
    #[case("web/always-fails", "web always-fails/web/templates/a.yaml", true)]
    #[case("web/missing-value/ci/a-values.yaml", "web missing-value/web/templates/a.yaml/x", true)]
    #[case("web/missing-value/ci/b-values.yaml", "web missing-value/web/templates/a.yaml/x", false)]
    #[case("web/missing-object/pods/a", "web missing-object/pods/a/secret/s", true)]
    #[case("web/missing-object/pods/a/secret/t", "web missing-object/pods/a/secret/s", false)]
    #[case("web/missing-object/pods/b", "web missing-object/pods/a/secret/s", false)]
    #[case(
        "web/second-run-changes/deployments/a",
        "web second-run-changes/deployments.apps/a@shop",
        true
    )]
    #[case("web/upgrade-differs/secrets/*", "web upgrade-differs/secrets/old", true)]
    #[case("web/second-run-fails/secrets/a", "web second-run-fails", true)]
    #[case("web/image-not-mirrored/pods/p-xkqzt/c", "web image-not-mirrored/pods/p-*/c", true)]
    #[case("web/image-not-mirrored/pods/p/init", "web image-not-mirrored/pods/p/c", false)]
    #[case("web/hook-left/jobs.batch/a@one", "web hook-left/jobs.batch/a@two", false)]
    #[case("web/unknown-kind/Widget", "stable/web unknown-kind/Widget", true)]
    #[case("db/always-fails", "web always-fails/web/templates/a.yaml", false)]
    #[case("shop-install-sh-0123abcd/race/pods/a", "install-sh-0123abcd race/pods/a", true)]
    #[case("shop-setup-sh-99999999/race/pods/a", "install-sh-0123abcd race/pods/a", false)]
    fn an_old_id_is_recognized(#[case] old: &str, #[case] new: &str, #[case] expected: bool) {
        assert_eq!(is_former_id(old, &finding(new), None), expected);
    }
}
