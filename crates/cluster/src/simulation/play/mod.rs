//! Runs commands of the user's in place of containers.
//!
//! A workload has one process, whatever its replicas. That belongs to its newest Pod, and every Pod's address leads to it.

mod container;
mod player;
mod process;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use futures::future::BoxFuture;
use kube::core::ObjectMeta;
use parking_lot::Mutex;
use serde_json::Value;
use shakedown_model::play::Workload;
use shakedown_process::{Command, Ending};
use tokio::net::TcpStream;

use self::container::Container;
use self::player::{Player, failed_probe};
use super::kubelet::ends;
use super::object::{core_path, is_going, list, meta, path_of, selects, workload_of};
use super::state::Simulation;

const BETWEEN_LOOKS: Duration = Duration::from_millis(40);

/// Connects to a port of the loopback on which the commands listen.
pub type Connect = dyn Fn(u16) -> BoxFuture<'static, Result<TcpStream>> + Send + Sync;

/// The commands, and where they run.
pub struct Stage {
    pub commands: Vec<(Workload, Command)>,
    pub tap: SocketAddr,
    /// One that the commands can write to.
    pub folder: PathBuf,
    pub connect: Box<Connect>,
}

/// What a played container is doing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Act {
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

#[derive(Default)]
pub(super) struct Players {
    stage: OnceLock<Stage>,
    cast: Mutex<Cast>,
}

/// Each map has workloads, as `RESOURCE/NAMESPACE/NAME`.
#[derive(Default)]
struct Cast {
    players: BTreeMap<String, Player>,
    /// Those whose Pods have gone.
    past: BTreeMap<String, PlayReport>,
    /// The uids of the Pods that a newer one has taken over from.
    relieved: BTreeSet<String>,
    by_token: BTreeMap<String, String>,
    with_assumed_rights: BTreeSet<String>,
    addresses: BTreeSet<String>,
    /// Each request that has no answer yet holds a clone.
    asking: Arc<()>,
    is_over: bool,
}

impl Cast {
    fn retire(&mut self, workload: &str) {
        if let Some(mut player) = self.players.remove(workload) {
            self.relieved.insert(meta(&player.pod, "uid").into());
            let report = report(&mut player, self.past.get(workload));
            self.past.insert(workload.into(), PlayReport { failed_probe: None, ..report });
        }
    }

    fn is_asking(&self) -> bool {
        Arc::strong_count(&self.asking) > 1
    }
}

fn report(player: &mut Player, past: Option<&PlayReport>) -> PlayReport {
    let ending = player.process.ending();
    let earlier = past.into_iter().flat_map(|it| &it.crashes);
    let crashes = earlier.chain(&player.process.crashes).cloned().collect();
    PlayReport {
        output: player.process.output(),
        ending,
        crashes,
        failed_probe: player.failed_probe,
        has_assumed_rights: false,
    }
}

impl Players {
    fn command_for(&self, workload: &str) -> Option<&Command> {
        self.stage.get()?.commands.iter().find(|(it, _)| it.covers(workload)).map(|it| &it.1)
    }

    pub(super) fn has_pod(&self, pod: &ObjectMeta) -> bool {
        self.stage.get().is_some()
            && self.command_for(&workload_of(&serde_json::json!({"metadata": pod}))).is_some()
    }

    pub(super) fn stop(&self, pod: &Value) {
        let (cast, workload) = (&mut *self.cast.lock(), workload_of(pod));
        if cast.players.get(&workload).is_some_and(|it| meta(&it.pod, "uid") == meta(pod, "uid")) {
            cast.retire(&workload);
        }
    }

    /// Missing unless `target` is a played Pod.
    pub(super) fn connect(
        &self,
        target: SocketAddr,
    ) -> Option<BoxFuture<'static, Result<TcpStream>>> {
        let is_played = self.cast.lock().addresses.contains(&target.ip().to_string());
        Some((self.stage.get().filter(|_| is_played)?.connect)(target.port()))
    }

    /// `container` is `NAMESPACE/POD/NAME`.
    pub(super) fn log_of(&self, container: &str) -> String {
        let is_its = |it: &&Player| {
            container.starts_with(&format!(
                "{}/{}/",
                meta(&it.pod, "namespace"),
                meta(&it.pod, "name")
            ))
        };
        self.cast
            .lock()
            .players
            .values()
            .find(is_its)
            .map(|it| it.process.output())
            .unwrap_or_default()
    }
}

impl Simulation {
    /// From now on, these commands play their workloads.
    pub fn set_stage(&self, stage: Stage) {
        self.players.stage.get_or_init(|| stage);
    }

    /// Each workload that has been played, as `RESOURCE/NAMESPACE/NAME`.
    pub fn played(&self) -> BTreeMap<String, PlayReport> {
        let Cast { players, past, with_assumed_rights, .. } = &mut *self.players.cast.lock();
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
        let cast = &mut *self.players.cast.lock();
        cast.is_over = true;
        cast.players.clear();
    }

