//! One way in which two inventories differ.

use std::fmt;

/// One way in which a run has left an object otherwise.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Difference {
    pub resource: String,
    /// As a reader would name it. A name that varies is a `*`.
    pub object: String,
    pub mismatch: Mismatch,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Mismatch {
    Missing,
    Extra,
    /// The field at this path, and words for what it holds.
    Field(String, String),
    /// A tool says this of its own state.
    Complaint(String),
}

impl Difference {
    /// Whether the same thing differs, whatever its value is.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (&self.mismatch, &other.mismatch) {
            // Its name may be random.
            (Mismatch::Extra, Mismatch::Extra) => self.resource == other.resource,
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
}

/// The line that a snapshot has for it.
impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let object = &self.object;
        match &self.mismatch {
            Mismatch::Missing => write!(f, "{object} is missing"),
            Mismatch::Extra => {
                write!(f, "{object} is there, and the control leaves no such object")
            }
            Mismatch::Field(path, words) => write!(f, "{object}: {path} {words}"),
            Mismatch::Complaint(words) => write!(f, "{object} {words}"),
        }
    }
}
