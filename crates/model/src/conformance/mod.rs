//! What tools should do, and how far one build of a tool does it.

mod requirement;
mod score;

pub use requirement::{INSTALLER, Level, Profile, Requirement};
pub use score::{Binary, Board, Grade, Mark, Score, Scorecard, Shortfall};
