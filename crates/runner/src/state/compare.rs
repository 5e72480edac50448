//! Holds an end state against those of the clean runs.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::read::{EndState, Leftover};
use super::shape::{Misfit, Shape};

const LONGEST_VALUE: usize = 40;

/// One way in which a run has ended otherwise.
#[derive(Clone, Debug)]
pub struct Difference {
    pub resource: String,
    /// What differs, whatever its value is. Two runs that go wrong alike have the same.
    pub key: String,
    pub is_missing: bool,
    pub line: String,
}

impl Difference {
    /// Whether an object is there that the clean runs do not leave.
    pub fn is_extra(&self) -> bool {
        self.key == self.resource
    }

    /// The field that differs, if it is one.
    pub fn field(&self) -> Option<&str> {
        Some(self.key.split_once(": ")?.1)
    }
}

/// An object that the clean runs leave.
struct Expected<'a> {
    first: &'a Leftover,
    shape: Shape,
    /// Whether a clean run has lacked it.
    is_optional: bool,
}

impl Expected<'_> {
    fn has_fixed(&self, key: &str) -> bool {
        let metadata = self.shape.field("metadata");
        let is_generated =
            key == "name" && self.first.object["metadata"]["generateName"].is_string();
        *metadata.field(key) != Shape::Any && !is_generated
    }

    fn label(&self) -> String {
        let (resource, namespace, name) = self.first.place();
        let fixed = |key, text| if self.has_fixed(key) { text } else { "*" };
        label((resource, fixed("namespace", namespace), fixed("name", name)))
    }
}

/// How `state` differs from `clean`, but for the names and fields in which those differ themselves.
pub fn differences(clean: &[&EndState], state: &EndState) -> Vec<Difference> {
    let Some((first, others)) = clean.split_first() else { return Vec::new() };
    let mut expected: Vec<_> = first.objects.iter().map(expect).collect();
    let mut unsteady = BTreeSet::new();
    for other in others {
        let (partners, more) = pair(&expected, other, |_| true);
        unsteady.extend(more.into_iter().map(|it| &it.resource));
        for (expected, partner) in expected.iter_mut().zip(partners) {
            partner.inspect(|it| expected.shape.widen(&it.object));
            expected.is_optional |= partner.is_none();
        }
    }
    let (partners, more) =
        pair(&expected, state, |it| !(it.has_fixed("name") && it.has_fixed("namespace")));
    let mut found = Vec::new();
    let mut add = |resource: &String, key: String, is_missing, line| {
        if !clean.iter().chain([&state]).any(|it| it.unreadable.contains(resource)) {
            found.push(Difference { resource: resource.clone(), key, is_missing, line });
        }
    };
    for (expected, partner) in expected.iter().zip(partners) {
        let (resource, label) = (&expected.first.resource, expected.label());
        match partner {
            Some(partner) => expected.shape.misfits(&partner.object).iter().for_each(|misfit| {
                let key = format!("{label}: {}", misfit.path);
                add(
                    resource,
                    key.clone(),
                    false,
                    format!("{key} {}", words(misfit, resource == "secrets")),
                );
            }),
            None if expected.is_optional => {}
            None => add(resource, label.clone(), true, format!("{label} is missing")),
        }
    }
    for extra in more.into_iter().filter(|it| !unsteady.contains(&it.resource)) {
        let line =
            format!("{} is there, and the clean run leaves no such object", expect(extra).label());
        add(&extra.resource, extra.resource.clone(), false, line);
    }
    for (label, complaint) in &state.complaints {
        if let Some(complaint) = complaint
            && clean.iter().all(|it| it.complaints.get(label) == Some(&None))
        {
            add(label, format!("{label}: result"), false, format!("{label} {complaint}"));
        }
    }
    found
}

fn expect(first: &Leftover) -> Expected<'_> {
    let mut shape = Shape::of(&first.object);
    if first.object["metadata"]["generateName"].is_string() {
        let mut nameless = first.object.clone();
        nameless["metadata"]["name"] = Value::Null;
        shape.widen(&nameless);
    }
    Expected { first, shape, is_optional: false }
}

