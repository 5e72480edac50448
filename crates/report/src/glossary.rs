//! The meaning of each verdict, cause and term that a report may have.

use std::sync::LazyLock;

use indexmap::IndexMap;
use shakedown_model::scalar::Values;

/// Each term with its meaning, by category.
pub static GLOSSARY: LazyLock<IndexMap<String, Values>> = LazyLock::new(|| {
    shakedown_model::yaml::read(include_str!("glossary.yaml")).expect("a test reads this file")
});
