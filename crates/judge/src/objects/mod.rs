//! The objects that rules read: those of a record, or rendered manifests laid over one.
//!
//! An object is parsed when a rule first looks at it, so building the index costs little.

mod doubts;
mod manifests;
mod pods;
mod rights;
mod scaling;
mod selector;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
pub use manifests::id_of;
use pods::POD_SOURCES;
pub use rights::{BINDINGS, Binding, ROLES};
pub use scaling::{Autoscaler, BUDGETS, BudgetSpec};
pub use selector::Selector;
use serde::de::DeserializeOwned;
use serde_json::Value;
use shakedown_model::journal::{ApiRequest, written};
use shakedown_model::object::ObjectRef;

use crate::views::{Labels, Metadata, Pod, view};
use crate::{Record, Violation, inventory};

pub const SERVICES: &str = "services";
const ACCOUNTS: &str = "serviceaccounts";

/// A set of objects, indexed by resource.
#[derive(Default)]
pub struct Objects<'a> {
    by_resource: IndexMap<String, Vec<Object<'a>>>,
    /// What the set was read from.
    inventory: Option<&'a inventory::Inventory>,
    /// Whether the command stopped before its end.
    ended_early: bool,
    grants: OnceCell<Vec<rights::Grant>>,
}

/// Who has created an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// The subject. Rules report only these objects.
    Subject,
    Setup,
    /// The cluster's bootstrap, a controller or a container.
    Cluster,
}

pub struct Object<'a> {
    pub id: ObjectRef,
    origin: Origin,
    /// Whether it has been deleted since it was written, as a hook is.
    is_gone: bool,
    /// Whether the subject's manifest has `spec.replicas`. The server fills it in otherwise.
    pub sets_replicas: bool,
    /// Whether only some of its fields are known.
    is_partial: bool,
    /// The subject's first write.
    request: Option<&'a ApiRequest>,
    source: Source<'a>,
    value: OnceCell<Cow<'a, Value>>,
    pod: OnceCell<Pod>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Inventory(&'a inventory::Object),
    /// The request log's copy, if it has one.
    Log(Option<&'a Value>),
    Manifest(&'a Value),
}

/// What a reference points at.
pub enum Lookup<'set, 'a> {
    Found(&'set Object<'a>),
    Absent,
    /// The resource was not read, or the object's fields were not.
    Unknown,
}

impl<'a> Objects<'a> {
    /// The objects at the end of `run`, and those that it created and deleted. `None` if the cluster was not read.
    pub fn of(run: &'a Record) -> Option<Self> {
        let inventory = run.inventory.as_ref()?;
        let mut created = IndexMap::new();
        for request in run.requests().filter(|request| request.changed_an_object()) {
            if request.created() {
                created.insert(request.object(), request);
            }
        }
        let mut first_writes = HashMap::new();
        let mut with_replicas = HashSet::new();
        for request in run.own_requests() {
            if request.changed_an_object() && request.verb != "delete" {
                first_writes.entry(request.object()).or_insert(request);
                with_replicas.extend(request.detail.sets_replicas.then(|| request.object()));
            }
        }
        let object = |id: &ObjectRef, source| {
            let request = first_writes.get(id).copied();
            let origin = match (created.contains_key(id), request) {
                (true, Some(_)) => Origin::Subject,
                (true, None) => Origin::Setup,
                (false, _) => Origin::Cluster,
            };
            let sets_replicas = with_replicas.contains(id);
            Object { request, sets_replicas, ..Object::new(id.clone(), origin, source) }
        };

        let mut objects = Self {
            inventory: Some(inventory),
            ended_early: !run.summary.passed,
            ..Self::default()
        };
        let mut present = HashSet::new();
        for stored in inventory.objects.iter().filter(|stored| !stored.is_terminating) {
            present.insert(&stored.id);
            let is_partial = stored.is_written && !created.contains_key(&stored.id);
            objects.add(Object { is_partial, ..object(&stored.id, Source::Inventory(stored)) });
        }
        let copies: HashMap<_, _> = written::objects(&run.journal)
            .into_iter()
            .map(|written| (written.request.object(), written.object))
            .collect();
        for id in created.keys().filter(|id| !present.contains(id)) {
            let copy = copies.get(id).copied();
            let is_partial = copy.is_none();
            objects.add(Object { is_gone: true, is_partial, ..object(id, Source::Log(copy)) });
        }
        Some(objects)
    }

    fn add(&mut self, object: Object<'a>) {
        let resource = current_name(&object.id.resource).to_owned();
        self.by_resource.entry(resource).or_default().push(object);
    }

    /// Every object of a resource, which is named with its group: `deployments.apps`.
    pub fn all(&self, resource: &str) -> impl Iterator<Item = &Object<'a>> + use<'_, 'a> {
        self.by_resource.get(resource).into_iter().flatten()
    }

    /// The objects of a resource that the subject has left in the cluster.
    pub fn own(&self, resource: &str) -> impl Iterator<Item = &Object<'a>> + use<'_, 'a> {
        self.all(resource).filter(|object| object.origin == Origin::Subject && !object.is_gone)
    }

    /// Whether an object of this built-in resource that is not in the set is known not to exist.
    pub fn has_read(&self, resource: &str) -> bool {
        self.inventory.is_some_and(|inventory| inventory.has_read(resource))
    }

    pub fn get(&self, id: &ObjectRef) -> Lookup<'_, 'a> {
        let is_named =
            |object: &&Object<'_>| object.id.name == id.name && object.id.namespace == id.namespace;
        match self.all(&id.resource).find(is_named) {
            Some(object) if !object.is_partial => Lookup::Found(object),
            None if self.has_read(&id.resource) => Lookup::Absent,
            _ => Lookup::Unknown,
        }
    }
}

