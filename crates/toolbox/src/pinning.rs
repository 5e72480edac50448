//! Adds versions to a lock file, from the channel or from their makers.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use shakedown_process::platform::Machine;

use crate::lock::{Lock, Pin};
use crate::{Toolbox, Unavailable};

impl Toolbox {
    /// Pins each `(name, version)` in the lock at `path`, which may be new. Returns the exact versions.
    ///
    /// What the channel does not offer comes from the tool's makers.
    pub async fn add_to_lock(&self, path: &Path, wanted: &[(&str, &str)]) -> Result<Vec<String>> {
        let (mut file, mut known) = self.with_file_at(path)?;
        wanted.iter().try_for_each(|(name, _)| known.lock.entry(name).map(drop))?;
        let names = wanted.iter().map(|(name, _)| *name);
        let packaged = Vec::from_iter(names.filter(|name| known.lock.package(name).is_ok()));
        if !packaged.is_empty() {
            known = known.with_offered(&packaged).await?;
        }
        let mut versions = Vec::new();
        for (name, wanted) in wanted {
            let (package, version, pin) = known.offered_or_released(name, wanted).await?;
            file.pins_mut(self.platform, &package).insert(version.clone(), pin);
            versions.push(version);
        }
        file.write(path).map(|()| versions)
    }

    /// Like [`Self::add_to_lock`], from the makers alone, and for each of `platforms` or else this one.
    pub async fn add_releases_to_lock(
        &self,
        path: &Path,
        wanted: &[(&str, &str)],
        platforms: &[String],
    ) -> Result<Vec<String>> {
        let (mut file, known) = self.with_file_at(path)?;
        let machine = |name: &String| {
            Machine::KNOWN.into_iter().find(|it| it.name == name).with_context(|| {
                let names = Machine::KNOWN.map(|it| it.name).join(", ");
                format!("there is no platform `{name}`; use {names}")
            })
        };
        let mut machines = platforms.iter().map(machine).collect::<Result<Vec<_>>>()?;
        machines.extend(platforms.is_empty().then(Machine::current));
        for machine in machines {
            for (name, wanted) in wanted {
                let (version, pin) = known.published(name, wanted, machine).await?;
                file.pins_mut(machine.name, name).insert(version, pin);
            }
        }
        file.write(path)?;
        Ok(wanted.iter().map(|(_, version)| version.trim_start_matches('v').into()).collect())
    }

    /// The lock at `path` or an empty one, and this toolbox with that laid over its own.
    fn with_file_at(&self, path: &Path) -> Result<(Lock, Self)> {
        let file = if path.exists() { Lock::read(path)? } else { Lock::default() };
        let mut known = self.clone();
        Arc::make_mut(&mut known.lock).overlay(file.clone());
        Ok((file, known))
    }

    /// The package, the exact version and the pin.
    async fn offered_or_released(&self, name: &str, wanted: &str) -> Result<(String, String, Pin)> {
        let entry = self.lock.entry(name)?;
        match self.lock.find(self.platform, name, Some(wanted)) {
            Ok((version, pin)) => {
                let pinned = &self.lock.packages[self.platform];
                let holds =
                    |it: &&String| pinned.get(*it).and_then(|pins| pins.get(version)) == Some(pin);
                let package = entry.packages.iter().find(holds).map_or(name, String::as_str);
                Ok((package.into(), version.clone(), pin.clone()))
            }
            Err(_) if entry.release.is_some() => {
                let (version, pin) = self.published(name, wanted, Machine::current()).await?;
                Ok((name.into(), version, pin))
            }
            Err(Unavailable::UnknownVersion { locked, .. }) => {
                bail!("the channel has no {name} {wanted}; it offers {}", locked.join(", "))
            }
            Err(other) => Err(other.into()),
        }
    }
}
