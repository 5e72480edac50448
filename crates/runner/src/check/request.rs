//! What the user asks of `check`.

use std::num::{NonZeroU8, NonZeroU16};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use shakedown_judge::{Levels, Obstacle};
use shakedown_model::cluster::{ClusterKind, Pods};
use shakedown_model::registry::Mirror;
use shakedown_model::registry::RegistrySpec;
use shakedown_model::scalar::Values;
use shakedown_model::step::DEFAULT_TIMEOUT;
use shakedown_project::Project;

use super::Sweep;
use crate::charts::values::Search;

/// A command to check, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The directory in which it runs.
    pub project: Project,
    /// Names of faults. Empty means all that apply.
    pub faults: Vec<String>,
    /// Also check that a second run succeeds and changes nothing.
    pub twice: bool,
    /// Where it runs.
    pub cluster: ClusterKind,
    /// The chosen tools, and `kubernetes` for the server, each with its version.
    pub tools: Values,
    /// Tools to supply whether or not the command names them, unless they are on PATH.
    pub expected_tools: Vec<String>,
    /// The time limit of each run of the command.
    pub timeout: Duration,
    /// Variables to pass in.
    pub env: Values,
    /// What the gateway serves.
    pub registry: RegistrySpec,
    /// What tells this check from others. The default is made from the directory and the command.
    pub name: Option<String>,
    /// What becomes of Pods on a control plane. The default is to simulate them, if the server is new enough.
    pub pods: Option<Pods>,
    /// With simulated Pods, exactly this many plain nodes. By default nodes are added to fit.
    pub nodes: Option<NonZeroU8>,
    /// Shell commands that run in place of containers, by the workload's `KIND/NAME`.
    pub play: Values,
    /// The names of simulated Jobs that are assumed to wait for the delayed objects. `*` is a wildcard.
    pub job_waits: Vec<String>,
    /// Whether the check is incomplete if no fault applies.
    pub is_strict: bool,
    /// A shell command that runs first in each run, with no fault.
    pub setup: Option<String>,
    /// A shell command that installs an older version, for the command to upgrade.
    pub upgrade_from: Option<String>,
    /// A shell command that removes what the command has installed.
    pub uninstall: Option<String>,
    /// The registry that the command was told to use for every image.
    pub mirror: Option<Mirror>,
    /// Fetch what the gateway lacks from the real hosts. Only these may have a private address.
    pub online: Option<Vec<String>>,
    /// Where the answers of real hosts are kept, and looked for first.
    pub record: Option<PathBuf>,
    /// A directory in which to save the redacted records of the runs, as one file for the check.
    pub save_records: Option<PathBuf>,
    /// Have a saved scenario use the directory itself, and not a frozen copy.
    pub save_live: bool,
    /// Ports of the user's own loopback that it may reach.
    pub shared_ports: Vec<NonZeroU16>,
    /// The URLs and names that the gateway serves, as they were typed, so that their secrets are known.
    pub served_as: Vec<String>,
    /// Files and directories that Shakedown itself writes, which are never saved with a scenario.
    pub outputs: Vec<PathBuf>,
    /// Also fail single requests in turn. Naming such a fault does so too.
    pub sweep: Option<Sweep>,
    /// Names of faults to try beside those that `faults` gives.
    pub also: Vec<String>,
    /// Names of faults, variants and rules to turn off.
    pub skip: Vec<String>,
    /// What tells it from other requests of the same name, such as a values file.
    pub setting: Option<String>,
    /// The findings that are accepted. Each known race is left out in turn, to show any that it hides.
    pub known: Known,
    /// Files that each run finds in its own copy of the directory, by their paths from there.
    pub(crate) files: Vec<(String, Arc<[u8]>)>,
    /// The names in `faults` and `also` that `charts` has put there, and not the user.
    pub(crate) implied: Vec<String>,
    /// Whether the command is the `helm upgrade --install --wait` of `charts`.
    pub(crate) is_chart: bool,
    /// The obstacles that mean that the old chart cannot be installed, for which the change is not to blame.
    pub(crate) excused: Vec<Obstacle>,
    /// Tries only these of the chosen faults.
    pub(crate) only: Option<Vec<String>>,
    /// The search for values that break its chart, if it is to make that.
    pub(crate) values: Option<Arc<Search>>,
    /// Why it cannot run, if that is known beforehand.
    pub(crate) obstacle: Option<String>,
}

/// The findings that a user has accepted.
#[derive(Clone, Debug, Default)]
pub enum Known {
    /// Not one.
    #[default]
    None,
    /// Those with these ids.
    These(Arc<[String]>),
    /// Whatever is found, since a list of them is being written.
    All,
}

impl Known {
    pub(super) fn has(&self, id: &str) -> bool {
        match self {
            Self::None => false,
            Self::These(ids) => ids.iter().any(|known| known == id),
            Self::All => true,
        }
    }
}

impl Request {
    /// All faults, on a control plane, with two minutes for each run.
    pub fn new(command: Vec<String>, project: Project) -> Self {
        let (faults, tools, env, registry, cluster) = Default::default();
        Self {
            command,
            project,
            faults,
            twice: false,
            name: None,
            pods: None,
            nodes: None,
            play: Values::new(),
            job_waits: Vec::new(),
            is_strict: false,
            setup: None,
            upgrade_from: None,
            uninstall: None,
            mirror: None,
            online: None,
            record: None,
            save_records: None,
            save_live: false,
            shared_ports: Vec::new(),
            served_as: Vec::new(),
            outputs: Vec::new(),
            sweep: None,
            also: Vec::new(),
            skip: Vec::new(),
            implied: Vec::new(),
            setting: None,
            known: Known::None,
            files: Vec::new(),
            is_chart: false,
            excused: Vec::new(),
            only: None,
            values: None,
            obstacle: None,
            cluster,
            tools,
            // Scripts call it from places where no reading of their text would find it, and so does a fix.
            expected_tools: vec!["kubectl".into()],
            timeout: DEFAULT_TIMEOUT,
            env,
            registry,
        }
    }

    #[doc(hidden)]
    pub fn levels(&self) -> Levels {
        let named =
            self.faults.iter().chain(&self.also).filter(|name| !self.implied.contains(name));
        Levels { named: named.cloned().collect(), skipped: self.skip.clone() }
    }
}
