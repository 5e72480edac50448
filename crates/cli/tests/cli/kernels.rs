//! Imitates more restrictive kernels with a seccomp filter that applies only to the binary under test.

use std::collections::BTreeMap;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    Whole,
    /// As on Ubuntu 24.04.
    NoNamespaces,
    /// As under Docker's default profile, which also keeps one process from borrowing another's socket.
    Container,
    NoSeal,
}

impl Kernel {
    /// The name of the sandbox that results report under this kernel.
    pub fn seal(self) -> &'static str {
        match self {
            Self::Whole => "namespaces",
            Self::NoNamespaces | Self::Container => "landlock",
            Self::NoSeal => "none",
        }
    }

    /// Runs `work` on a thread whose child processes inherit the filter.
    pub fn within<T: Send>(self, work: impl FnOnce() -> T + Send) -> T {
        let refused = match self {
            Self::Whole => return work(),
            Self::NoNamespaces => vec![libc::SYS_unshare],
            Self::Container => vec![libc::SYS_unshare, libc::SYS_pidfd_getfd],
            Self::NoSeal => vec![libc::SYS_unshare, libc::SYS_landlock_create_ruleset],
        };
        let rules: BTreeMap<_, _> = refused.into_iter().map(|call| (call, Vec::new())).collect();
        let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
        let arch = std::env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, arch).unwrap();
        let program = BpfProgram::try_from(filter).unwrap();
        let filtered = || {
            seccompiler::apply_filter(&program).unwrap();
            work()
        };
        std::thread::scope(|scope| scope.spawn(filtered).join().unwrap())
    }
}
