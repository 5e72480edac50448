//! What tools should do, and how far one build of a tool does it.

mod requirement;
mod score;

pub use requirement::{Level, Profile, Requirement};
pub use score::{Board, Grade, Mark, Score, Scorecard};
