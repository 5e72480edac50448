//! Which seal a case gets, and what to tell a user whose machine has none.

use shakedown_model::seal::SealKind;
use shakedown_model::step::Place;
use shakedown_scenario::Case;
use shakedown_seal::{Support, support};

use crate::Harness;

const HOW_TO_GET_NAMESPACES: &str = "on Ubuntu run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, \
    and start a container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`";

/// The sandbox that holds the steps of `case` on this machine.
pub(crate) fn kind_for(case: &Case) -> SealKind {
    if case.has_steps_in(Place::Host) { support().kind } else { SealKind::Lab }
}

/// Why this machine has no namespaces, and how to get them.
fn without_namespaces() -> String {
    let obstacle = support().obstacle.as_deref().unwrap_or("they take Linux");
    format!("Namespaces are denied ({obstacle}). To allow them, {HOW_TO_GET_NAMESPACES}")
}

impl Harness {
    /// The sandbox that this machine has, in words. It is an error if it has none.
    pub async fn describe_seal(&self) -> Result<String, String> {
        let Support { kind, can_watch, .. } = support();
        let words = match kind {
            SealKind::Namespaces => {
                "namespaces: each run has its own network, its own /tmp, and an overlay on your files".into()
            }
            SealKind::Landlock => format!(
                "Landlock: each run has a copy of your directory, and can write and connect nowhere else. {}",
                without_namespaces()
            ),
            _ => return Err(no_seal()),
        };
        Ok(if *can_watch {
            words
        } else {
            words
                + ". Its system calls cannot be watched here, so only clients that obey the proxy variables find the gateway, and a stopped connection is not named"
        })
    }

    /// Why a user's own command may not run on this machine, if it may not.
    pub(crate) fn seal_problem(&self) -> Option<String> {
        (support().kind == SealKind::None && !self.settings.unsealed).then(no_seal)
    }

    /// Like [`Self::seal_problem`], unless all the steps of `case` run in a lab.
    pub(crate) fn seal_problem_for(&self, case: &Case) -> Option<String> {
        if kind_for(case) == SealKind::None { self.seal_problem() } else { None }
    }
}

fn no_seal() -> String {
    format!(
        "This machine has no sandbox, so a command could change your files and clusters. {}. \
         Landlock also works, from Linux 6.7. If nothing on this machine can be harmed, run without the sandbox: pass --unsealed, or set SHAKEDOWN_UNSEALED=1",
        without_namespaces()
    )
}
