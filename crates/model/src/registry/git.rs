//! A git repository that the gateway serves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FileUrl, has_variable};
use crate::pattern::regex;

/// A local git repository, served read-only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct GitSpec {
    /// The URL to pass to `git clone`, over HTTP, HTTPS or SSH. A final `.git` makes no difference.
    pub url: String,
    /// The repository, relative to the work directory.
    pub from: String,
}

impl GitSpec {
    /// Returns `url` without the endings that git hosts ignore.
    pub fn bare_url(url: &str) -> &str {
        url.trim_end_matches('/').trim_end_matches(".git")
    }

    /// Returns the HTTP or HTTPS URL at which the repository is served.
    pub fn location(&self) -> Result<FileUrl, String> {
        let url = Self::bare_url(&self.url);
        let over_ssh = r"^(?:ssh|git)://(?:[^@/]+@)?([^/:]+)(?::\d+)?/|^[^@/:]+@([^/:]+):/?";
        let location = regex(over_ssh).replace(url, "https://$1$2/").parse::<FileUrl>();
        location.ok().filter(|location| !location.path.contains("//")).ok_or_else(|| {
            format!(
                "`{}` is not the URL of a git repository; write https://HOST/PATH or git@HOST:PATH, with no subdirectory or `?ref=`",
                self.url
            )
        })
    }

    pub(super) fn problem(&self) -> Option<String> {
        self.location().err().filter(|_| !has_variable(&self.url))
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("https://example.com/a/b", Some("https://example.com/a/b"))]
    #[case("http://example.com:8080/a/b.git/", Some("http://example.com:8080/a/b"))]
    #[case("git@example.com:a/b.git", Some("https://example.com/a/b"))]
    #[case("ssh://me@example.com:7999/a/b.git", Some("https://example.com/a/b"))]
    #[case("git://example.com/a", Some("https://example.com/a"))]
    #[case("https://example.com/a/b//base", None)]
    #[case("https://example.com/a/b?ref=v1", None)]
    #[case("example.com/a/b", None)]
    fn a_repository_is_served_at(#[case] url: &str, #[case] expected: Option<&str>) {
        let location = super::GitSpec { url: url.into(), from: String::new() }.location();
        assert_eq!(location.ok().map(|location| location.to_string()).as_deref(), expected);
    }
}
