//! The kubelet's grammar for image names, which is that of the distribution project's `reference` package.
//!
//! The gateway's [`Reference`](super::Reference) is stricter, so it would refuse names that a kubelet accepts.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::regex;

static GRAMMAR: LazyLock<Regex> = LazyLock::new(|| {
    let label = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
    let host = format!(r"({label}(\.{label})*|\[[a-fA-F0-9:]+\])(:[0-9]+)?");
    let part = "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*";
    let tag = "[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,127}";
    let digest = "[a-zA-Z][a-zA-Z0-9_+.-]*:[a-fA-F0-9]{32,}";
    regex(&format!("^(?<name>({host}/)?{part}(/{part})*)(:{tag})?(@{digest})?$"))
});

/// The repository that a kubelet pulls an image from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageName {
    /// The registry as it is written, with any port. `docker.io` if the name has none.
    pub host: String,
    /// The path below the host.
    pub path: String,
}

impl ImageName {
    /// Returns `None` if a kubelet could not parse `image`.
    pub fn parse(image: &str) -> Option<Self> {
        let name = GRAMMAR.captures(image)?.name("name")?.as_str();
        let is_host = |first: &str| {
            first == "localhost" || first.contains(|c: char| ".:".contains(c) || c.is_uppercase())
        };
        let (host, path) = match name.split_once('/') {
            Some(("index.docker.io", path)) => ("docker.io", path),
            Some((host, path)) if is_host(host) => (host, path),
            _ => ("docker.io", name),
        };
        let library = if host == "docker.io" && !path.contains('/') { "library/" } else { "" };
        Some(Self { host: host.into(), path: format!("{library}{path}") })
    }

    /// Whether a kubelet uses the login under this key of a pull secret.
    pub fn is_covered_by(&self, key: &str) -> bool {
        // The key is parsed as a URL, so a `?` begins a query, and is no wildcard.
        let url = key.strip_prefix("https://").or(key.strip_prefix("http://")).unwrap_or(key);
        let url = url.split(['?', '#']).next().unwrap_or_default();
        let (host, path) = url.split_once('/').unwrap_or((url, ""));
        let path = path.strip_prefix("v1/").or(path.strip_prefix("v2/")).unwrap_or(path);
        if (host, path) == ("index.docker.io", "") && self.host == "docker.io" {
            return true;
        }
        let (patterns, port) = labels_and_port(host);
        let (labels, own_port) = labels_and_port(&self.host);
        port == own_port
            && patterns.len() == labels.len()
            && patterns
                .iter()
                .zip(labels)
                .all(|(pattern, label)| crate::pattern::fits(pattern, label))
            && self.path.starts_with(path)
    }
}

fn labels_and_port(host: &str) -> (Vec<&str>, &str) {
    let split = host.rsplit_once(':').filter(|_| !host.ends_with(']'));
    let (name, port) = split.unwrap_or((host, ""));
    (name.split('.').collect(), port)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("web", "docker.io", "library/web")]
    #[case("web:V1_rc.2-x", "docker.io", "library/web")]
    #[case("index.docker.io/web:80", "docker.io", "library/web")]
    #[case("localhost:5000/a/b__c/d---e.f:1", "localhost:5000", "a/b__c/d---e.f")]
    #[case("Registry.Example.com/web", "Registry.Example.com", "web")]
    #[case("REGISTRY/web", "REGISTRY", "web")]
    #[case("my_team/web", "docker.io", "my_team/web")]
    #[case("[fd00::1]:5000/web", "[fd00::1]:5000", "web")]
    #[case(&format!("a.io/web:1@sha256:{}", "a".repeat(64)), "a.io", "web")]
    #[case(&format!("a.io/web@sha512:{}", "a".repeat(128)), "a.io", "web")]
    fn accepts(#[case] image: &str, #[case] host: &str, #[case] path: &str) {
        let expected = ImageName { host: host.into(), path: path.into() };
        assert_eq!(ImageName::parse(image), Some(expected));
    }

    #[rstest]
    #[case("web:")]
    #[case(":1")]
    #[case("/web:1")]
    #[case("example.com//web")]
    #[case("example.com/Web:1")]
    #[case("web:1.2.3+build4")]
    #[case("web:1:2")]
    #[case("web:1@")]
    #[case("web@sha256:abc")]
    #[case("https://example.com/web")]
    #[case("web:%!s(<nil>)")]
    #[case("${IMAGE}")]
    fn refuses(#[case] image: &str) {
        assert_eq!(ImageName::parse(image), None);
    }

    #[rstest]
    #[case("eu.example.com", "eu.example.com/team/web", true)]
    #[case("https://eu.example.com/v1/", "eu.example.com/team/web", true)]
    #[case("eu.example.com/v2/team", "eu.example.com/team/web", true)]
    #[case("eu.example.com/te", "eu.example.com/team/web", true)]
    #[case("eu.example.com/other", "eu.example.com/team/web", false)]
    #[case("e*.*.com", "eu.example.com/web", true)]
    #[case("*.com", "eu.example.com/web", false)]
    #[case("e?.example.com", "eu.example.com/web", false)]
    #[case("eu.example.com:443", "eu.example.com/web", false)]
    #[case("eu.example.com", "eu.example.com:443/web", false)]
    #[case("[fd00::1]:5000", "[fd00::1]:5000/web", true)]
    #[case("https://index.docker.io/v1/", "web", true)]
    #[case("docker.io/library", "web", true)]
    #[case("registry-1.docker.io", "web", false)]
    fn matches_the_key_of_a_login(#[case] key: &str, #[case] image: &str, #[case] expected: bool) {
        assert_eq!(ImageName::parse(image).unwrap().is_covered_by(key), expected);
    }
}