impl<'a> Object<'a> {
    fn new(id: ObjectRef, origin: Origin, source: Source<'a>) -> Self {
        Self {
            id,
            origin,
            is_gone: false,
            sets_replicas: false,
            is_partial: false,
            request: None,
            source,
            value: OnceCell::new(),
            pod: OnceCell::new(),
        }
    }

    fn value(&self) -> &Value {
        self.value.get_or_init(|| match self.source {
            Source::Inventory(stored) => Cow::Owned(stored.fields()),
            Source::Log(copy) => copy.map(Cow::Borrowed).unwrap_or_default(),
            Source::Manifest(manifest) => Cow::Owned(manifests::as_stored(manifest)),
        })
    }

    /// The whole object as a [view](crate::views).
    pub fn view<T: DeserializeOwned + Default>(&self) -> T {
        view(self.value())
    }

    /// The object's `spec` as a [view](crate::views).
    pub fn spec<T: DeserializeOwned + Default>(&self) -> T {
        view(&self.value()["spec"])
    }

    pub fn labels(&self) -> Labels {
        match self.source {
            Source::Inventory(stored) => stored.labels.clone(),
            _ => Metadata::of(self.value()).labels,
        }
    }

    /// Whether the subject or its setup has created it.
    pub fn is_installed(&self) -> bool {
        self.origin != Origin::Cluster
    }

    /// Whether a controller has created it for another object.
    fn is_derived(&self) -> bool {
        self.origin == Origin::Cluster
            && matches!(self.source, Source::Inventory(stored) if stored.has_owner)
    }

    /// Its id, with `*` in place of a generated name.
    fn stable_id(&self) -> ObjectRef {
        self.request.map_or_else(|| self.id.clone(), ApiRequest::stable_object)
    }

    /// The object of `resource` with this name, in this object's namespace.
    pub fn neighbour(&self, resource: &str, name: &str) -> ObjectRef {
        ObjectRef::new(resource, &self.id.namespace, name)
    }

    /// A violation by this object. `detail` distinguishes it from others with the same cause, and `predicate` follows the object's name.
    pub fn violation(&self, cause: &str, detail: &str, predicate: &str, fix: &str) -> Violation {
        let id = self.stable_id();
        let violation = Violation::new(cause, format!("{id} {predicate}"), fix);
        Violation {
            object: Some(id),
            container: detail.into(),
            request: self.request.cloned(),
            ..violation
        }
    }
}

/// Servers before 1.22 also serve some resources in the group `extensions`.
fn current_name(resource: &str) -> &str {
    match resource {
        "daemonsets.extensions" => "daemonsets.apps",
        "deployments.extensions" => "deployments.apps",
        "ingresses.extensions" => "ingresses.networking.k8s.io",
        "replicasets.extensions" => "replicasets.apps",
        _ => resource,
    }
}
