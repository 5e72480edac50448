//! Starts and stops the process of each played workload.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use shakedown_process::Command;
use tokio::net::TcpStream;

use super::player::{self, PlayReport, PlaySpec, Player};
use crate::Api;
use crate::fetch::{self, pod_path};
use crate::simulation::decide::lifecycle::{Played, completes};
use crate::views::{Metadata, Pod};

const POLL_INTERVAL: Duration = Duration::from_millis(40);

pub struct Players {
    api: Api,
    pub spec: OnceLock<PlaySpec>,
    state: Mutex<State>,
}

/// A played container that has sent a request.
pub struct Caller {
    /// As `RESOURCE/NAMESPACE/NAME`.
    pub workload: String,
    /// The container counts as busy until this is dropped.
    _in_flight: Arc<()>,
}

/// Workloads are named as `RESOURCE/NAMESPACE/NAME`.
#[derive(Default)]
struct State {
    players: BTreeMap<String, Player>,
    /// The reports of the players whose Pods are gone.
    past: BTreeMap<String, PlayReport>,
    /// The uids of the Pods that a newer one has taken over from.
    replaced: BTreeSet<String>,
    by_token: BTreeMap<String, String>,
    addresses: BTreeSet<String>,
    /// Each request that has no response yet holds a clone.
    in_flight: Arc<()>,
    is_shut_down: bool,
}

impl State {
    fn retire(&mut self, workload: &str) {
        if let Some(mut player) = self.players.remove(workload) {
            self.replaced.insert(player.pod.metadata.uid.clone());
            let report = player.report(self.past.get(workload));
            self.past.insert(workload.into(), PlayReport { failed_probe: None, ..report });
        }
    }

    fn has_request_in_flight(&self) -> bool {
        Arc::strong_count(&self.in_flight) > 1
    }

    fn should_take_over(&self, pod: &Pod) -> bool {
        let Some(player) = self.players.get(&pod.workload()) else { return !self.is_shut_down };
        let is_same_revision = ["pod-template-hash", "controller-revision-hash"]
            .iter()
            .all(|key| player.pod.metadata.labels.get(*key) == pod.metadata.labels.get(*key));
        let is_new = !pod.is_running() && !self.replaced.contains(&pod.metadata.uid);
        player.pod.metadata.uid != pod.metadata.uid
            && is_new
            && (completes(pod) || !is_same_revision)
    }
}

impl Players {
    pub fn new(api: Api) -> Self {
        Self { api, spec: OnceLock::new(), state: Mutex::default() }
    }

    fn command_for(&self, workload: &str) -> Option<(&Command, &PlaySpec)> {
        let spec = self.spec.get()?;
        let (_, command) = spec.commands.iter().find(|(played, _)| played.covers(workload))?;
        Some((command, spec))
    }

    pub fn plays(&self, workload: &str) -> bool {
        self.command_for(workload).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().players.is_empty()
    }

    /// Starts or polls the command for a Pod that has all that it needs. `None` if the Pod is not played.
    pub async fn play(
        &self,
        pod: &Pod,
        address: impl FnOnce() -> String,
    ) -> Result<Option<Played>> {
        let workload = pod.workload();
        let Some((command, spec)) = self.command_for(&workload) else { return Ok(None) };
        self.state.lock().addresses.insert(address());
        self.stop_orphans().await?;
        // The copy may be older than the Pod's deletion.
        if self.state.lock().should_take_over(pod)
            && self.reread(pod).await?.is_some_and(|current| !current.is_terminating())
        {
            let token = player::request_token(&self.api, pod).await?;
            self.state.lock().retire(&workload);
            self.state.lock().by_token.insert(token.clone(), workload.clone());
            let player = Player::start(&self.api, pod, command, &token, spec).await?;
            self.state.lock().players.insert(workload.clone(), player);
        }
        let owner = self.state.lock().players.get(&workload).map(|player| player.pod.clone());
        let Some(owner) = owner else { return Ok(Some(Played::Unready)) };
        let files = player::read_files(&self.api, &owner).await?;
        let failed_probe = player::failed_probe(&owner, &*spec.connect).await;

        let state = &mut *self.state.lock();
        let is_in_flight = state.has_request_in_flight();
        let Some(player) = state.players.get_mut(&workload) else {
            return Ok(Some(Played::Unready));
        };
        player.poll(files, failed_probe, completes(pod), is_in_flight).map(Some)
    }

