//! A rule reads the record of a run, and needs no run of its own.
//!
//! Each rule is one file, beside a directory with `bad.yaml`, `good.yaml` and the snapshot of both.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shakedown_model::journal::ApiRequest;
use shakedown_model::object::ObjectRef;

use crate::objects::Objects;
pub use crate::objects::id_of;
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
    broken_binding,
    budget_blocks_drain,
    budget_selects_no_pod,
    ca_bundle,
    cluster_dependent_pod,
    missing_backend,
    missing_scale_target,
    monitor_finds_no_target,
    pod_cannot_start,
    pull_secret,
    replicas_with_autoscaler,
    service_selects_no_pod,
    uninstall,
    unknown_field,
    unknown_host,
    unknown_target_port,
}

pub mod fixtures;

/// A requirement on the objects that a run has stored.
pub struct Rule {
    pub id: &'static str,
    /// The level at which the rule is applied to every control. If `None`, only the fault or
    /// variant that has the rule's id applies it.
    pub level: Option<Level>,
    /// The manual's entry for each cause that the rule can report.
    pub causes: &'static [(&'static str, &'static str)],
    check: Check,
}

/// What a rule reads.
enum Check {
    /// A whole record, and the rule's argument. The function returns `None` if the rule does not apply.
    Record(fn(&Record, &str) -> Option<Examination>),
    /// Only objects, so rendered manifests will do. The text says what is required.
    Objects(&'static str, fn(&Objects<'_>) -> Vec<Violation>),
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
        RuleCall::new(self.id, argument)
    }

    fn examine(
        &self,
        run: Option<&Record>,
        objects: Option<&Objects<'_>>,
        argument: &str,
    ) -> Option<Examination> {
        match self.check {
            Check::Record(check) => check(run?, argument),
            Check::Objects(demand, check) => {
                let mut violations = check(objects?);
                // An object may repeat a reference, as an Ingress does for each path.
                let mut seen = HashSet::new();
                violations.retain(|violation| {
                    seen.insert((violation.object.clone(), violation.container.clone()))
                });
                Some(Examination { violations, ..Examination::new(demand) })
            }
        }
    }
}

impl RuleCall {
    pub fn new(id: &str, argument: &str) -> Self {
        Self { id: id.into(), argument: argument.into() }
    }

    pub fn apply(&self, run: &Record) -> Option<Examination> {
        let rule = RULES.iter().find(|rule| rule.id == self.id)?;
        rule.examine(Some(run), Objects::of(run).as_ref(), &run.vars.fill(&self.argument).ok()?)
    }
}

/// The ids of the rules that are applied to every control.
pub fn default_ids() -> impl Iterator<Item = &'static str> {
    RULES.iter().filter(|rule| rule.level.is_some()).map(|rule| rule.id)
}

/// Applies each rule that has a level, unless it is skipped.
pub(crate) fn apply_defaults(
    control: &Record,
    levels: &Levels,
) -> Vec<(&'static str, Level, Examination)> {
    apply_all(Some(control), Objects::of(control).as_ref(), levels)
}

/// Applies the default rules that read only objects to `manifests`, as if the subject of `control` had
/// installed those into `namespace`. Returns each violation with its rule's id and its level.
///
/// [`id_of`] tells which manifest a violation is about.
pub fn apply_to_manifests<'a>(
    control: &'a Record,
    namespace: &str,
    manifests: impl IntoIterator<Item = &'a Value>,
    levels: &Levels,
) -> Vec<(&'static str, Level, Violation)> {
    let objects = Objects::of_manifests(control, namespace, manifests);
    let mut all = Vec::new();
    for (rule, level, found) in apply_all(None, Some(&objects), levels) {
        all.extend(found.violations.into_iter().map(|violation| (rule, level, violation)));
    }
    all
}

fn apply_all(
    run: Option<&Record>,
    objects: Option<&Objects<'_>>,
    levels: &Levels,
) -> Vec<(&'static str, Level, Examination)> {
    let mut all = Vec::new();
    for rule in RULES {
        let Some(level) = rule.level.and_then(|level| levels.of(rule.id, level)) else { continue };
        let Some(mut found) = rule.examine(run, objects, "") else { continue };
        let violations = found.violations.extract_if(.., |violation| violation.is_doubtful);
        let doubtful = Examination { violations: violations.collect(), ..Examination::default() };
        all.push((rule.id, level, found));
        all.extend(levels.of(rule.id, Level::Note).map(|level| (rule.id, level, doubtful)));
    }
    all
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
    /// The container, port or other name that tells it from the object's other violations, or empty.
    pub container: String,
    /// One sentence, with the server's message on the following lines.
    pub message: String,
    pub fix: String,
    /// The write that created the object.
    pub request: Option<ApiRequest>,
    /// Whether it may be harmless on a real cluster. It is then only a note, unless the user names the rule.
    #[serde(default)]
    pub is_doubtful: bool,
}

impl Violation {
    pub fn new(cause: &str, message: String, fix: &str) -> Self {
        Self { cause: cause.into(), message, fix: fix.into(), ..Self::default() }
    }

    /// Makes the violation a note if there is a `doubt`, which is a sentence.
    pub fn unless(self, doubt: Option<impl AsRef<str>>) -> Self {
        let Some(doubt) = doubt else { return self };
        Self { message: format!("{} {}", self.message, doubt.as_ref()), is_doubtful: true, ..self }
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
