//! What `helm upgrade` leaves alone by design, which no change to a chart could make it touch.

use indexmap::IndexSet;
use shakedown_model::journal::CRDS;

use crate::inventory::{Difference, Mismatch, Object};
use crate::{Examination, Record};

/// Helm puts this on every object that comes from a template.
const RELEASE_ANNOTATION: &str = "meta.helm.sh/release-name";

/// Takes those differences between a fresh install and an upgrade out of `differences`, and returns them as notes.
pub(crate) fn excuse(
    differences: &mut Vec<Difference>,
    control: &Record,
    upgrade: &Record,
) -> Option<Examination> {
    let inventories = || control.inventory.iter().chain(&upgrade.inventory);
    let mut notes = IndexSet::new();
    for object in inventories().flat_map(|inventory| &inventory.objects) {
        let label = object.id.to_string();
        let is_its = |difference: &Difference| difference.object == object.id;
        let Some(difference) = differences.iter().find(|difference| is_its(difference)) else {
            continue;
        };
        let is_deleted = upgrade
            .own_requests()
            .any(|request| request.verb == "delete" && request.object() == object.id);
        if object.is_kept && difference.mismatch == Mismatch::Extra {
            notes.insert(format!("The chart no longer has {label}, and an upgrade keeps it, because of its resource policy."));
        } else if is_from_crds_directory(object) && !is_deleted {
            notes.insert(format!("An upgrade does not create, change or remove {label}, because it is in `crds/`. Tell your users to apply the new CRDs first."));
        } else {
            continue;
        }
        differences.retain(|difference| !is_its(difference));
    }
    let examination = Examination::new("what Helm leaves alone does not break the chart");
    (!notes.is_empty()).then(|| Examination { notes: notes.into_iter().collect(), ..examination })
}

fn is_from_crds_directory(object: &Object) -> bool {
    object.id.plural() == CRDS
        && object.fields()["metadata"]["annotations"][RELEASE_ANNOTATION].is_null()
}
