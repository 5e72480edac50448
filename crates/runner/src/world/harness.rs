//! What all the runs of one process share.

use std::sync::Once;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use shakedown_lab::Images;
use shakedown_process::Lease;
use shakedown_registry::Storage;
use shakedown_toolbox::Toolbox;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::world::log_dir::{self, LogDir};
use crate::world::path_tools::PathVersions;
use crate::world::pool::Pool;

const KEPT_FOR: Duration = Duration::from_secs(8 * 3600);

/// Choices that hold for every run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Share nothing: a new cluster for every run, and a control of its own for every case.
    pub fresh: bool,
    /// Leave the last world of a failed case up.
    pub keep_failed: bool,
    /// A stock node image in the user's engine, to use in place of the rebuilt one.
    pub node_image: Option<String>,
    /// On a machine that has no sandbox, run commands without one.
    pub unsealed: bool,
}

/// The tools, the images, the registry's storage and the idle clusters.
pub struct Harness {
    pub(crate) settings: Settings,
    pub(crate) images: Images,
    pub(crate) pool: Pool,
    storage: OnceCell<Storage>,
    docker_problem: OnceCell<Option<String>>,
    pub(crate) path_versions: PathVersions,
    /// How to get into each world that was left up.
    pub(crate) kept: Mutex<Vec<String>>,
    pub(crate) interruption: CancellationToken,
    pruned: Once,
}

impl Harness {
    /// With the built-in lock, this user's cache and the default settings.
    /// `SHAKEDOWN_UNSEALED=1` sets [`Settings::unsealed`].
    pub fn open() -> Result<Self> {
        let unsealed = is_set("SHAKEDOWN_UNSEALED");
        Ok(Self::new(Toolbox::open()?, Settings { unsealed, ..Settings::default() }))
    }

    /// Starts nothing yet.
    pub fn new(toolbox: Toolbox, settings: Settings) -> Self {
        Self {
            settings,
            images: Images::new(toolbox),
            pool: Pool::default(),
            storage: OnceCell::new(),
            docker_problem: OnceCell::new(),
            path_versions: PathVersions::default(),
            kept: Mutex::default(),
            interruption: CancellationToken::new(),
            pruned: Once::new(),
        }
    }

    /// The tools that runs can use.
    pub fn toolbox(&self) -> &Toolbox {
        self.images.toolbox()
    }

    /// Why labs can't run here, if they can't. Where they can, what killed runs left is swept first.
    pub async fn docker_problem(&self) -> Option<&str> {
        let look = async || {
            let problem = shakedown_lab::docker_problem(&self.images).await;
            if problem.is_none() {
                // What stays is no harm to this run, and `shakedown clean` reports why.
                let _ = shakedown_lab::sweep().await;
            }
            problem
        };
        self.docker_problem.get_or_init(look).await.as_deref()
    }

    /// Removes what this user's killed runs left. Returns how many runs, and how many Docker objects.
    pub async fn remove_leftovers(&self) -> Result<(usize, usize)> {
        let runs = Lease::sweep()?;
        let in_docker =
            if shakedown_lab::has_engine().await { shakedown_lab::sweep().await? } else { 0 };
        Ok((runs, in_docker))
    }

    /// Removes the idle clusters and the registry, and waits until they have gone.
    pub async fn stop(&self) -> Result<()> {
        self.pool.drain().await?;
        match self.storage.get() {
            Some(storage) => storage.stop().await,
            None => Ok(()),
        }
    }

    /// Like [`Self::stop`], after runs were cut short: it removes every container of this process.
    pub async fn abort(&self) -> Result<()> {
        self.stop().await?;
        if self.docker_problem.get().is_some_and(Option::is_none) && self.kept_worlds().is_empty() {
            shakedown_lab::remove_own().await?;
        }
        Ok(())
    }

    /// Lets the kept worlds outlive this process. Returns how to get into them, and how to remove them.
    pub fn hand_over_kept(&self) -> Result<Option<String>> {
        let kept = self.kept_worlds();
        if kept.is_empty() {
            return Ok(None);
        }
        let holder = Lease::current()?.hand_over(KEPT_FOR)?;
        let hours = KEPT_FOR.as_secs() / 3600;
        Ok(Some(format!(
            "{}\nIt is removed automatically in {hours} hours. To remove it now: kill {holder}",
            kept.join("\n")
        )))
    }

    pub(crate) async fn storage(&self) -> &Storage {
        let choose = async || {
            let images = self.docker_problem().await.is_none().then(|| self.images.clone());
            Storage::new(self.toolbox().clone(), images)
        };
        self.storage.get_or_init(choose).await
    }

    /// Has the cases and checks that are under way return at once, with the results that they have.
    pub fn interrupt(&self) {
        self.interruption.cancel();
    }

    /// Whether [`Self::interrupt`] has been called.
    pub fn is_interrupted(&self) -> bool {
        self.interruption.is_cancelled()
    }

    /// A new directory for the logs of the case `id`.
    pub(crate) fn new_logs(&self, id: &str) -> Result<LogDir> {
        let logs = self.toolbox().cache_dir().join("logs");
        self.pruned.call_once(|| log_dir::prune(&logs));
        LogDir::new(&logs.join(id))
    }

    fn kept_worlds(&self) -> Vec<String> {
        self.kept.lock().clone()
    }
}

/// Whether the environment variable `name` is set to something other than `0`.
pub(crate) fn is_set(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0")
}
