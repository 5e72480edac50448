//! Turns each use of a value into settings that reach it, and packs those into few renderings.

use std::collections::{BTreeMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::candidates::{Candidate, Candidates};
use crate::expr::Expr;
use crate::reading::{How, Use};
use crate::settings::{Origin, Path, Settings, is_truthy, text};

/// Settings that reach one use, with one change to its value.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Trial {
    settings: Settings,
    /// The values that its guards rely on, whether or not it changes them.
    pinned: BTreeMap<Path, Value>,
}

/// The settings of trials that can be rendered together.
pub type Batch = Vec<Settings>;

pub struct Planner<'a> {
    candidates: &'a Candidates<'a>,
    /// The conditions under which the chart refuses to render.
    refusals: Vec<&'a Expr>,
}

impl<'a> Planner<'a> {
    pub fn new(candidates: &'a Candidates<'a>) -> Self {
        let mut planner = Self { candidates, refusals: Vec::new() };
        let refusals = candidates.reading.uses.iter().filter(|used| used.how == How::Refused);
        let mut seen = IndexSet::new();
        // The base renders, so a condition that holds for it was misread.
        planner.refusals = (refusals.map(|used| &used.guard))
            .filter(|guard| planner.holds(guard, &Settings::default()) != Some(true))
            .filter(|guard| seen.insert(format!("{guard:?}")))
            .collect();
        planner
    }

    /// Batches that try all of `uses`. The most promising come first.
    pub fn batches(&self, uses: impl Iterator<Item = &'a Use>) -> Vec<Batch> {
        // A helper is tried for each of its callers, but only for one is that worth a rendering more.
        let mut trials = IndexMap::<_, bool>::new();
        let mut places = HashSet::new();
        for used in uses.filter(|used| !matches!(used.how, How::Indented | How::Defaulted(_))) {
            let entry = (used.how == How::Entered).then_some(None);
            for change in self.candidates.of(&used.path).iter().map(Some).chain(entry) {
                if let Some(trial) = self.trial(used, change) {
                    let is_first = places.insert((&used.file, &used.lines, &used.path, change));
                    *trials.entry(trial).or_default() |= is_first;
                }
            }
        }
        trials.sort_by_cached_key(|_, is_first| !is_first);
        let mut packed = Vec::<(Trial, IndexSet<Settings>)>::new();
        let mut fillings = Vec::new();
        let mut placeholders = Vec::new();
        for (trial, is_first) in trials {
            let Some(trial) = self.accepted(trial) else { continue };
            if trial.settings.has(Origin::Placeholder) {
                placeholders.push(trial);
                continue;
            }
            let fitting = packed.iter_mut().find(|(whole, _)| {
                whole.settings.is_self_contained() == trial.settings.is_self_contained()
                    && self.fits(whole, &trial)
            });
            match fitting {
                Some((whole, batch)) => whole.absorb(&trial, batch),
                None if is_first => packed.push((trial.clone(), [trial.settings.clone()].into())),
                None => {}
            }
            if trial.settings.has(Origin::Entries) && trial.settings.is_self_contained() {
                fillings.push(trial);
            }
        }
        packed.sort_by_key(|(whole, _)| std::cmp::Reverse(whole.settings.0.len()));
        // Entries must fit beside whatever else a template prints, and more of them cost no rendering.
        for (whole, batch) in &mut packed {
            self.fill(whole, batch, &fillings);
        }
        // Placeholders can prove little, so they are worth one rendering.
        let (mut whole, mut batch) = Default::default();
        self.fill(&mut whole, &mut batch, &placeholders);
        packed.extend((!batch.is_empty()).then_some((whole, batch)));
        packed.into_iter().map(|(_, batch)| batch.into_iter().collect()).collect()
    }

    /// The settings that reach a use, with a change to its value.
    pub fn settings_for(&self, used: &Use, change: Option<&Candidate>) -> Option<Settings> {
        Some(self.accepted(self.trial(used, change)?)?.settings)
    }

    fn fill(&self, whole: &mut Trial, batch: &mut IndexSet<Settings>, trials: &[Trial]) {
        for trial in trials {
            if self.fits(whole, trial) {
                whole.absorb(trial, batch);
            }
        }
    }

