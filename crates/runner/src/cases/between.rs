//! Finds the cases that show nothing that an older and a newer version do not both show.

use shakedown_model::outcome::Outcome;
use shakedown_model::version::order;
use shakedown_scenario::Case;

use crate::suite::SuiteCase;

/// Whether `entry` lies between two other cases of its subject, and all of them have one verdict.
pub(super) fn is_between(entry: &SuiteCase, all: &[SuiteCase]) -> bool {
    let case = &entry.case;
    let is_alike = |other: &&SuiteCase| {
        let other = &other.case;
        (&other.family, &other.scenario, &other.subject, other.cluster)
            == (&case.family, &case.scenario, &case.subject, case.cluster)
            && other.tools.len() == case.tools.len()
            && other.tools.keys().all(|tool| case.tools.contains_key(tool))
    };
    let is_before = |a: &Case, b: &Case| {
        a.id != b.id
            && a.tools.iter().all(|(tool, version)| order(version) <= order(&b.tools[tool]))
    };
    let verdict =
        |entry: &SuiteCase| Some(Outcome::from_yaml(&entry.snapshot().ok()??).ok()?.verdict);
    let alike: Vec<_> = all.iter().filter(is_alike).collect();
    alike.iter().any(|other| is_before(&other.case, case))
        && alike.iter().any(|other| is_before(case, &other.case))
        && verdict(entry).is_some_and(|own| alike.iter().all(|other| verdict(other) == Some(own)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("crds-then-objects/sleep/kubectl@1.24.3", true)]
    #[case("crds-then-objects/sleep/kubectl@1.15.4", false)]
    #[case("crds-then-objects/sleep/kubectl@1.34.3", false)]
    #[case("helm-crds-folder/wait/helm@4.0.0", true)]
    #[case::where_versions_differ("helm-crds-folder/default-flags/helm@4.0.0", false)]
    fn only_the_middle_of_a_row_that_never_differs(#[case] id: &str, #[case] expected: bool) {
        let family = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scenarios/crd-race");
        let all = crate::cases::server::load(family.as_ref()).unwrap();
        let entry = all.iter().find(|entry| entry.case.id.contains(id)).unwrap();
        assert_eq!(is_between(entry, &all), expected);
    }
}
