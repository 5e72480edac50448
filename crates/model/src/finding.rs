//! What a check reports besides its verdicts.

use serde::{Deserialize, Serialize};

use crate::results::add_new;
use crate::scalar::is_default;

/// The cause of an entry under `incomplete` that is about the whole command.
pub const INCOMPLETE: &str = "incomplete";
/// The cause of an entry under `incomplete` that is about verdicts which rest on a guess.
pub const INCOMPLETE_VERDICT: &str = "incomplete-verdict";

/// One cause of failure, however many faults show it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Finding {
    /// `CHECK/CAUSE/OBJECT`. Independent of line numbers, timing and wording.
    pub id: String,
    /// The name of the check.
    pub check: String,
    /// The faults that trigger the failure. Empty if it needs none.
    pub faults: Vec<String>,
    /// The kind of cause, such as `race`.
    pub cause: String,
    /// The object at which the command failed, followed by the objects that were late.
    pub objects: Vec<String>,
    /// A one-sentence summary, with the real error on the following lines.
    pub says: String,
    /// `FILE:LINE`, if the line is known.
    #[serde(rename = "where")]
    pub place: Option<String>,
    /// What to do, followed by the patch or the changed command if there is one.
    pub fix: String,
    /// Whether the command passed under the same faults with the fix applied.
    pub fix_checked: bool,
    /// The values files and versions that trigger the failure, if the check has several.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: Vec<String>,
    /// Whether the finding does not fail the check: the known-failures file lists it, or it was already there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub known: bool,
    /// Whether it is known only because the merge base of `--since` has it too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub already_there: bool,
}

impl Finding {
    /// Creates an entry under `incomplete`. `detail` ends its id.
    #[doc(hidden)]
    pub fn incomplete(check: &str, detail: &str, message: String, fix: &str) -> Self {
        Self {
            id: as_one_word(&format!("{check}/{INCOMPLETE}/{detail}")),
            check: check.into(),
            cause: INCOMPLETE.into(),
            says: message,
            fix: fix.into(),
            ..Self::default()
        }
    }

    /// Whether this is an entry under `incomplete`, and no failure.
    pub fn is_incomplete(&self) -> bool {
        self.cause.starts_with(INCOMPLETE)
    }

    /// Adds the faults, objects and settings of `other`, which has the same id.
    #[doc(hidden)]
    pub fn absorb(&mut self, other: Self) {
        add_new(&mut self.faults, other.faults);
        add_new(&mut self.objects, other.objects);
        add_new(&mut self.settings, other.settings);
    }
}

/// An id, or a part of one, as a known-failures file can hold it.
#[doc(hidden)]
pub fn as_one_word(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || c == '#', "-")
}

/// An observation that is true but is not a failure of the installer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The name of the check.
    pub check: String,
    /// The kind of note, such as `server-warning`. Empty in the results of earlier releases.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: String,
    /// A summary, with any evidence on the following lines.
    pub says: String,
    /// What to do, if the note has advice.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fix: String,
    /// `FILE:LINE`, if the note has a place.
    #[serde(rename = "where", default, skip_serializing_if = "is_default")]
    pub place: Option<String>,
}

impl Note {
    /// Creates a note with no place and no fix.
    pub fn new(check: &str, cause: &str, message: String) -> Self {
        Self { check: check.into(), cause: cause.into(), says: message, ..Self::default() }
    }
}

/// Something that a simulation, a budget or a missing input has left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NotTested {
    /// The name of the check.
    pub check: String,
    /// What was left out, why, and how to test it.
    pub says: String,
}

/// The image of one container of a workload that the command created.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// The name of the check.
    pub check: String,
    /// The image reference, as written.
    pub image: String,
    /// Such as `deployments.apps/web in shop`.
    pub workload: String,
    /// The container's name.
    pub container: String,
}
