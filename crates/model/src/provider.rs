//! What a Terraform configuration asks of a provider.

use crate::version::order;

/// How the name of a provider's program begins.
pub const PREFIX: &str = "terraform-provider-";

/// One entry of `required_providers`, or of a dependency lock file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RequiredProvider {
    /// The registry, if the address names one.
    pub host: Option<String>,
    /// As `NAMESPACE/TYPE`.
    pub source: String,
    /// As Terraform writes them, such as `~> 2.0, != 2.1.0`.
    pub constraints: String,
    /// The version that a lock file has.
    pub locked: Option<String>,
}

impl RequiredProvider {
    /// Reads `[[HOST/]NAMESPACE/]TYPE`. Missing if that is no address, since its parts end up in paths.
    pub fn at(address: &str) -> Option<Self> {
        let address = address.to_lowercase();
        let is_plain = |part: &&str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
        };
        let parts =
            Some(Vec::from_iter(address.split('/'))).filter(|it| it.iter().all(is_plain))?;
        let (host, source) = match parts[..] {
            [kind] => (None, format!("hashicorp/{kind}")),
            [_, _] => (None, address.clone()),
            [host, namespace, kind] => (Some(host.into()), format!("{namespace}/{kind}")),
            _ => return None,
        };
        Some(Self { host, source, ..Self::default() })
    }

    /// The name of its program.
    pub fn program(&self) -> String {
        format!("{PREFIX}{}", self.source.rsplit('/').next().unwrap_or_default())
    }

    /// Whether `version` meets every constraint.
    pub fn allows(&self, version: &str) -> bool {
        let version = whole(order(version));
        self.terms().all(|(operator, bound)| {
            // `~>` lets only the last number grow, or else the second.
            let fixed = bound.len().clamp(2, 3) - 1;
            let bound = whole(bound);
            match operator {
                "!=" => version != bound,
                ">" => version > bound,
                ">=" => version >= bound,
                "<" => version < bound,
                "<=" => version <= bound,
                "~>" => version >= bound && version[..fixed] == bound[..fixed],
                _ => version == bound,
            }
        })
    }

    /// The versions that it names, and those just above.
    pub fn named_versions(&self) -> impl Iterator<Item = String> {
        let near = |[major, minor, patch]: [u64; 3]| {
            [patch, patch + 1].map(|patch| format!("{major}.{minor}.{patch}"))
        };
        self.locked.iter().cloned().chain(self.terms().flat_map(move |(_, it)| near(whole(it))))
    }

    fn terms(&self) -> impl Iterator<Item = (&str, Vec<u64>)> {
        self.constraints.split(',').filter_map(|term| {
            let (operator, bound) = term.split_at(term.find(char::is_alphanumeric)?);
            Some((operator.trim(), order(bound)))
        })
    }
}

fn whole(numbers: Vec<u64>) -> [u64; 3] {
    [0, 1, 2].map(|at| numbers.get(at).copied().unwrap_or_default())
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
    #[case("helm", Some("hashicorp/helm"))]
    #[case("Alekc/kubectl", Some("alekc/kubectl"))]
    #[case("example.com/team/thing", Some("team/thing"))]
    #[case("../../thing", None)]
    #[case("/etc/thing", None)]
    fn an_address_has_the_source(#[case] address: &str, #[case] source: Option<&str>) {
        assert_eq!(RequiredProvider::at(address).map(|it| it.source).as_deref(), source);
    }
}
