//! Reads `tools.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;
use shakedown_model::pattern::{fits, regex};
use shakedown_model::scalar::Values;
use shakedown_model::sweep::Harm;

pub static TOOLS: LazyLock<Tools> = LazyLock::new(|| {
    shakedown_model::yaml::read(include_str!("tools.yaml")).expect("a test reads this file")
});

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Tools {
    pub histories: Vec<History>,
    pub hook_annotations: Vec<String>,
    pub keep_annotations: Values,
    pub job_images: std::collections::BTreeMap<String, bool>,
    pub own_files: Vec<String>,
    pub inspections: Vec<Inspection>,
    pub on_first_use: Vec<String>,
    pub version_arguments: Values,
    pub max_skew: std::collections::BTreeMap<String, u32>,
    pub load_providers: Vec<String>,
    pub plugins: Vec<Plugins>,
    pub lacks: Vec<MissingInputPattern>,
    weaknesses: Vec<Weakness>,
    pub harms: Vec<KnownHarm>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct History {
    pub objects: Vec<String>,
    pub shown_as: String,
    pub series: String,
    pub order: String,
    pub message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Inspection {
    pub marker: String,
    pub programs: Vec<String>,
    pub arguments: String,
    pub passes_on: String,
    pub partial: String,
    pub shown_as: String,
    pub status: i32,
    pub message: String,
    pub names: String,
}

#[derive(Deserialize)]
pub struct Plugins {
    pub program: String,
    /// The path below each variable.
    pub places: Values,
}

#[derive(Deserialize)]
pub struct MissingInputPattern {
    pub pattern: String,
    pub names: Option<Input>,
    pub message: String,
}

/// A kind of input that a command may be missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    Context,
    Provider,
    Repository,
    Tool,
    Variable,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct Weakness {
    clients: Vec<String>,
    pub message: String,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct KnownHarm {
    pub name: String,
    harm: Harm,
    pattern: String,
    pub cause: String,
    pub fix: String,
}

impl Tools {
    /// Whether the object with this `RESOURCE/NAME` is part of a tool's history.
    pub fn is_history(&self, label: &str) -> bool {
        self.histories.iter().any(|history| history.has(label))
    }

    /// The advice for a command that is missing the `input` with this name.
    pub fn advice(&self, input: Input, name: &str) -> Option<String> {
        self.lacks
            .iter()
            .find(|known| known.names == Some(input))
            .map(|known| known.message.replace("$1", name))
    }

    pub fn weakness_of(&self, client: &str) -> Option<&Weakness> {
        self.weaknesses.iter().find(|weakness| weakness.clients.contains(&client.to_lowercase()))
    }

    pub(crate) fn known_harm(&self, harm: Harm, text: &str) -> Option<&KnownHarm> {
        self.harms.iter().find(|known| known.harm == harm && regex(&known.pattern).is_match(text))
    }
}

impl History {
    pub(crate) fn has(&self, label: &str) -> bool {
        self.objects.iter().any(|pattern| fits(pattern, label))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        let of_inspections = TOOLS
            .inspections
            .iter()
            .flat_map(|inspection| [&inspection.passes_on, &inspection.partial, &inspection.names]);
        let patterns = TOOLS
            .harms
            .iter()
            .map(|harm| &harm.pattern)
            .chain(TOOLS.lacks.iter().map(|known| &known.pattern));
        for pattern in patterns.chain(of_inspections) {
            assert!(regex::Regex::new(pattern).is_ok(), "{pattern}");
        }
    }
}
