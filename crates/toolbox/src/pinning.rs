//! Adds versions to a lock file, from the channel or from upstream releases.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use shakedown_process::platform::Machine;

use crate::lock::{Lock, Pin};
use crate::{Toolbox, Unavailable};

impl Toolbox {
    /// Pins each `(name, version)` in the lock at `path`, which may be new. Returns the exact versions.
    ///
    /// A version that the channel does not offer comes from upstream.
    pub async fn add_to_lock(&self, path: &Path, wanted: &[(&str, &str)]) -> Result<Vec<String>> {
        let (mut file, mut known) = self.load_lock_file(path)?;
        for (name, _) in wanted {
            known.lock.entry(name)?;
        }
        let names = wanted.iter().map(|(name, _)| *name);
        let packaged: Vec<_> = names.filter(|name| known.lock.package(name).is_ok()).collect();
        if !packaged.is_empty() {
            known = known.with_offered(&packaged).await?;
        }
        let mut versions = Vec::new();
        for (name, wanted) in wanted {
            let (package, version, pin) = known.pin_from_channel_or_upstream(name, wanted).await?;
            file.pins_mut(self.machine.name, &package).insert(version.clone(), pin);
            versions.push(version);
        }
        file.write(path)?;
        Ok(versions)
    }

    /// Like [`Self::add_to_lock`], but only from upstream, and for each of `platforms`, or the current one if empty.
    pub async fn add_releases_to_lock(
        &self,
        path: &Path,
        wanted: &[(&str, &str)],
        platforms: &[String],
    ) -> Result<Vec<String>> {
        let (mut file, known) = self.load_lock_file(path)?;
        let machine = |name: &String| {
            Machine::KNOWN.into_iter().find(|machine| machine.name == name).with_context(|| {
                let names = Machine::KNOWN.map(|machine| machine.name).join(", ");
                format!("there is no platform `{name}`; use {names}")
            })
        };
        let mut machines = platforms.iter().map(machine).collect::<Result<Vec<_>>>()?;
        if platforms.is_empty() {
            machines.push(self.machine);
        }
        for machine in machines {
            for (name, wanted) in wanted {
                let (version, pin) = known.upstream_pin(name, wanted, machine).await?;
                file.pins_mut(machine.name, name).insert(version, pin);
            }
        }
        file.write(path)?;
        Ok(wanted.iter().map(|(_, version)| version.trim_start_matches('v').into()).collect())
    }

    /// Returns the lock at `path`, or an empty one, and a copy of this toolbox with that lock merged in.
    fn load_lock_file(&self, path: &Path) -> Result<(Lock, Self)> {
        let file = if path.exists() { Lock::read(path)? } else { Lock::default() };
        let mut known = self.clone();
        Arc::make_mut(&mut known.lock).overlay(file.clone());
        Ok((file, known))
    }

    /// Returns the package, the exact version and the pin.
    async fn pin_from_channel_or_upstream(
        &self,
        name: &str,
        wanted: &str,
    ) -> Result<(String, String, Pin)> {
        let entry = self.lock.entry(name)?;
        match self.lock.find(self.machine.name, name, Some(wanted)) {
            Ok((version, pin)) if pin.checksums.is_some() => {
                Ok((name.into(), version.clone(), self.with_hash(pin).await?))
            }
            Ok((version, pin)) => {
                let pinned = &self.lock.packages[self.machine.name];
                let has_pin = |package: &&String| {
                    pinned.get(*package).and_then(|pins| pins.get(version)) == Some(pin)
                };
                let package = entry.packages.iter().find(has_pin).map_or(name, String::as_str);
                Ok((package.into(), version.clone(), pin.clone()))
            }
            Err(_) if entry.release.is_some() => {
                let (version, pin) = self.upstream_pin(name, wanted, self.machine).await?;
                Ok((name.into(), version, pin))
            }
            Err(Unavailable::UnknownVersion { locked, .. }) => {
                bail!("the channel has no {name} {wanted}; it offers {}", locked.join(", "))
            }
            Err(other) => Err(other.into()),
        }
    }
}
