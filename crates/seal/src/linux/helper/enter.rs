//! The helper that steps into the seal, and then becomes the command.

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

/// With these, root could undo the mounts or reach into the keeper.
const WITHHELD: [CapabilitySet; 4] = [
    CapabilitySet::SYS_ADMIN,
    CapabilitySet::NET_ADMIN,
    CapabilitySet::SYS_PTRACE,
    CapabilitySet::MKNOD,
];

/// A command, and the seal in which it is to run.
#[derive(Serialize, Deserialize)]
pub struct Entrance {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub dir: Option<OsString>,
    pub confinement: Confinement,
    pub is_watched: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Confinement {
    /// `mounts` has the sources and the paths of what this command alone sees.
    Namespaces {
        keeper: u32,
        mounts: Vec<(PathBuf, PathBuf)>,
    },
    Landlock {
        writable: Vec<PathBuf>,
        ports: Vec<u16>,
    },
}

/// Answers with the watcher's listener. After that, it says no more unless the command cannot start.
pub fn become_command(channel: &Channel) -> Result<()> {
    let (entrance, stdin) = channel.receive::<Entrance>()?.context("the harness has gone")?;
    let calls = match &entrance.confinement {
        Confinement::Namespaces { keeper, mounts } => {
            join(*keeper).context("cannot enter the namespaces")?;
            mount_own(mounts)?;
            watch::filter(false)
        }
        Confinement::Landlock { writable, ports } => {
            rules::confine(writable, ports).context("cannot apply Landlock")?;
            // Yama lets the watcher look only at its descendants, which an orphan would cease to be.
            set_child_subreaper(Some(getpid()))?;
            watch::filter(true)
        }
    };
    if let Some(dir) = &entrance.dir {
        std::env::set_current_dir(dir)
            .with_context(|| format!("cannot enter {}", dir.display()))?;
    }
    let listener = match entrance.is_watched {
        true => Some(crate::system::sys::install_filter(&calls).context("cannot watch it")?),
        false => None,
    };
    channel.answer(Ok(()), listener.as_ref().map(AsFd::as_fd))?;

    let mut command = std::process::Command::new(entrance.program);
    command.args(entrance.args).env_clear().envs(entrance.env);
    command.envs(std::env::var_os(MARKER).map(|marker| (MARKER, marker)));
    Err(command.stdin(stdin.context("it has no standard input")?).exec().into())
}

fn join(keeper: u32) -> Result<()> {
    let keeper = Pid::from_raw(keeper.cast_signed()).context("there is no keeper")?;
    let kinds = ThreadNameSpaceType::USER
        | ThreadNameSpaceType::MOUNT
        | ThreadNameSpaceType::NETWORK
        | ThreadNameSpaceType::INTER_PROCESS_COMMUNICATION;
    move_into_thread_name_spaces(pidfd_open(keeper, PidfdFlags::empty())?.as_fd(), kinds)?;
    WITHHELD.into_iter().try_for_each(remove_capability_from_bounding_set)?;
    rules::keep_signals_in()
}

fn mount_own(mounts: &[(PathBuf, PathBuf)]) -> Result<()> {
    if !mounts.is_empty() {
        unshare(CloneFlags::CLONE_NEWNS).context("cannot give it mounts of its own")?;
    }
    for (source, path) in mounts {
        // It may well do without, so this goes into its own output.
        if let Err(error) = bind(source, path) {
            eprintln!("shakedown: {error:#}; it is at {}", source.display());
        }
    }
    Ok(())
}
