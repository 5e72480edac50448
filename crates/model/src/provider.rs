//! A Terraform configuration's provider requirements.

use crate::version::order;

/// The prefix of a provider's executable name.
pub const PREFIX: &str = "terraform-provider-";

/// One entry of `required_providers`, or of a dependency lock file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RequiredProvider {
    /// The registry, if the address names one.
    pub host: Option<String>,
    /// The source, as `NAMESPACE/TYPE`.
    pub source: String,
    /// The version constraints in Terraform's syntax, such as `~> 2.0, != 2.1.0`.
    pub constraints: String,
    /// The version in the dependency lock file.
    pub locked: Option<String>,
}

impl RequiredProvider {
    /// Parses `[[HOST/]NAMESPACE/]TYPE`. Returns `None` for anything else, since the parts end up in paths.
    pub fn at(address: &str) -> Option<Self> {
        let address = address.to_lowercase();
        let is_plain = |part: &&str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
        };
        let parts: Vec<_> = address.split('/').collect();
        if !parts.iter().all(is_plain) {
            return None;
        }
        let (host, source) = match parts[..] {
            [kind] => (None, format!("hashicorp/{kind}")),
            [_, _] => (None, address.clone()),
            [host, namespace, kind] => (Some(host.into()), format!("{namespace}/{kind}")),
            _ => return None,
        };
        Some(Self { host, source, ..Self::default() })
    }

    /// Returns the name of the provider's executable.
    pub fn program(&self) -> String {
        format!("{PREFIX}{}", self.source.rsplit('/').next().unwrap_or_default())
    }

    /// Whether `version` meets every constraint. As in Terraform, a prerelease must also be asked for exactly.
    pub fn allows(&self, version: &str) -> bool {
        let version = order(version).into_semver();
        let mut exact = self.exact_versions();
        if version.is_prerelease() && !exact.any(|exact| order(exact).into_semver() == version) {
            return false;
        }
        self.terms().all(|(operator, bound)| {
            // `~>` lets only the last given number grow, or the minor version if only a major is given.
            let fixed = order(bound).numbers().len().clamp(2, 3) - 1;
            let bound = order(bound).into_semver();
            match operator {
                "!=" => version != bound,
                ">" => version > bound,
                ">=" => version >= bound,
                "<" => version < bound,
                "<=" => version <= bound,
                "~>" => version >= bound && version.numbers()[..fixed] == bound.numbers()[..fixed],
                _ => version == bound,
            }
        })
    }

    /// Returns the locked version, each version in the constraints, and the next patch release of each of those.
    pub fn named_versions(&self) -> impl Iterator<Item = String> {
        let near = |(_, bound)| {
            let bound = order(bound).into_semver();
            let [major, minor, patch] = [0, 1, 2].map(|index| bound.numbers()[index]);
            [patch, patch + 1].map(|patch| format!("{major}.{minor}.{patch}"))
        };
        let prereleases = self.exact_versions().filter(|exact| order(exact).is_prerelease());
        self.locked
            .iter()
            .cloned()
            .chain(prereleases.map(Into::into))
            .chain(self.terms().flat_map(near))
    }

    fn exact_versions(&self) -> impl Iterator<Item = &str> {
        let exact = self.terms().filter(|(operator, _)| matches!(*operator, "" | "="));
        exact.map(|(_, bound)| bound).chain(self.locked.as_deref())
    }

    fn terms(&self) -> impl Iterator<Item = (&str, &str)> {
        self.constraints.split(',').filter_map(|term| {
            let (operator, bound) = term.split_at(term.find(char::is_alphanumeric)?);
            Some((operator.trim(), bound.trim()))
        })
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::RequiredProvider;

    #[rstest]
    #[case("", true)]
    #[case("2.17.0", true)]
    #[case("= 2.17", true)]
    #[case("2.16.0", false)]
    #[case("~> 2", true)]
    #[case("~> 2.9", true)]
    #[case("~>2.9.0", false)]
    #[case("~> 1.9", false)]
    #[case(">= 2.0.1, < 3", true)]
    #[case(">= 2, != 2.17.0", false)]
    #[case("> 2.17.0", false)]
    fn version_2_17_meets(#[case] constraints: String, #[case] is_allowed: bool) {
        let required = RequiredProvider { constraints, ..Default::default() };
        assert_eq!(required.allows("2.17.0"), is_allowed);
    }

    #[rstest]
    #[case(">= 2", "3.0.0-pre1", false)]
    #[case(">= 3.0.0", "3.0.0-pre1", false)]
    #[case(">= 3.0.0-pre1", "3.0.0-pre2", false)]
    #[case("", "3.0.0-pre1", false)]
    #[case("3.0.0", "3.0.0-pre1", false)]
    #[case("3.0.0-pre1", "3.0.0", false)]
    #[case("= 3.0.0-pre1 , >= 2", "3.0.0-pre1", true)]
    #[case(">= 3.0.0-pre1", "3.0.0", true)]
    fn a_prerelease_must_be_named_exactly(
        #[case] constraints: String,
        #[case] version: &str,
        #[case] is_allowed: bool,
    ) {
        let required = RequiredProvider { constraints, ..Default::default() };
        assert_eq!(required.allows(version), is_allowed);
        assert!(!is_allowed || required.named_versions().any(|named| named == version));
    }

    #[rstest]
    #[case("helm", Some("hashicorp/helm"))]
    #[case("Alekc/kubectl", Some("alekc/kubectl"))]
    #[case("example.com/team/thing", Some("team/thing"))]
    #[case("../../thing", None)]
    #[case("/etc/thing", None)]
    fn parses_source_from_address(#[case] address: &str, #[case] source: Option<&str>) {
        assert_eq!(
            RequiredProvider::at(address).map(|provider| provider.source).as_deref(),
            source
        );
    }
}
