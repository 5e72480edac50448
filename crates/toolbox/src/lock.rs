//! The lock: which package holds each tool, and the hash of each version of each package.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use shakedown_model::version::order;
use shakedown_model::yaml;
use shakedown_process::platform::Machine;
use shakedown_process::write_atomically;

use crate::Unavailable;

const FORMAT: u32 = 1;
/// The only platform for which the built-in lock has pins.
pub(crate) const PINNED_PLATFORM: &str = Machine::KNOWN[0].name;
const HEADER: &str =
    "# Pins tools by version and SHA-256. `shakedown tools lock` writes `packages`.\n";

/// Pins by package name, then by version.
pub(crate) type Packages = BTreeMap<String, BTreeMap<String, Pin>>;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lock {
    version: u32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, LockedTool>,
    /// The pins of each platform.
    #[serde(default)]
    pub packages: BTreeMap<String, Packages>,
}

/// The lock's entry for one tool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct LockedTool {
    /// The first package has the current versions, and the others have older ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// Whether a user's lock has set the default.
    #[serde(skip)]
    pub is_default_chosen: bool,
    /// The version to take from upstream, if `default` is too old for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream_default: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// For a Terraform provider: its `NAMESPACE/TYPE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// For a tool that loads providers: the default registry host of their addresses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_host: Option<String>,
    /// Where upstream publishes the tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<Publisher>,
}

/// URL templates, in which `{version}`, `{os}` and `{arch}` are substituted. `checksums` may also use `{url}`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Publisher {
    pub url: String,
    pub checksums: String,
    /// The operating systems and architectures that these URLs do not spell as Go does.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, String>,
}

/// One archive, or one bare executable.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pin {
    /// The file name in the channel. If `url` is set, the name comes from there.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Empty if `checksums` is set.
    pub sha256: String,
    /// For a release that no lock file pins: the URL at which upstream publishes its hash.
    #[serde(skip)]
    pub checksums: Option<String>,
}

impl Pin {
    pub fn name(&self) -> &str {
        match &self.url {
            Some(url) if self.file.is_empty() => {
                let path = url.split('?').next().unwrap_or_default();
                path.rsplit('/').next().unwrap_or_default()
            }
            _ => &self.file,
        }
    }

    /// Returns the cache key. It includes the hash, since two locks may disagree about a file.
    pub fn key(&self) -> String {
        let hash = match &self.url {
            Some(url) if self.checksums.is_some() => hex::encode(Sha256::digest(url)),
            _ => self.sha256.clone(),
        };
        format!("{}-{}", &hash[..16], self.name())
    }

    /// Returns the file name in an export. Upstream releases may use one file name for every version.
    pub fn exported_as(&self) -> String {
        if self.url.is_some() { self.key() } else { self.file.clone() }
    }

    /// Checks the name and any hash, which end up in paths.
    pub fn validate(&self) -> Result<()> {
        let file = self.name();
        let sha256 = &self.sha256;
        ensure!(self.url.is_some() || !file.is_empty(), "a pin needs a `file` or a `url`");
        let is_web = |url: &String| url.starts_with("https://") || url.starts_with("http://");
        ensure!(
            self.url.as_ref().is_none_or(is_web),
            "the url of {file} must start with https:// or http://"
        );
        ensure_plain_name(file)?;
        ensure!(
            self.checksums.is_some() || is_sha256(sha256),
            "the sha256 of {file} must be 64 lower-case hex digits"
        );
        Ok(())
    }
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: FORMAT, tools: BTreeMap::new(), packages: BTreeMap::new() }
    }
}

