//! Intercepts some of a sandboxed command's system calls through seccomp, before the kernel runs them.

mod attributes;
mod caller;
mod sockets;

use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use libc::{c_long, sock_filter};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};

use self::caller::Caller;
use super::network::Network;
use super::senders::Senders;
use super::sys;

/// This architecture's `AUDIT_ARCH` value. Calls of another have different numbers, and are left to the kernel.
const ARCHITECTURE: u32 = if cfg!(target_arch = "aarch64") { 0xc000_00b7 } else { 0xc000_003e };

#[derive(Debug)]
pub struct Watcher {
    pub network: Arc<Mutex<Network>>,
    pub senders: Mutex<Senders>,
    pub resolver: SocketAddr,
    pub writable: Vec<PathBuf>,
    /// Whether the command has namespaces of its own.
    pub is_isolated: bool,
}

/// How to handle an intercepted system call.
#[derive(Debug, PartialEq)]
enum Decision {
    /// The kernel runs the call, under its own rules.
    Proceed,
    /// The call returns this result without being run.
    Return(Result<(), Errno>),
}

/// Returns the BPF program that selects the calls to watch.
/// `with_attributes` adds those that change a file's mode, owner or times, for which Landlock has no rule.
pub fn filter(with_attributes: bool) -> Vec<sock_filter> {
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let compare = |k, jt, jf| instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, k, jt, jf);
    let ret = |action| instruction(libc::BPF_RET | libc::BPF_K, action, 0, 0);
    let rule = |call: c_long, action| [compare(call as u32, 0, 1), ret(action)];

    let mut calls = vec![libc::SYS_connect, libc::SYS_listen];
    if with_attributes {
        calls.extend(attributes::CALLS.iter().map(|(call, _)| call));
    }
    let mut program =
        vec![load(4), compare(ARCHITECTURE, 1, 0), ret(libc::SECCOMP_RET_ALLOW), load(0)];
    // io_uring could connect unseen. Programs fall back to ordinary calls on ENOSYS.
    program.extend(rule(libc::SYS_io_uring_setup, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32));
    program.extend(calls.into_iter().flat_map(|call| rule(call, libc::SECCOMP_RET_USER_NOTIF)));
    program.push(ret(libc::SECCOMP_RET_ALLOW));
    program
}

impl Watcher {
    /// Handles each call until the last process under the filter has exited.
    pub fn watch(&self, listener: OwnedFd) {
        loop {
            let mut waiting = [PollFd::new(&listener, PollFlags::IN)];
            let polled = retry_on_intr(|| poll(&mut waiting, None));
            if polled.is_err() || waiting[0].revents().contains(PollFlags::HUP) {
                return;
            }
            // This fails, and so does the response, if the caller has been killed in the meantime.
            let Ok(call) = sys::receive_notification(listener.as_fd()) else { continue };
            let caller = Caller::new(listener.as_fd(), &call);
            let decision = match c_long::from(call.data.nr) {
                libc::SYS_connect => self.connect(&caller),
                libc::SYS_listen => self.listen(&caller).unwrap_or(Decision::Proceed),
                other => attributes::decide(other, &caller, &self.writable),
            };
            let (error, flags) = match decision {
                Decision::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
                Decision::Return(result) => {
                    (result.err().map_or(0, |errno| -errno.raw_os_error()), 0)
                }
            };
            let response = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
            let _ = sys::send_response(listener.as_fd(), response);
        }
    }
}
