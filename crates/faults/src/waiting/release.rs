//! What counts as waiting.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_model::scalar::{Span, is_default};

/// What counts as waiting. The first rule that is met ends the delay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Release {
    /// A watch that is still open after this long. The default is `1s`.
    pub watch: Span,
    /// This many reads of the delayed object, or attempts at a write that it blocks. The default is 3.
    pub reads: u32,
    /// This many requests for the list of API groups, or of all such objects. The default is 4.
    pub discoveries: u32,
    /// Instead of fixed counts, any request beyond those that the control sent. `check` uses this rule.
    #[serde(skip_serializing_if = "is_default")]
    pub beyond_control: bool,
}

impl Default for Release {
    fn default() -> Self {
        Self {
            watch: Span(shakedown_model::limits::OPEN_WATCH),
            reads: 3,
            discoveries: 4,
            beyond_control: false,
        }
    }
}

impl Release {
    /// The rules that `check` uses.
    pub(crate) fn for_check() -> Self {
        Self { beyond_control: true, ..Self::default() }
    }

    /// Ends a sentence after "until". `counts` describes the counts that the fault uses.
    pub(crate) fn describe(&self, counts: String) -> String {
        if self.beyond_control {
            format!(
                "a request is repeated more than in the control, or a watch stays open {} longer",
                self.watch
            )
        } else {
            format!("a watch of {}{counts}", self.watch)
        }
    }
}
