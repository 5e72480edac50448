//! Reads `habits.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Habits {
    pub histories: Vec<History>,
    pub lacks: Vec<SignOfLack>,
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

pub static HABITS: LazyLock<Habits> = LazyLock::new(|| {
    shakedown_model::yaml::read(include_str!("habits.yaml")).expect("a test reads this file")
});
