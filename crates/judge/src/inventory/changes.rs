//! What a second run has done to the objects of the first.

use std::collections::{BTreeSet, HashMap, HashSet};

use shakedown_model::pattern::fits;
use shakedown_model::shape::{Misfit, Segment, Shape};

use super::{Difference, Inventory, Mismatch, Object};

/// How `after` differs from `before`, but for hooks and the objects that fit a pattern in `except`.
///
/// An object that was deleted and made again with the same fields has not changed.
pub fn changes(before: &Inventory, after: &Inventory, except: &[String]) -> Vec<Difference> {
    let label = |it: &Object| format!("{}/{}", it.plural(), it.name);
    let counts = |it: &&Object| {
        it.is_left() && !it.is_hook && !except.iter().any(|pattern| fits(pattern, &label(it)))
    };
    let difference = |it: &Object, mismatch| Difference {
        resource: it.plural().into(),
        object: label(it),
        mismatch,
    };
    let mut now: HashMap<_, _> =
        after.objects.iter().filter(counts).map(|it| (it.place(), it)).collect();
    let (mut found, mut resources) = (Vec::new(), HashSet::new());
    for old in
        before.objects.iter().filter(counts).filter(|it| !after.unreadable.contains(&it.resource))
    {
        resources.insert(&old.resource);
        match now.remove(&old.place()) {
            None => found.push(difference(old, Mismatch::Missing)),
            Some(new) if new.fields == old.fields => {}
            Some(new) => {
                let (old_fields, new_fields) = (old.fields(), new.fields());
                let shape = Shape::of(&old_fields);
                let paths = BTreeSet::from_iter(
                    shape.misfits(&new_fields).iter().map(|it| path(it, &new_fields)),
                );
                found.extend(
                    paths
                        .into_iter()
                        .map(|path| difference(old, Mismatch::Field(path, "has changed".into()))),
                );
            }
        }
    }
    let added = after
        .objects
        .iter()
        .filter(|it| now.contains_key(&it.place()) && resources.contains(&it.resource));
    found.extend(added.map(|it| difference(it, Mismatch::Extra)));
    for (label, complaint) in &after.complaints {
        let Some((complaint, changes)) =
            complaint.as_ref().and_then(|it| Some((it, it.changes.as_ref()?)))
        else {
            continue;
        };
        let mismatch = Mismatch::Complaint(complaint.says.clone());
        let named = Vec::from_iter(changes.iter().map(|change| {
            let (object, what) = change.split_once(' ').unwrap_or((change, ""));
            (object.into(), Mismatch::Complaint(format!("{what}, as {label} shows")))
        }));
        let named = if named.is_empty() { vec![(label.clone(), mismatch)] } else { named };
        found.extend(named.into_iter().map(|(object, mismatch)| Difference {
            resource: label.clone(),
            object,
            mismatch,
        }));
    }
    found
}

/// It ends at the first list, or at the first map that has gone as a whole.
fn path(misfit: &Misfit<'_>, mut value: &serde_json::Value) -> String {
    let mut path = "$".to_owned();
    for segment in &misfit.path {
        let (Segment::Key(key), true) = (segment, value.is_object()) else { break };
        path += &format!(".{key}");
        value = &value[key];
    }
    path
}
