//! Inspects a thread that is blocked in a system call.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use procfs::process::Process;
use rustix::fs::{OFlags, fcntl_setfl, getxattr};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, connect, socket_with};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use crate::system::namespaces::resolve_in;
use crate::system::sys;

pub struct Caller<'a> {
    listener: BorrowedFd<'a>,
    call: u64,
    thread: u32,
    pub args: [u64; 6],
}

impl<'a> Caller<'a> {
    pub fn new(listener: BorrowedFd<'a>, call: &libc::seccomp_notif) -> Self {
        Self { listener, call: call.id, thread: call.pid, args: call.data.args }
    }

    /// Returns the path of one of the thread's entries in /proc.
    pub fn entry(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }

    pub fn process(&self) -> Result<Process> {
        Ok(Process::new(self.thread.cast_signed())?)
    }

    /// Reads at most `length` bytes of the thread's memory, from the address in the argument `arg`.
    pub fn bytes(&self, arg: usize, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let read = File::open(self.entry("mem"))?.read_at(&mut bytes, self.args[arg])?;
        bytes.truncate(read);
        Ok(bytes)
    }

    pub fn path(&self, arg: usize) -> Result<PathBuf> {
        Ok(path_until_nul(&self.bytes(arg, libc::PATH_MAX as usize)?))
    }

    /// Returns the /proc entry of the descriptor in the first argument.
    pub fn descriptor(&self) -> PathBuf {
        self.entry(&format!("fd/{}", self.args[0] as u32))
    }

    pub fn socket_inode(&self) -> Result<u64> {
        Ok(self.descriptor().metadata()?.ino())
    }

    /// Returns the kernel's name for the socket's protocol, such as `TCP` or `UDPv6`.
    pub fn protocol(&self) -> Result<String> {
        let mut name = [0; 32];
        getxattr(self.descriptor(), "system.sockprotoname", &mut name)?;
        Ok(path_until_nul(&name).display().to_string())
    }

    /// Duplicates the caller's socket, so that operations on it affect the original.
    /// Docker's default seccomp profile forbids this.
    pub fn borrow_socket(&self) -> Result<OwnedFd> {
        let process = Pid::from_raw(self.process()?.status()?.tgid).context("it has no id")?;
        let process = pidfd_open(process, PidfdFlags::empty())?;
        Ok(pidfd_getfd(process, self.args[0] as i32, PidfdGetfdFlags::empty())?)
    }

    /// Connects the caller's socket to `address` on its behalf. The inner result is that of `connect`.
    pub fn connect(&self, mut address: SocketAddr) -> Result<Result<(), Errno>> {
        let protocol = self.protocol()?;
        if let IpAddr::V4(ip) = address.ip()
            && protocol.ends_with("v6")
        {
            address.set_ip(ip.to_ipv6_mapped().into());
        }
        if let Ok(socket) = self.borrow_socket() {
            return Ok(connect(socket, &address));
        }
        // A replacement socket loses the caller's socket options, which few programs notice.
        let family = if address.is_ipv6() { AddressFamily::INET6 } else { AddressFamily::INET };
        let kind = if protocol.contains("TCP") { SocketType::STREAM } else { SocketType::DGRAM };
        let socket = socket_with(family, kind, SocketFlags::CLOEXEC, None)?;
        if let Err(error) = connect(&socket, &address) {
            return Ok(Err(error));
        }
        let number = self.args[0] as u32;
        let info = fs::read_to_string(self.entry(&format!("fdinfo/{number}")))?;
        let flags = info.lines().find_map(|line| line.strip_prefix("flags:"));
        let flags = u32::from_str_radix(flags.context("it has no flags")?.trim(), 8)?;
        fcntl_setfl(&socket, OFlags::from_bits_truncate(flags) & OFlags::NONBLOCK)?;
        sys::replace_descriptor(self.listener, self.call, number, socket.as_fd())?;
        Ok(Ok(()))
    }

    pub fn cwd(&self) -> Result<PathBuf> {
        Ok(fs::read_link(self.entry("cwd"))?)
    }

    /// Resolves `path` as the caller sees it. If it does not exist there, resolves it on the host.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf> {
        let path = self.cwd()?.join(path);
        let inside = resolve_in(&self.entry("root"), &path);
        Ok(inside.or_else(|| path.canonicalize().ok()).unwrap_or(path))
    }
}

pub fn path_until_nul(bytes: &[u8]) -> PathBuf {
    OsString::from_vec(bytes.iter().copied().take_while(|byte| *byte != 0).collect()).into()
}