    /// The tokens that the commands have been given.
    pub fn tokens(&self) -> Vec<String> {
        self.players.cast.lock().by_token.keys().cloned().collect()
    }

    /// Gives each command that has crashed one more try, and waits for what comes of it.
    pub async fn restart_crashed(&self) -> Result<()> {
        for player in self.players.cast.lock().players.values_mut() {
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
        !self.players.cast.lock().players.is_empty()
    }

    /// The played container whose `token` this is.
    ///
    /// An installer that names no account and binds no role leaves the rights to its cluster, so they are assumed.
    pub(crate) fn player_with(&self, token: &str) -> Option<Caller> {
        let has_bindings = self.memory.lock().has_role_bindings;
        let cast = &mut *self.players.cast.lock();
        let workload = cast.by_token.get(token)?.clone();
        let pod = cast.players.get(&workload).map(|it| &it.pod);
        let unbound =
            pod.filter(|it| !has_bindings && it["spec"]["serviceAccountName"] == "default");
        let assumed_user =
            unbound.map(|it| format!("system:serviceaccount:{}:default", meta(it, "namespace")));
        if assumed_user.is_some() {
            cast.with_assumed_rights.insert(workload.clone());
        }
        Some(Caller { workload, assumed_user, _asking: cast.asking.clone() })
    }

    /// Says that the subject has written what they may react to.
    pub(crate) fn wake_players(&self) {
        self.players.cast.lock().players.values_mut().for_each(|it| it.process.wake());
    }

    pub(crate) async fn until_players_are_idle(&self) {
        let is_one_busy = || {
            let cast = &mut *self.players.cast.lock();
            let is_asking = cast.is_asking();
            cast.players
                .values_mut()
                .map(|it| it.process.is_busy(is_asking))
                .filter(|it| *it)
                .count()
                > 0
        };
        while is_one_busy() {
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    pub(super) async fn leads_to_played_pod(&self, namespace: &str, service: &str) -> Result<bool> {
        if self.players.stage.get().is_none() {
            return Ok(false);
        }
        let service =
            self.api.get(&core_path("services", namespace, service)).await?.unwrap_or_default();
        let pods = list(&self.api, &core_path("pods", namespace, "")).await?;
        Ok(pods.iter().any(|pod| selects(&service, pod) && self.plays(&workload_of(pod))))
    }

    /// Starts the command for a Pod that has all that it needs, or looks at it. Missing if the Pod is not played.
    pub(super) async fn play(&self, pod: &Value) -> Result<Option<Act>> {
        let workload = workload_of(pod);
        let Some((command, stage)) =
            self.players.command_for(&workload).zip(self.players.stage.get())
        else {
            return Ok(None);
        };
        self.players.cast.lock().addresses.insert(self.pod_address(pod));
        let container = Container::of(&self.api, pod);
        if self.is_to_take_over(pod, &workload).await? {
            let token = container.token().await?;
            self.players.cast.lock().retire(&workload);
            self.players.cast.lock().by_token.insert(token.clone(), workload.clone());
            let player = Player::start(&container, pod, command, &token, stage).await?;
            self.players.cast.lock().players.insert(workload.clone(), player);
        }
        let own_pod = self.players.cast.lock().players.get(&workload).map(|it| it.pod.clone());
        let Some(own_pod) = own_pod else { return Ok(Some(Act::Unready)) };
        let container = Container::of(&self.api, &own_pod);
        let (files, failed_probe) =
            (container.files().await?, failed_probe(&container, &*stage.connect).await);

        let cast = &mut *self.players.cast.lock();
        let is_asking = cast.is_asking();
        let Some(player) = cast.players.get_mut(&workload) else { return Ok(Some(Act::Unready)) };
        player.update(files)?;
        if !ends(pod) && player.process.is_due_for_a_restart() {
            player.process.restart()?;
            player.has_been_ready = false;
        }
        let act = match player.process.ending() {
            Some(Ending::Exited(code)) => Act::Ended(code),
            Some(_) => Act::Ended(1),
            None if !player.has_been_ready && player.process.is_busy(is_asking) => Act::Busy,
            None if failed_probe.is_some() => Act::Unready,
            None => Act::Ready,
        };
        player.has_been_ready = act == Act::Ready && !ends(pod);
        player.failed_probe = failed_probe.filter(|_| act == Act::Unready);
        Ok(Some(act))
    }

    async fn is_to_take_over(&self, pod: &Value, workload: &str) -> Result<bool> {
        let is_next = {
            let cast = self.players.cast.lock();
            let is_new =
                pod["status"]["phase"] != "Running" && !cast.relieved.contains(meta(pod, "uid"));
            match cast.players.get(workload) {
                Some(player) if meta(&player.pod, "uid") == meta(pod, "uid") => false,
                Some(player) => is_new && (ends(pod) || revision(&player.pod) != revision(pod)),
                None => !cast.is_over,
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
