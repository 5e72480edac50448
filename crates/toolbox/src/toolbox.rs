//! Resolves a tool's name and version to a program on disk.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use shakedown_model::cluster::OWN;
use shakedown_process::platform::Machine;

use crate::cache::{Cache, remove, verify};
use crate::channel::Channel;
use crate::lock::{Lock, PINNED_PLATFORM, Pin};
use crate::own::OwnBuild;
use crate::progress::Hook;
use crate::{Progress, Task, Tool, Unavailable};

/// The lock, the cache and the channel. Cheap to clone.
#[derive(Clone)]
pub struct Toolbox {
    pub(crate) lock: Arc<Lock>,
    pub(crate) machine: Machine,
    pub(crate) cache: Cache,
    pub(crate) channel: Channel,
    dir: PathBuf,
    pub(crate) own: BTreeMap<String, OwnBuild>,
    hook: Hook,
    /// Locks on the packages in use, which keep other processes from pruning them.
    held: Arc<Mutex<BTreeMap<String, File>>>,
}

impl Toolbox {
    /// Opens the built-in lock and this user's cache, honouring `SHAKEDOWN_CACHE_DIR` and `SHAKEDOWN_MIRROR`.
    pub fn open() -> Result<Self> {
        let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
        let dir = setting("SHAKEDOWN_CACHE_DIR")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("shakedown")))
            .context("there is no home directory for the cache; set SHAKEDOWN_CACHE_DIR")?;
        let toolbox = Self::at(dir)?;
        match setting("SHAKEDOWN_MIRROR") {
            Some(mirror) => {
                toolbox.with_mirror(&mirror.to_string_lossy()).context("SHAKEDOWN_MIRROR is wrong")
            }
            None => Ok(toolbox),
        }
    }

    /// Opens the built-in lock and a cache in `dir`, ignoring the environment.
    pub fn at(dir: impl AsRef<Path>) -> Result<Self> {
        Self::for_machine(dir, Machine::current())
    }

    /// Like [`Self::at`], with the tools of `machine`.
    #[doc(hidden)]
    pub fn for_machine(dir: impl AsRef<Path>, machine: Machine) -> Result<Self> {
        let dir = std::path::absolute(dir)?;
        let mut lock = Lock::built_in()?;
        if machine.name != PINNED_PLATFORM {
            for entry in lock.tools.values_mut() {
                entry.default = entry.upstream_default.clone().or(entry.default.take());
            }
        }
        lock.add_releases_for(machine);
        Ok(Self {
            lock: Arc::new(lock),
            machine,
            cache: Cache::new(&dir),
            channel: Channel::conda_forge()?,
            dir,
            own: BTreeMap::new(),
            hook: Arc::new(|_, _| {}),
            held: Arc::default(),
        })
    }

    /// Downloads from a mirror of the channel. `address` is the URL of the directory that holds `linux-64`.
    pub fn with_mirror(self, address: &str) -> Result<Self> {
        Ok(Self { channel: Channel::mirror(address)?, ..self })
    }

    /// Merges a user's lock over the built-in one.
    pub fn with_lock_file(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let lock = Arc::make_mut(&mut self.lock);
        lock.overlay(Lock::read(path.as_ref())?);
        lock.add_releases_for(self.machine);
        Ok(self)
    }

    /// Calls `hook` with a task's label on each of the task's progress events.
    pub fn with_progress(self, hook: impl Fn(&str, Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { hook: Arc::new(hook), ..self }
    }

    /// Announces slow work to the progress hook.
    pub fn task(&self, label: impl Into<String>) -> Task {
        Task::start(label.into(), self.hook.clone())
    }

    /// The root of Shakedown's cache. Every downloaded tool is below it.
    pub fn cache_dir(&self) -> &Path {
        &self.dir
    }

    /// Returns the names of the tools in the lock.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.lock.tools.keys().map(String::as_str)
    }

    /// Returns a tool's locked versions, oldest first. [`Self::with_offered`] adds the channel's.
    pub fn versions(&self, name: &str) -> Result<Vec<String>, Unavailable> {
        Ok(self
            .lock
            .pins(self.machine.name, name)?
            .into_iter()
            .map(|(version, _)| version.clone())
            .collect())
    }

    /// Resolves `wanted` to an exact version: `None` is the default, and `1.30` the newest locked 1.30.x.
    pub fn resolve(&self, name: &str, wanted: Option<&str>) -> Result<String, Unavailable> {
        if self.own_build(name, wanted).is_some() {
            return Ok(OWN.into());
        }
        Ok(self.lock.find(self.machine.name, name, wanted)?.0.clone())
    }

    /// The newest locked version, unless the user has their own build or default.
    pub fn newest(&self, name: &str) -> Result<String, Unavailable> {
        let is_chosen = self.lock.entry(name)?.is_default_chosen || self.own.contains_key(name);
        self.resolve(name, (!is_chosen).then_some("latest"))
    }

    /// Returns the tool, downloading and verifying it unless the cache has it intact. `version` is resolved as by [`Self::resolve`].
    pub async fn fetch(&self, name: &str, version: &str) -> Result<Tool> {
        if let Some(build) = self.own_build(name, Some(version)) {
            return Ok(Tool::own(name, &build.path));
        }
        let (version, pin) = self.lock.find(self.machine.name, name, Some(version))?;
        let key = pin.key();
        if !self.held.lock().contains_key(&key) {
            let label = format!("{name} {version}");
            let handle = match self.cache.hold(&key) {
                Some(handle) => handle,
                None => self
                    .download_and_unpack(pin, name, &label)
                    .await
                    .with_context(|| format!("cannot get {label}"))?,
            };
            self.held.lock().insert(key.clone(), handle);
        }
        Tool::in_package(name, version, self.cache.files(&key))
    }

    /// Fetches the tool at its default version.
    pub async fn fetch_default(&self, name: &str) -> Result<Tool> {
        self.fetch(name, &self.resolve(name, None)?).await
    }

    async fn download_and_unpack(&self, pin: &Pin, name: &str, label: &str) -> Result<File> {
        let key = pin.key();
        let claim = self.cache.claim(&key).await?;
        if let Some(handle) = self.cache.hold(&key) {
            return Ok(handle);
        }
        let action = if self.cache.files(&key).exists() { "repairing" } else { "fetching" };
        let task = self.task(format!("{action} {label}"));
        self.ensure_archive(pin, &claim.dir, &task).await?;
        task.step("unpacking");
        let cache = self.cache.clone();
        let name = name.to_owned();
        let unpack = move || {
            cache.unpack(&key, &name, &claim)?;
            cache.hold(&key).context("the cache's file system must support file locks")
        };
        tokio::task::spawn_blocking(unpack)
            .await?
            .with_context(|| format!("cannot unpack {}", pin.name()))
    }

    /// Ensures that a verified archive is in the cache. `work` is the directory of the caller's claim on it.
    pub(crate) async fn ensure_archive(&self, pin: &Pin, work: &Path, task: &Task) -> Result<()> {
        let archive = self.cache.archive(&pin.key());
        let sha256 = self.sha256_of(pin, work, task).await?;
        if verify(&archive, pin.name(), &sha256).await.is_err() {
            let source = pin.url.clone().unwrap_or(format!("{}/{}", self.machine.name, pin.file));
            let partial = work.join("download");
            let accept = || verify(&partial, pin.name(), &sha256);
            if let Err(error) = self.channel.download(&source, &partial, task, accept).await {
                // The hash may be what is wrong, so the next run looks it up again.
                remove(&self.cache.published_hash(&pin.key()))?;
                return Err(error);
            }
            fs::rename(partial, archive)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Toolbox")
            .field("dir", &self.dir)
            .field("own", &self.own)
            .finish_non_exhaustive()
    }
}
