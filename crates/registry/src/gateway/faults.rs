//! The armed faults: which one hits a request, and what the request log records.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use shakedown_model::journal::Journal;
use shakedown_model::pattern::{fits, fits_if_given};
use shakedown_model::registry::{GatewayAction, GatewayFault, Host};
use tokio_util::sync::CancellationToken;

use super::request::RequestHead;

/// The name of all these faults in the request log.
pub const FAULT: &str = "gateway";

struct Rule {
    fault: GatewayFault,
    seen: u64,
    fired_on: BTreeSet<Host>,
    lifted: CancellationToken,
}

/// A fault that has hit a request.
pub struct Hit {
    pub fault: GatewayFault,
    pub lifted: CancellationToken,
    /// Whether this is the fault's first hit on this host.
    pub first: bool,
}

pub struct Faults {
    armed: Mutex<Vec<Rule>>,
    journal: Journal,
}

impl Faults {
    pub fn new(journal: Journal) -> Self {
        Self { armed: Mutex::default(), journal }
    }

    pub fn arm(&self, fault: GatewayFault) {
        self.armed.lock().push(Rule {
            fault,
            seen: 0,
            fired_on: BTreeSet::new(),
            lifted: CancellationToken::new(),
        });
    }

    pub fn lift(&self) {
        for armed in self.armed.lock().drain(..) {
            armed.lifted.cancel();
        }
    }

    /// Counts a connection or a request against each matching fault that `applies`, and fires the
    /// first that is due.
    pub fn hit(
        &self,
        host: &Host,
        request: Option<&RequestHead>,
        applies: impl Fn(&GatewayFault) -> bool,
    ) -> Option<Hit> {
        let mut hit = None;
        for armed in self.armed.lock().iter_mut() {
            let fault = &armed.fault;
            let matches_request = request.is_none_or(|request| {
                let method = fault.method.as_ref().map(|method| method.to_ascii_uppercase());
                fits_if_given(method.as_ref(), request.method().as_str())
                    && fits_if_given(fault.path.as_ref(), request.path())
            });
            if !(covers(fault, host) && matches_request && applies(fault)) {
                continue;
            }
            let turn = armed.seen.checked_sub(fault.after.into());
            armed.seen += 1;
            if hit.is_none()
                && turn.is_some_and(|turn| fault.times.is_none_or(|times| turn < times.into()))
            {
                // Logged once for each host, since a tool's retries already show in its requests.
                let first = armed.fired_on.insert(host.clone());
                if first {
                    self.journal.fired(FAULT, host.as_str(), describe(&fault.action));
                }
                hit = Some(Hit { fault: fault.clone(), lifted: armed.lifted.clone(), first });
            }
        }
        hit
    }
}

/// Whether the fault's `host` pattern matches any name of this host.
pub fn covers(fault: &GatewayFault, host: &Host) -> bool {
    fault.host.as_ref().is_none_or(|pattern| match pattern.parse::<Host>() {
        Ok(exact) => exact == *host,
        Err(_) => {
            std::iter::once(host.as_str()).chain(host.dns_names()).any(|name| fits(pattern, name))
        }
    })
}

fn describe(action: &GatewayAction) -> String {
    match action {
        GatewayAction::Refuse => "refused the connection".into(),
        GatewayAction::UntrustedCertificate => "presented an untrusted certificate".into(),
        GatewayAction::Reset => "reset the connection".into(),
        GatewayAction::Status(status) => format!("answered {status}"),
        GatewayAction::Stall | GatewayAction::StallUntil(_) => "held an answer back".into(),
        GatewayAction::Truncate => "cut a download short".into(),
        GatewayAction::Corrupt => "changed a byte of a download".into(),
        GatewayAction::MoveTag(image) => format!("moved the tag to {image}"),
        GatewayAction::ExpireToken => "expired a token".into(),
        GatewayAction::Redirect(host) => format!("redirected to {host}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of five connections to `host` the fault hits.
    fn hit_connections(fault: GatewayFault, host: &str) -> Vec<usize> {
        let faults = Faults::new(Journal::default());
        faults.arm(fault);
        (0..5).filter(|_| faults.hit(&host.parse().unwrap(), None, |_| true).is_some()).collect()
    }

    #[test]
    fn after_and_times_select_the_connections() {
        let fault =
            GatewayFault { after: 1, times: Some(2), ..GatewayFault::new(GatewayAction::Refuse) };
        assert_eq!(hit_connections(fault, "a.example"), [1, 2]);
    }

    #[rstest::rstest]
    #[case("docker.io", "registry-1.docker.io", 5)]
    #[case("*.docker.io", "docker.io", 5)]
    #[case("gcr.io", "eu.gcr.io", 0)]
    fn a_host_is_covered_under_any_of_its_names(
        #[case] pattern: &str,
        #[case] host: &str,
        #[case] hits: usize,
    ) {
        let fault =
            GatewayFault { host: Some(pattern.into()), ..GatewayFault::new(GatewayAction::Refuse) };
        assert_eq!(hit_connections(fault, host).len(), hits);
    }
}
