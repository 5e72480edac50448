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
use super::helper::keeper::{Request, Transport};
use super::helper::view::Layout;
use super::{helper, resolver};
use crate::SealSpec;

/// Each run has its own copy of these directories, which hold sockets and other programs' temporary files.
const PRIVATE_DIRS: [&str; 4] = ["/tmp", "/var/tmp", "/run", "/dev/shm"];
/// The kernel's limit on consecutive symlinks.
const MAX_SYMLINKS: usize = 40;

#[derive(Debug)]
pub struct Namespaces {
    pub keeper: u32,
    pub has_overlay: bool,
    private: Vec<PathBuf>,
    channel: Mutex<Channel>,
    _process: Daemon,
    _scratch: Scratch,
}

/// A scratch directory, removed on drop. An overlay leaves directories that even their owner cannot enter.
#[derive(Debug)]
struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        // Anything left over is removed with the lease.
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
        let keeper = process.id().context("the sandbox's helper has died")?;
        channel.await_response::<()>()?;
        map_ids(keeper).context("cannot map this user into the namespace")?;

        let leases = lease.dir().parent().context("the lease has no directory")?.to_owned();
        let mut private = PRIVATE_DIRS.map(canonical).to_vec();
        private.dedup();
        let layout = Layout {
            scratch: scratch.0.clone(),
            private: private.clone(),
            leases: leases.clone(),
            writable: spec.writable.clone(),
            project: spec.project.clone(),
            replaced: name_service_files(),
        };
        channel.send(&layout, None)?;
        let (has_overlay, _) = channel.await_response()?;
        private.push(leases);
        let channel = Mutex::new(channel);
        Ok(Self { keeper, has_overlay, private, channel, _process: process, _scratch: scratch })
    }

    /// Makes `path` resolve as it does on the host, if it exists and a private directory hides it.
    pub fn show(&self, path: &Path) -> Result<()> {
        if !path.is_absolute() || !path.exists() {
            return Ok(());
        }
        for canonical in symlink_chain(path) {
            if self.private.iter().any(|dir| canonical.starts_with(dir) && canonical != *dir) {
                self.request(&Request::Show(canonical))?;
            }
        }
        Ok(())
    }

    pub fn socket(&self, transport: Transport) -> Result<OwnedFd> {
        self.request(&Request::Socket(transport))?.context("the sandbox's helper sent no socket")
    }

    pub fn written_files(&self, limit: usize) -> Result<Vec<PathBuf>> {
        let channel = self.channel.lock();
        channel.send(&Request::Written(limit), None)?;
        Ok(channel.await_response()?.0)
    }

    /// Returns the path at which the harness finds what a command sees at `path`.
    pub fn locate(&self, path: &Path) -> Result<PathBuf> {
        let root = PathBuf::from(format!("/proc/{}/root", self.keeper));
        // The kernel would follow an absolute symlink out of the sandbox, so the result must contain none.
        for ancestor in path.ancestors() {
            if let Some(canonical) = resolve_in(&root, ancestor) {
                let mut located = root.join(canonical.strip_prefix("/")?);
                let mut rest = path.strip_prefix(ancestor)?.iter();
                located.extend(rest.next());
                ensure!(!located.is_symlink(), "{} is behind a broken link", path.display());
                located.extend(rest);
                return Ok(located);
            }
        }
        anyhow::bail!("cannot look into the sandbox for {}", path.display())
    }

    fn request(&self, request: &Request) -> Result<Option<OwnedFd>> {
        let channel = self.channel.lock();
        channel.send(request, None)?;
        Ok(channel.await_response::<()>()?.1)
    }
}

/// Canonicalizes `path` for a process whose root is `root`. Returns `None` if it does not exist.
pub fn resolve_in(root: &Path, path: &Path) -> Option<PathBuf> {
    let root = File::open(root).ok()?;
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    // openat2 returns EAGAIN if anything was renamed or mounted while it resolved a `..`.
    let open = || openat2(&root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT);
    let mut tries = std::iter::repeat_with(open).take(100);
    let found = tries.find(|result| !matches!(result, Err(rustix::io::Errno::AGAIN)))?.ok()?;
    fs::read_link(format!("/proc/self/fd/{}", found.as_raw_fd())).ok()
}

/// Returns the canonical location of each symlink that `path` passes through, followed by its final target.
fn symlink_chain(path: &Path) -> Vec<PathBuf> {
    let mut chain = Vec::new();
    let mut next = path.to_owned();
    for _ in 0..MAX_SYMLINKS {
        let Some(link) = next.ancestors().filter(|ancestor| ancestor.is_symlink()).last() else {
            break;
        };
        let (Ok(target), Ok(rest)) = (fs::read_link(link), next.strip_prefix(link)) else { break };
        chain.push(canonical(link.with_file_name("")).join(link.file_name().unwrap_or_default()));
        next = link.with_file_name(target).join(rest).components().collect();
    }
    chain.push(canonical(path));
    chain
}

fn canonical(path: impl AsRef<Path>) -> PathBuf {
    fs::canonicalize(&path).unwrap_or_else(|_| path.as_ref().into())
}

/// Maps each uid and gid to itself. Only root may map ids other than its own.
fn map_ids(keeper: u32) -> Result<()> {
    let write = |file: &str, text: &str| fs::write(format!("/proc/{keeper}/{file}"), text);
    if geteuid().is_root() {
        let map_all = |file: &str| {
            let own = fs::read_to_string(format!("/proc/self/{file}"))?;
            let ranges = own.lines().filter_map(|line| {
                let mut fields = line.split_whitespace();
                let first = fields.next()?;
                let count = fields.nth(1)?;
                Some(format!("{first} {first} {count}\n"))
            });
            write(file, &ranges.collect::<String>())
        };
        return Ok(map_all("uid_map").and_then(|()| map_all("gid_map"))?);
    }
    write("setgroups", "deny")?;
    write("uid_map", &format!("{0} {0} 1", geteuid()))?;
    Ok(write("gid_map", &format!("{0} {0} 1", getegid()))?)
}

/// Returns replacements that keep the user's hosts entries and name servers out of a run.
fn name_service_files() -> Vec<(PathBuf, String)> {
    let hostname = gethostname().unwrap_or_default();
    let files = [
        ("/etc/hosts", format!("127.0.0.1 localhost {}\n::1 localhost\n", hostname.display())),
        ("/etc/resolv.conf", format!("nameserver {}\n", resolver::SANDBOX_ADDRESS.ip())),
    ];
    let existing = |(path, text)| Some((fs::canonicalize(path).ok()?, text));
    files.into_iter().filter_map(existing).collect()
}
