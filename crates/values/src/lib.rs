//! Searches for values that break a Helm chart. It does no I/O: the caller renders.
//!
//! Reading the templates only steers the search. Each defect is shown by a real rendering.

mod candidates;
mod expr;
mod problem;
mod reading;
mod search;
mod settings;
mod syntax;
#[cfg(test)]
mod tests;
mod trials;
mod unread;

pub use problem::{Kind, Problem};
pub use reading::{Reading, Sources};
pub use search::{Defect, Outcome, Renderer, Rendering, search};
pub use settings::Settings;
