//! Compares a run's end state with those of the controls.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};
use shakedown_model::object::ObjectRef;
use shakedown_model::shape::{Shape, ShapeMismatch};

use super::{Difference, FILES, Inventory, Mismatch, Object};
use crate::tools::TOOLS;
use crate::views::Metadata;

const MAX_VALUE_LEN: usize = 40;

/// An object with its fields parsed.
struct Parsed<'a> {
    object: &'a Object,
    fields: Value,
    has_generated_name: bool,
}

/// An object that the controls leave.
struct Expected<'a> {
    first: &'a Parsed<'a>,
    shape: Shape,
    /// Whether the object is missing from some control.
    is_optional: bool,
}

impl<'a> Expected<'a> {
    fn of(first: &'a Parsed<'a>, others: &[&Value], is_optional: bool) -> Self {
        let shape = Shape::common_to(&[&[&first.fields], others].concat());
        Self { first, shape, is_optional }
    }

    fn has_fixed(&self, key: &str) -> bool {
        let is_generated = key == "name" && self.first.has_generated_name;
        let shape = self.shape.field("metadata").and_then(|metadata| metadata.field(key));
        !is_generated && !matches!(shape, Some(Shape::Like(_)))
    }

    fn stable_object(&self) -> ObjectRef {
        let id = &self.first.object.id;
        let fixed = |key, text| if self.has_fixed(key) { text } else { "*" };
        ObjectRef::new(
            &id.resource,
            fixed("namespace", id.namespace.as_str()),
            fixed("name", id.name.as_str()),
        )
    }
}

/// How `found` differs from the `controls`, ignoring what varies among the controls.
///
/// An upgrade has other hooks than an install, and keeps the defaults that the old version got, so both are ignored if `is_upgrade`.
pub fn differences(
    controls: &[&Inventory],
    found: &Inventory,
    is_upgrade: bool,
) -> Vec<Difference> {
    if controls.is_empty() {
        return Vec::new();
    }
    let all: Vec<_> = controls
        .iter()
        .chain([&found])
        .map(|inventory| comparable(inventory, !is_upgrade))
        .collect();
    // Nearly all objects are the same to the byte, and those need no parsing.
    let texts: HashSet<_> = all[0].iter().map(|object| (&object.id, &object.fields)).collect();
    let same =
        all[controls.len()].iter().filter(|object| texts.contains(&(&object.id, &object.fields)));
    let same: HashSet<_> = same.map(|object| &object.id).collect();
    let mut parsed: Vec<_> = all
        .iter()
        .map(|objects| {
            objects
                .iter()
                .filter(|object| !same.contains(&object.id))
                .map(|object| parse(object))
                .collect::<Vec<_>>()
        })
        .collect();
    let own = parsed.pop().unwrap_or_default();
    let (expected, varying) = expectations(&parsed[0], &parsed[1..]);

    let (partners, extras) = pair(&expected, &own, |expected| {
        !(expected.has_fixed("name") && expected.has_fixed("namespace"))
    });
    let mut differences = Vec::new();
    for (expected, partner) in expected.iter().zip(partners) {
        let resource = &expected.first.object.id.resource;
        let mismatches = match partner {
            Some(partner) if resource == FILES && only_adds_lines(expected.first, partner) => {
                Vec::new()
            }
            Some(partner) => {
                let mut mismatches = expected.shape.mismatches(&partner.fields);
                let is_written = |mismatch: &ShapeMismatch<'_>| {
                    let place = mismatch.place();
                    (mismatch.wanted.is_some() && !expected.first.object.is_defaulted(&place))
                        || (!mismatch.found.is_null() && !partner.object.is_defaulted(&place))
                };
                mismatches.retain(|mismatch| !is_upgrade || is_written(mismatch));
                let is_secret = resource == "secrets" || resource == FILES;
                mismatches
                    .iter()
                    .map(|mismatch| {
                        Mismatch::Field(mismatch.place(), describe(mismatch, is_secret))
                    })
                    .collect()
            }
            None if expected.is_optional => Vec::new(),
            None => vec![Mismatch::Missing],
        };
        let difference = |mismatch| Difference { object: expected.stable_object(), mismatch };
        differences.extend(mismatches.into_iter().map(difference));
    }
    for extra in extras {
        let resource = &extra.object.id.resource;
        // A command that has hit an error may write an extra log file.
        if resource != FILES && !varying.contains(resource) {
            let object = Expected::of(extra, &[], false).stable_object();
            differences.push(Difference { object, mismatch: Mismatch::Extra });
        }
    }
    differences.retain(|difference| {
        !controls
            .iter()
            .chain([&found])
            .any(|run| run.unreadable.contains(&difference.object.resource))
    });
    for (label, complaint) in &found.complaints {
        let is_new = controls.iter().all(|control| control.complaints.get(label) == Some(&None));
        if let Some(complaint) = complaint
            && is_new
        {
            let mismatch = Mismatch::Complaint(complaint.message.clone());
            differences.push(Difference { object: ObjectRef::new(label, "", label), mismatch });
        }
    }
    differences
}

