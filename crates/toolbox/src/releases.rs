//! Finds the URL and hash of a version from its upstream release.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use shakedown_process::platform::Machine;
use shakedown_process::write_atomically;

use crate::lock::{Lock, PINNED_PLATFORM, Pin, ensure_plain_name, is_sha256};
use crate::{Task, Toolbox};

impl Lock {
    /// Gives another platform upstream's release of each default and each pinned version, unless it has its own pin.
    pub(crate) fn add_releases_for(&mut self, machine: Machine) {
        if machine.name == PINNED_PLATFORM {
            return;
        }
        // A lock that has been merged in since may name other URLs.
        for pins in self.packages.entry(machine.name.into()).or_default().values_mut() {
            pins.retain(|_, pin| pin.checksums.is_none());
        }
        let mut releases = Vec::new();
        for (name, entry) in &self.tools {
            let pinned = self.pins(PINNED_PLATFORM, name).unwrap_or_default();
            let lacking = pinned
                .into_iter()
                .map(|(version, _)| version)
                .chain(&entry.default)
                .filter(|version| self.find(machine.name, name, Some(version)).is_err());
            let found = lacking.filter_map(|version| self.release(name, version, machine).ok());
            releases.extend(found.map(|release| (name.clone(), release)));
        }
        for (name, (version, pin)) in releases {
            self.pins_mut(machine.name, &name).insert(version, pin);
        }
    }

    /// Returns the version without a leading `v`, and a pin that has no hash yet.
    fn release(&self, name: &str, version: &str, machine: Machine) -> Result<(String, Pin)> {
        let publisher = self.entry(name)?.release.as_ref().with_context(|| {
            format!(
                "the lock does not say where {name} is published; give it a `release` under `tools`"
            )
        })?;
        let version = version.trim_start_matches('v');
        ensure_plain_name(version)?;
        ensure!(
            version.split('.').count() >= 3,
            "give the full version of {name}, such as 1.2.3, instead of `{version}`"
        );
        let [os, arch] = [machine.os, machine.arch]
            .map(|name| publisher.names.get(name).map_or(name, String::as_str));
        let fill = |template: &str| {
            let template = template.replace("{version}", &version.replace('+', "%2B"));
            template.replace("{os}", os).replace("{arch}", arch)
        };
        let url = fill(&publisher.url);
        let checksums = Some(fill(&publisher.checksums).replace("{url}", &url));
        let pin = Pin { file: String::new(), url: Some(url), sha256: String::new(), checksums };
        pin.validate()?;
        Ok((version.into(), pin))
    }
}

impl Toolbox {
    /// Adds a version that the lock lacks from upstream. This trusts upstream's checksums.
    pub async fn with_release(mut self, name: &str, version: &str) -> Result<Self> {
        let Some(entry) = self.lock.tools.get(name) else { return Ok(self) };
        // A partial version selects among the pinned versions.
        let is_new = entry.packages.is_empty() || version.split('.').count() >= 3;
        if entry.release.is_some() && is_new && self.resolve(name, Some(version)).is_err() {
            let (version, pin) = self.lock.release(name, version, self.machine)?;
            self.with_hash(&pin).await.with_context(|| {
                format!("{name} {version} is not pinned, and its upstream release is unavailable")
            })?;
            Arc::make_mut(&mut self.lock).pins_mut(self.machine.name, name).insert(version, pin);
        }
        Ok(self)
    }

    /// Whether this version comes from upstream, and not from the channel.
    pub fn is_from_upstream(&self, name: &str, version: &str) -> bool {
        self.lock
            .find(self.machine.name, name, Some(version))
            .is_ok_and(|(_, pin)| pin.url.is_some())
    }

    /// The version of a tool to take from upstream, if its default is too old for that.
    pub fn upstream_default(&self, name: &str) -> Option<&str> {
        self.lock.tools.get(name)?.upstream_default.as_deref()
    }

    /// Returns the version without a leading `v`, and its pin.
    pub(crate) async fn upstream_pin(
        &self,
        name: &str,
        version: &str,
        machine: Machine,
    ) -> Result<(String, Pin)> {
        let (version, pin) = self.lock.release(name, version, machine)?;
        Ok((version, self.with_hash(&pin).await?))
    }

    /// Returns the pin as a lock file would have it.
    pub(crate) async fn with_hash(&self, pin: &Pin) -> Result<Pin> {
        let sha256 = match self.known_sha256(pin) {
            Some(sha256) => sha256,
            None => {
                let claim = self.cache.claim(&pin.key()).await?;
                let task = self.task(format!("looking up {}", pin.name()));
                self.sha256_of(pin, &claim.dir, &task).await?
            }
        };
        Ok(Pin { sha256, checksums: None, ..pin.clone() })
    }

    fn known_sha256(&self, pin: &Pin) -> Option<String> {
        let cached = || fs::read_to_string(self.cache.published_hash(&pin.key())).ok();
        Some(pin.sha256.clone())
            .filter(|hash| !hash.is_empty())
            .or_else(cached)
            .filter(|hash| is_sha256(hash))
    }

    /// The hash in the lock, or else upstream's, which is downloaded once. `work` is the directory of a claim on the pin.
    pub(crate) async fn sha256_of(&self, pin: &Pin, work: &Path, task: &Task) -> Result<String> {
        if let Some(sha256) = self.known_sha256(pin) {
            return Ok(sha256);
        }
        let source = pin.checksums.as_ref().context("the pin has no hash")?;
        let file = work.join("checksums");
        self.channel.download(source, &file, task, || async { Ok(()) }).await?;
        let checksums = String::from_utf8_lossy(&fs::read(file)?).into_owned();
        let sha256 = checksum_of(pin.name(), &checksums).with_context(|| {
            format!(
                "upstream's checksums have none for {}; check the version and the platform",
                pin.name()
            )
        })?;
        write_atomically(&self.cache.published_hash(&pin.key()), &sha256)?;
        Ok(sha256)
    }
}

/// Finds the hash of `file` in `sha256sum` output, or takes a bare hash.
fn checksum_of(file: &str, checksums: &str) -> Option<String> {
    checksums.lines().find_map(|line| {
        let mut fields = line.split_whitespace();
        let hash = Some(fields.next()?.to_lowercase()).filter(|hash| is_sha256(hash))?;
        let is_for_file =
            fields.next().is_none_or(|path| path.rsplit(['/', '*']).next() == Some(file));
        is_for_file.then_some(hash)
    })
}
