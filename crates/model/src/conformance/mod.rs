//! Requirements for tools, and how well one build of a tool meets them.

mod requirement;
mod score;

pub use requirement::{INSTALLER, Level, Profile, Profiles, Requirement};
pub use score::{Binary, Board, Grade, Mark, Score, Scorecard, Shortfall};
