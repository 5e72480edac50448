//! What a run has left in its cluster, and how that differs from what the clean runs left.

mod compare;
mod fields;
mod read;
mod shape;
mod unmade;

pub(crate) use compare::{Difference, differences};
pub(crate) use fields::{managers, own_fields};
pub(crate) use read::{Complaints, EndState};
pub(crate) use unmade::unmade;
