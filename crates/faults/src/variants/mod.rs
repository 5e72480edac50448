//! A variant changes which commands run. It is a list of phases around the subject's own steps.

pub mod action;
pub mod rollback;
pub mod uninstall;

use shakedown_judge::Requirement;
use shakedown_judge::inventory::Inventory;
use shakedown_model::journal::Entry;
use shakedown_model::step::Step;

/// Steps that a variant runs before or after the subject's own. A phase that fails ends the run.
pub struct Phase<'a> {
    /// The name by which a rule finds the phase in the record.
    pub name: &'static str,
    /// Whether the phase precedes the subject's steps. The first such phase fires the variant.
    pub is_before: bool,
    /// `None` stands for the subject's own steps.
    pub steps: Option<&'a [Step]>,
    /// The event that the request log gets when the phase starts.
    pub event: Option<&'static str>,
    /// Has the cluster recorded after the phase, once this holds for the subject's requests and the cluster.
    pub record_when: Option<fn(&[Entry], &Inventory) -> bool>,
    /// Makes a failure of the phase a finding.
    pub requirement: Option<Requirement>,
}

impl<'a> Phase<'a> {
    fn before(name: &'static str, steps: Option<&'a [Step]>) -> Self {
        Self { is_before: true, ..Self::after(name, steps) }
    }

    fn after(name: &'static str, steps: Option<&'a [Step]>) -> Self {
        Self { name, is_before: false, steps, event: None, record_when: None, requirement: None }
    }
}
