//! All that ties the running of processes to one operating system or one processor.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod system;

use std::env::consts::{ARCH, OS};

pub use self::system::available_megabytes;
pub(crate) use self::system::{WATCHDOG, is_asleep, is_exiting, with_variable};

/// An operating system and a processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// As a lock names it, such as `linux-64`.
    pub name: &'static str,
    /// As Go names it.
    pub os: &'static str,
    /// As Go and Kubernetes name it.
    pub arch: &'static str,
}

impl Machine {
    /// Those for which tools can be pinned. Only the first has ever been run.
    pub const KNOWN: [Self; 4] = [
        Self { name: "linux-64", os: "linux", arch: "amd64" },
        Self { name: "linux-aarch64", os: "linux", arch: "arm64" },
        Self { name: "osx-64", os: "darwin", arch: "amd64" },
        Self { name: "osx-arm64", os: "darwin", arch: "arm64" },
    ];

    /// The one that this program was built for.
    pub fn current() -> Self {
        match (OS, ARCH) {
            ("linux", "x86_64") => Self::KNOWN[0],
            ("linux", "aarch64") => Self::KNOWN[1],
            ("macos", "x86_64") => Self::KNOWN[2],
            ("macos", "aarch64") => Self::KNOWN[3],
            (os, arch) => Self { name: arch, os, arch },
        }
    }

    /// What cannot run on it, or has never been run.
    pub fn limits(self) -> Option<String> {
        let Self { name, os, arch } = self;
        (self != Self::KNOWN[0]).then(|| match os {
            "linux" => format!(
                "Shakedown has never been run on Linux on {arch}, and its lock has no tool for {name}: pin each with `shakedown tools lock`. The lab images are built for x86-64 alone"
            ),
            _ => format!(
                "no case or check can run on {os}, since Shakedown follows its processes through Linux's /proc: use Linux on x86-64. `list`, `lint`, `explain` and `report` need none of that"
            ),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_platform_that_has_been_run_has_no_limits() {
        let [ours, arm, _, mac] = Machine::KNOWN.map(Machine::limits);
        assert_eq!(ours, None);
        assert!(arm.unwrap().contains("never been run on Linux on arm64"));
        assert!(mac.unwrap().contains("no case or check can run on darwin"));
    }
}
