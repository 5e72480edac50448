//! Everything about running processes that depends on the operating system or architecture.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod system;

use std::env::consts::{ARCH, OS};

pub(crate) use self::system::{WATCHDOG, is_asleep, is_exiting, with_variable};

/// An operating system and an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// The platform's name in a lock file, such as `linux-64`.
    pub name: &'static str,
    /// The operating system, as Go names it.
    pub os: &'static str,
    /// The architecture, as Go and Kubernetes name it.
    pub arch: &'static str,
}

impl Machine {
    /// The platforms for which tools can be pinned. Only the first has been tested.
    pub const KNOWN: [Self; 4] = [
        Self { name: "linux-64", os: "linux", arch: "amd64" },
        Self { name: "linux-aarch64", os: "linux", arch: "arm64" },
        Self { name: "osx-64", os: "darwin", arch: "amd64" },
        Self { name: "osx-arm64", os: "darwin", arch: "arm64" },
    ];

    /// Returns the platform that this program was built for.
    pub fn current() -> Self {
        match (OS, ARCH) {
            ("linux", "x86_64") => Self::KNOWN[0],
            ("linux", "aarch64") => Self::KNOWN[1],
            ("macos", "x86_64") => Self::KNOWN[2],
            ("macos", "aarch64") => Self::KNOWN[3],
            (os, arch) => Self { name: arch, os, arch },
        }
    }

    /// Describes what is unsupported or untested on this platform, if anything is.
    pub fn limits(self) -> Option<String> {
        let Self { name, os, arch } = self;
        if self == Self::KNOWN[0] {
            return None;
        }
        Some(match os {
            "linux" => format!(
                "Shakedown has never been run on Linux on {arch}, and its lock pins no tool for {name}, so each comes from its upstream release. The lab images are built only for x86-64"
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
    fn only_the_tested_platform_has_no_limits() {
        let [tested, arm, _, mac] = Machine::KNOWN.map(Machine::limits);
        assert_eq!(tested, None);
        assert!(arm.unwrap().contains("never been run on Linux on arm64"));
        assert!(mac.unwrap().contains("no case or check can run on darwin"));
    }
}
