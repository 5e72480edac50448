//! A registry mirror that should replace all other registries, and the ways in which an image can bypass it.

use std::fmt;
use std::str::FromStr;

use super::{Host, ImageName, Reference};

/// `HOST[/PATH]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mirror {
    /// The registry.
    pub host: Host,
    /// The path. Either empty, or ends in `/`.
    prefix: String,
    written: String,
}

/// How an image reference fails to use the mirror.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stray {
    /// No runtime could parse the reference.
    Invalid,
    /// The mirror's host or path appears twice.
    Doubled,
    /// The reference has the mirror's host, but not its port or path.
    Cut,
    /// The image comes from this other registry.
    Elsewhere(String),
}

impl Mirror {
    /// Returns how `image` fails to use this mirror, or `None` if it does use it.
    pub fn stray(&self, image: &str) -> Option<Stray> {
        let without_port = |host: &str| host.split(':').next().unwrap_or_default().to_owned();
        let name = without_port(self.host.as_str());
        if image.split('/').filter(|part| part.split(':').next() == Some(&name)).count() > 1 {
            return Some(Stray::Doubled);
        }
        let Some(ImageName { host, path }) = ImageName::parse(image) else {
            return Some(Stray::Invalid);
        };
        // No mirror has an IPv6 address, which is all that `Host` refuses here.
        let host = host.parse::<Host>().map_or(host, |host| host.to_string());
        match path.strip_prefix(&self.prefix) {
            Some(rest) if host == self.host.as_str() => {
                let is_doubled = !self.prefix.is_empty() && rest.starts_with(&self.prefix);
                is_doubled.then_some(Stray::Doubled)
            }
            _ if without_port(&host) == name => Some(Stray::Cut),
            _ => Some(Stray::Elsewhere(host)),
        }
    }
}

impl FromStr for Mirror {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let written = text.trim_end_matches('/');
        let (host, path) = written.split_once('/').unwrap_or((written, ""));
        let problem = match host.parse::<Host>() {
            _ if text.contains("://") => "remove the scheme",
            Err(_) => "write HOST[:PORT][/PATH], as in mirror.example.com:5000/team",
            _ if !host.contains(['.', ':']) && host != "localhost" => {
                "a runtime treats a name with no dot and no port as a Docker Hub user, so give the full host name"
            }
            _ if !path.is_empty() && !Reference::is_repository(path) => {
                "its path must be in lower case, with no tag and no digest"
            }
            Ok(host) => {
                let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
                return Ok(Self { host, prefix, written: written.into() });
            }
        };
        Err(format!("`{text}` is no mirror: {problem}"))
    }
}

impl fmt::Display for Mirror {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("m.example.com", "m.example.com/team/web:1", "None")]
    #[case("m.example.com/", "m.example.com:443/docker.io/library/web", "None")]
    #[case("m.example.com:5000/hub", "m.example.com:5000/hub/web", "None")]
    #[case("m.example.com", &format!("m.example.com/web@sha512:{}", "a".repeat(128)), "None")]
    #[case("m.example.com", "[fd00::1]:5000/web", "Elsewhere")]
    #[case("m.example.com", "busybox", "Elsewhere")]
    #[case("m.example.com", "m.example.com.evil.example/web", "Elsewhere")]
    #[case("m.example.com", "docker.io/m.example.com/web", "Elsewhere")]
    #[case("m.example.com/hub", "m.example.com/hubble/web", "Cut")]
    #[case("m.example.com:5000", "m.example.com/web", "Cut")]
    #[case("m.example.com:5000", "m.example.com:5000/m.example.com:5000/web", "Doubled")]
    #[case("m.example.com/hub", "m.example.com/hub/hub/web", "Doubled")]
    #[case("m.example.com", "m.example.com//web", "Invalid")]
    fn classifies_image(#[case] mirror: Mirror, #[case] image: &str, #[case] wanted: &str) {
        let found = format!("{:?}", mirror.stray(image));
        assert!(found.contains(wanted), "{found}");
    }

    #[rstest]
    #[case("https://m.example.com", "scheme")]
    #[case("mirror", "Docker Hub")]
    #[case("m.example.com/Team", "lower case")]
    #[case("m.example.com/web:1", "no tag")]
    #[case("", "HOST")]
    fn a_bad_mirror_is_explained(#[case] text: &str, #[case] message: &str) {
        assert!(text.parse::<Mirror>().unwrap_err().contains(message));
    }
}
