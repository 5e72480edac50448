//! The few calls that have no safe wrapper in `rustix` or `nix`, and the hook that runs before `main`.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libc::{c_long, seccomp_notif, seccomp_notif_resp, sock_filter};

/// A multithreaded process cannot enter a user namespace, so a helper must run before any thread starts.
/// Running before `main` also lets a user's test binary be the helper.
#[ctor::ctor(unsafe)]
fn before_main() {
    super::helper::run_if_helper();
}

fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Installs a seccomp filter on the calling thread, and returns its notification listener.
pub fn install_filter(filter: &[sock_filter]) -> io::Result<OwnedFd> {
    let length = filter.len().try_into().map_err(io::Error::other)?;
    let program = libc::sock_fprog { len: length, filter: filter.as_ptr().cast_mut() };
    let install = |flags: libc::c_ulong| {
        // SAFETY: the kernel only reads `program` and the instructions that it points to.
        checked(unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
        })
    };
    let listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // From Linux 5.19, this flag stops a signal from interrupting a call that the watcher is handling.
    let fd = install(listener | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| install(listener))?;
    // SAFETY: the call has just created this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as i32) })
}

pub fn receive_notification(listener: BorrowedFd<'_>) -> io::Result<seccomp_notif> {
    // SAFETY: the struct holds only integers, and is of the type that this request fills.
    unsafe {
        let mut notification: seccomp_notif = std::mem::zeroed();
        let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
        checked(libc::ioctl(listener.as_raw_fd(), request, &mut notification).into())?;
        Ok(notification)
    }
}

pub fn send_response(listener: BorrowedFd<'_>, response: seccomp_notif_resp) -> io::Result<()> {
    let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
    // SAFETY: `response` is of the type that this request reads.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), request, &response) }.into()).map(drop)
}

/// Replaces the descriptor `number` with `fd` in the thread that is blocked in the call `id`.
pub fn replace_descriptor(
    listener: BorrowedFd<'_>,
    id: u64,
    number: u32,
    fd: BorrowedFd<'_>,
) -> io::Result<()> {
    let change = libc::seccomp_notif_addfd {
        id,
        flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
        srcfd: fd.as_raw_fd().cast_unsigned(),
        newfd: number,
        newfd_flags: libc::O_CLOEXEC.cast_unsigned(),
    };
    let request = libc::SECCOMP_IOCTL_NOTIF_ADDFD;
    // SAFETY: `change` is of the type that this request reads.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), request, &change) }.into()).map(drop)
}

/// Brings up the loopback interface of the network namespace that `socket` is in.
pub fn bring_up_loopback(socket: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the struct is valid when it is all zeros, and is of the type that this request reads.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request).into()).map(drop)
    }
}

/// Makes a mount, and every mount below it, read-only.
pub fn make_read_only(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let change = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    // SAFETY: the kernel only reads the NUL-terminated path and `change`, whose size is passed.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            &change,
            size_of_val(&change),
        )
    })
    .map(drop)
}
