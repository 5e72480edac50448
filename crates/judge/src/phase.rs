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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirement {
    /// What messages call the phase, if not by its name.
    pub title: Option<String>,
    pub message: String,
    pub fix: String,
    /// Whether a failure counts though the phase has written nothing. For most commands that means a wrong argument.
    pub holds_without_writes: bool,
    /// Rejections that no subject could avoid: a part of the server's message, and the reason.
    pub unavoidable: Vec<(String, String)>,
}

impl Record {
    /// The phase with this name, if it has run.
    pub fn phase(&self, name: &str) -> Option<&PhaseRecord> {
        self.phases.iter().find(|phase| phase.name == name && phase.entries.is_some())
    }

    /// Whether a phase that must succeed has failed.
    pub(crate) fn has_failed_requirement(&self) -> bool {
        self.phases.iter().any(|phase| phase.requirement.is_some() && phase.error.is_some())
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
        let Requirement { title, message, fix, holds_without_writes, unavoidable } =
            self.requirement.as_ref()?;
        let name = title.as_ref().unwrap_or(&self.name);
        let mut found = Examination::new(format!("the {name} succeeds"));
        if self.entries.is_none() {
            found.obstacle = Some(format!("the command failed before the {name} could be tried"));
        }
        let Some(error) = &self.error else { return Some(found) };
        let writes: Vec<_> =
            self.requests(run).filter(|request| request.is_on_stored_object()).collect();
        if writes.is_empty() && !holds_without_writes {
            found.obstacle = Some(format!("the {name} failed before it changed anything"));
            return Some(found);
        }
        // Clients may write in parallel, so the name decides among the rejected objects.
        let is_rejected =
            |request: &&ApiRequest| !request.succeeded() && !matches!(request.status, 404 | 409);
        let reason_for = |request: &ApiRequest| {
            let known = unavoidable.iter().find(|(part, _)| request.detail.refusal.contains(part));
            known.map(|(_, reason)| reason)
        };
        let rejected = writes.into_iter().filter(is_rejected);
        let rejected =
            rejected.min_by_key(|request| (reason_for(request).is_some(), request.label()));
        if let Some(request) = rejected
            && let Some(reason) = reason_for(request)
        {
            found.obstacle =
                Some(format!("no {name} of {} is possible, since {reason}", request.label()));
            return Some(found);
        }
        let violation =
            Violation::new(&format!("{}-fails", self.name), format!("{message}\n{error}"), fix);
        found.violations.push(match rejected {
            Some(request) => violation.at(request),
            None => violation,
        });
        Some(found)
    }
}
