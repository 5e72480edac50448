//! One documented failure as a YAML file, and the cases that it expands to.

#![warn(missing_docs)]

mod case;
mod check;
mod load;
mod matrix;
mod scenario;
mod validate;

pub use case::{Case, Overrides};
pub use check::{
    Check, EmptyPlanCheck, ExitCheck, FileCheck, JournalCheck, OutputCheck, UnchangedCheck,
};
pub use load::{LoadError, MAX_FILE_SIZE, read_file};
pub use matrix::{MAX_CASES, Row};
pub use scenario::{FORMAT_VERSION, Requirements, RightRefusal, Scenario, Subject};
pub use validate::hint;
