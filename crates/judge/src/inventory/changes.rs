//! What a second run has done to the objects of the first.

use std::collections::{BTreeSet, HashMap, HashSet};

use shakedown_model::object::ObjectRef;
use shakedown_model::pattern::fits;
use shakedown_model::shape::{Segment, Shape, ShapeMismatch};

use super::{Complaint, Difference, Inventory, Mismatch, Object};

/// How `after` differs from `before`, apart from hooks and the objects that match a pattern in `except`.
///
/// An object that was deleted and created again with the same fields has not changed.
pub fn changes(before: &Inventory, after: &Inventory, except: &[String]) -> Vec<Difference> {
    let counts = |object: &&Object| {
        let is_excepted = except.iter().any(|pattern| fits(pattern, &object.id.short()));
        object.is_left() && !object.is_hook && !is_excepted
    };
    let difference = |object: &Object, mismatch| Difference { object: object.id.clone(), mismatch };
    let mut unmatched: HashMap<_, _> =
        after.objects.iter().filter(counts).map(|object| (&object.id, object)).collect();
    let mut found = Vec::new();
    let mut resources = HashSet::new();
    for old in before.objects.iter().filter(counts) {
        if after.unreadable.contains(&old.id.resource) {
            continue;
        }
        resources.insert(&old.id.resource);
        match unmatched.remove(&old.id) {
            None => found.push(difference(old, Mismatch::Missing)),
            Some(new) if new.fields == old.fields => {}
            Some(new) => {
                let new_fields = new.fields();
                let shape = Shape::of(&old.fields());
                let mismatches = shape.mismatches(&new_fields);
                let paths: BTreeSet<_> =
                    mismatches.iter().map(|mismatch| path(mismatch, &new_fields)).collect();
                for path in paths {
                    found.push(difference(old, Mismatch::Field(path, "has changed".into())));
                }
            }
        }
    }
    for object in &after.objects {
        if unmatched.contains_key(&object.id) && resources.contains(&object.id.resource) {
            found.push(difference(object, Mismatch::Extra));
        }
    }
    for (label, complaint) in &after.complaints {
        let Some(Complaint { message, changes: Some(changes) }) = complaint else { continue };
        let complaint = |object: &str, message| Difference {
            object: ObjectRef::new(label, "", object),
            mismatch: Mismatch::Complaint(message),
        };
        if changes.is_empty() {
            found.push(complaint(label, message.clone()));
        }
        for change in changes {
            let (object, what) = change.split_once(' ').unwrap_or((change, ""));
            found.push(complaint(object, format!("{what}, as {label} shows")));
        }
    }
    found
}

/// The path ends at the first list, or at the first map that is missing as a whole.
fn path(mismatch: &ShapeMismatch<'_>, mut value: &serde_json::Value) -> String {
    let mut path = "$".to_owned();
    for segment in &mismatch.path {
        let (Segment::Key(key), true) = (segment, value.is_object()) else { break };
        path += &format!(".{key}");
        value = &value[key];
    }
    path
}
