//! What must hold at the end of a run.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shakedown_model::scalar::{OneOrMany, is_default};
use shakedown_model::step::Step;

/// An assertion that must hold at the end of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    /// A step ended with this exit status.
    Exit(ExitCheck),
    /// A step's standard output and error contain, or do not contain, some text.
    Output(OutputCheck),
    /// A file exists, and has some text or some value at a JSON or YAML path.
    File(FileCheck),
    /// There is no file at this path.
    NoFile(String),
    /// The cluster has an object with this `apiVersion` and `kind` and all the other fields given. Lists match in any
    /// order, and may have extra items.
    Object(Value),
    /// The cluster has no object that `object` would match.
    NoObject(Value),
    /// The request log contains, or does not contain, some entries.
    Journal(JournalCheck),
    /// A Terraform or OpenTofu plan changes nothing. Names each attribute that forces a replacement.
    EmptyPlan(EmptyPlanCheck),
    /// The steps wrote at least this many objects of each resource, and did not delete them. Names are ignored, so
    /// generated names do not matter. `images` counts pushes.
    Leaves(IndexMap<String, usize>),
    /// The steps change no object that `setup` or an `action` wrote, and create no more objects of the same resource.
    Unchanged(UnchangedCheck),
    /// The control creates every object that it submits, and the faulted run leaves the same objects with the same
    /// fields. Names and fields that differ between two controls are ignored.
    EndsAsControl,
}

/// A step's exit status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ExitCheck {
    /// The step's name. The default is the last step that ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub step: Option<String>,
    /// The status.
    pub is: i32,
}

/// A step's output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct OutputCheck {
    /// The step's name. The default is the last step that ran.
    #[serde(skip_serializing_if = "is_default")]
    pub step: Option<String>,
    /// Text that must appear.
    #[serde(skip_serializing_if = "is_default")]
    pub has: OneOrMany,
    /// Text that must not appear.
    #[serde(skip_serializing_if = "is_default")]
    pub lacks: OneOrMany,
    /// A regular expression that must match.
    #[serde(skip_serializing_if = "is_default")]
    pub matches: Option<String>,
}

/// A file's contents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct FileCheck {
    /// A path in the work directory, or below `~/`.
    pub path: String,
    /// A JSON path into the file, read as JSON or YAML, such as `$.spec.image`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: Option<String>,
    /// The expected value at that path. Maps and lists may have extra entries.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is: Option<Value>,
    /// Text that must appear there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has: OneOrMany,
    /// Text that must not appear there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lacks: OneOrMany,
}

/// Entries of the request log, as patterns such as `GET gcr.io/*/manifests/* -> 200` or `create widgets/*`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct JournalCheck {
    /// Look only at what happened during the step of this name.
    #[serde(skip_serializing_if = "is_default")]
    pub step: Option<String>,
    /// Entries that must appear.
    #[serde(skip_serializing_if = "is_default")]
    pub has: OneOrMany,
    /// The entries of `has` must appear in the order given.
    #[serde(skip_serializing_if = "is_default")]
    pub in_order: bool,
    /// Entries that must not appear.
    #[serde(skip_serializing_if = "is_default")]
    pub lacks: OneOrMany,
}

/// A plan, as `show -json` prints it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct EmptyPlanCheck {
    /// The step that printed the plan. The default is the last step that ran.
    #[serde(skip_serializing_if = "is_default")]
    pub step: Option<String>,
    /// A step that prints the identity of the image `${{ value }}`, to recognise the same image under two names.
    #[serde(skip_serializing_if = "is_default")]
    pub identify: Option<Box<Step>>,
}

/// Objects that a second run must leave alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct UnchangedCheck {
    /// Objects that may change, such as `secrets/history-*`.
    #[serde(skip_serializing_if = "is_default")]
    pub except: OneOrMany,
}

impl Check {
    /// Whether the check reads objects from the cluster.
    pub fn reads_objects(&self) -> bool {
        matches!(
            self,
            Self::Object(_) | Self::NoObject(_) | Self::Unchanged(_) | Self::EndsAsControl
        )
    }

    /// Whether the check queries the cluster or runs a step, and so must wait until the faults are lifted.
    /// `EndsAsControl` need not wait, since the end state is read without the fault's own changes.
    pub fn reads_live_state(&self) -> bool {
        match self {
            Self::EmptyPlan(check) => check.identify.is_some(),
            other => other.reads_objects() && *other != Self::EndsAsControl,
        }
    }

    /// The name of the step that the check reads, if it names one.
    pub fn step(&self) -> Option<&str> {
        match self {
            Self::Exit(ExitCheck { step, .. })
            | Self::Output(OutputCheck { step, .. })
            | Self::Journal(JournalCheck { step, .. })
            | Self::EmptyPlan(EmptyPlanCheck { step, .. }) => step.as_deref(),
            _ => None,
        }
    }
}