impl Lock {
    pub fn built_in() -> Result<Self> {
        Self::parse(include_str!("../shakedown.lock")).context("the built-in lock is broken")
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&std::fs::read_to_string(path)?);
        read().with_context(|| format!("cannot use the lock {}", path.display()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        write_atomically(path, format!("{HEADER}{}", yaml::write(self)?))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let lock: Self = yaml::read(text)?;
        ensure!(
            lock.version == FORMAT,
            "it has format version {}, and this Shakedown reads {FORMAT}; upgrade Shakedown",
            lock.version
        );
        for (name, entry) in &lock.tools {
            ensure_plain_name(name)?;
            let addresses = entry.provider.iter().chain(&entry.provider_host);
            for part in addresses.flat_map(|address| address.split('/')) {
                ensure_plain_name(part)?;
            }
        }
        for name in lock.packages.values().flat_map(Packages::keys) {
            ensure_plain_name(name)?;
        }
        for (version, pin) in lock.packages.values().flat_map(Packages::values).flatten() {
            ensure_plain_name(version)?;
            pin.validate()?;
        }
        Ok(lock)
    }

    /// Merges `other` into this lock, field by field. `other` takes precedence.
    pub fn overlay(&mut self, other: Self) {
        for (name, other_entry) in other.tools {
            let entry = self.tools.entry(name).or_default();
            if !other_entry.packages.is_empty() {
                entry.packages = other_entry.packages;
            }
            entry.is_default_chosen |= other_entry.default.is_some();
            entry.default = other_entry.default.or(entry.default.take());
            entry.upstream_default = other_entry.upstream_default.or(entry.upstream_default.take());
            entry.env.extend(other_entry.env);
            entry.provider = other_entry.provider.or(entry.provider.take());
            entry.provider_host = other_entry.provider_host.or(entry.provider_host.take());
            entry.release = other_entry.release.or(entry.release.take());
        }
        for (platform, packages) in other.packages {
            for (package, pins) in packages {
                // A pin with a URL is keyed by the tool's own name, and needs no entry under `tools`.
                if pins.values().any(|pin| pin.url.is_some()) {
                    self.tools.entry(package.clone()).or_default();
                }
                self.pins_mut(&platform, &package).extend(pins);
            }
        }
    }

    pub fn pins_mut(&mut self, platform: &str, package: &str) -> &mut BTreeMap<String, Pin> {
        self.packages.entry(platform.into()).or_default().entry(package.into()).or_default()
    }

    pub fn entry(&self, name: &str) -> Result<&LockedTool, Unavailable> {
        self.tools.get(name).ok_or_else(|| {
            let distances =
                self.tools.keys().map(|known| (strsim::osa_distance(name, known), known));
            let nearest =
                distances.min().filter(|(distance, _)| *distance <= name.len().div_ceil(3));
            Unavailable::UnknownTool {
                name: name.into(),
                nearest: nearest.map(|(_, known)| known.clone()),
            }
        })
    }

    /// Returns the package that has the current versions of a tool.
    pub fn package(&self, name: &str) -> Result<&String, Unavailable> {
        self.entry(name)?
            .packages
            .first()
            .ok_or_else(|| Unavailable::NoPackage { name: name.into() })
    }

    /// Returns a tool's versions, oldest first.
    pub fn pins(&self, platform: &str, name: &str) -> Result<Vec<(&String, &Pin)>, Unavailable> {
        let entry = self.entry(name)?;
        let packages = self.packages.get(platform);
        let pins_of = |package: &str| {
            packages.and_then(|packages| packages.get(package)).into_iter().flatten()
        };
        let released = pins_of(name).filter(|(_, pin)| pin.url.is_some());
        let pins: BTreeMap<_, _> = entry
            .packages
            .iter()
            .rev()
            .flat_map(|package| pins_of(package))
            .chain(released)
            .collect();
        if pins.is_empty() {
            self.package(name)?;
            if platform != PINNED_PLATFORM {
                return Err(Unavailable::Platform { name: name.into(), platform: platform.into() });
            }
        }
        let mut pins: Vec<_> = pins.into_iter().collect();
        pins.sort_by_cached_key(|(version, _)| order(version));
        Ok(pins)
    }

    /// Resolves `wanted` to an exact match, or else the newest version that it is a prefix of. `None` means the default.
    pub fn find(
        &self,
        platform: &str,
        name: &str,
        wanted: Option<&str>,
    ) -> Result<(&String, &Pin), Unavailable> {
        let pins = self.pins(platform, name)?;
        let wanted = wanted.or(self.entry(name)?.default.as_deref()).unwrap_or("latest");
        let bare = wanted.strip_prefix('v').unwrap_or(wanted);
        let series = format!("{bare}.");
        let exact = pins.iter().find(|(version, _)| *version == bare);
        let newest =
            pins.iter().rfind(|(version, _)| bare == "latest" || version.starts_with(&series));
        exact.or(newest).copied().ok_or_else(|| Unavailable::UnknownVersion {
            name: name.into(),
            version: wanted.into(),
            locked: pins.iter().map(|(version, _)| version.to_string()).collect(),
        })
    }
}

pub(crate) fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

/// Rejects a name that could redirect a path or a URL.
pub(crate) fn ensure_plain_name(name: &str) -> Result<()> {
    ensure!(
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c)),
        "`{name}` is not a plain name: start with a letter or a digit, and continue with those or `._-+`"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Lock;

    #[test]
    fn an_unsupported_platform_gets_a_plain_message() {
        let error = Lock::built_in().unwrap().find("osx-arm64", "helm", None).unwrap_err();
        assert!(error.to_string().starts_with("helm is not locked for osx-arm64"), "{error}");
    }
}