/// The objects that the subject left. A retry adds to a tool's history, so only the newest entry of each series counts.
fn comparable(inventory: &Inventory, counts_hooks: bool) -> Vec<Cow<'_, Object>> {
    let left = inventory
        .objects
        .iter()
        .filter(|object| object.is_left() && (counts_hooks || !object.is_hook));
    let mut objects: Vec<_> = left.map(Cow::Borrowed).collect();
    for history in &TOOLS.histories {
        let mut newest = BTreeMap::new();
        for part in objects.extract_if(.., |object| history.has(&object.id.short())) {
            let labels = Metadata::of(&part.fields()).labels;
            let text = |key: &str| labels.get(key).cloned().unwrap_or_default();
            let entry = (text(&history.order).parse::<u64>().ok(), text(&history.message));
            let known = newest
                .entry((part.id.namespace.clone(), text(&history.series)))
                .or_insert(entry.clone());
            *known = entry.max(known.clone());
        }
        objects.extend(newest.into_iter().map(|((namespace, name), (_, message))| {
            let mut object =
                Object::outside(&history.shown_as, name, json!({&history.message: message}));
            object.id.namespace = namespace;
            Cow::Owned(object)
        }));
    }
    objects
}

fn parse(object: &Object) -> Parsed<'_> {
    let mut fields = object.fields();
    let has_generated_name = Metadata::of(&fields).generate_name.is_some();
    if has_generated_name {
        fields["metadata"]["name"] = Value::Null;
    }
    Parsed { object, fields, has_generated_name }
}

/// What the controls have in common, and the resources for which a later control has extra objects.
fn expectations<'a>(
    first: &'a [Parsed<'a>],
    others: &'a [Vec<Parsed<'a>>],
) -> (Vec<Expected<'a>>, BTreeSet<String>) {
    let exact: Vec<_> = first.iter().map(|parsed| Expected::of(parsed, &[], false)).collect();
    let mut samples = vec![Vec::new(); first.len()];
    let mut varying = BTreeSet::new();
    for other in others {
        let (partners, extras) = pair(&exact, other, |_| true);
        varying.extend(extras.into_iter().map(|extra| extra.object.id.resource.clone()));
        for (samples, partner) in samples.iter_mut().zip(partners) {
            samples.extend(partner.map(|partner| &partner.fields));
        }
    }
    let expected = first
        .iter()
        .zip(samples)
        .map(|(parsed, samples)| Expected::of(parsed, &samples, samples.len() < others.len()));
    (expected.collect(), varying)
}

/// Pairs each expected object with the object of that name or, if the name `may_differ`, with the most similar one.
/// Also returns the objects that are left over.
fn pair<'a>(
    expected: &[Expected<'_>],
    objects: &'a [Parsed<'a>],
    may_differ: impl Fn(&Expected<'_>) -> bool,
) -> (Vec<Option<&'a Parsed<'a>>>, Vec<&'a Parsed<'a>>) {
    let mut by_place: HashMap<_, _> =
        objects.iter().map(|parsed| (&parsed.object.id, parsed)).collect();
    let mut partners: Vec<_> =
        expected.iter().map(|expected| by_place.get(&expected.first.object.id).copied()).collect();
    for partner in partners.iter().flatten() {
        by_place.remove(&partner.object.id);
    }
    let mut left: Vec<_> =
        objects.iter().filter(|parsed| by_place.contains_key(&parsed.object.id)).collect();
    // Exact matches are paired first, so that a missing object cannot take another's partner.
    for max_mismatches in [0, usize::MAX] {
        for (expected, partner) in expected.iter().zip(&mut partners) {
            if partner.is_some() || !may_differ(expected) {
                continue;
            }
            let alike = left.iter().enumerate().filter(|(_, parsed)| {
                parsed.object.id.resource == expected.first.object.id.resource
            });
            let nearest = alike
                .map(|(position, parsed)| {
                    (expected.shape.mismatches(&parsed.fields).len(), position)
                })
                .min();
            *partner = nearest
                .filter(|(mismatches, _)| *mismatches <= max_mismatches)
                .map(|(_, position)| left.remove(position));
        }
    }
    (partners, left)
}

/// Whether the file only gained lines. It is then taken for a log.
fn only_adds_lines(wanted: &Parsed<'_>, found: &Parsed<'_>) -> bool {
    let [wanted, found] = [wanted, found].map(|parsed| {
        parsed.fields["text"].as_str().unwrap_or_default().lines().collect::<HashSet<_>>()
    });
    !wanted.is_empty() && wanted.is_subset(&found)
}

fn describe(ShapeMismatch { wanted, found, .. }: &ShapeMismatch<'_>, is_secret: bool) -> String {
    // A long value is not cut, since a part of a secret could then no longer be hidden.
    let shown = |value: &Value| {
        Some(value.to_string()).filter(|text| !is_secret && text.len() <= MAX_VALUE_LEN)
    };
    match (wanted, found) {
        (None, _) => "is set, and the control leaves it out".into(),
        (_, Value::Null) => "is missing".into(),
        (Some(Shape::List(shapes)), Value::Array(items)) => {
            format!("has {} items, not {}", items.len(), shapes.len())
        }
        (Some(Shape::Exactly(wanted)), _)
            if let Some((found, wanted)) = shown(found).zip(shown(wanted)) =>
        {
            format!("is {found}, not {wanted}")
        }
        (Some(Shape::Like(_)), Value::String(text)) if text.trim().is_empty() => "is empty".into(),
        (Some(Shape::Like(_)), _) => "lacks a part that it has in every control".into(),
        _ => "has another value".into(),
    }
}
