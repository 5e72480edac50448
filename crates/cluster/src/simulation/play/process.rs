//! The process of one played container: it starts, goes idle or ends, and is restarted after a crash.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use shakedown_process::{Command, Daemon, Ending};

/// A program that has only stopped to wait for something is not idle, so it must be asleep for this long.
const IDLE_AFTER: Duration = Duration::from_millis(150);
const IDLE_LOOKS: u32 = 3;
/// One that never sleeps must not hold the subject up for ever.
const LONGEST_WORK: Duration = Duration::from_secs(20);
/// A kubelet waits ten times as long, and longer each time.
const PAUSE_AFTER_A_CRASH: Duration = Duration::from_secs(1);

pub struct Process {
    command: Command,
    log: PathBuf,
    daemon: Daemon,
    /// When it was last given something to do.
    woken: Instant,
    /// Since when it has been seen asleep, and how often.
    asleep: Option<(Instant, u32)>,
    ended: Option<(Instant, Ending)>,
    /// How each try that crashed has ended, and what it printed.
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
            ended: None,
            crashes: Vec::new(),
        })
    }

    pub fn output(&self) -> String {
        self.daemon.log().text
    }

    /// How its latest try has ended, if it has.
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
        self.ending().is_some_and(|it| it != Ending::Exited(0))
    }

    pub fn is_due_for_a_restart(&mut self) -> bool {
        self.has_crashed()
            && self.ended.is_some_and(|(when, _)| when.elapsed() > PAUSE_AFTER_A_CRASH)
    }

    pub fn restart(&mut self) -> Result<()> {
        self.daemon = self.command.daemon(&self.log)?;
        self.ended = None;
        self.wake();
        Ok(())
    }

    /// Says that something has happened which it may react to.
    pub fn wake(&mut self) {
        (self.woken, self.asleep) = (Instant::now(), None);
    }

    /// Takes one more look. `is_asking` says that the API server has yet to answer it.
    pub fn is_busy(&mut self, is_asking: bool) -> bool {
        if self.ending().is_some() || self.woken.elapsed() > LONGEST_WORK {
            return false;
        }
        let (since, looks) = self.asleep.unwrap_or((Instant::now(), 0));
        self.asleep = (!is_asking && self.daemon.is_idle()).then_some((since, looks + 1));
        self.asleep.is_none() || looks < IDLE_LOOKS || since.elapsed() < IDLE_AFTER
    }
}
