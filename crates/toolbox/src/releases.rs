//! Learns the address and the hash of a version from what its makers publish.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use shakedown_process::platform::Machine;

use crate::Toolbox;
use crate::lock::{Pin, ensure_plain};

impl Toolbox {
    /// Adds a version that the lock lacks from the tool's makers. This trusts their checksums.
    pub async fn with_release(mut self, name: &str, version: &str) -> Result<Self> {
        let Some(entry) = self.lock.tools.get(name) else { return Ok(self) };
        // A part of a version picks among the pinned ones.
        let is_new = entry.packages.is_empty() || version.split('.').count() >= 3;
        if entry.release.is_some() && is_new && self.resolve(name, Some(version)).is_err() {
            let published = self.published(name, version, Machine::current()).await;
            let (version, pin) = published.with_context(|| {
                format!("{name} {version} is not pinned, and its makers' release cannot be had")
            })?;
            Arc::make_mut(&mut self.lock).pins_mut(self.platform, name).insert(version, pin);
        }
        Ok(self)
    }

    /// The version without a `v`, and its pin.
    pub(crate) async fn published(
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
        ensure_plain(version)?;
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
        let (file, task) =
            (claim.dir.join("download"), self.task(format!("looking up {name} {version}")));
        self.channel.download(&source, &file, &task, || async { Ok(()) }).await?;
        let mut pin = Pin { file: String::new(), url: Some(url), sha256: String::new() };
        let checksums = String::from_utf8_lossy(&std::fs::read(file)?).into_owned();
        pin.sha256 = checksum_of(pin.name(), &checksums).with_context(|| {
            format!("the checksums of {name} {version} have none for {}; check the version and the platform", pin.name())
        })?;
        pin.validate().map(|()| (version.into(), pin))
    }
}

/// Reads what `sha256sum` prints, or a hash that stands alone.
fn checksum_of(file: &str, checksums: &str) -> Option<String> {
    checksums.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let hash = words.next().filter(|it| it.len() == 64)?;
        let is_its = words.next().is_none_or(|path| path.rsplit(['/', '*']).next() == Some(file));
        is_its.then(|| hash.to_lowercase())
    })
}
