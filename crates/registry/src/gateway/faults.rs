//! The armed faults: which one takes a request, and what the journal says of it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use shakedown_model::journal::Journal;
use shakedown_model::pattern::{fits, fits_if_given};
use shakedown_model::registry::{GatewayAction, GatewayFault, Host};
use tokio_util::sync::CancellationToken;

use super::call::Call;
use crate::locked;

/// The name of all these faults in the journal.
pub const FAULT: &str = "gateway";

struct Armed {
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
    armed: Mutex<Vec<Armed>>,
    journal: Journal,
}

impl Faults {
    pub fn new(journal: Journal) -> Self {
        Self { armed: Mutex::default(), journal }
    }

    pub fn arm(&self, fault: GatewayFault) {
        locked(&self.armed).push(Armed {
            fault,
            seen: 0,
            fired_on: BTreeSet::new(),
            lifted: CancellationToken::new(),
        });
    }

    pub fn lift(&self) {
        locked(&self.armed).drain(..).for_each(|armed| armed.lifted.cancel());
    }

    /// Counts a connection or a call against each fitting fault that `applies`, and fires the first that is due.
    pub fn hit(
        &self,
        host: &Host,
        call: Option<&Call>,
        applies: impl Fn(&GatewayFault) -> bool,
    ) -> Option<Hit> {
        let mut hit = None;
        for armed in locked(&self.armed).iter_mut() {
            let fault = &armed.fault;
            let fits_call = call.is_none_or(|call| {
                let method = fault.method.as_ref().map(|method| method.to_ascii_uppercase());
                fits_if_given(method.as_ref(), call.method().as_str())
                    && fits_if_given(fault.path.as_ref(), call.path())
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
