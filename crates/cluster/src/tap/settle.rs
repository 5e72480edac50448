//! Takes chance out of the races that nothing is forcing.
//!
//! A cluster needs some milliseconds to serve a new CRD, to give a new namespace its ServiceAccount
//! and to remove a deleted one. The subject's next request waits for that, so each race is either
//! always won or, where the reaction is held back, always lost.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use shakedown_model::journal::{ApiRequest, CRDS};
use shakedown_process::Stopwatch;

use super::{Call, Interceptor, Next, Reply};
use crate::simulation::{Reconciling, Simulation, is_reconciled};
use crate::{Api, Catalog, items, until};

const LIMIT: Duration = Duration::from_secs(120);
/// A controller may have reasons of its own to do nothing, so it is waited for no longer than this.
const PATIENCE_WITH_CONTROLLERS: Duration = Duration::from_secs(30);

/// Something that the cluster does by itself after a write, for the object of this name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reaction {
    ServeCrd(String),
    AddServiceAccount(String),
    RemoveNamespace(String),
    /// All that controllers and simulated Pods do for `RESOURCE/NAMESPACE/NAME`.
    Reconcile(String),
}

type Filter<'a> = dyn Fn(&Reaction) -> bool + Sync + 'a;

/// The reactions that are under way.
pub struct Settling {
    api: Api,
    has_controllers: bool,
    simulation: Option<Arc<Simulation>>,
    added_time: Stopwatch,
    state: Mutex<Backlog>,
    /// One request does the polling while the others queue.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Backlog {
    /// With the path of the object that was written.
    begun: BTreeMap<Reaction, String>,
    pending: BTreeSet<Reaction>,
    held: BTreeSet<Reaction>,
    /// Those that any change may set going again.
    blocked: BTreeSet<Reaction>,
    first_looks: BTreeMap<Reaction, Instant>,
}

impl Backlog {
    fn is_over(&mut self, reaction: &Reaction, progress: Reconciling) -> bool {
        let first_look = *self.first_looks.entry(reaction.clone()).or_insert_with(Instant::now);
        match progress {
            Reconciling::UnderWay if first_look.elapsed() < PATIENCE_WITH_CONTROLLERS => {
                return false;
            }
            Reconciling::UnderWay => tracing::debug!(?reaction, "no longer waiting"),
            Reconciling::Done => self.pending.append(&mut self.blocked),
            Reconciling::Blocked => _ = self.blocked.insert(reaction.clone()),
        }
        self.first_looks.remove(reaction);
        true
    }
}

impl Settling {
    pub(super) fn new(
        api: Api,
        has_controllers: bool,
        simulation: Option<Arc<Simulation>>,
        added_time: Stopwatch,
    ) -> Self {
        let (state, turn) = Default::default();
        Self { api, has_controllers, simulation, added_time, state, turn }
    }

    /// Says that the readiness of any Pod may have changed.
    pub fn look_again(&self) {
        let Backlog { begun, pending, .. } = &mut *self.state();
        pending.extend(begun.keys().filter(|it| matches!(it, Reaction::Reconcile(_))).cloned());
    }

    /// Says that this reaction is kept from happening, so that nothing waits for it.
    pub fn hold(&self, reaction: Reaction) {
        self.state().held.insert(reaction);
    }

    /// Undoes [`Self::hold`].
    pub fn resume(&self, reaction: Reaction) {
        let mut state = self.state();
        state.held.remove(&reaction);
        if state.begun.contains_key(&reaction) {
            state.pending.insert(reaction);
        }
    }

    /// Waits until every reaction has happened or is held.
    pub async fn wait(&self) -> Result<()> {
        self.wait_for(&|_| true).await
    }

    async fn wait_for(&self, matters: &Filter<'_>) -> Result<()> {
        let _added = self.added_time.start();
        until("the cluster to catch up with the subject", LIMIT, || self.catch_up(matters)).await
    }

    fn note(&self, request: &ApiRequest) {
        let name = request.object_name().to_owned();
        if self.simulation.is_some() && request.changed_an_object() {
            let Backlog { begun, pending, blocked, .. } = &mut *self.state();
            pending.append(blocked);
            if is_reconciled(request) && !name.is_empty() {
                let reaction = Reaction::Reconcile(request.place());
                begun.insert(reaction.clone(), Api::path_of(request));
                pending.insert(reaction);
            }
        }
        let reaction = match (request.resource.as_str(), request.verb.as_str(), request.status) {
            _ if !request.is_write() || name.is_empty() => return,
            (CRDS, _, 201) => Reaction::ServeCrd(name),
            ("namespaces", _, 201) if self.has_controllers => Reaction::AddServiceAccount(name),
            ("namespaces", "delete", 200 | 202) if self.has_controllers => {
                Reaction::RemoveNamespace(name)
            }
            _ => return,
        };
        let mut state = self.state();
        state.begun.insert(reaction.clone(), Api::path_of(request));
        state.pending.insert(reaction);
    }

