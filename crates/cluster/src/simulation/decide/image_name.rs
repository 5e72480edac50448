//! The kubelet's grammar for image names, which is that of the distribution project's `reference` package.
//!
//! The gateway's `Reference` is stricter, so it would refuse names that a kubelet accepts.

use std::sync::LazyLock;

use regex::Regex;
use shakedown_model::pattern::regex;

static GRAMMAR: LazyLock<Regex> = LazyLock::new(|| {
    let label = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
    let host = format!(r"({label}(\.{label})*|\[[a-fA-F0-9:]+\])(:[0-9]+)?");
    let part = "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*";
    let tag = "[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,127}";
    let digest = "[a-zA-Z][a-zA-Z0-9_+.-]*:[a-fA-F0-9]{32,}";
    regex(&format!("^({host}/)?{part}(/{part})*(:{tag})?(@{digest})?$"))
});

/// The parser's error, if `image` is invalid.
pub fn error(image: &str) -> Option<&'static str> {
    if GRAMMAR.is_match(image) {
        None
    } else if GRAMMAR.is_match(&image.to_ascii_lowercase()) {
        Some("invalid reference format: repository name must be lowercase")
    } else {
        Some("invalid reference format")
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("web")]
    #[case("web:V1_rc.2-x")]
    #[case("localhost:5000/a/b__c/d---e.f:1")]
    #[case("Registry.Example.com/web")]
    #[case("REGISTRY/web")]
    #[case("my_team/web")]
    #[case("[fd00::1]:5000/web")]
    #[case(&format!("web:1@sha256:{}", "a".repeat(64)))]
    #[case(&format!("web@sha512:{}", "a".repeat(128)))]
    fn accepts(#[case] image: &str) {
        assert_eq!(error(image), None);
    }

    #[rstest]
    #[case("web:")]
    #[case(":1")]
    #[case("/web:1")]
    #[case("example.com//web")]
    #[case("web:1.2.3+build4")]
    #[case("web:1:2")]
    #[case("web:1@")]
    #[case("web@sha256:abc")]
    #[case("https://example.com/web")]
    #[case("web:%!s(<nil>)")]
    #[case("${IMAGE}")]
    fn refuses(#[case] image: &str) {
        assert_eq!(error(image), Some("invalid reference format"));
    }

    #[test]
    fn refuses_upper_case_in_a_repository() {
        assert!(error("example.com/Web:1").unwrap().ends_with("must be lowercase"));
    }
}
