//! The armed faults: which one takes a request, and what the journal says of it.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use shakedown_model::journal::Journal;
use shakedown_model::pattern::{fits, fits_if_given};
use shakedown_model::registry::{GatewayAction, GatewayFault, Host};
use tokio_util::sync::CancellationToken;

use super::inquiry::Inquiry;

/// The name of all these faults in the journal.
pub const FAULT: &str = "gateway";

struct Rule {
    fault: GatewayFault,
    seen: u64,
    fired_on: BTreeSet<Host>,
    lifted: CancellationToken,
}

/// A fault that has taken a request.
pub struct Hit {
    pub fault: GatewayFault,
    pub lifted: CancellationToken,
    /// Whether this is the first time on this host.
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
        self.armed.lock().drain(..).for_each(|armed| armed.lifted.cancel());
    }

    /// Counts a connection or an inquiry against each fitting fault that `applies`, and fires the first that is due.
    pub fn hit(
        &self,
        host: &Host,
        inquiry: Option<&Inquiry>,
        applies: impl Fn(&GatewayFault) -> bool,
    ) -> Option<Hit> {
        let mut hit = None;
        for armed in self.armed.lock().iter_mut() {
            let fault = &armed.fault;
            let fits_call = inquiry.is_none_or(|inquiry| {
                let method = fault.method.as_ref().map(|method| method.to_ascii_uppercase());
                fits_if_given(method.as_ref(), inquiry.method().as_str())
                    && fits_if_given(fault.path.as_ref(), inquiry.path())
            });
            if !(covers(fault, host) && fits_call && applies(fault)) {
                continue;
            }
            let turn = armed.seen.checked_sub(fault.after.into());
            armed.seen += 1;
            if hit.is_none()
                && turn.is_some_and(|turn| fault.times.is_none_or(|times| turn < times.into()))
            {
                // Once for each host: how often a tool tries again shows in its requests.
                let first = armed.fired_on.insert(host.clone());
                if first {
                    self.journal.fired(FAULT, host.as_str(), words(&fault.action));
                }
                hit = Some(Hit { fault: fault.clone(), lifted: armed.lifted.clone(), first });
            }
        }
        hit
    }
}

/// Whether the fault's `host` takes in this one, under any of its names.
pub fn covers(fault: &GatewayFault, host: &Host) -> bool {
    fault.host.as_ref().is_none_or(|pattern| match pattern.parse::<Host>() {
        Ok(exact) => exact == *host,
        Err(_) => {
            std::iter::once(host.as_str()).chain(host.dns_names()).any(|name| fits(pattern, name))
        }
    })
}

fn words(action: &GatewayAction) -> String {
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

    /// Which of five connections to `host` the fault takes.
    fn taken(fault: GatewayFault, host: &str) -> Vec<usize> {
        let faults = Faults::new(Journal::default());
        faults.arm(fault);
        (0..5).filter(|_| faults.hit(&host.parse().unwrap(), None, |_| true).is_some()).collect()
    }

    #[test]
    fn it_lets_some_pass_and_then_takes_as_many_as_asked() {
        let fault =
            GatewayFault { after: 1, times: Some(2), ..GatewayFault::new(GatewayAction::Refuse) };
        assert_eq!(taken(fault, "a.example"), [1, 2]);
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
        assert_eq!(taken(fault, host).len(), hits);
    }
}
