//! Reads from the server the objects that a run has written.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};
use shakedown_cluster::Api;
use shakedown_model::journal::{Answer, ApiRequest, CRDS, Entry, inventory};
use shakedown_model::pattern::fits;

use super::{managers, own_fields};
use crate::habits::HABITS;

/// An object that is there at the end.
#[derive(Clone, Debug)]
pub struct Leftover {
    /// With its group.
    pub resource: String,
    pub object: Value,
}

impl Leftover {
    pub fn place(&self) -> (&str, &str, &str) {
        let text = |key| self.object["metadata"][key].as_str().unwrap_or_default();
        (&self.resource, text("namespace"), text("name"))
    }
}

/// What a run has left, in the order of its writes.
#[derive(Clone, Debug, Default)]
pub struct EndState {
    pub objects: Vec<Leftover>,
    /// Resources that the server could not list, such as those of a backend that is down.
    pub unreadable: BTreeSet<String>,
    pub complaints: Complaints,
}

/// What each inspection of a tool's own state has found wrong, if anything.
pub type Complaints = BTreeMap<String, Option<String>>;

impl EndState {
    /// Reads each object that this run or its `control` has written.
    pub async fn read(api: &Api, journal: &[Entry], control: &[Entry]) -> Result<Self> {
        let writes = || {
            control.iter().chain(journal).filter_map(Entry::api).filter(|it| it.changed_an_object())
        };
        let places: IndexSet<_> = writes()
            .map(|it| (it.qualified_resource(), &*it.namespace, it.object_name()))
            .collect();
        let mut resources = IndexMap::<_, &ApiRequest>::new();
        writes().for_each(|it| _ = resources.entry(it.qualified_resource()).or_insert(it));

        let (mut state, mut going, managers) =
            (Self::default(), BTreeSet::new(), managers(journal));
        for (resource, request) in resources {
            let Ok(objects) = api.all_like(request).await else {
                state.unreadable.insert(resource);
                continue;
            };
            for object in objects {
                let leftover = Leftover { resource: resource.clone(), object };
                let (_, namespace, name) = leftover.place();
                if !leftover.object["metadata"]["deletionTimestamp"].is_null() {
                    going.insert((request.resource.clone(), name.to_owned()));
                } else if places.contains(&(resource.clone(), namespace, name)) {
                    state.objects.push(leftover);
                }
            }
        }
        state.objects.retain(|it| {
            let (resource, namespace, _) = it.place();
            let holders = [("namespaces", namespace), (CRDS, resource)];
            !holders
                .into_iter()
                .any(|(resource, name)| going.contains(&(resource.into(), name.into())))
        });
        state.objects.sort_by_cached_key(|it| {
            let (resource, namespace, name) = it.place();
            places.get_index_of(&(resource.to_owned(), namespace, name))
        });
        state.objects.iter_mut().for_each(|it| it.object = own_fields(it.object.take(), &managers));
        state.sum_up_histories();
        state.objects.extend(pushes(journal));
        Ok(state)
    }

    /// A second try adds to a tool's history, which is no difference so long as it ends well.
    fn sum_up_histories(&mut self) {
        for history in &HABITS.histories {
            let is_part = |it: &mut Leftover| {
                let label = format!("{}/{}", it.resource, it.place().2);
                history.objects.iter().any(|pattern| fits(pattern, &label))
            };
            let label = |it: &Leftover, key: &str| {
                it.object["metadata"]["labels"][key].as_str().unwrap_or_default().to_owned()
            };
            let mut parts: Vec<_> = self.objects.extract_if(.., is_part).collect();
            parts.sort_by_cached_key(|it| label(it, &history.order).parse::<u64>().ok());
            let newest: BTreeMap<_, _> =
                parts.iter().map(|it| ((it.place().1, label(it, &history.series)), it)).collect();
            self.objects.extend(newest.into_iter().map(|((namespace, name), it)| Leftover {
                resource: history.shown_as.clone(),
                object: json!({"metadata": {"namespace": namespace, "name": name}, &history.says: label(it, &history.says)}),
            }));
        }
    }
}

fn pushes(journal: &[Entry]) -> impl Iterator<Item = Leftover> {
    let pushes = journal.iter().filter_map(Entry::registry);
    let pushes = pushes.filter(|it| it.method == "PUT" && it.answer == Answer::Status(201));
    let names = pushes.filter_map(|it| {
        let (repository, reference) = it.path.strip_prefix("/v2")?.rsplit_once("/manifests/")?;
        Some(format!("{}{repository}:{reference}", it.host))
    });
    let image = |name| Leftover {
        resource: inventory::IMAGES.into(),
        object: json!({"metadata": {"name": name}}),
    };
    names.collect::<BTreeSet<_>>().into_iter().map(image)
}
