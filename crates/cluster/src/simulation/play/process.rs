//! The process of one played container: it starts, goes idle or ends, and is restarted after a crash.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use shakedown_model::limits;
use shakedown_process::{Command, Daemon, Ending};

const IDLE_POLLS: u32 = 3;

pub struct Process {
    command: Command,
    log: PathBuf,
    daemon: Daemon,
    /// When the process was last given something to do.
    woken: Instant,
    /// Since when the process has been seen asleep, and in how many polls.
    asleep: Option<(Instant, u32)>,
    /// How long it must sleep to count as idle.
    idle_after: Duration,
    ended: Option<(Instant, Ending)>,
    /// How each crashed attempt ended, and its output.
    pub crashes: Vec<(Ending, String)>,
}

impl Process {
    pub fn start(command: Command, log: PathBuf) -> Result<Self> {
        let daemon = command.daemon(&log)?;
        Ok(Self {
            command,
            log,
            daemon,
            woken: Instant::now(),
            asleep: None,
            idle_after: limits::PLAYED_IDLE,
            ended: None,
            crashes: Vec::new(),
        })
    }

    pub fn output(&self) -> String {
        self.daemon.log().text
    }

    /// How the latest attempt ended, if it has.
    pub fn ending(&mut self) -> Option<Ending> {
        if self.ended.is_none()
            && let Some(ending) = self.daemon.ending()
        {
            self.ended = Some((Instant::now(), ending));
            if ending != Ending::Exited(0) {
                self.crashes.push((ending, self.output()));
            }
        }
        self.ended.map(|(_, ending)| ending)
    }

    pub fn has_crashed(&mut self) -> bool {
        self.ending().is_some_and(|ending| ending != Ending::Exited(0))
    }

    pub fn is_due_for_a_restart(&mut self) -> bool {
        self.has_crashed()
            && self.ended.is_some_and(|(when, _)| when.elapsed() > limits::PLAYED_RESTART)
    }

    pub fn restart(&mut self) -> Result<()> {
        self.daemon = self.command.daemon(&self.log)?;
        self.ended = None;
        // It also sleeps while a busy harness accepts its connection, and has not recovered by then.
        self.idle_after = limits::PLAYED_RESTART;
        self.wake();
        Ok(())
    }

    /// Call this when something has happened that the process may react to.
    pub fn wake(&mut self) {
        self.woken = Instant::now();
        self.asleep = None;
    }

    /// Polls the process once. `is_in_flight` is whether a played container awaits a response from the API server.
    pub fn is_busy(&mut self, is_in_flight: bool) -> bool {
        if self.ending().is_some() || self.woken.elapsed() > limits::PLAYED_BUSY {
            return false;
        }
        let (since, polls) = self.asleep.unwrap_or((Instant::now(), 0));
        self.asleep = (!is_in_flight && self.daemon.is_idle()).then_some((since, polls + 1));
        let is_busy =
            self.asleep.is_none() || polls < IDLE_POLLS || since.elapsed() < self.idle_after;
        if !is_busy {
            self.idle_after = limits::PLAYED_IDLE;
        }
        is_busy
    }
}
