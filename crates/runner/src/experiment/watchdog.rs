//! Ends a wait that nothing else will end.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Error, Result};
use shakedown_cluster::standstill;
use shakedown_faults::{Fault, current_wait};
use shakedown_judge::{Need, Observation, Wait};
use shakedown_model::journal::{ApiRequest, Entry, WAITED};
use shakedown_model::standstill::Standstill;

use super::RunSpec;
use crate::{World, observe};

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
/// Controllers and stand-ins have long done their part by then.
const HOPELESS_MILLIS: u64 = 10_000;
/// Enough to be sure that a run is in the wait that ended its control.
const SAME_WAIT_MILLIS: u64 = 1500;
/// For how long a wait must look at the same blockers, under a condition that is meant to block it.
const CONDITION_MILLIS: u64 = 1000;
/// The same with simulated Pods and no condition.
const SIMULATED_MILLIS: u64 = 4000;
/// The same where real containers or played commands run.
const REAL_MILLIS: u64 = 60_000;
/// A loop may give up by itself and go on, and a wait with no blocker may be for a process of the command's.
const UNSURE_MILLIS: u64 = 30_000;
const LOOK_AGAIN_MILLIS: u64 = 1000;
const CRASHES_IN_A_LOOP: usize = 3;

pub(super) struct Watchdog<'a> {
    world: &'a World,
    spec: RunSpec<'a>,
    /// When the harness last had a hand in the run, by the journal's clock.
    quiet_since: u64,
    has_lifted: bool,
    /// The processes that have been told to give up.
    told: HashSet<i32>,
    /// The time of a change, and how often played containers had crashed by then.
    crashes_before: (u64, usize),
    /// When the cluster was last read, what that showed, and since when it has shown just that.
    last_look: (u64, Standstill, u64),
    /// The cluster as it was when a wait was last stopped.
    pub stopped: Option<Standstill>,
}

impl<'a> Watchdog<'a> {
    pub fn new(world: &'a World, spec: RunSpec<'a>) -> Self {
        Self {
            world,
            spec,
            quiet_since: 0,
            has_lifted: false,
            told: HashSet::new(),
            crashes_before: (0, 0),
            last_look: Default::default(),
            stopped: None,
        }
    }

    /// Ends only if the harness breaks.
    pub async fn watch(&mut self) -> Error {
        let (journal, added) = (self.world.journal(), self.world.added_time());
        let need = self.spec.control.and_then(Need::of);
        loop {
            let before = added.elapsed();
            tokio::time::sleep(BETWEEN_LOOKS).await;
            let now = journal.millis();
            if added.elapsed() > before + BETWEEN_LOOKS / 4 {
                self.quiet_since = now;
            } else if let Some(wait) = journal.read(|entries| current_wait(entries, now))
                && let Err(error) = self.look(&wait, need.as_ref()).await
            {
                return error;
            }
        }
    }

    /// `end` is the need that ended the control.
    async fn look(&mut self, wait: &Wait, end: Option<&Need>) -> Result<()> {
        let lasted = wait.span.end.saturating_sub(wait.span.start.max(self.quiet_since));
        let is_at_the_end = lasted >= SAME_WAIT_MILLIS && end.is_some() && self.has_written_all();
        let is_control = self.spec.faults.is_empty();
        let longest =
            HOPELESS_MILLIS + self.spec.control.filter(|_| !is_control).map_or(0, longest_pause);
        // A watch in the background may go on for as long as a script sleeps.
        let is_in_background =
            || wait.request.is_open_watch() && self.world.signals().runs("sleep");
        let has_a_crash_loop = self.has_a_crash_loop();
        if is_in_background() {
            return Ok(());
        }
        if !is_at_the_end && (self.stop_if_blocked(wait, lasted).await? || lasted < longest) {
            return Ok(());
        }
        let need = match self.world.simulation() {
            Some(simulation) => {
                Need::awaited(wait, &observe::pods(simulation, Some(&wait.request)).await?)
            }
            None => None,
        };
        // A fault may keep back the Pods that the control had.
        let usual_pods = self.spec.control.and_then(|it| it.pods.as_ref());
        if is_at_the_end && usual_pods.and_then(|it| Need::awaited(wait, it)).as_ref() == end {
            self.stop(None);
        } else if lasted >= longest && is_control {
            // A rollout may be meant to take long.
            if has_a_crash_loop || (need.is_some() && !wait.request.is_on_workload()) {
                self.stop(None);
            }
        } else if lasted >= longest && !self.lift().await? && self.world.cluster()?.node().is_none()
        {
            self.stop(Some(&wait.request).filter(|it| it.is_open_watch()));
        }
        Ok(())
    }

