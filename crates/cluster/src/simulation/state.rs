//! What the stand-ins of one run remember.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

use super::object::{self, ServiceName};
use crate::Api;

/// A group and a resource.
pub(super) type GroupResource<'a> = (&'a str, &'a str);

/// The stand-ins of one run.
pub struct Simulation {
    pub(super) api: Api,
    pub(super) memory: Mutex<Memory>,
    /// The watch and the tap both tend Pods.
    pub(super) turn: tokio::sync::Mutex<()>,
    /// Tells of each change to a workload, or to what the stand-ins tend.
    pub(super) changes: watch::Sender<()>,
}

#[derive(Default)]
pub(super) struct Memory {
    pub(super) report: PodReport,
    /// The last number of an address, by the object's uid.
    pub(super) addresses: BTreeMap<String, usize>,
    pub(super) accounts: PodAccounts,
    /// Services whose Pods are kept unready, by who asked for that.
    pub(super) unready: BTreeMap<String, Vec<ServiceName>>,
    /// Jobs that run until the subject has looked, each with its start and how often it has been read.
    pub(super) unseen_jobs: BTreeMap<String, (Instant, u32)>,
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
}

/// What a look at one object has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tended {
    Changed,
    Waiting,
    Steady,
}

#[derive(Default)]
pub(super) struct PodAccounts {
    /// The workload, the namespace and the ServiceAccount of each Pod that has started.
    pub(super) started: BTreeSet<(String, String, String)>,
    /// The resources and namespaces of Pods that have ended, since a hook's rights go with it.
    pub(super) past_rights: BTreeSet<(GroupResource<'static>, String)>,
}

impl Simulation {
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
        let addresses = &mut self.memory.lock().addresses;
        let next = addresses.len();
        let number = *addresses.entry(object::meta(object, "uid").into()).or_insert(next);
        (number / 250, number % 250 + 2)
    }
}
