//! Runs commands of the user's in place of containers.
//!
//! A workload has one process, whatever its replicas. That belongs to its newest Pod, and every Pod's address leads to it.

mod container;
mod player;
mod players;
mod process;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::future::BoxFuture;
use serde_json::Value;
use shakedown_model::play::Workload;
use shakedown_process::{Command, Ending};
use tokio::net::TcpStream;

use self::container::Container;
use self::player::{Player, failed_probe};
pub(super) use self::players::Players;
use self::players::{State, report};
use super::kubelet::ends;
use super::object::{core_path, is_going, list, meta, path_of, selects, workload_of};
use super::state::Simulation;

const BETWEEN_LOOKS: Duration = Duration::from_millis(40);

/// Connects to a port of the loopback on which the commands listen.
pub type Connect = dyn Fn(u16) -> BoxFuture<'static, Result<TcpStream>> + Send + Sync;

/// The commands, and where they run.
pub struct PlaySpec {
    pub commands: Vec<(Workload, Command)>,
    pub tap: SocketAddr,
    /// One that the commands can write to.
    pub folder: PathBuf,
    pub connect: Box<Connect>,
}

/// What a played container is doing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Status {
    /// It has yet to finish starting.
    Busy,
    Unready,
    Ready,
    Ended(i32),
}

/// What has become of a played workload.
#[derive(Clone, Debug, Default)]
pub struct PlayReport {
    /// What its latest process has printed.
    pub output: String,
    pub ending: Option<Ending>,
    /// How each process that crashed has ended, and what it printed.
    pub crashes: Vec<(Ending, String)>,
    /// The port of a readiness probe that it fails.
    pub failed_probe: Option<u16>,
    /// Whether it has used rights that no manifest gave it.
    pub has_assumed_rights: bool,
}

/// A played container that has sent a request.
pub(crate) struct Caller {
    /// As `RESOURCE/NAMESPACE/NAME`.
    pub workload: String,
    /// Its ServiceAccount's user, if that is to be taken to have every right.
    pub assumed_user: Option<String>,
    /// It counts as busy until this is dropped.
    _asking: Arc<()>,
}

impl Simulation {
    /// From now on, these commands play their workloads.
    pub fn start_playing(&self, spec: PlaySpec) {
        self.players.spec.get_or_init(|| spec);
    }

    /// Each workload that has been played, as `RESOURCE/NAMESPACE/NAME`.
    pub fn played(&self) -> BTreeMap<String, PlayReport> {
        let State { players, past, with_assumed_rights, .. } = &mut *self.players.state.lock();
        let mut reports = past.clone();
        reports.extend(
            players.iter_mut().map(|(name, it)| (name.clone(), report(it, past.get(name)))),
        );
        for (workload, report) in &mut reports {
            report.has_assumed_rights = with_assumed_rights.contains(workload);
        }
        reports
    }

    /// Ends every command, and starts no other.
    pub fn stop_playing(&self) {
        let state = &mut *self.players.state.lock();
        state.is_over = true;
        state.players.clear();
    }

    /// The tokens that the commands have been given.
    pub fn tokens(&self) -> Vec<String> {
        self.players.state.lock().by_token.keys().cloned().collect()
    }

    /// Gives each command that has crashed one more try, and waits for what comes of it.
    pub async fn restart_crashed(&self) -> Result<()> {
        for player in self.players.state.lock().players.values_mut() {
            if !ends(&player.pod) && player.process.has_crashed() {
                player.process.restart()?;
            }
        }
        self.until_players_are_idle().await;
        Ok(())
    }

    pub(crate) fn plays(&self, workload: &str) -> bool {
        self.players.command_for(workload).is_some()
    }

    pub(crate) fn has_players(&self) -> bool {
        !self.players.state.lock().players.is_empty()
    }

    /// The played container whose `token` this is.
    ///
    /// An installer that names no account and binds no role leaves the rights to its cluster, so they are assumed.
    pub(crate) fn player_with(&self, token: &str) -> Option<Caller> {
        let has_bindings = self.memory.lock().has_role_bindings;
        let state = &mut *self.players.state.lock();
        let workload = state.by_token.get(token)?.clone();
        let pod = state.players.get(&workload).map(|it| &it.pod);
        let unbound =
            pod.filter(|it| !has_bindings && it["spec"]["serviceAccountName"] == "default");
        let assumed_user =
            unbound.map(|it| format!("system:serviceaccount:{}:default", meta(it, "namespace")));
        if assumed_user.is_some() {
            state.with_assumed_rights.insert(workload.clone());
        }
        Some(Caller { workload, assumed_user, _asking: state.asking.clone() })
    }

