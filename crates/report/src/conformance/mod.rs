//! A scorecard in each format, and the page of all recorded versions.

mod html;
mod junit;
mod markdown;
mod terminal;
mod text;

pub use html::{html, scoreboard};
pub use junit::junit;
pub use markdown::markdown;
pub use terminal::terminal;
