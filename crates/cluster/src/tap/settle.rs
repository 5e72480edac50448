//! Takes chance out of the races that no fault is forcing.
//!
//! A cluster needs some milliseconds to serve a new CRD, to give a new namespace its ServiceAccount
//! and to remove a deleted one. The subject's next request waits for that, so each race is either
//! always won or, where a fault holds the change back, always lost.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use http::Method;
use serde_json::Value;
use shakedown_model::journal::{ApiRequest, CRDS};

use crate::{Api, items, until};

const LIMIT: Duration = Duration::from_secs(120);

/// Something that the cluster does by itself after a write, for the object of this name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    ServeCrd(String),
    AddServiceAccount(String),
    RemoveNamespace(String),
}

/// The changes that are under way.
pub struct Settling {
    api: Api,
    has_controllers: bool,
    state: Mutex<State>,
    /// One request does the polling while the others queue.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// With the path of the object that was written.
    begun: BTreeMap<Change, String>,
    pending: BTreeSet<Change>,
    held: BTreeSet<Change>,
}

impl Settling {
    pub(super) fn new(api: Api, has_controllers: bool) -> Self {
        Self { api, has_controllers, state: Mutex::default(), turn: Default::default() }
    }

    /// Says that a fault keeps this change from happening, so that nothing waits for it.
    pub fn hold(&self, change: Change) {
        self.state().held.insert(change);
    }

    /// Undoes [`Self::hold`].
    pub fn resume(&self, change: Change) {
        let mut state = self.state();
        state.held.remove(&change);
        if state.begun.contains_key(&change) {
            state.pending.insert(change);
        }
    }

    /// Waits until every change has happened or is held.
    pub async fn wait(&self) -> Result<()> {
        let _turn = self.turn.lock().await;
        until("the cluster to catch up with the subject", LIMIT, || self.catch_up()).await
    }

    pub(super) fn note(&self, request: &ApiRequest) {
        let name = request.name.clone();
        let change = match (request.resource.as_str(), request.verb.as_str(), request.status) {
            _ if !request.is_write() || name.is_empty() => return,
            (CRDS, _, 201) => Change::ServeCrd(name),
            ("namespaces", _, 201) if self.has_controllers => Change::AddServiceAccount(name),
            ("namespaces", "delete", 200 | 202) if self.has_controllers => {
                Change::RemoveNamespace(name)
            }
            _ => return,
        };
        let mut state = self.state();
        state.begun.insert(change.clone(), Api::path_of(request));
        state.pending.insert(change);
    }

    pub(super) async fn wait_before(&self, request: &ApiRequest) -> Result<()> {
        let can_tell = {
            let pending = &self.state().pending;
            // A run of new CRDs is waited for once, at its end.
            let is_other_crd = request.resource == CRDS
                && !request.name.is_empty()
                && !pending.contains(&Change::ServeCrd(request.name.clone()));
            !pending.is_empty() && !is_other_crd
        };
        if can_tell { self.wait().await } else { Ok(()) }
    }

    async fn catch_up(&self) -> Result<bool> {
        let mut discovery = None;
        loop {
            let next = {
                let State { begun, pending, held } = &mut *self.state();
                pending.retain(|change| !held.contains(change));
                pending.first().map(|change| (change.clone(), begun[change].clone()))
            };
            let Some((change, path)) = next else { return Ok(true) };
            if let Some(object) = self.api.get(&path).await?
                && !self.has_happened(&change, &path, &object, &mut discovery).await?
            {
                return Ok(false);
            }
            self.state().pending.remove(&change);
        }
    }

    async fn has_happened(
        &self,
        change: &Change,
        path: &str,
        object: &Value,
        discovery: &mut Option<Value>,
    ) -> Result<bool> {
        let is_going = !object["metadata"]["deletionTimestamp"].is_null();
        Ok(match change {
            Change::ServeCrd(_)
                if is_going || Api::condition(object, "NamesAccepted") == Some(false) =>
            {
                true
            }
            Change::ServeCrd(_) => {
                Api::condition(object, "Established") == Some(true)
                    && self.is_served(object, discovery).await?
            }
            Change::AddServiceAccount(_) => {
                is_going
                    || self.api.get(&format!("{path}/serviceaccounts/default")).await?.is_some()
            }
            // Any condition means that the controller has tried, and that something is in its way.
            Change::RemoveNamespace(_) => {
                !is_going || items(&object["status"]["conditions"]).any(|it| it["status"] == "True")
            }
        })
    }

    async fn is_served(&self, crd: &Value, discovery: &mut Option<Value>) -> Result<bool> {
        let spec = &crd["spec"];
        let (group, plural) =
            (spec["group"].as_str().unwrap_or_default(), &spec["names"]["plural"]);
        let all = match discovery {
            Some(all) => all,
            None => discovery.insert(self.api.discovery().await?),
        };
        for version in items(&spec["versions"]).filter(|version| version["served"] == true) {
            let name = version["name"].as_str().unwrap_or_default();
            let groups = items(&all["items"]).chain(items(&all["groups"]));
            let mut versions = groups
                .filter(|it| it["metadata"]["name"] == group || it["name"] == group)
                .flat_map(|it| items(&it["versions"]));
            let Some(listed) = versions.find(|it| it["version"] == name) else { return Ok(false) };
            let served = if all["items"].is_array() {
                items(&listed["resources"]).any(|it| it["resource"] == *plural)
            } else {
                let one = self.api.send(Method::GET, &Api::root(group, name), None).await?.1;
                items(&one["resources"]).any(|it| it["name"] == *plural)
            };
            if !served {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
