//! Decides when to stop a wait that nothing will end.
//!
//! A wait is stopped only on evidence: a blocker in the cluster, a need for a real container, or a
//! control that did not wait. Any other wait runs until its own limit or the step's.

use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::limits::{self, in_millis};
use shakedown_model::standstill::Standstill;

use crate::{ContainerNeed, Pods, Record, Wait};

const CRASHES_IN_A_LOOP: usize = 3;

/// What runs the Pods of a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// Nothing does.
    None,
    Simulated,
    /// The simulation, with commands in place of some containers. They have crashed this often.
    Played {
        crashes: usize,
    },
    Kubelet,
}

/// The kinds of fault that a run is under.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    pub any: bool,
    pub delay: bool,
    /// One that is meant to block workloads, such as a quota.
    pub policy: bool,
}

/// A run that is waiting, at one moment.
#[derive(Clone, Copy)]
pub struct Waiting<'a> {
    pub now: u64,
    pub wait: &'a Wait,
    pub journal: &'a [Entry],
    pub control: Option<&'a Record>,
    pub faults: Faults,
    pub runtime: Runtime,
    /// Whether the command runs `sleep`. A watch may then be in the background, and hold nothing up.
    pub is_sleeping: bool,
    /// The simulated Pods, once [`Action::ReadPods`] has asked for them.
    pub pods: Option<&'a Pods>,
}

/// What to do about a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Continue,
    /// Give the cluster's workloads to [`Watchdog::on_cluster`], and ask again.
    ReadCluster,
    /// Ask again with [`Waiting::pods`].
    ReadPods,
    /// End every delay: on a real cluster, even what nobody waits for comes in the end.
    EndDelays,
    /// End the process that waits, as its own time limit would, so that the script can go on.
    StopProcess,
    StopCommand,
}

/// What has been seen of one run so far. All times are by the request log's clock.
#[derive(Debug, Default)]
pub struct Watchdog {
    /// When the harness last held the run up. A wait counts only from then.
    interfered_at: u64,
    has_ended_delays: bool,
    /// The time of the last change, and how often played containers had crashed by then.
    crashes_at_change: (u64, usize),
    standstill: Standstill,
    read_at: u64,
    unchanged_since: u64,
}

impl Watchdog {
    /// Records that the harness has kept the run waiting until `now`.
    pub fn on_interference(&mut self, now: u64) {
        self.interfered_at = now;
    }

    pub fn on_cluster(&mut self, standstill: Standstill, now: u64) {
        if standstill != self.standstill {
            self.standstill = standstill;
            self.unchanged_since = now;
        }
        self.read_at = now;
    }

    /// The cluster as it was last read.
    pub fn standstill(&self) -> &Standstill {
        &self.standstill
    }

    pub fn decide(&mut self, run: Waiting<'_>) -> Action {
        let Waiting { wait, journal, control, faults, .. } = run;
        let is_crash_looping = self.is_crash_looping(run);
        if run.is_sleeping && wait.request.is_open_watch() {
            return Action::Continue;
        }
        let waited = wait.span.end.saturating_sub(wait.span.start.max(self.interfered_at));
        let is_held =
            faults.delay && !self.has_ended_delays && !Entry::still_held(journal).is_empty();

        // The control ended at a need for a real container, and this run has got as far.
        let need = control.and_then(ContainerNeed::of);
        let may_be_at_end = need.is_some()
            && waited >= in_millis(limits::SAME_WAIT)
            && control.is_some_and(|control| created(journal) >= created(&control.journal));
        if may_be_at_end {
            // A fault may keep back the Pods that the control had.
            let usual_pods = control.and_then(|control| control.pods.as_ref());
            if usual_pods.and_then(|pods| ContainerNeed::awaited(wait, pods)) == need {
                return Action::StopCommand;
            }
        } else if !is_held && let Some(action) = self.decide_on_blockers(run, waited) {
            return action;
        }

        let usual_pause = if faults.any { control.map_or(0, longest_pause) } else { 0 };
        if waited < in_millis(limits::LONG_WAIT) + usual_pause {
            Action::Continue
        } else if !faults.any {
            decide_on_control(run, is_crash_looping)
        } else if is_held {
            self.has_ended_delays = true;
            Action::EndDelays
        } else if run.runtime == Runtime::Kubelet {
            Action::Continue
        } else if wait.request.is_open_watch() {
            Action::StopProcess
        } else {
            Action::StopCommand
        }
    }

