//! Runs one step.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::FutureExt;
use shakedown_model::journal::{Event, Matcher};
use shakedown_model::scalar::Values;
use shakedown_model::step::{DEFAULT_TIMEOUT, Place, Step};
use shakedown_model::vars::Vars;
use shakedown_process::{Command, Ending, Output};
use shakedown_scenario::Subject;
use tokio_util::sync::CancellationToken;

use crate::World;

const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(200);

/// A step with its variables put in.
pub struct Ready {
    step: Step,
    label: String,
    trigger: Option<Matcher>,
    work: Work,
}

enum Work {
    Run(Place, Command),
    Write(Vec<(String, String)>),
}

/// A step that is over.
pub struct Done {
    pub step: Step,
    pub label: String,
    pub output: Output,
    /// What a reader must know of how it ended, if anything.
    pub ended: Option<String>,
    /// Its part of the request log. A background step has none of its own.
    pub entries: Range<usize>,
    /// Whether it is a background step whose entry never came.
    pub is_unstarted: bool,
    failed: bool,
}

pub fn prepare(step: &Step, script: &Subject, world: &World, vars: &Vars) -> Result<Ready> {
    let place = step.place.unwrap_or(world.default_place());
    let ready = |label: String, work| {
        let trigger = step.when.as_ref().map(|when| vars.fill_all(when)).transpose()?;
        anyhow::Ok(Ready { step: step.clone(), label, trigger, work })
    };
    let (shown, mut command) = match (&step.run, &step.sh) {
        (Some(line), _) => {
            let words = vars.words(line)?;
            (vars.fill(line)?, world.command_in(place, &words[0]).args(&words[1..]))
        }
        (None, Some(text)) => {
            let (source, values) = shakedown_project::script::interpolate(text, vars)?;
            let shown = step.name.clone().map_or_else(|| vars.fill(text), Ok)?;
            (shown, world.command_in(place, "sh").args(["-ec", &source]).envs(values))
        }
        (None, None) => {
            let files: Vec<_> = vars.fill_all(&step.write)?.into_iter().collect();
            let paths: Vec<_> = files.iter().map(|(path, _)| path.as_str()).collect();
            return ready(
                step.name.clone().unwrap_or(format!("write {}", paths.join(", "))),
                Work::Write(files),
            );
        }
    };
    command = with_env(with_env(command, &script.env, vars)?, &step.env, vars)?;
    if let Some(text) = &step.stdin {
        command = command.stdin(vars.fill(text)?);
    }
    let command =
        command.timeout(step.timeout.or(script.timeout).map_or(DEFAULT_TIMEOUT, |limit| limit.0));
    ready(shown.trim().into(), Work::Run(place, command))
}

pub(super) fn with_env(mut command: Command, env: &Values, vars: &Vars) -> Result<Command> {
    for (name, value) in env {
        let mut value = vars.fill(value)?;
        if name == "PATH"
            && let Some(tools) = command.env.get(std::ffi::OsStr::new(name))
        {
            // The case's tools stay first.
            value = format!(
                "{}:{value}",
                tools.to_string_lossy().split(':').next().unwrap_or_default()
            );
        }
        command = command.env(name, value);
    }
    Ok(command)
}

impl Ready {
    /// The step's command, if it runs on this machine.
    pub fn on_host(self) -> Option<Command> {
        match self.work {
            Work::Run(Place::Host, command) => Some(command),
            _ => None,
        }
    }

    pub async fn run(self, world: &World) -> Result<Done> {
        let journal = world.journal();
        journal.record(Event::Step(world.redactor.lock().redact(&self.label)));
        let first = journal.count();
        let done = self.attempt(world).await?;
        // A request is logged with its response, which a step that was killed or gave up has not waited for.
        if !done.output.succeeded() {
            world.drain().await;
        }
        Ok(Done { entries: first..journal.count(), ..done })
    }

    /// Runs a background step, unless the other steps are `over` before its entry appears.
    pub async fn run_when_due(self, world: &World, over: &CancellationToken) -> Result<Done> {
        let trigger = self.trigger.clone().context("the step has no `when`")?;
        let appeared = || world.journal().wait_for(&trigger);
        if over.run_until_cancelled(appeared()).await.is_some()
            || tokio::task::unconstrained(appeared()).now_or_never().is_some()
        {
            return self.attempt(world).await;
        }
        Ok(Done {
            is_unstarted: true,
            ..self.done(nothing(), Some(format!("never started: no `{}`", trigger.0)), false)
        })
    }

    async fn attempt(self, world: &World) -> Result<Done> {
        let done = self.try_often(world).await?;
        world.transcribe(&done.label, &done.output);
        Ok(done)
    }

    async fn try_often(self, world: &World) -> Result<Done> {
        let (place, command) = match &self.work {
            Work::Run(place, command) => (*place, command),
            Work::Write(files) => {
                for (path, text) in files.iter() {
                    world.run_dir.write(path, text.as_bytes())?;
                }
                return Ok(self.done(nothing(), None, false));
            }
        };
        let mut attempt = 1;
        loop {
            let output = world.run(place, command).await;
            let output = output
                .context("a step did not start; if its program is missing, add it to `requires`")?;
            if output.succeeded() {
                return Ok(self.done(
                    output,
                    (attempt > 1).then(|| format!("succeeded on attempt {attempt}")),
                    false,
                ));
            }
            if attempt >= self.step.attempts.unwrap_or(1) {
                let ended = output.ending.to_string();
                return Ok(self.done(output, Some(ended), true));
            }
            attempt += 1;
            tokio::time::sleep(BETWEEN_ATTEMPTS).await;
        }
    }

    fn done(self, output: Output, ended: Option<String>, failed: bool) -> Done {
        Done {
            step: self.step,
            label: self.label,
            output,
            ended,
            entries: 0..0,
            is_unstarted: false,
            failed,
        }
    }
}

fn nothing() -> Output {
    Output { ending: Ending::Exited(0), stdout: String::new(), stderr: String::new() }
}

impl Done {
    /// Sets the variables that the step captures. It has failed if its output lacks one.
    pub fn capture(&mut self, vars: &mut Vars) {
        for (name, selector) in &self.step.capture {
            let found = selector.select(&self.output.stdout).ok().flatten();
            if found.is_none() && !self.failed {
                self.ended = Some(format!("printed nothing for `{}`", selector.0));
                self.failed = true;
            }
            vars.set(name, found.unwrap_or_default());
        }
    }

    pub fn stops_the_run(&self) -> bool {
        self.failed && !self.step.allow_failure
    }

    /// Whether a snapshot shows it even as part of `setup`.
    pub fn is_notable(&self) -> bool {
        self.failed || self.step.show.is_some()
    }

    /// Standard output, then standard error.
    pub fn all_output(&self) -> String {
        format!("{}\n{}", self.output.stdout, self.output.stderr)
    }
}
