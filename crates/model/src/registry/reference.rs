//! Hosts, image references, platforms and URLs, parsed as container tools parse them.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_ALIASES: [&str; 3] =
    ["index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"];
const MAX_NAME_LEN: usize = 255;

macro_rules! full_match {
    ($pattern:literal, $text:expr) => {{
        static WHOLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(concat!("^(?:", $pattern, ")$")).expect("a fixed pattern"));
        WHOLE.is_match($text)
    }};
}

/// An invalid host, image reference, platform or URL.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not {expected}: {hint}")]
pub struct BadReference {
    text: String,
    expected: &'static str,
    hint: &'static str,
}

fn require(
    is_valid: bool,
    text: &str,
    expected: &'static str,
    hint: &'static str,
) -> Result<(), BadReference> {
    if is_valid { Ok(()) } else { Err(BadReference { text: text.into(), expected, hint }) }
}

/// A registry's canonical name: lower case, without port 443 or 80, and `docker.io` for all of Docker Hub.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(String);

impl Host {
    /// The name, with its port if it has one.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns `authority` in lower case and without a default port, but keeps a Docker Hub alias.
    pub fn as_written(authority: &str) -> String {
        let bare = authority.strip_suffix(":443").or_else(|| authority.strip_suffix(":80"));
        bare.unwrap_or(authority).to_ascii_lowercase()
    }

    /// Returns every DNS name of this host, without the port.
    pub fn dns_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.0.split(':').take(1).collect();
        if self.0 == DOCKER_HUB {
            names.extend(DOCKER_HUB_ALIASES);
        }
        names
    }
}

impl FromStr for Host {
    type Err = BadReference;

    fn from_str(text: &str) -> Result<Self, BadReference> {
        let (name, port) =
            text.split_once(':').map_or((text, None), |(name, port)| (name, Some(port)));
        let valid = name.len() <= MAX_NAME_LEN
            && name
                .split('.')
                .all(|label| full_match!("[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?", label))
            && port.is_none_or(|port| !port.starts_with(['0', '+']) && port.parse::<u16>().is_ok());
        require(valid, text, "a host", "write NAME or NAME:PORT, with no scheme and no path")?;
        let name = Self::as_written(text);
        Ok(Self(if DOCKER_HUB_ALIASES.contains(&name.as_str()) { DOCKER_HUB.into() } else { name }))
    }
}

/// An image's full name. `nginx` is `docker.io/library/nginx:latest`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    /// The registry.
    pub host: Host,
    /// The path below the host.
    pub repository: String,
    /// `latest` if the reference has neither a tag nor a digest.
    pub tag: Option<String>,
    /// Such as `sha256:...`.
    pub digest: Option<String>,
}

impl Reference {
    /// Whether a registry accepts `path` as a repository name.
    pub fn is_repository(path: &str) -> bool {
        path.len() <= MAX_NAME_LEN
            && path.split('/').all(|part| full_match!("[a-z0-9]+((\\.|_|__|-+)[a-z0-9]+)*", part))
    }

    /// Whether a registry accepts `text` as a tag.
    pub fn is_tag(text: &str) -> bool {
        full_match!("[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,127}", text)
    }

    /// Whether `text` is `sha256:` and 64 hex digits.
    pub fn is_digest(text: &str) -> bool {
        full_match!("sha256:[0-9a-f]{64}", text)
    }

    /// Whether both references are known to name the same image: by digest if both have one, or else by name and tag.
    pub fn is_same_image(&self, other: &Self) -> bool {
        match (&self.digest, &other.digest) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => {
                (&self.host, &self.repository, &self.tag)
                    == (&other.host, &other.repository, &other.tag)
            }
        }
    }
}

impl FromStr for Reference {
    type Err = BadReference;

    fn from_str(text: &str) -> Result<Self, BadReference> {
        let check = |is_valid, hint| require(is_valid, text, "an image reference", hint);
        check(!text.contains("://"), "remove the scheme")?;
        let parsed =
            text.parse::<oci_spec::distribution::Reference>().map_err(|_| BadReference {
                text: text.into(),
                expected: "an image reference",
                hint: "write HOST/REPOSITORY:TAG, with the repository in lower case",
            })?;
        // These checks are stricter than the grammar, as registries are.
        check(
            parsed.digest().is_none_or(Self::is_digest),
            "a digest is `sha256:` and 64 hex digits",
        )?;
        check(
            parsed.tag().is_none_or(Self::is_tag),
            "a tag has up to 128 letters, digits, `_`, `.` and `-`",
        )?;
        let host: Host = parsed.registry().parse()?;
        let path = parsed.repository();
        let is_official = host.0 == DOCKER_HUB && !path.contains('/');
        let repository = if is_official { format!("library/{path}") } else { path.into() };
        check(
            Self::is_repository(&repository),
            "a repository has lower-case letters and digits, joined by `/`, `.`, `_` or `-`",
        )?;
        let tag = parsed.tag().map(Into::into);
        let digest = parsed.digest().map(Into::into);
        Ok(Self { host, repository, tag, digest })
    }
}

/// An image's platform, such as `linux/arm64` or `linux/arm/v7`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Platform {
    /// Such as `arm64`.
    pub architecture: String,
    /// Such as `linux`.
    pub os: String,
    /// Such as `v7`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
}

impl FromStr for Platform {
    type Err = BadReference;

    fn from_str(text: &str) -> Result<Self, BadReference> {
        require(
            full_match!("[a-z0-9]+(/[a-z0-9]+){1,2}", text),
            text,
            "a platform",
            "write OS/ARCH, as in linux/arm64",
        )?;
        let mut parts = text.split('/').map(String::from);
        let os = parts.next().unwrap_or_default();
        let architecture = parts.next().unwrap_or_default();
        Ok(Self { architecture, os, variant: parts.next() })
    }
}

/// The URL at which a plain file is served.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileUrl {
    /// Whether the scheme is `http`.
    pub plain_http: bool,
    /// The server.
    pub host: Host,
    /// The path, which starts with `/`.
    pub path: String,
}

impl FromStr for FileUrl {
    type Err = BadReference;

    fn from_str(text: &str) -> Result<Self, BadReference> {
        let valid = full_match!("https?://[^/]+/[!-\"$->@-~]*", text);
        require(
            valid,
            text,
            "a file's URL",
            "write https://HOST/PATH, in ASCII and with no query",
        )?;
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let (host, path) = rest.split_once('/').unwrap_or_default();
        Ok(Self { plain_http: scheme == "http", host: host.parse()?, path: format!("/{path}") })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.repository)?;
        if let Some(tag) = &self.tag {
            write!(f, ":{tag}")?;
        }
        if let Some(digest) = &self.digest {
            write!(f, "@{digest}")?;
        }
        Ok(())
    }
}

impl fmt::Display for FileUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", if self.plain_http { "http" } else { "https" }, self.host, self.path)
    }
}

pub(super) fn has_variable(text: &str) -> bool {
    text.contains("${{")
}

/// Returns why `text` does not parse as `T`. Text with a variable cannot be checked yet.
pub(super) fn problem_as<T: FromStr<Err = BadReference>>(text: &str) -> Option<String> {
    if has_variable(text) {
        return None;
    }
    text.parse::<T>().err().map(|error| error.to_string())
}
