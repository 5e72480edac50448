//! Which cases to run. A search knows nothing of what a case is.

mod halve;
mod scan;

pub(crate) use halve::{differing, halve};
pub(crate) use scan::scan;
