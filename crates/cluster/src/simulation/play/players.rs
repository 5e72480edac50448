//! Which workloads are played now, and what became of those that were.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use futures::future::BoxFuture;
use kube::core::ObjectMeta;
use parking_lot::Mutex;
use serde_json::Value;
use shakedown_process::Command;
use tokio::net::TcpStream;

use super::player::Player;
use super::{PlayReport, PlaySpec};
use crate::simulation::object::{meta, workload_of};

#[derive(Default)]
pub struct Players {
    pub(super) spec: OnceLock<PlaySpec>,
    pub(super) state: Mutex<State>,
}

/// Workloads are named as `RESOURCE/NAMESPACE/NAME`.
#[derive(Default)]
pub(super) struct State {
    pub players: BTreeMap<String, Player>,
    /// Those whose Pods have gone.
    pub past: BTreeMap<String, PlayReport>,
    /// The uids of the Pods that a newer one has taken over from.
    pub relieved: BTreeSet<String>,
    pub by_token: BTreeMap<String, String>,
    pub with_assumed_rights: BTreeSet<String>,
    pub addresses: BTreeSet<String>,
    /// Each request that has no answer yet holds a clone.
    pub asking: Arc<()>,
    pub is_over: bool,
}

impl State {
    pub fn retire(&mut self, workload: &str) {
        if let Some(mut player) = self.players.remove(workload) {
            self.relieved.insert(meta(&player.pod, "uid").into());
            let report = report(&mut player, self.past.get(workload));
            self.past.insert(workload.into(), PlayReport { failed_probe: None, ..report });
        }
    }

    pub fn is_asking(&self) -> bool {
        Arc::strong_count(&self.asking) > 1
    }
}

pub(super) fn report(player: &mut Player, past: Option<&PlayReport>) -> PlayReport {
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
    pub(super) fn command_for(&self, workload: &str) -> Option<&Command> {
        self.spec.get()?.commands.iter().find(|(it, _)| it.covers(workload)).map(|it| &it.1)
    }

    pub fn has_pod(&self, pod: &ObjectMeta) -> bool {
        self.spec.get().is_some()
            && self.command_for(&workload_of(&serde_json::json!({"metadata": pod}))).is_some()
    }

    pub fn stop(&self, pod: &Value) {
        let (state, workload) = (&mut *self.state.lock(), workload_of(pod));
        if state.players.get(&workload).is_some_and(|it| meta(&it.pod, "uid") == meta(pod, "uid")) {
            state.retire(&workload);
        }
    }

    /// Missing unless `target` is a played Pod.
    pub fn connect(&self, target: SocketAddr) -> Option<BoxFuture<'static, Result<TcpStream>>> {
        let is_played = self.state.lock().addresses.contains(&target.ip().to_string());
        Some((self.spec.get().filter(|_| is_played)?.connect)(target.port()))
    }

    /// `container` is `NAMESPACE/POD/NAME`.
    pub fn log_of(&self, container: &str) -> String {
        let is_its = |it: &&Player| {
            let [namespace, name] = ["namespace", "name"].map(|key| meta(&it.pod, key));
            container.starts_with(&format!("{namespace}/{name}/"))
        };
        let players = &self.state.lock().players;
        players.values().find(is_its).map(|it| it.process.output()).unwrap_or_default()
    }
}