    async fn wait_before(&self, request: &ApiRequest) -> Result<()> {
        let matters = |reaction: &Reaction| can_tell(request, reaction);
        let is_due = self.state().pending.iter().any(matters);
        if is_due { self.wait_for(&matters).await } else { Ok(()) }
    }

    async fn catch_up(&self, matters: &Filter<'_>) -> Result<bool> {
        let _turn = self.turn.lock().await;
        let mut discovery = None;
        loop {
            let next = {
                let Backlog { begun, pending, held, .. } = &mut *self.state();
                pending.retain(|reaction| !held.contains(reaction));
                pending
                    .iter()
                    .find(|it| matters(it))
                    .map(|reaction| (reaction.clone(), begun[reaction].clone()))
            };
            let Some((reaction, path)) = next else { return Ok(true) };
            if let (Reaction::Reconcile(target), Some(simulation)) = (&reaction, &self.simulation) {
                let progress = simulation.progress(target, &path).await?;
                if !self.state().is_over(&reaction, progress) {
                    return Ok(false);
                }
            } else if let Some(object) = self.api.get(&path).await?
                && !self.has_happened(&reaction, &path, &object, &mut discovery).await?
            {
                return Ok(false);
            }
            self.state().pending.remove(&reaction);
        }
    }

    async fn has_happened(
        &self,
        reaction: &Reaction,
        path: &str,
        object: &Value,
        discovery: &mut Option<Catalog>,
    ) -> Result<bool> {
        let is_going = !object["metadata"]["deletionTimestamp"].is_null();
        Ok(match reaction {
            Reaction::ServeCrd(_)
                if is_going || Api::condition(object, "NamesAccepted") == Some(false) =>
            {
                true
            }
            Reaction::ServeCrd(_) => {
                Api::condition(object, "Established") == Some(true)
                    && self.is_served(object, discovery).await?
            }
            Reaction::Reconcile(_) => true,
            Reaction::AddServiceAccount(_) => {
                is_going
                    || self.api.get(&format!("{path}/serviceaccounts/default")).await?.is_some()
            }
            // Any condition means that the controller has tried, and that something is in its way.
            Reaction::RemoveNamespace(_) => {
                !is_going || items(&object["status"]["conditions"]).any(|it| it["status"] == "True")
            }
        })
    }

    async fn is_served(&self, crd: &Value, discovery: &mut Option<Catalog>) -> Result<bool> {
        let spec = &crd["spec"];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (group, plural) = (text(&spec["group"]), text(&spec["names"]["plural"]));
        let catalog = match discovery {
            Some(catalog) => catalog,
            None => discovery.insert(self.api.catalog().await?),
        };
        for version in items(&spec["versions"]).filter(|version| version["served"] == true) {
            if !catalog.lists_resource(&group, &text(&version["name"]), &plural).await {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn state(&self) -> MutexGuard<'_, Backlog> {
        self.state.lock()
    }
}

#[async_trait]
impl Interceptor for Settling {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        self.wait_before(&call.request).await?;
        let reply = next.run(call).await?;
        self.note(&call.answered(&reply));
        Ok(reply)
    }
}

/// Whether a request could go wrong for coming before `reaction`.
fn can_tell(request: &ApiRequest, reaction: &Reaction) -> bool {
    let names = |name: &String| request.name.is_empty() || request.name == *name;
    match reaction {
        // A run of new CRDs is waited for once, at its end.
        Reaction::ServeCrd(name) => request.resource != CRDS || names(name),
        Reaction::AddServiceAccount(_) => true,
        Reaction::Reconcile(_) if request.verb == "delete" => false,
        Reaction::Reconcile(target) if target.starts_with("jobs/") => request.resource != "jobs",
        Reaction::Reconcile(_) => true,
        // A real namespace lingers for seconds, in which its objects can still be read and deleted.
        Reaction::RemoveNamespace(_) if request.verb == "delete" => false,
        Reaction::RemoveNamespace(name) if request.resource == "namespaces" => names(name),
        Reaction::RemoveNamespace(name) => {
            request.namespace == *name
                && (request.verb == "create" || request.detail.is_server_side_apply)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("DELETE /api/v1/namespaces/app/configmaps/a", false)]
    #[case("GET /api/v1/namespaces/app/configmaps/a", false)]
    #[case("GET /apis", false)]
    #[case("GET /api/v1/namespaces/other", false)]
    #[case("GET /api/v1/namespaces/app", true)]
    #[case("POST /api/v1/namespaces/app/configmaps", true)]
    fn a_deleted_namespace_is_gone_before(#[case] line: &str, #[case] is_gone: bool) {
        let request = crate::tap::made_up(line, "").request;
        assert_eq!(can_tell(&request, &Reaction::RemoveNamespace("app".into())), is_gone);
    }
}
