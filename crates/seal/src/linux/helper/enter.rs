//! The helper that enters the sandbox and then execs the command.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use nix::sched::{CloneFlags, unshare};
use rustix::process::{Pid, PidfdFlags, getpid, pidfd_open, set_child_subreaper};
use rustix::thread::{
    CapabilitySet, ThreadNameSpaceType, move_into_thread_name_spaces,
    remove_capability_from_bounding_set,
};
use serde::{Deserialize, Serialize};
use shakedown_process::MARKER;

use super::view::bind;
use crate::system::channel::Channel;
use crate::system::{rules, watch};

/// With these capabilities, root could undo the mounts or ptrace the keeper.
const DROPPED_CAPABILITIES: [CapabilitySet; 4] = [
    CapabilitySet::SYS_ADMIN,
    CapabilitySet::NET_ADMIN,
    CapabilitySet::SYS_PTRACE,
    CapabilitySet::MKNOD,
];

/// A command, and the sandbox to run it in.
#[derive(Serialize, Deserialize)]
pub struct EnterRequest {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub dir: Option<OsString>,
    pub confinement: Confinement,
    pub is_watched: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Confinement {
    /// `mounts` holds the source and target of each bind mount that only this command sees.
    Namespaces {
        keeper: u32,
        mounts: Vec<(PathBuf, PathBuf)>,
    },
    Landlock {
        writable: Vec<PathBuf>,
        ports: Vec<u16>,
    },
}

/// Responds with the seccomp listener. A second response is sent only if the command fails to start.
pub fn exec_command(channel: &Channel) -> Result<()> {
    let (request, stdin) = channel.receive::<EnterRequest>()?.context("the harness has gone")?;
    let filter = match &request.confinement {
        Confinement::Namespaces { keeper, mounts } => {
            join(*keeper).context("cannot enter the namespaces")?;
            add_private_mounts(mounts)?;
            watch::filter(false)
        }
        Confinement::Landlock { writable, ports } => {
            rules::confine(writable, ports).context("cannot apply Landlock")?;
            // Yama lets the watcher inspect only its descendants, and an orphan would stop being one.
            set_child_subreaper(Some(getpid()))?;
            watch::filter(true)
        }
    };
    if let Some(dir) = &request.dir {
        std::env::set_current_dir(dir)
            .with_context(|| format!("cannot enter {}", dir.display()))?;
    }
    let listener = if request.is_watched {
        Some(crate::system::sys::install_filter(&filter).context("cannot watch it")?)
    } else {
        None
    };
    channel.respond(Ok(()), listener.as_ref().map(AsFd::as_fd))?;

    let mut command = std::process::Command::new(request.program);
    command.args(request.args).env_clear().envs(request.env);
    if let Some(marker) = std::env::var_os(MARKER) {
        command.env(MARKER, marker);
    }
    Err(command.stdin(stdin.context("it has no standard input")?).exec().into())
}

fn join(keeper: u32) -> Result<()> {
    let keeper = Pid::from_raw(keeper.cast_signed()).context("there is no keeper")?;
    let kinds = ThreadNameSpaceType::USER
        | ThreadNameSpaceType::MOUNT
        | ThreadNameSpaceType::NETWORK
        | ThreadNameSpaceType::INTER_PROCESS_COMMUNICATION;
    move_into_thread_name_spaces(pidfd_open(keeper, PidfdFlags::empty())?.as_fd(), kinds)?;
    for capability in DROPPED_CAPABILITIES {
        remove_capability_from_bounding_set(capability)?;
    }
    rules::scope_signals()
}

fn add_private_mounts(mounts: &[(PathBuf, PathBuf)]) -> Result<()> {
    if !mounts.is_empty() {
        unshare(CloneFlags::CLONE_NEWNS).context("cannot give it mounts of its own")?;
    }
    for (source, path) in mounts {
        // The command may not need this mount, so only warn on its standard error.
        if let Err(error) = bind(source, path) {
            eprintln!("shakedown: {error:#}; it is at {}", source.display());
        }
    }
    Ok(())
}
