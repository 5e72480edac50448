//! `--tool` and `--kubernetes`, and the other flags of every command that starts worlds.

use std::num::NonZeroUsize;
use std::path::Path;

use clap::Args;
use clap::builder::FalseyValueParser;
use shakedown_model::cluster::{KUBERNETES, OWN};
use shakedown_model::scalar::Values;
use shakedown_runner::{Harness, Schedule, Settings};
use shakedown_toolbox::{LOCK_FILE, Toolbox};

use crate::exit::{Failure, OrUsage, Result};

/// The programs that must have the same version as an unpinned API server.
const COMPANIONS: [&str; 3] = ["kube-controller-manager", "kube-scheduler", "kubectl"];
pub const ETCD: &str = "etcd";

#[derive(Args, Debug, Default)]
pub struct ToolFlags {
    /// Use this version of a tool, or your own binary
    #[arg(long = "tool", value_name = "NAME@VERSION|NAME=PATH")]
    pub tools: Vec<String>,
    /// The Kubernetes version
    #[arg(long, value_name = "VERSION")]
    pub kubernetes: Option<String>,
}

/// Opens the built-in lock, overlaid with the lock file in `dir`.
pub fn open_toolbox(dir: Option<&Path>) -> Result<Toolbox> {
    let toolbox = Toolbox::open().or_usage()?;
    let lock_dir = dir.map(|dir| if dir.is_file() { dir.with_file_name("") } else { dir.into() });
    match lock_dir.map(|dir| dir.join(LOCK_FILE)).filter(|lock| lock.exists()) {
        Some(lock) => toolbox.with_lock_file(lock).or_usage(),
        None => Ok(toolbox),
    }
}

impl ToolFlags {
    /// The toolbox with the user's own binaries in it, and the exact version of each chosen tool.
    pub async fn apply(&self, mut toolbox: Toolbox) -> Result<(Toolbox, Values)> {
        let mut chosen = Values::new();
        let server = self.kubernetes.iter().map(|version| format!("{KUBERNETES}@{version}"));
        for flag in self.tools.iter().cloned().chain(server) {
            let (name, rest) = flag.split_at(name_in(&flag).len());
            let program = shakedown_runner::program_for(name);
            let version = match rest.split_at_checked(1) {
                Some(("=", path)) => {
                    toolbox = toolbox.with_own(program, path).or_usage()?;
                    OWN.into()
                }
                wanted => {
                    if let Some((_, version)) = wanted {
                        let is_pinned = toolbox.resolve(program, Some(version)).is_ok();
                        toolbox = toolbox.with_release(program, version).await.or_usage()?;
                        if name == KUBERNETES && !is_pinned {
                            toolbox = self.with_companions(toolbox, version).await.or_usage()?;
                        }
                    }
                    toolbox.resolve(program, wanted.map(|(_, version)| version)).or_usage()?
                }
            };
            if chosen.insert(name.into(), version).is_some() {
                return Err(Failure::usage(format!("{name} is given twice; keep one")));
            }
        }
        Ok((toolbox, chosen))
    }

    /// Adds what a `server` from upstream needs beside it.
    async fn with_companions(&self, mut toolbox: Toolbox, server: &str) -> anyhow::Result<Toolbox> {
        if !toolbox.is_from_upstream(shakedown_runner::program_for(KUBERNETES), server) {
            return Ok(toolbox);
        }
        for program in COMPANIONS {
            toolbox = toolbox.with_release(program, server).await?;
        }
        match toolbox.upstream_default(ETCD).map(String::from) {
            Some(version) if self.tools.iter().all(|flag| name_in(flag) != ETCD) => {
                toolbox.with_release(ETCD, &version).await
            }
            _ => Ok(toolbox),
        }
    }
}

#[derive(Args, Debug)]
#[command(next_help_heading = "This machine")]
pub struct WorldFlags {
    /// How many cases run at once; a case with a lab counts as 3, and one with a node as 6 [default: 3 for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Keep the cluster of a failed case running, and print how to access it
    #[arg(long)]
    keep_failed: bool,
    /// A stock kindest/node or kicbase image in your Docker engine, to use instead of the rebuilt one
    #[arg(long, value_name = "IMAGE")]
    node_image: Option<String>,
    /// Reuse nothing: create a new cluster for every run, and run a separate control (baseline run) for every case
    #[arg(long)]
    fresh: bool,
    /// Run without the sandbox if this machine does not support it; the command can then change your files and clusters
    #[arg(long, env = "SHAKEDOWN_UNSEALED", hide_env_values = true, value_parser = FalseyValueParser::new())]
    unsealed: bool,
}

impl WorldFlags {
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.fresh = self.fresh;
        settings.keep_failed = self.keep_failed;
        settings.unsealed = self.unsealed;
        settings.node_image.clone_from(&self.node_image);
        settings
    }

    pub fn harness(&self, toolbox: Toolbox) -> Harness {
        Harness::new(toolbox, self.settings())
    }

    pub fn schedule(&self) -> Schedule {
        let mut schedule = Schedule::default();
        schedule.jobs = self.jobs.map_or(schedule.jobs, usize::from);
        schedule
    }
}

/// The name in `NAME@VERSION`, `NAME=VALUE` or a bare `NAME`.
pub fn name_in(flag: &str) -> &str {
    flag.split(['@', '=']).next().unwrap_or_default()
}
