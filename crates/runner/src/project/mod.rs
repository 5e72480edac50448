//! The user's folder, of which each run gets a copy of its own.

mod copy;
mod list;

pub use copy::Project;
