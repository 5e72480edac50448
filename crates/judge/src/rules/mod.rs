//! A rule reads the record of a run, and needs no run of its own.
//!
//! Each rule is one file, beside a directory with `bad.yaml`, `good.yaml` and the snapshot of both.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shakedown_model::journal::ApiRequest;
use shakedown_model::object::ObjectRef;

use crate::{Level, Levels, Record};

macro_rules! rules {
    ($($module:ident,)*) => {
        $(pub mod $module;)*

        /// Every rule.
        pub const RULES: &[&Rule] = &[$(&$module::RULE,)*];
    };
}

rules! {
    air_gap,
    ca_bundle,
    cluster_dependent_pod,
    pull_secret,
    service_selects_no_pod,
    uninstall,
    unknown_field,
}

#[cfg(test)]
mod fixtures;

/// A requirement on the objects that a run has stored.
pub struct Rule {
    pub id: &'static str,
    /// The level at which the rule is applied to every control. If `None`, only the fault or
    /// variant that has the rule's id applies it.
    pub level: Option<Level>,
    /// The manual's entry for each cause that the rule can report.
    pub causes: &'static [(&'static str, &'static str)],
    /// Takes the record and the rule's argument. Returns `None` if the rule does not apply.
    check: fn(&Record, &str) -> Option<Examination>,
}

/// A request to apply one rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleCall {
    id: String,
    argument: String,
}

impl Rule {
    /// The `argument`, such as a mirror's name, may refer to the variables of the run.
    pub fn with(&self, argument: &str) -> RuleCall {
        RuleCall { id: self.id.into(), argument: argument.into() }
    }
}

impl RuleCall {
    pub(crate) fn apply(&self, run: &Record) -> Option<Examination> {
        let rule = RULES.iter().find(|rule| rule.id == self.id)?;
        (rule.check)(run, &run.vars.fill(&self.argument).ok()?)
    }
}

/// The ids of the rules that are applied to every control.
pub fn default_ids() -> impl Iterator<Item = &'static str> {
    RULES.iter().filter(|rule| rule.level.is_some()).map(|rule| rule.id)
}

/// Applies each rule that has a level, unless it is skipped.
pub(crate) fn apply_defaults<'a>(
    control: &'a Record,
    levels: &'a Levels,
) -> impl Iterator<Item = (&'static str, Level, Examination)> + 'a {
    RULES.iter().filter_map(|rule| {
        Some((rule.id, levels.of(rule.id, rule.level?)?, (rule.check)(control, "")?))
    })
}

/// What one rule or condition has found in one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Examination {
    /// What is required, as a snapshot states it.
    pub demand: String,
    /// The worst comes first.
    pub violations: Vec<Violation>,
    /// What may be a violation, but cannot be proved to be one.
    pub notes: Vec<String>,
    /// Why the run could not be examined.
    pub obstacle: Option<String>,
}

impl Examination {
    pub fn new(demand: impl Into<String>) -> Self {
        Self { demand: demand.into(), ..Self::default() }
    }
}

/// One way in which a run breaks a rule or a condition.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Violation {
    /// The name of the cause in a finding.
    pub cause: String,
    /// `None` if the violation is about the run as a whole.
    pub object: Option<ObjectRef>,
    /// The container that the violation is about, or empty.
    pub container: String,
    /// One sentence, with the server's message on the following lines.
    pub message: String,
    pub fix: String,
    /// The write that created the object.
    pub request: Option<ApiRequest>,
}

impl Violation {
    pub fn new(cause: &str, message: String, fix: &str) -> Self {
        Self { cause: cause.into(), message, fix: fix.into(), ..Self::default() }
    }

    /// Attributes the violation to the object that `request` wrote.
    pub fn at(self, request: &ApiRequest) -> Self {
        Self { object: Some(request.stable_object()), request: Some(request.clone()), ..self }
    }
}

/// The elements of a JSON array. Any other value has none.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
