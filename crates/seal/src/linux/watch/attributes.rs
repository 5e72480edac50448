//! Under Landlock, keeps the mode, owner, times and attributes of the user's files as they are.

use std::path::{Path, PathBuf};

use anyhow::Result;
use libc::c_long;
use rustix::io::Errno;

use super::Ruling;
use super::caller::Caller;
use crate::system::rules::DEVICES;

/// These have one number on every processor, and `libc` does not name them on all.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;

/// How a call names its file.
#[derive(Clone, Copy)]
pub enum Naming {
    Descriptor,
    Path,
    /// By a path whose last link is not followed.
    Link,
    /// By a folder's descriptor and a path, with flags in this argument if it has any.
    At(Option<usize>),
}

pub const CALLS: &[(c_long, Naming)] = &[
    (libc::SYS_fchmod, Naming::Descriptor),
    (libc::SYS_fchown, Naming::Descriptor),
    (libc::SYS_fsetxattr, Naming::Descriptor),
    (libc::SYS_fremovexattr, Naming::Descriptor),
    (libc::SYS_setxattr, Naming::Path),
    (libc::SYS_removexattr, Naming::Path),
    (libc::SYS_lsetxattr, Naming::Link),
    (libc::SYS_lremovexattr, Naming::Link),
    (libc::SYS_fchmodat, Naming::At(None)),
    (libc::SYS_fchownat, Naming::At(Some(4))),
    (libc::SYS_utimensat, Naming::At(Some(3))),
    (FCHMODAT2, Naming::At(Some(3))),
    (SETXATTRAT, Naming::At(Some(2))),
    (REMOVEXATTRAT, Naming::At(Some(2))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Naming::Link),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, Naming::At(None)),
];

pub fn rule(call: c_long, caller: &Caller, writable: &[PathBuf]) -> Ruling {
    let Some((_, naming)) = CALLS.iter().find(|(number, _)| *number == call) else {
        return Ruling::Proceed;
    };
    let mut allowed = writable.iter().map(PathBuf::as_path).chain(DEVICES.map(Path::new));
    match real_file(*naming, caller) {
        Ok(Some(file)) if allowed.any(|folder| file.starts_with(folder)) => Ruling::Proceed,
        // With no such file, the kernel has the right error.
        Ok(None) => Ruling::Proceed,
        _ => Ruling::Return(Err(Errno::ACCESS)),
    }
}

fn real_file(naming: Naming, caller: &Caller) -> Result<Option<PathBuf>> {
    let descriptor = || match caller.args[0] as i32 {
        libc::AT_FDCWD => caller.entry("cwd"),
        _ => caller.descriptor(),
    };
    let (start, path, follows) = match naming {
        Naming::Descriptor => (descriptor(), PathBuf::new(), true),
        Naming::Path => (caller.entry("cwd"), caller.path(0)?, true),
        Naming::Link => (caller.entry("cwd"), caller.path(0)?, false),
        Naming::At(_) if caller.args[1] == 0 => (descriptor(), PathBuf::new(), true),
        Naming::At(flags) => {
            let flags = flags.map_or(0, |arg| caller.args[arg] as i32);
            (descriptor(), caller.path(1)?, flags & libc::AT_SYMLINK_NOFOLLOW == 0)
        }
    };
    // The C library names an open file so, and for us that would be one of our own.
    let file: PathBuf = match path.strip_prefix("/proc/self") {
        Ok(rest) => caller.entry("").join(rest),
        Err(_) => start.join(&path).components().collect(),
    };
    Ok(match path.file_name() {
        Some(name) if !follows && file.is_symlink() => {
            Some(file.with_file_name("").canonicalize()?.join(name))
        }
        _ => file.canonicalize().ok(),
    })
}