    async fn reread(&self, pod: &Pod) -> Result<Option<Metadata>> {
        Ok(fetch::get::<Pod>(&self.api, &pod_path(pod)).await?.map(|pod| pod.metadata))
    }

    pub fn stop(&self, pod: &Pod) {
        let state = &mut *self.state.lock();
        let player = state.players.get(&pod.workload());
        if player.is_some_and(|player| player.pod.metadata.uid == pod.metadata.uid) {
            state.retire(&pod.workload());
        }
    }

    /// Ends each command whose Pod is gone, since a force-deleted Pod is never seen terminating.
    pub async fn stop_orphans(&self) -> Result<()> {
        let pods: Vec<_> =
            self.state.lock().players.values().map(|each| each.pod.clone()).collect();
        for pod in pods {
            if self.reread(&pod).await?.is_none_or(|current| current.uid != pod.metadata.uid) {
                self.stop(&pod);
            }
        }
        Ok(())
    }

    pub fn shut_down(&self) {
        let state = &mut *self.state.lock();
        state.is_shut_down = true;
        state.players.clear();
    }

    pub async fn restart_crashed(&self) -> Result<()> {
        for player in self.state.lock().players.values_mut() {
            if !completes(&player.pod) && player.process.has_crashed() {
                player.process.restart()?;
            }
        }
        self.wait_until_idle().await;
        Ok(())
    }

    /// Call this when the subject has written something that the players may react to.
    pub fn wake(&self) {
        for player in self.state.lock().players.values_mut() {
            player.process.wake();
        }
    }

    pub async fn wait_until_idle(&self) {
        let count_busy = || {
            let state = &mut *self.state.lock();
            let is_in_flight = state.has_request_in_flight();
            // `any` would not poll every process.
            let polls = state.players.values_mut().map(|each| each.process.is_busy(is_in_flight));
            polls.filter(|is_busy| *is_busy).count()
        };
        while count_busy() > 0 {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// The played container that has this `token`.
    pub fn authenticate(&self, token: &str) -> Option<Caller> {
        let state = self.state.lock();
        let workload = state.by_token.get(token)?.clone();
        Some(Caller { workload, _in_flight: state.in_flight.clone() })
    }

    pub fn tokens(&self) -> Vec<String> {
        self.state.lock().by_token.keys().cloned().collect()
    }

    pub fn reports(&self) -> BTreeMap<String, PlayReport> {
        let State { players, past, .. } = &mut *self.state.lock();
        let mut reports = past.clone();
        for (workload, player) in players {
            reports.insert(workload.clone(), player.report(past.get(workload)));
        }
        reports
    }

    /// Whether a Service selects a played Pod.
    pub async fn is_behind_service(&self, namespace: &str, name: &str) -> Result<bool> {
        if self.spec.get().is_none() {
            return Ok(false);
        }
        let service = fetch::service(&self.api, namespace, name).await?;
        let pods = fetch::pods(&self.api, namespace).await?;
        Ok(pods.iter().any(|pod| service.selects(pod) && self.plays(&pod.workload())))
    }

    /// `None` unless `target` is a played Pod.
    pub fn connect(&self, target: SocketAddr) -> Option<BoxFuture<'static, Result<TcpStream>>> {
        let spec = self.spec.get()?;
        let is_played = self.state.lock().addresses.contains(&target.ip().to_string());
        is_played.then(|| (spec.connect)(target.port()))
    }

    /// `container` is `NAMESPACE/POD/NAME`.
    pub fn log_of(&self, container: &str) -> String {
        let players = &self.state.lock().players;
        let owner = players.values().find(|Player { pod, .. }| {
            container.starts_with(&format!("{}/{}/", pod.metadata.namespace, pod.metadata.name))
        });
        owner.map(|player| player.process.output()).unwrap_or_default()
    }
}
