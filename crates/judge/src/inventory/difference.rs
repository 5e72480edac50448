//! One way in which two inventories differ.

use std::fmt;

use shakedown_model::object::ObjectRef;

/// One way in which an object differs from the expected one.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Difference {
    /// A name that varies is a `*`. For a complaint, this holds the inspection and the item that it reported.
    pub object: ObjectRef,
    pub mismatch: Mismatch,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Mismatch {
    Missing,
    Extra,
    /// The field's path, and a description of the difference.
    Field(String, String),
    /// A tool's message about its own state.
    Complaint(String),
}

impl Difference {
    /// Whether the same thing differs, whatever its value is.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (&self.mismatch, &other.mismatch) {
            // An extra object's name may be random.
            (Mismatch::Extra, Mismatch::Extra) => self.object.resource == other.object.resource,
            (Mismatch::Field(own, _), Mismatch::Field(theirs, _)) => {
                own == theirs && self.object == other.object
            }
            _ => self == other,
        }
    }

    pub(crate) fn field(&self) -> Option<&str> {
        match &self.mismatch {
            Mismatch::Field(path, _) => Some(path),
            _ => None,
        }
    }

    /// Describes the difference, and calls its object `object`.
    pub fn describe(&self, object: &str) -> String {
        match &self.mismatch {
            Mismatch::Missing => format!("{object} is missing"),
            Mismatch::Extra => format!("{object} is there, and the control leaves no such object"),
            Mismatch::Field(path, message) => format!("{object}: {path} {message}"),
            Mismatch::Complaint(message) => format!("{} {message}", self.object.name),
        }
    }
}

/// Formats the difference as a line of a snapshot.
impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(&self.object.to_string()))
    }
}