    fn trial(&self, used: &Use, change: Option<&Candidate>) -> Option<Trial> {
        let mut trial = Trial::default();
        if let Some(change) = change {
            for path in self.candidates.peers(change).chain([&*used.path]) {
                trial.set(path, change.clone());
            }
        }
        (self.solve(&used.guard, true, &mut trial) && !trial.settings.0.is_empty()).then_some(trial)
    }

    /// Adds what the chart requires. `None` if it refuses the trial all the same.
    fn accepted(&self, mut trial: Trial) -> Option<Trial> {
        while let Some(refusal) = self.refusal(&trial.settings) {
            let count = trial.settings.0.len();
            if !self.solve(refusal, false, &mut trial) || trial.settings.0.len() == count {
                return None;
            }
        }
        Some(trial)
    }

    fn fits(&self, whole: &Trial, trial: &Trial) -> bool {
        let agrees = |(path, value)| whole.pinned.get(path).is_none_or(|other| other == value);
        let is_accepted = || {
            let value_at = |path: &str| match trial.settings.0.get(path) {
                Some((value, _)) => value,
                None => whole.settings.value_at(self.candidates.base, path),
            };
            self.refusals.iter().all(|guard| guard.holds(&value_at) != Some(true))
        };
        trial.pinned.iter().all(agrees)
            && (whole.settings.includes(&trial.settings) || is_accepted())
    }

    fn refusal(&self, settings: &Settings) -> Option<&'a Expr> {
        self.refusals.iter().copied().find(|guard| self.holds(guard, settings) == Some(true))
    }

    pub fn holds(&self, condition: &Expr, settings: &Settings) -> Option<bool> {
        condition.holds(&|path| settings.value_at(self.candidates.base, path))
    }

    /// Extends `trial` so that `condition` is as `wanted`. What values do not decide is hoped for.
    fn solve(&self, condition: &Expr, wanted: bool, trial: &mut Trial) -> bool {
        let holds = self.holds(condition, &trial.settings);
        match condition {
            Expr::Not(operand) => self.solve(operand, !wanted, trial),
            Expr::All(operands) | Expr::Any(operands) => {
                if matches!(condition, Expr::All(_)) == wanted {
                    return operands.iter().all(|operand| self.solve(operand, wanted, trial));
                }
                let attempt = |operand| {
                    let mut attempt = trial.clone();
                    self.solve(operand, wanted, &mut attempt).then_some((operand, attempt))
                };
                let best = operands.iter().filter_map(attempt).min_by_key(|(operand, attempt)| {
                    let settings = &attempt.settings;
                    let is_hoped_for = self.holds(operand, settings).is_none();
                    let has_placeholder = settings.has(Origin::Placeholder);
                    (has_placeholder, settings.has(Origin::Guess), is_hoped_for, settings.0.len())
                });
                best.map(|(_, best)| *trial = best).is_some()
            }
            Expr::Value(path) | Expr::Equals(path, _) if holds == Some(wanted) => {
                let value = trial.settings.value_at(self.candidates.base, path);
                // Other trials may set the fields of a map.
                if !(value.is_object() && is_truthy(value)) {
                    trial.pinned.insert(path.clone(), value.clone());
                }
                true
            }
            Expr::Value(path) | Expr::Equals(path, _) if holds.is_some() => {
                let satisfies = |(value, _): &Candidate| match condition {
                    Expr::Equals(_, literal) => (text(value) == text(literal)) == wanted,
                    _ => is_truthy(value) == wanted,
                };
                let own = self.candidates.of(path).iter().cloned();
                let filling = self.candidates.filling(path);
                let filling = filling.filter(|_| matches!(condition, Expr::Value(_)));
                match own.chain(filling).find(satisfies) {
                    _ if trial.pinned.contains_key(path) => false,
                    Some(change) => {
                        trial.set(path, change);
                        true
                    }
                    None => wanted && trial.settings.has_field_of(path),
                }
            }
            _ => holds != Some(!wanted),
        }
    }
}

impl Trial {
    fn absorb(&mut self, other: &Self, batch: &mut IndexSet<Settings>) {
        self.settings.add(&other.settings);
        self.pinned.extend(other.pinned.clone());
        batch.insert(other.settings.clone());
    }

    fn set(&mut self, path: &str, change: Candidate) {
        self.pinned.insert(path.into(), change.0.clone());
        self.settings.0.insert(path.into(), change);
    }
}
