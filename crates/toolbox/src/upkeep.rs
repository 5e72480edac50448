//! Inspects and prunes the cache, and exports it for a machine with no network.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::Toolbox;
use crate::cache::verify;
use crate::lock::Pin;

/// What [`Toolbox::prune`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// The number of packages removed.
    pub removed: usize,
    /// The disk space freed.
    pub bytes: u64,
    /// The number of packages kept because a live run is using them.
    pub in_use: usize,
}

impl Toolbox {
    /// Whether [`Self::fetch`] can supply this locked version without the network.
    pub fn is_cached(&self, name: &str, version: &str) -> bool {
        self.lock.find(self.machine.name, name, Some(version)).is_ok_and(|(_, pin)| {
            self.cache.archive(&pin.key()).is_file() || self.cache.hold(&pin.key()).is_some()
        })
    }

    /// Removes everything from the cache except these `(name, version)` pairs and the packages in use.
    pub fn prune(&self, keep: &[(String, String)]) -> Result<Pruned> {
        let keep = self.pins_of(keep)?;
        let mut pruned = Pruned::default();
        for key in self.cache.keys().iter().filter(|key| !keep.contains_key(*key)) {
            match self.cache.evict(key)? {
                Some(bytes) => {
                    pruned.removed += 1;
                    pruned.bytes += bytes;
                }
                None => pruned.in_use += 1,
            }
        }
        Ok(pruned)
    }

    /// Writes the packages of these `(name, version)` pairs to a tar file. Returns the number of packages.
    pub async fn export(&self, tools: &[(String, String)], path: &Path) -> Result<usize> {
        let pins = self.pins_of(tools)?;
        let cannot_write = || format!("cannot write {}", path.display());
        let dir = std::path::absolute(path)?.with_file_name("");
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o666);
        let staged = tempfile::Builder::new().permissions(permissions).tempfile_in(dir);
        let mut bundle = tar::Builder::new(staged.with_context(cannot_write)?);
        bundle.mode(tar::HeaderMode::Deterministic);
        for (key, pin) in &pins {
            let claim = self.cache.claim(key).await?;
            self.ensure_archive(pin, &claim.dir, &self.task(format!("exporting {}", pin.name())))
                .await?;
            let name = Path::new(self.machine.name).join(pin.exported_as());
            bundle
                .append_path_with_name(self.cache.archive(key), name)
                .with_context(cannot_write)?;
        }
        bundle.into_inner().with_context(cannot_write)?.persist(path).with_context(cannot_write)?;
        Ok(pins.len())
    }

    /// Imports a file from [`Self::export`], verifying each package against the lock. Returns the number of packages.
    pub async fn import(&self, path: &Path) -> Result<usize> {
        self.import_bundle(path).await.with_context(|| format!("cannot import {}", path.display()))
    }

    async fn import_bundle(&self, path: &Path) -> Result<usize> {
        const NOT_A_BUNDLE: &str = "it is not a complete file from `shakedown tools export`";
        let packages =
            self.lock.packages.get(self.machine.name).into_iter().flat_map(BTreeMap::values);
        let pins = packages.flat_map(BTreeMap::values);
        let pins: BTreeMap<_, _> =
            pins.map(|pin| (Path::new(self.machine.name).join(pin.exported_as()), pin)).collect();
        let mut bundle = tar::Archive::new(BufReader::new(File::open(path)?));
        let mut imported = 0;
        let mut unknown = Vec::new();
        for entry in bundle.entries()? {
            let mut entry = entry.ok().context(NOT_A_BUNDLE)?;
            let Some(pin) = pins.get(entry.path()?.as_ref()) else {
                unknown.push(entry.path()?.display().to_string());
                continue;
            };
            let task = self.task(format!("importing {}", pin.name()));
            let claim = self.cache.claim(&pin.key()).await?;
            let partial = claim.dir.join("import");
            io::copy(&mut entry, &mut File::create(&partial)?)?;
            let sha256 = self.sha256_of(pin, &claim.dir, &task).await?;
            verify(&partial, pin.name(), &sha256).await.context(NOT_A_BUNDLE)?;
            fs::rename(partial, self.cache.archive(&pin.key()))?;
            imported += 1;
        }
        ensure!(
            unknown.is_empty(),
            "imported {imported} packages, but the lock file does not list {}; use the same Shakedown and \
             lock on both machines",
            unknown.join(", ")
        );
        ensure!(imported > 0, NOT_A_BUNDLE);
        Ok(imported)
    }

    fn pins_of(&self, tools: &[(String, String)]) -> Result<BTreeMap<String, &Pin>> {
        let find = |(name, version): &(String, String)| {
            let (_, pin) = self.lock.find(self.machine.name, name, Some(version))?;
            Ok((pin.key(), pin))
        };
        tools.iter().map(find).collect()
    }
}