    /// Stops a wait that the cluster shows to be in vain. Returns whether it was.
    async fn stop_if_blocked(&mut self, wait: &Wait, lasted: u64) -> Result<bool> {
        let (journal, simulation) = (self.world.journal(), self.world.simulation());
        let is_delayed = !self.has_lifted
            && self.spec.faults.iter().any(Fault::is_delay)
            && journal.read(|entries| !Entry::still_held(entries).is_empty());
        let Some(cluster) =
            self.world.cluster().ok().filter(|it| simulation.is_some() || it.node().is_some())
        else {
            return Ok(false);
        };
        let now = journal.millis();
        if is_delayed || lasted < LOOK_AGAIN_MILLIS || now < self.last_look.0 + LOOK_AGAIN_MILLIS {
            return Ok(false);
        }
        let found = standstill::read(cluster.api()).await?;
        let since = if found == self.last_look.1 { self.last_look.2 } else { now };
        self.last_look = (now, found.clone(), since);

        let is_own = |it: &&Entry| it.api().is_some_and(|it| it.shares_process_with(&wait.request));
        let (is_blocked, began) = journal.read(|entries| {
            let own = entries.iter().filter(is_own);
            (found.blocks(own.clone().filter_map(Entry::api)), own.map(|it| it.millis).next())
        });
        let is_one_process =
            wait.request.detail.sender.is_some() && began.is_some_and(|it| it <= wait.span.start);
        let is_simulated = simulation.is_some_and(|it| it.played().is_empty());
        let needed = match (is_blocked, is_one_process) {
            _ if found.is_moving => return Ok(false),
            (true, _) if !is_simulated => REAL_MILLIS,
            (true, true) if self.spec.has_condition() => CONDITION_MILLIS,
            (true, true) => SIMULATED_MILLIS,
            (true, false) => UNSURE_MILLIS,
            (false, true)
                if is_simulated && self.spec.faults.is_empty() && !self.has_cron_job() =>
            {
                UNSURE_MILLIS
            }
            (false, _) => return Ok(false),
        };
        let is_in_vain = lasted.min(now - since) >= needed;
        if is_in_vain {
            self.stop(Some(&wait.request).filter(|_| is_one_process));
        }
        Ok(is_in_vain)
    }

    fn has_cron_job(&self) -> bool {
        let is_one = |it: &ApiRequest| it.created() && it.resource == "cronjobs";
        self.world.journal().read(|entries| entries.iter().filter_map(Entry::api).any(is_one))
    }

    /// Whether a played container has crashed again and again since anything last changed.
    fn has_a_crash_loop(&mut self) -> bool {
        let played = self.world.simulation().map(|it| it.played()).unwrap_or_default();
        let crashes = played.values().map(|it| it.crashes.len()).sum();
        if self.crashes_before.0 != self.last_change() {
            self.crashes_before = (self.last_change(), crashes);
        }
        crashes >= self.crashes_before.1 + CRASHES_IN_A_LOOP
    }

    /// When the subject last wrote, or a fault last acted.
    fn last_change(&self) -> u64 {
        let is_change = |it: &&Entry| {
            it.fault().is_some() || it.api().is_some_and(ApiRequest::changed_an_object)
        };
        self.world
            .journal()
            .read(|entries| entries.iter().rfind(is_change).map_or(0, |it| it.millis))
    }

    fn has_written_all(&self) -> bool {
        let made = |entries: &[Entry]| {
            entries.iter().filter_map(Entry::api).filter(|it| it.created()).count()
        };
        self.world.journal().read(made) >= made(self.spec.control_journal())
    }

    /// On a real cluster even what nobody waits for comes in the end. Returns whether anything was still held.
    async fn lift(&mut self) -> Result<bool> {
        let journal = self.world.journal();
        let held =
            journal.read(|entries| Vec::from_iter(Entry::still_held(entries).into_iter().cloned()));
        if self.has_lifted || held.is_empty() || !self.spec.faults.iter().any(Fault::is_delay) {
            return Ok(false);
        }
        for event in held {
            journal.waited_out(&event.fault, &event.target, WAITED, "a long wait");
        }
        self.world.lift().await?;
        (self.has_lifted, self.quiet_since) = (true, journal.millis());
        Ok(true)
    }

    /// Only the process of `watch` is ended at first, as its own time limit would, so that the script can go on.
    fn stop(&mut self, watch: Option<&ApiRequest>) {
        let signals = self.world.signals();
        let sender =
            watch.and_then(|it| it.detail.sender.as_ref()).filter(|it| self.told.insert(it.id));
        if sender.is_some_and(|it| signals.terminate_one(it.id)) || signals.kill() {
            self.stopped = Some(self.last_look.1.clone());
        }
        self.quiet_since = self.world.journal().millis();
    }
}

/// The longest time for which a run made no new object.
fn longest_pause(run: &Observation) -> u64 {
    let steps = run.journal.iter().filter(|it| it.api().is_none_or(ApiRequest::created));
    let times = Vec::from_iter(steps.map(|it| it.millis).chain([run.millis]));
    times.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).max().unwrap_or_default()
}
