//! What the stand-ins of one run remember.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;
use shakedown_model::journal::ApiRequest;
use tokio::sync::watch;

use super::nodes::NodeSpec;
use super::object::{self, ServiceName};
use super::placement::Placements;
use super::play::Players;
use super::rights::PodAccounts;
use super::trust::Trust;
use crate::Api;

/// What the stand-ins must know of their cluster.
#[derive(Clone, Debug)]
pub struct SimulationSpec {
    /// The socket to which the server sends its calls to Services.
    pub(crate) egress: PathBuf,
    pub(crate) nodes: NodeSpec,
}

/// The stand-ins of one run.
pub struct Simulation {
    pub(super) api: Api,
    pub(super) spec: SimulationSpec,
    pub(super) memory: Mutex<Memory>,
    pub(super) players: Players,
    /// The watch and the tap both tend Pods.
    pub(super) turn: tokio::sync::Mutex<()>,
    /// Tells of each change to a workload, or to what the stand-ins tend.
    pub(super) changes: watch::Sender<()>,
}

#[derive(Default)]
pub(super) struct Memory {
    pub(super) report: PodReport,
    /// The last number of an address, by the object's uid.
    addresses: BTreeMap<String, usize>,
    pub(super) first_address: usize,
    pub(super) accounts: PodAccounts,
    /// Whether the subject has bound a role to anyone.
    pub(super) has_role_bindings: bool,
    pub(super) placements: Placements,
    /// When each version of a claim was first seen.
    pub(super) seen_claims: BTreeMap<String, Instant>,
    pub(super) trust: Trust,
    /// Services whose Pods are kept unready, by who asked for that.
    pub(super) unready: BTreeMap<String, Vec<ServiceName>>,
    /// Jobs and bare Pods that run until the subject has looked, each with its start and how often it has been read.
    pub(super) unseen_jobs: BTreeMap<String, (Instant, u32)>,
    /// The uids of the bare Pods that have been among those.
    pub(super) bare_pods: BTreeSet<String>,
    /// The CRDs whose objects the server makes without a pause.
    pub(super) aged_crds: BTreeSet<String>,
}

/// What the simulated Pods of a run were.
#[derive(Clone, Debug, Default)]
pub struct PodReport {
    /// The images of those that have started.
    pub images: BTreeSet<String>,
    /// What each that could not start is waiting for.
    pub waiting: BTreeMap<String, String>,
    /// The unusual labels and resources of the nodes that were added, by the workload that asked for them.
    pub unusual_nodes: BTreeMap<String, BTreeSet<String>>,
}

/// What a look at one object has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tended {
    Changed,
    /// A controller, the scheduler or a played container is about to act on it.
    Expected,
    Waiting,
    Steady,
}

impl Simulation {
    pub(super) fn new(api: &Api, spec: SimulationSpec) -> Self {
        Self {
            api: api.clone(),
            spec,
            memory: Mutex::default(),
            players: Players::default(),
            turn: Default::default(),
            changes: watch::Sender::new(()),
        }
    }

    /// How many nodes it has added.
    pub(crate) fn added_nodes(&self) -> usize {
        self.memory.lock().placements.added.len()
    }

    /// Takes in a write that has gone through.
    pub(crate) fn note_write(&self, request: &ApiRequest) {
        self.memory.lock().has_role_bindings |= request.resource.ends_with("rolebindings");
        if matches!(&*request.resource, "nodes" | "persistentvolumes" | "storageclasses") {
            self.memory.lock().placements.last_freed = Some(Instant::now());
        }
    }

    /// Keeps the Pods of these Services unready, until `holder` gives no Service.
    pub fn keep_unready(&self, holder: &str, services: Vec<ServiceName>) {
        let unready = &mut self.memory.lock().unready;
        unready.insert(holder.into(), services);
        unready.retain(|_, services| !services.is_empty());
    }

    /// Whether a Service leads to a ready Pod.
    pub async fn serves(&self, (namespace, name): &ServiceName) -> Result<bool> {
        object::is_served(&self.api, namespace, name).await
    }

    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// What its Pods have been so far.
    pub fn pods(&self) -> PodReport {
        self.memory.lock().report.clone()
    }

    /// Two numbers that end the address of this object, and of no other.
    pub(super) fn address_of(&self, object: &Value) -> (usize, usize) {
        let Memory { addresses, first_address, .. } = &mut *self.memory.lock();
        let next = *first_address + addresses.len();
        let number = *addresses.entry(object::meta(object, "uid").into()).or_insert(next);
        (number / 250, number % 250 + 2)
    }
}
