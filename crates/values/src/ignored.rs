//! Finds values that a template seems to ignore. Two equal renderings then prove it.

use indexmap::IndexMap;
use serde_json::json;

use crate::candidates::Candidates;
use crate::reading::{How, Use};
use crate::settings::{Origin, Settings, dotted, last_key};
use crate::trials::Planner;

/// Each costs up to two renderings.
const MAX_SUSPECTS: usize = 3;

pub struct Suspect<'a> {
    pub used: &'a Use,
    pub settings: Settings,
    /// These should give other objects.
    pub baseline: Settings,
    pub message: String,
}

pub fn suspects<'a>(planner: &Planner<'a>, candidates: &Candidates<'a>) -> Vec<Suspect<'a>> {
    // `None` stands for a use that gives the value its effect.
    let mut found = IndexMap::new();
    for used in &candidates.reading.uses {
        let key = (&used.template, &used.path);
        if let Some(suspect) = lost_to_default(planner, candidates, used) {
            found.entry(key).or_insert(Some(suspect));
        } else if matches!(used.how, How::Dumped | How::Ranged | How::Printed)
            && let Some(entries @ (_, Origin::Entries)) = candidates.of(&used.path).first()
        {
            let settings = planner.settings_for(used, Some(entries));
            match settings.and_then(|settings| behind_another_value(used, settings)) {
                Some(suspect) => _ = found.entry(key).or_insert(Some(suspect)),
                None => _ = found.insert(key, None),
            }
        }
    }
    let suspects = found.into_values().flatten();
    let by_value: IndexMap<_, _> = suspects.map(|suspect| (&suspect.used.path, suspect)).collect();
    by_value.into_values().take(MAX_SUSPECTS).collect()
}

/// `default` takes `false` and 0 for empty.
fn lost_to_default<'a>(
    planner: &Planner<'a>,
    candidates: &Candidates<'a>,
    used: &'a Use,
) -> Option<Suspect<'a>> {
    let How::Defaulted(fallback) = &used.how else { return None };
    let current = candidates.value_at(&used.path);
    let counts_pods = last_key(&used.path).to_lowercase().starts_with("replica");
    let lost = if fallback.is_boolean() && (current.is_boolean() || current.is_null()) {
        json!(false)
    } else if fallback.is_number() && current.is_number() && counts_pods {
        json!(0)
    } else {
        return None;
    };
    let name = dotted(&used.path);
    let message = format!("`default` takes {lost} for empty, so `{name}` becomes {fallback}.");
    let settings = planner.settings_for(used, Some(&(lost, Origin::Switch)))?;
    let is_certain = planner.holds(&used.guard, &settings) == Some(true);
    let mut baseline = settings.clone();
    baseline.0.insert(used.path.clone(), (fallback.clone(), Origin::Switch));
    is_certain.then_some(Suspect { used, settings, baseline, message })
}

/// A copied block may test one value and print another.
fn behind_another_value(used: &Use, mut settings: Settings) -> Option<Suspect<'_>> {
    let mut others = settings.0.iter().filter(|(path, _)| **path != used.path);
    let guard = others.find(|(_, (_, origin))| *origin == Origin::Entries)?.0.clone();
    // Mounts do need volumes, and a container's settings need the container.
    let is_prerequisite = ["volumes", "mounts", "containers", "sidecars"]
        .iter()
        .any(|ending| guard.to_lowercase().ends_with(ending));
    settings.0.remove(&guard);
    let message =
        format!("`{}` is rendered only if `{}` is set too.", dotted(&used.path), dotted(&guard));
    let baseline = settings.without(Origin::Entries);
    (!is_prerequisite && !settings.is_guessed()).then_some(Suspect {
        used,
        settings,
        baseline,
        message,
    })
}
