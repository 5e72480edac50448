//! Finds the URL and hash of a version from its upstream release.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use shakedown_process::platform::Machine;

use crate::Toolbox;
use crate::lock::{Pin, ensure_plain_name};

impl Toolbox {
    /// Adds a version that the lock lacks from upstream. This trusts upstream's checksums.
    pub async fn with_release(mut self, name: &str, version: &str) -> Result<Self> {
        let Some(entry) = self.lock.tools.get(name) else { return Ok(self) };
        // A partial version selects among the pinned versions.
        let is_new = entry.packages.is_empty() || version.split('.').count() >= 3;
        if entry.release.is_some() && is_new && self.resolve(name, Some(version)).is_err() {
            let result = self.upstream_pin(name, version, Machine::current()).await;
            let (version, pin) = result.with_context(|| {
                format!("{name} {version} is not pinned, and its makers' release cannot be had")
            })?;
            Arc::make_mut(&mut self.lock).pins_mut(self.platform, name).insert(version, pin);
        }
        Ok(self)
    }

    /// Returns the version without a leading `v`, and its pin.
    pub(crate) async fn upstream_pin(
        &self,
        name: &str,
        version: &str,
        machine: Machine,
    ) -> Result<(String, Pin)> {
        let publisher = self.lock.entry(name)?.release.as_ref().with_context(|| {
            format!(
                "the lock does not say where {name} is published; give it a `release` under `tools`"
            )
        })?;
        let version = version.trim_start_matches('v');
        ensure_plain_name(version)?;
        ensure!(
            version.split('.').count() >= 3,
            "name the whole version of {name}, such as 1.2.3, in place of `{version}`"
        );
        let fill = |template: &str| {
            let template = template.replace("{version}", &version.replace('+', "%2B"));
            template.replace("{os}", machine.os).replace("{arch}", machine.arch)
        };
        let url = fill(&publisher.url);
        let source = fill(&publisher.checksums).replace("{url}", &url);

        let key = format!("{}-checksums", hex::encode(&Sha256::digest(&source)[..8]));
        let claim = self.cache.claim(&key).await?;
        let file = claim.dir.join("download");
        let task = self.task(format!("looking up {name} {version}"));
        self.channel.download(&source, &file, &task, || async { Ok(()) }).await?;
        let mut pin = Pin { file: String::new(), url: Some(url), sha256: String::new() };
        let checksums = String::from_utf8_lossy(&std::fs::read(file)?).into_owned();
        pin.sha256 = checksum_of(pin.name(), &checksums).with_context(|| {
            format!("the checksums of {name} {version} have none for {}; check the version and the platform", pin.name())
        })?;
        pin.validate()?;
        Ok((version.into(), pin))
    }
}

/// Finds the hash of `file` in `sha256sum` output, or takes a bare hash.
fn checksum_of(file: &str, checksums: &str) -> Option<String> {
    checksums.lines().find_map(|line| {
        let mut fields = line.split_whitespace();
        let hash = fields.next().filter(|hash| hash.len() == 64)?;
        let is_for_file =
            fields.next().is_none_or(|path| path.rsplit(['/', '*']).next() == Some(file));
        is_for_file.then(|| hash.to_lowercase())
    })
}