    /// Returns `None` unless the cluster must be read, or shows that the wait is in vain.
    fn decide_on_blockers(&self, run: Waiting<'_>, waited: u64) -> Option<Action> {
        let Waiting { now, wait, journal, .. } = run;
        let poll = in_millis(limits::BLOCKER_POLL);
        if run.runtime == Runtime::None || waited < poll {
            return None;
        }
        if now >= self.read_at + poll {
            return Some(Action::ReadCluster);
        }
        let is_own = |request: &ApiRequest| request.shares_process_with(&wait.request);
        let mut own = journal.iter().filter(|entry| entry.api().is_some_and(is_own));
        // Only a reading of this very moment can stop a wait.
        if now != self.read_at || !self.standstill.blocks(own.clone().filter_map(Entry::api)) {
            return None;
        }
        let is_one_process = wait.request.detail.sender.is_some()
            && own.next().is_some_and(|first| first.millis <= wait.span.start);
        let limit = match run.runtime {
            Runtime::Played { .. } | Runtime::Kubelet => limits::BLOCKED_WITH_CONTAINERS,
            _ if !is_one_process => limits::BLOCKED_LOOP,
            _ if run.faults.policy => limits::BLOCKED_BY_FAULT,
            _ => limits::BLOCKED,
        };
        let stop = if is_one_process { Action::StopProcess } else { Action::StopCommand };
        (waited.min(now - self.unchanged_since) >= in_millis(limit)).then_some(stop)
    }

    /// Whether a played container has crashed again and again since the last write or fault.
    fn is_crash_looping(&mut self, run: Waiting<'_>) -> bool {
        let Runtime::Played { crashes } = run.runtime else { return false };
        let is_change = |entry: &&Entry| {
            entry.fault().is_some() || entry.api().is_some_and(ApiRequest::changed_an_object)
        };
        let changed_at = run.journal.iter().rfind(is_change).map_or(0, |entry| entry.millis);
        if self.crashes_at_change.0 != changed_at {
            self.crashes_at_change = (changed_at, crashes);
        }
        crashes >= self.crashes_at_change.1 + CRASHES_IN_A_LOOP
    }
}

/// A control has nothing to be compared with, so its long wait is stopped only for what a simulation lacks.
fn decide_on_control(run: Waiting<'_>, is_crash_looping: bool) -> Action {
    let is_simulated = matches!(run.runtime, Runtime::Simulated | Runtime::Played { .. });
    match run.pods {
        _ if is_crash_looping => Action::StopCommand,
        // A rollout may be meant to take long.
        _ if !is_simulated || run.wait.request.is_on_workload() => Action::Continue,
        None => Action::ReadPods,
        Some(pods) if ContainerNeed::awaited(run.wait, pods).is_some() => Action::StopCommand,
        Some(_) => Action::Continue,
    }
}

fn created(journal: &[Entry]) -> usize {
    journal.iter().filter_map(Entry::api).filter(|request| request.created()).count()
}

/// The longest time for which a run created no object.
fn longest_pause(run: &Record) -> u64 {
    let progress = run.journal.iter().filter(|entry| entry.api().is_none_or(ApiRequest::created));
    let times: Vec<_> = progress.map(|entry| entry.millis).chain([run.millis]).collect();
    times.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).max().unwrap_or_default()
}
