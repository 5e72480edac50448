//! What a check has to say beyond its verdicts.

use serde::{Deserialize, Serialize};

use crate::scalar::is_default;

/// One cause of failure, however many faults show it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Finding {
    /// `CHECK/CAUSE/OBJECT`. No line number, timing or wording has a part in it.
    pub id: String,
    /// The name of its check.
    pub check: String,
    /// The faults that show it. Empty if it shows with none.
    pub faults: Vec<String>,
    /// The kind of cause, such as `race`.
    pub cause: String,
    /// The object at which the command went wrong, and then those that were late.
    pub objects: Vec<String>,
    /// What goes wrong in a sentence, and the real error on the lines below.
    pub says: String,
    /// `FILE:LINE`, where the line is known.
    #[serde(rename = "where")]
    pub place: Option<String>,
    /// What to do, and below that the patch or the changed command, where one can be made.
    pub fix: String,
    /// Whether the command passed under the same faults once it was changed so.
    pub fix_checked: bool,
    /// The values files and versions with which it shows, if its check has several.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: Vec<String>,
    /// Whether the file of known failures has its id, so that it fails nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub known: bool,
}

/// Something that is true, and no failure of the installer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The name of its check.
    pub check: String,
    /// The note, in sentences.
    pub says: String,
}

/// Something that a simulation, a budget or a missing input has left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NotTested {
    /// The name of its check.
    pub check: String,
    /// What was left out, why, and how to test it.
    pub says: String,
}

/// The image of one container of a workload that the command made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// The name of its check.
    pub check: String,
    /// As it was written.
    pub image: String,
    /// Such as `deployments.apps/web in shop`.
    pub workload: String,
    /// The container's name.
    pub container: String,
}
