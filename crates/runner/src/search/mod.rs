//! Which runs to make. A search knows nothing of what a run is.

mod halve;
mod narrow;
mod scan;

pub(crate) use halve::{differing, halve};
pub(crate) use narrow::{Narrowed, narrow};
pub(crate) use scan::scan;
