//! Reads `habits.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;
use shakedown_model::pattern::fits;
use shakedown_model::sweep::Harm;

#[derive(Deserialize)]
pub struct Habits {
    pub histories: Vec<History>,
    pub inspections: Vec<Inspection>,
    pub lacks: Vec<SignOfLack>,
    pub harms: Vec<SignOfHarm>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct History {
    pub objects: Vec<String>,
    pub shown_as: String,
    pub series: String,
    pub order: String,
    pub says: String,
}

#[derive(Deserialize)]
pub struct SignOfLack {
    pub sign: String,
    pub says: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Inspection {
    pub marker: String,
    pub programs: Vec<String>,
    pub arguments: String,
    pub passes_on: String,
    pub shown_as: String,
    pub status: i32,
    pub says: String,
}

#[derive(Deserialize)]
pub struct SignOfHarm {
    pub harm: Harm,
    pub sign: String,
    pub cause: String,
    pub fix: String,
}

impl Habits {
    /// Whether the object with this `RESOURCE/NAME` is part of a tool's history.
    pub fn is_history(&self, label: &str) -> bool {
        self.histories.iter().flat_map(|it| &it.objects).any(|pattern| fits(pattern, label))
    }
}

pub static HABITS: LazyLock<Habits> = LazyLock::new(|| {
    shakedown_model::yaml::read(include_str!("habits.yaml")).expect("a test reads this file")
});