    /// Says that the subject has written what they may react to.
    pub(crate) fn wake_players(&self) {
        self.players.state.lock().players.values_mut().for_each(|it| it.process.wake());
    }

    /// Ends each command whose Pod has gone, since one that is deleted by force is never seen to be going.
    pub(crate) async fn stop_players_without_pods(&self) -> Result<()> {
        let pods =
            Vec::from_iter(self.players.state.lock().players.values().map(|it| it.pod.clone()));
        for pod in pods {
            let now = self.api.get(&path_of("pods", &pod)).await?.unwrap_or_default();
            if meta(&now, "uid") != meta(&pod, "uid") {
                self.players.stop(&pod);
            }
        }
        Ok(())
    }

    pub(crate) async fn until_players_are_idle(&self) {
        let is_one_busy = || {
            let state = &mut *self.players.state.lock();
            let is_asking = state.is_asking();
            // Every one must have its look.
            let busy =
                Vec::from_iter(state.players.values_mut().map(|it| it.process.is_busy(is_asking)));
            busy.contains(&true)
        };
        while is_one_busy() {
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    pub(super) async fn leads_to_played_pod(&self, namespace: &str, service: &str) -> Result<bool> {
        if self.players.spec.get().is_none() {
            return Ok(false);
        }
        let service =
            self.api.get(&core_path("services", namespace, service)).await?.unwrap_or_default();
        let pods = list(&self.api, &core_path("pods", namespace, "")).await?;
        Ok(pods.iter().any(|pod| selects(&service, pod) && self.plays(&workload_of(pod))))
    }

    /// Starts the command for a Pod that has all that it needs, or looks at it. Missing if the Pod is not played.
    pub(super) async fn play(&self, pod: &Value) -> Result<Option<Status>> {
        let workload = workload_of(pod);
        let Some((command, spec)) =
            self.players.command_for(&workload).zip(self.players.spec.get())
        else {
            return Ok(None);
        };
        self.players.state.lock().addresses.insert(self.pod_address(pod));
        self.stop_players_without_pods().await?;
        let container = Container::of(&self.api, pod);
        if self.is_to_take_over(pod, &workload).await? {
            let token = container.token().await?;
            self.players.state.lock().retire(&workload);
            self.players.state.lock().by_token.insert(token.clone(), workload.clone());
            let player = Player::start(&container, pod, command, &token, spec).await?;
            self.players.state.lock().players.insert(workload.clone(), player);
        }
        let own_pod = self.players.state.lock().players.get(&workload).map(|it| it.pod.clone());
        let Some(own_pod) = own_pod else { return Ok(Some(Status::Unready)) };
        let container = Container::of(&self.api, &own_pod);
        let (files, failed_probe) =
            (container.files().await?, failed_probe(&container, &*spec.connect).await);

        let state = &mut *self.players.state.lock();
        let is_asking = state.is_asking();
        let Some(player) = state.players.get_mut(&workload) else {
            return Ok(Some(Status::Unready));
        };
        player.update(files)?;
        if !ends(pod) && player.process.is_due_for_a_restart() {
            player.process.restart()?;
            player.has_been_ready = false;
        }
        let status = match player.process.ending() {
            Some(Ending::Exited(code)) => Status::Ended(code),
            Some(_) => Status::Ended(1),
            None if !player.has_been_ready && player.process.is_busy(is_asking) => Status::Busy,
            None if failed_probe.is_some() => Status::Unready,
            None => Status::Ready,
        };
        player.has_been_ready = status == Status::Ready && !ends(pod);
        player.failed_probe = failed_probe.filter(|_| status == Status::Unready);
        Ok(Some(status))
    }

    async fn is_to_take_over(&self, pod: &Value, workload: &str) -> Result<bool> {
        let is_next = {
            let state = self.players.state.lock();
            let is_new =
                pod["status"]["phase"] != "Running" && !state.relieved.contains(meta(pod, "uid"));
            match state.players.get(workload) {
                Some(player) if meta(&player.pod, "uid") == meta(pod, "uid") => false,
                Some(player) => is_new && (ends(pod) || revision(&player.pod) != revision(pod)),
                None => !state.is_over,
            }
        };
        if !is_next {
            return Ok(false);
        }
        // The copy may be older than the Pod's deletion.
        let now = self.api.get(&path_of("pods", pod)).await?;
        Ok(now.is_some_and(|it| !is_going(&it)))
    }
}

/// What tells the Pods of one template from those of another.
fn revision(pod: &Value) -> [&Value; 2] {
    ["pod-template-hash", "controller-revision-hash"].map(|key| &pod["metadata"]["labels"][key])
}
