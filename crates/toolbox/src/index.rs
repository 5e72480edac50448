//! Reads the channel's index for versions that the lock lacks.
//!
//! The index is hundreds of megabytes of JSON, so it is cached compressed and read as a stream.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use sha2::{Digest, Sha256};

use crate::Toolbox;
use crate::lock::{Pin, ensure_plain_name};

const INDEX_TTL: Duration = Duration::from_secs(3600);

impl Toolbox {
    /// Adds the versions of these tools that the channel offers, trusting its index for their hashes.
    ///
    /// This downloads the whole index, so call it only when the user asks.
    pub async fn with_offered(mut self, names: &[&str]) -> Result<Self> {
        let packages = names.iter().map(|name| self.lock.package(name).cloned());
        let builds = self.read_index(packages.collect::<Result<_, _>>()?).await?;
        let lock = Arc::make_mut(&mut self.lock);
        for ((package, version), (_, pin)) in builds {
            lock.pins_mut(self.machine.name, &package).entry(version).or_insert(pin);
        }
        Ok(self)
    }

    async fn read_index(&self, packages: BTreeSet<String>) -> Result<Builds> {
        let channel = hex::encode(&Sha256::digest(self.channel.address())[..8]);
        let key = format!("{channel}-{}-index.json.zst", self.machine.name);
        let claim = self.cache.claim(&key).await?;
        let cached = self.cache.archive(&key);
        let task = self.task("reading the channel's index");
        let read = async |path: &Path| {
            let path = path.to_owned();
            let packages = packages.clone();
            tokio::task::spawn_blocking(move || scan(&path, &packages)).await?
        };
        let age = fs::metadata(&cached)
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|modified| modified.elapsed().ok());
        if age.is_some_and(|age| age < INDEX_TTL)
            && let Ok(builds) = read(&cached).await
        {
            return Ok(builds);
        }
        let source = format!("{}/repodata.json.zst", self.machine.name);
        let partial = claim.dir.join("download");
        self.channel.download(&source, &partial, &task, || async { Ok(()) }).await?;
        let builds = read(&partial).await.context("the channel's index is damaged; try again")?;
        fs::rename(partial, cached)?;
        Ok(builds)
    }
}

/// The best build so far, by package and version, with its build number and timestamp.
type Builds = BTreeMap<(String, String), ((u64, u64), Pin)>;

#[derive(Deserialize)]
struct Listing {
    name: String,
    version: String,
    #[serde(default)]
    build_number: u64,
    timestamp: Option<u64>,
    sha256: Option<String>,
}

fn scan(path: &Path, packages: &BTreeSet<String>) -> Result<Builds> {
    let stream = BufReader::with_capacity(1 << 16, zstd::Decoder::new(File::open(path)?)?);
    let mut builds = Builds::new();
    Scan { packages, builds: &mut builds }
        .deserialize(&mut serde_json::Deserializer::from_reader(stream))?;
    Ok(builds)
}

/// Visits the index and its two lists of files, keeping only the records of `packages`.
struct Scan<'a> {
    packages: &'a BTreeSet<String>,
    builds: &'a mut Builds,
}

impl Scan<'_> {
    fn keep(&mut self, file: String, record: Listing) {
        let pin =
            Pin { file, url: None, checksums: None, sha256: record.sha256.unwrap_or_default() };
        if pin.validate().and(ensure_plain_name(&record.version)).is_ok() {
            let rank = (record.build_number, record.timestamp.unwrap_or_default());
            let best =
                self.builds.entry((record.name, record.version)).or_insert((rank, pin.clone()));
            if rank >= best.0 {
                *best = (rank, pin);
            }
        }
    }
}

impl<'de> DeserializeSeed<'de> for Scan<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Scan<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a channel's index")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            // A file is named PACKAGE-VERSION-BUILD.
            let package = key.rsplitn(3, '-').nth(2);
            if key == "packages" || key == "packages.conda" {
                map.next_value_seed(Scan { packages: self.packages, builds: self.builds })?;
            } else if package.is_some_and(|package| self.packages.contains(package)) {
                self.keep(key, map.next_value()?);
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
