//! The settings of a delay.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_model::scalar::{OneOrMany, is_default};

use crate::waiting::Release;

/// Which objects are delayed, and what ends the delay.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Delay {
    /// Names of namespaces, webhook configurations or CRDs, or else `RESOURCE/NAMESPACE/NAME`. `*` is a wildcard, and a
    /// leading `!` excludes a name. The default is all.
    #[serde(skip_serializing_if = "is_default")]
    pub names: OneOrMany,
    /// What counts as waiting.
    #[serde(skip_serializing_if = "is_default")]
    pub release: Release,
}

impl Delay {
    /// The settings that `check` uses.
    pub(crate) fn for_check() -> Self {
        Self { release: Release::for_check(), ..Self::default() }
    }

    pub(crate) fn describe(&self, all: &str, state: &str) -> String {
        let until = self.release.describe(format!(", or {} reads or tries", self.release.reads));
        self.describe_until(all, state, &until)
    }

    pub(crate) fn describe_until(&self, all: &str, state: &str, until: &str) -> String {
        let which = if self.names.0.is_empty() { all.into() } else { self.names.0.join(", ") };
        format!("{which} {state} until {until}")
    }
}
