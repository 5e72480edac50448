//! The harness's side of a run's namespaces.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::unistd::{getegid, geteuid, gethostname};
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use shakedown_process::{Command, Daemon, Lease, remove_tree};

use super::channel::Channel;
use super::helper::keeper::{Order, Transport};
use super::helper::view::Layout;
use super::{helper, resolver};
use crate::SealSpec;

/// Each run has its own of these. They are where sockets and other programs' scratch files lie.
const PRIVATE: [&str; 4] = ["/tmp", "/var/tmp", "/run", "/dev/shm"];
/// How many links in a row are followed, as the kernel would.
const MOST_LINKS: usize = 40;

#[derive(Debug)]
pub struct Namespaces {
    pub keeper: u32,
    pub has_overlay: bool,
    private: Vec<PathBuf>,
    channel: Mutex<Channel>,
    _process: Daemon,
    _scratch: Scratch,
}

/// An overlay leaves folders that even their owner cannot enter.
#[derive(Debug)]
struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        // What stays goes with the lease.
        let _ = remove_tree(&self.0);
    }
}

impl Namespaces {
    pub fn start(spec: &SealSpec) -> Result<Self> {
        let lease = Lease::current()?;
        let scratch = Scratch(lease.scratch("seal")?.keep());
        let (channel, theirs) = Channel::pair()?;
        let command = Command::new(helper::PROGRAM).arg(helper::FLAG);
        let process = command
            .envs(helper::environment(helper::KEEP))
            .daemon_reading(theirs, &scratch.0.join("keeper.log"))?;
        let keeper = process.id().context("the seal's helper has died")?;
        channel.await_answer::<()>()?;
        map_ids(keeper).context("cannot map this user into the namespace")?;

        let leases = lease.dir().parent().context("the lease has no folder")?.to_owned();
        let mut private = Vec::from_iter(PRIVATE.map(real));
        private.dedup();
        let layout = Layout {
            scratch: scratch.0.clone(),
            private: private.clone(),
            leases: leases.clone(),
            writable: spec.writable.clone(),
            project: spec.project.clone(),
            replaced: name_service(),
        };
        channel.send(&layout, None)?;
        let (has_overlay, _) = channel.await_answer()?;
        private.push(leases);
        let channel = Mutex::new(channel);
        Ok(Self { keeper, has_overlay, private, channel, _process: process, _scratch: scratch })
    }

    /// Makes `path` lead where it does outside, if it exists and a private folder hides it.
    pub fn show(&self, path: &Path) -> Result<()> {
        if !path.is_absolute() || !path.exists() {
            return Ok(());
        }
        for real in way_to(path) {
            if self.private.iter().any(|folder| real.starts_with(folder) && real != *folder) {
                self.order(&Order::Show(real))?;
            }
        }
        Ok(())
    }

    pub fn socket(&self, transport: Transport) -> Result<OwnedFd> {
        self.order(&Order::Socket(transport))?.context("the seal's helper sent no socket")
    }

    pub fn written_files(&self, most: usize) -> Result<Vec<PathBuf>> {
        let channel = self.channel.lock();
        channel.send(&Order::Written(most), None)?;
        Ok(channel.await_answer()?.0)
    }

    /// Where the harness finds what a command sees at `path`.
    pub fn locate(&self, path: &Path) -> Result<PathBuf> {
        let root = PathBuf::from(format!("/proc/{}/root", self.keeper));
        // The kernel would follow an absolute link out of the view, so none may be left in the path.
        for known in path.ancestors() {
            if let Some(real) = resolve_in(&root, known) {
                let mut located = root.join(real.strip_prefix("/")?);
                let mut rest = path.strip_prefix(known)?.iter();
                located.extend(rest.next());
                ensure!(!located.is_symlink(), "{} is behind a broken link", path.display());
                located.extend(rest);
                return Ok(located);
            }
        }
        anyhow::bail!("cannot look into the seal for {}", path.display())
    }

    fn order(&self, order: &Order) -> Result<Option<OwnedFd>> {
        let channel = self.channel.lock();
        channel.send(order, None)?;
        Ok(channel.await_answer::<()>()?.1)
    }
}

/// The real path of `path` for a process whose root is at `root`, if it exists.
pub fn resolve_in(root: &Path, path: &Path) -> Option<PathBuf> {
    let (root, flags) = (File::open(root).ok()?, OFlags::PATH | OFlags::CLOEXEC);
    // The kernel asks for another try if anything was renamed or mounted while it followed a `..`.
    let open = || openat2(&root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT);
    let mut tries = std::iter::repeat_with(open).take(100);
    let found = tries.find(|it| !matches!(it, Err(rustix::io::Errno::AGAIN)))?.ok()?;
    fs::read_link(format!("/proc/self/fd/{}", found.as_raw_fd())).ok()
}

/// Each link that `path` passes through, and then what it leads to, by their real paths.
fn way_to(path: &Path) -> Vec<PathBuf> {
    let (mut way, mut next) = (Vec::new(), path.to_owned());
    for _ in 0..MOST_LINKS {
        let Some(link) = next.ancestors().filter(|above| above.is_symlink()).last() else { break };
        let (Ok(target), Ok(rest)) = (fs::read_link(link), next.strip_prefix(link)) else { break };
        way.push(real(link.with_file_name("")).join(link.file_name().unwrap_or_default()));
        next = link.with_file_name(target).join(rest).components().collect();
    }
    way.push(real(path));
    way
}

fn real(path: impl AsRef<Path>) -> PathBuf {
    fs::canonicalize(&path).unwrap_or_else(|_| path.as_ref().into())
}

/// Every id stays what it is outside. Only root may map more than its own.
fn map_ids(keeper: u32) -> Result<()> {
    let write = |file: &str, text: &str| fs::write(format!("/proc/{keeper}/{file}"), text);
    if geteuid().is_root() {
        let map_all = |file: &str| {
            let own = fs::read_to_string(format!("/proc/self/{file}"))?;
            let ranges = own.lines().filter_map(|line| {
                let mut words = line.split_whitespace();
                let (first, count) = (words.next()?, words.nth(1)?);
                Some(format!("{first} {first} {count}\n"))
            });
            write(file, &String::from_iter(ranges))
        };
        return Ok(map_all("uid_map").and_then(|()| map_all("gid_map"))?);
    }
    write("setgroups", "deny")?;
    write("uid_map", &format!("{0} {0} 1", geteuid()))?;
    Ok(write("gid_map", &format!("{0} {0} 1", getegid()))?)
}

/// The user's own entries and name servers are no part of a run.
fn name_service() -> Vec<(PathBuf, String)> {
    let machine = gethostname().unwrap_or_default();
    let files = [
        ("/etc/hosts", format!("127.0.0.1 localhost {}\n::1 localhost\n", machine.display())),
        ("/etc/resolv.conf", format!("nameserver {}\n", resolver::INSIDE.ip())),
    ];
    let existing = |(path, text)| Some((fs::canonicalize(path).ok()?, text));
    files.into_iter().filter_map(existing).collect()
}
