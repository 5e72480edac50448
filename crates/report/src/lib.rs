//! Shakedown's results for people and machines: terminal, JSON, JUnit, Markdown and HTML.
//!
//! Nothing here runs a case or decides a verdict.

mod causes;
pub mod conformance;
mod diagnostic;
pub mod diff;
mod files;
mod glossary;
pub mod html;
pub mod junit;
pub mod markdown;
mod matrix;
mod overview;
mod run_status;
pub mod sarif;
mod status;
pub mod terminal;
#[cfg(test)]
mod tests;
pub mod text;

pub use files::{json, merge};
pub use glossary::GLOSSARY;
pub use run_status::RunStatus;
pub use status::Status;
