//! The record of a phase that follows the subject's steps, such as an uninstall.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use shakedown_model::journal::{ApiRequest, Entry};

use crate::inventory::Inventory;
use crate::{Examination, Record, Violation};

/// One phase of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PhaseRecord {
    pub name: String,
    /// The phase's part of the request log. `None` if an earlier step failed.
    pub entries: Option<Range<usize>>,
    /// An excerpt of the output, if a step failed.
    pub error: Option<String>,
    /// The cluster after the phase, if the phase asked for it.
    pub inventory: Option<Inventory>,
    pub requirement: Option<Requirement>,
}

/// Makes the failure of a phase a violation, whose cause is `NAME-fails`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Requirement {
    pub message: String,
    pub fix: String,
}

impl Record {
    /// The phase with this name, if it has run.
    pub fn phase(&self, name: &str) -> Option<&PhaseRecord> {
        self.phases.iter().find(|phase| phase.name == name && phase.entries.is_some())
    }
}

impl PhaseRecord {
    /// The requests that the phase sent during `run`.
    pub fn requests<'a>(&self, run: &'a Record) -> impl Iterator<Item = &'a ApiRequest> + use<'a> {
        let entries = self.entries.clone().and_then(|entries| run.journal.get(entries));
        entries.unwrap_or_default().iter().filter_map(Entry::api)
    }

    /// Checks the phase's requirement, if it has one.
    pub(crate) fn examine(&self, run: &Record) -> Option<Examination> {
        let Requirement { message, fix } = self.requirement.as_ref()?;
        let name = &self.name;
        let mut found = Examination::new(format!("the {name} succeeds"));
        if self.entries.is_none() {
            found.obstacle = Some(format!("it failed before the {name} could be tried"));
        }
        let Some(error) = &self.error else { return Some(found) };
        let writes: Vec<_> =
            self.requests(run).filter(|request| request.is_on_stored_object()).collect();
        if writes.is_empty() {
            found.obstacle = Some(format!("the {name} failed before it had changed anything"));
            return Some(found);
        }
        // Clients may write in parallel, so the name decides among the rejected objects.
        let is_rejected =
            |request: &&ApiRequest| !request.succeeded() && !matches!(request.status, 404 | 409);
        let rejected = writes.into_iter().filter(is_rejected).min_by_key(|request| request.label());
        let violation =
            Violation::new(&format!("{name}-fails"), format!("{message}\n{error}"), fix);
        found.violations.push(match rejected {
            Some(request) => violation.at(request),
            None => violation,
        });
        Some(found)
    }
}