/// Gives each its partner: the object of its name, or if it `may_differ` in that, the one most like it.
fn pair<'a>(
    expected: &[Expected<'_>],
    state: &'a EndState,
    may_differ: impl Fn(&Expected<'_>) -> bool,
) -> (Vec<Option<&'a Leftover>>, Vec<&'a Leftover>) {
    let mut by_place: HashMap<_, _> = state.objects.iter().map(|it| (it.place(), it)).collect();
    let mut partners: Vec<_> =
        expected.iter().map(|it| by_place.get(&it.first.place()).copied()).collect();
    partners.iter().flatten().for_each(|it| _ = by_place.remove(&it.place()));
    let mut left: Vec<_> =
        state.objects.iter().filter(|it| by_place.contains_key(&it.place())).collect();
    // Those that fit go first, so that one missing object cannot rob another of its partner.
    for most_misfits in [0, usize::MAX] {
        for (expected, partner) in expected
            .iter()
            .zip(&mut partners)
            .filter(|(it, partner)| partner.is_none() && may_differ(it))
        {
            let alike =
                left.iter().enumerate().filter(|(_, it)| it.resource == expected.first.resource);
            let nearest = alike
                .map(|(position, it)| (expected.shape.misfits(&it.object).len(), position))
                .min();
            *partner = nearest
                .filter(|(misfits, _)| *misfits <= most_misfits)
                .map(|(_, position)| left.remove(position));
        }
    }
    (partners, left)
}

fn label((resource, namespace, name): (&str, &str, &str)) -> String {
    match namespace {
        "" | "default" => format!("{resource}/{name}"),
        _ => format!("{resource}/{name} in {namespace}"),
    }
}

fn words(Misfit { wanted, found, .. }: &Misfit<'_>, is_secret: bool) -> String {
    // A long value is not cut, since a part of a secret could then no longer be hidden.
    let shown = |value: &Value| {
        Some(value.to_string()).filter(|it| !is_secret && it.len() <= LONGEST_VALUE)
    };
    match (wanted, found) {
        (None, _) => "is set, and the clean run leaves it out".into(),
        (_, Value::Null) => "is missing".into(),
        (Some(Shape::List(shapes)), Value::Array(items)) => {
            format!("has {} items, not {}", items.len(), shapes.len())
        }
        (Some(Shape::Exactly(wanted)), _)
            if let Some((found, wanted)) = shown(found).zip(shown(wanted)) =>
        {
            format!("is {found}, not {wanted}")
        }
        _ => "has another value".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From lines of `RESOURCE NAME FIELDS`.
    fn state(lines: &str) -> EndState {
        let leftover = |line: &str| {
            let [resource, name, fields] = line.trim().splitn(3, ' ').collect::<Vec<_>>()[..]
            else {
                panic!("{line}")
            };
            let mut object = shakedown_model::document::parse(fields).unwrap();
            object["metadata"]["name"] = name.into();
            Leftover { resource: resource.into(), object }
        };
        EndState {
            objects: lines.split_terminator(';').map(leftover).collect(),
            ..EndState::default()
        }
    }

    #[rstest::rstest]
    #[case::another_name(&["c full {}", "c full {}"], "c degraded {}", &["c/full is missing", "c/degraded is there, and the clean run leaves no such object"])]
    #[case::another_value(&["c a {mode: full}"], "c a {mode: none}", &[r#"c/a: mode is "none", not "full""#])]
    #[case::a_secret(&["secrets a {k: one}"], "secrets a {k: two}", &["secrets/a: k has another value"])]
    #[case::a_field_that_varies(&["c a {at: 1, n: 1}", "c a {at: 2, n: 1}"], "c a {at: 3, n: 2}", &["c/a: n is 2, not 1"])]
    #[case::a_key_that_varies(&["c a {m: {k1: 1}}", "c a {m: {k2: 1}}"], "c a {m: {k3: 1}}", &[])]
    #[case::names_that_vary(&["c a1 {n: 1}; c b1 {n: 2}", "c b2 {n: 2}; c a2 {n: 1}"], "c b3 {n: 2}", &["c/* is missing"])]
    #[case::a_generated_name(&["c a1 {metadata: {generateName: a}}"], "c a2 {metadata: {generateName: a}}", &[])]
    #[case::a_count_that_varies(&["c a {}; d x {}", "c a {}; c b {}"], "c a {}; c e {}; c f {}", &[])]
    #[case::another_order(&["c a {l: [1, 2]}"], "c a {l: [2, 1]}", &[])]
    fn differences(#[case] clean: &[&str], #[case] faulted: &str, #[case] lines: &[&str]) {
        let clean: Vec<_> = clean.iter().map(|it| state(it)).collect();
        let found = super::differences(&Vec::from_iter(&clean), &state(faulted));
        assert_eq!(Vec::from_iter(found.iter().map(|it| &it.line)), lines);
    }
}
