//! Shows a waiting run to the judge, and carries out what it decides.

use std::collections::HashSet;

use anyhow::{Error, Result};
use shakedown_cluster::standstill;
use shakedown_faults::{Fault, current_wait};
use shakedown_judge::Wait;
use shakedown_judge::waits::{self, Action, Faults, Runtime, Waiting};
use shakedown_model::journal::{ApiRequest, Entry, WAITED};
use shakedown_model::limits::WATCHDOG_TICK;
use shakedown_model::standstill::Standstill;

use super::RunSpec;
use crate::World;
use crate::world::observe;

pub(super) struct Watchdog<'a> {
    world: &'a World,
    spec: RunSpec<'a>,
    judge: waits::Watchdog,
    /// The processes that have been sent SIGTERM.
    terminated: HashSet<i32>,
    /// The cluster as it was when a wait was last stopped.
    pub stopped: Option<Standstill>,
}

impl<'a> Watchdog<'a> {
    pub fn new(world: &'a World, spec: RunSpec<'a>) -> Self {
        let judge = waits::Watchdog::default();
        Self { world, spec, judge, terminated: HashSet::new(), stopped: None }
    }

    /// Returns only if the harness breaks.
    pub async fn watch(&mut self) -> Error {
        let journal = self.world.journal();
        let added = self.world.added_time();
        loop {
            let before = added.elapsed();
            tokio::time::sleep(WATCHDOG_TICK).await;
            let now = journal.millis();
            if added.elapsed() > before + WATCHDOG_TICK / 4 {
                self.judge.on_interference(now);
            } else if let Some(wait) = journal.read(|entries| current_wait(entries, now))
                && let Err(error) = self.on_wait(&wait, now).await
            {
                return error;
            }
        }
    }

    async fn on_wait(&mut self, wait: &Wait, now: u64) -> Result<()> {
        let Self { world, spec, .. } = *self;
        let faults = Faults {
            any: !spec.faults.is_empty(),
            delay: spec.faults.iter().any(Fault::is_delay),
            policy: spec.faults.iter().any(|fault| fault.is_condition() && !fault.is_variant()),
        };
        let runtime = self.runtime();
        let is_sleeping = world.signals().runs("sleep");
        let mut pods = None;
        loop {
            let action = world.journal().read(|journal| {
                let control = spec.control;
                let pods = pods.as_ref();
                self.judge.decide(Waiting {
                    now,
                    wait,
                    journal,
                    control,
                    faults,
                    runtime,
                    is_sleeping,
                    pods,
                })
            });
            match (action, world.simulation()) {
                (Action::ReadCluster, _) => {
                    self.judge.on_cluster(standstill::read(world.cluster()?.api()).await?, now);
                    continue;
                }
                (Action::ReadPods, Some(simulation)) => {
                    pods = Some(observe::pods(simulation, Some(&wait.request)).await?);
                    continue;
                }
                (Action::Continue | Action::ReadPods, _) => return Ok(()),
                (Action::EndDelays, _) => self.end_delays().await?,
                (Action::StopProcess, _) => self.stop(Some(&wait.request)),
                (Action::StopCommand, _) => self.stop(None),
            }
            self.judge.on_interference(world.journal().millis());
            return Ok(());
        }
    }

    fn runtime(&self) -> Runtime {
        match self.world.simulation().map(|simulation| simulation.played()) {
            Some(played) if played.is_empty() => Runtime::Simulated,
            Some(played) => Runtime::Played {
                crashes: played.values().map(|player| player.crashes.len()).sum(),
            },
            None if self.world.cluster().is_ok_and(|cluster| cluster.node().is_some()) => {
                Runtime::Kubelet
            }
            None => Runtime::None,
        }
    }

    async fn end_delays(&self) -> Result<()> {
        let journal = self.world.journal();
        let held: Vec<_> =
            journal.read(|entries| Entry::still_held(entries).into_iter().cloned().collect());
        for event in held {
            journal.waited_out(&event.fault, &event.target, WAITED, "a long wait");
        }
        self.world.lift().await
    }

    /// Ends the sender of `request`. If there is none, or it has ignored that before, kills the whole command.
    fn stop(&mut self, request: Option<&ApiRequest>) {
        let signals = self.world.signals();
        let sender = request.and_then(|request| request.detail.sender.as_ref());
        let is_terminated = sender.is_some_and(|sender| {
            self.terminated.insert(sender.id) && signals.terminate_one(sender.id)
        });
        if is_terminated || signals.kill() {
            self.stopped = Some(self.judge.standstill().clone());
        }
    }
}
