//! Under Landlock, blocks changes to the mode, owner, times and extended attributes of the user's files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use libc::c_long;
use rustix::io::Errno;

use super::Decision;
use super::caller::Caller;
use crate::system::rules::DEVICES;

/// These calls have the same number on every architecture, but `libc` does not define them for all.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;

/// How a system call identifies its file.
#[derive(Clone, Copy)]
pub enum FileArg {
    Descriptor,
    Path,
    /// By a path whose final symlink is not followed.
    Link,
    /// By a directory descriptor and a path. Holds the index of the flags argument, if there is one.
    At(Option<usize>),
}

pub const CALLS: &[(c_long, FileArg)] = &[
    (libc::SYS_fchmod, FileArg::Descriptor),
    (libc::SYS_fchown, FileArg::Descriptor),
    (libc::SYS_fsetxattr, FileArg::Descriptor),
    (libc::SYS_fremovexattr, FileArg::Descriptor),
    (libc::SYS_setxattr, FileArg::Path),
    (libc::SYS_removexattr, FileArg::Path),
    (libc::SYS_lsetxattr, FileArg::Link),
    (libc::SYS_lremovexattr, FileArg::Link),
    (libc::SYS_fchmodat, FileArg::At(None)),
    (libc::SYS_fchownat, FileArg::At(Some(4))),
    (libc::SYS_utimensat, FileArg::At(Some(3))),
    (FCHMODAT2, FileArg::At(Some(3))),
    (SETXATTRAT, FileArg::At(Some(2))),
    (REMOVEXATTRAT, FileArg::At(Some(2))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, FileArg::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, FileArg::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, FileArg::Link),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, FileArg::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, FileArg::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, FileArg::At(None)),
];

pub fn decide(call: c_long, caller: &Caller, writable: &[PathBuf]) -> Decision {
    let Some((_, file_arg)) = CALLS.iter().find(|(number, _)| *number == call) else {
        return Decision::Proceed;
    };
    let mut allowed = writable.iter().map(PathBuf::as_path).chain(DEVICES.map(Path::new));
    match target_file(*file_arg, caller) {
        Ok(Some(file)) if allowed.any(|dir| file.starts_with(dir)) => Decision::Proceed,
        // The file does not exist, so let the kernel return the right error.
        Ok(None) => Decision::Proceed,
        _ => Decision::Return(Err(Errno::ACCESS)),
    }
}

fn target_file(file_arg: FileArg, caller: &Caller) -> Result<Option<PathBuf>> {
    let descriptor = || match caller.args[0] as i32 {
        libc::AT_FDCWD => caller.entry("cwd"),
        _ => caller.descriptor(),
    };
    let (start, path, follows) = match file_arg {
        FileArg::Descriptor => (descriptor(), PathBuf::new(), true),
        FileArg::Path => (caller.entry("cwd"), caller.path(0)?, true),
        FileArg::Link => (caller.entry("cwd"), caller.path(0)?, false),
        FileArg::At(_) if caller.args[1] == 0 => (descriptor(), PathBuf::new(), true),
        FileArg::At(flags) => {
            let flags = flags.map_or(0, |arg| caller.args[arg] as i32);
            (descriptor(), caller.path(1)?, flags & libc::AT_SYMLINK_NOFOLLOW == 0)
        }
    };
    // libc refers to an open file through /proc/self, which here would resolve to the watcher's process.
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
