//! Searches for values that break a Helm chart. It does no I/O: the caller renders.
//!
//! Reading the templates only steers the search. Each defect is shown by a real rendering.

mod candidates;
mod duplicates;
mod expr;
mod ignored;
mod placeholders;
mod problem;
mod reading;
mod rendering;
mod search;
mod settings;
mod syntax;
#[cfg(test)]
mod tests;
mod trials;
mod unread;

pub use duplicates::duplicate_keys;
pub use problem::{Kind, Problem};
pub use reading::{Reading, Sources};
pub use rendering::{Manifest, Renderer, Rendering};
pub use search::{Defect, Outcome, search};
pub use settings::Settings;
