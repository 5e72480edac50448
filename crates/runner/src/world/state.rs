//! A world that is up, and what can be done in it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use shakedown_cluster::tap::ApiProxy;
use shakedown_cluster::{Cluster, ClusterSpec};
use shakedown_faults::{Armed, Fault, Target};
use shakedown_judge::Examination;
use shakedown_judge::JobWaits;
use shakedown_lab::Lab;
use shakedown_model::journal::{Entry, Journal};
use shakedown_model::redact::{Redactor, is_plain, secrets_in, secrets_in_lines};
use shakedown_model::scalar::Values;
use shakedown_model::step::Place;
use shakedown_process::{Command, Ending, Log, Output, Signals, Stopwatch};
use shakedown_registry::{Gateway, Recordings};

use super::RunDir;

/// One run's surroundings. Dropping it ends them; [`World::stop`] also waits for that.
pub struct World {
    pub(crate) run_dir: RunDir,
    pub(crate) gateway: Gateway,
    pub(crate) redactor: Mutex<Redactor>,
    /// A name that the redactor is not to learn from a Secret.
    pub(crate) public_name: Option<String>,
    pub(super) journal: Journal,
    /// Each step that has ended, by its label.
    pub(super) transcript: Mutex<Vec<(String, Output)>>,
    pub(super) cluster: Option<Attached>,
    /// A lab that has no cluster.
    pub(super) bare_lab: Option<Lab>,
    pub(super) host_env: Values,
    pub(super) lab_env: Values,
    pub(super) armed: tokio::sync::Mutex<Vec<Box<dyn Armed>>>,
    pub(super) signals: Signals,
    /// Whether the request log tells of all that was done to the cluster.
    pub(super) may_reuse: AtomicBool,
    /// See [`super::WorldSpec::are_pods_inert`].
    pub(super) are_pods_inert: bool,
    /// Whether another run has used its cluster before.
    pub(crate) is_rewound: bool,
    pub(crate) recordings: Option<Arc<Recordings>>,
}

pub(super) struct Attached {
    pub cluster_spec: ClusterSpec,
    pub cluster: Box<dyn Cluster>,
    pub tap: ApiProxy,
}

impl World {
    /// What the subject has asked so far, and what the faults have done.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// The directory in which commands start.
    pub fn work_dir(&self) -> &Path {
        &self.run_dir.work
    }

    /// The kubeconfig of the subject.
    pub fn kubeconfig(&self) -> PathBuf {
        self.run_dir.home().join(".kube/config")
    }

    /// A client for the code under test: its requests are logged, and meet the faults.
    pub async fn client(&self) -> Result<kube::Client> {
        self.cluster.as_ref().context("this world has no cluster")?.tap.client().await
    }

    /// A sandboxed process of this machine, with the world's tools, HOME, kubeconfig and gateway.
    pub fn command(&self, program: &str) -> Command {
        self.command_in(Place::Host, program)
    }

    /// Puts a fault in force until [`Self::lift`].
    pub async fn arm(&self, fault: &Fault) -> Result<()> {
        self.arm_against(fault, &[], &JobWaits::default()).await
    }

    /// Like [`Self::arm`], with the request log of the `control` to judge waiting by.
    pub(crate) async fn arm_against(
        &self,
        fault: &Fault,
        control: &[Entry],
        job_waits: &JobWaits,
    ) -> Result<()> {
        self.settle().await?;
        let target = Target {
            control,
            job_waits,
            journal: &self.journal,
            gateway: &self.gateway,
            cluster: self.cluster.as_ref().map(|attached| (&*attached.cluster, &attached.tap)),
            signals: &self.signals,
            home: &self.run_dir.home(),
            work: &self.run_dir.work_outside()?,
        };
        let armed = fault.arm(target).await?;
        self.armed.lock().await.push(armed);
        Ok(())
    }

    /// Waits until the cluster has caught up with the subject, and ends the gateway's faults.
    pub(crate) async fn wind_down(&self) -> Result<()> {
        self.ensure_healthy().await?;
        self.quiesce().await?;
        self.gateway.lift();
        if let Some(attached) = &self.cluster {
            attached.tap.stop_intercepting();
        }
        Ok(())
    }

    /// Lets open requests and simulated Jobs finish, and waits until the cluster has caught up with them.
    pub(crate) async fn quiesce(&self) -> Result<()> {
        self.drain().await;
        if let Some(attached) = &self.cluster {
            attached.tap.settling().release_jobs();
        }
        self.settle().await
    }

    /// Waits until every request so far is in the request log.
    pub(crate) async fn drain(&self) {
        if let Some(attached) = &self.cluster {
            attached.tap.drain().await;
        }
    }

    /// What the armed conditions find in the steps that begin at index `start` of the request log.
    pub(crate) async fn examine(&self, start: usize, has_passed: bool) -> Result<Vec<Examination>> {
        self.quiesce().await?;
        let mut found = Vec::new();
        for armed in self.armed.lock().await.iter() {
            found.extend(armed.examine(start, has_passed).await?);
        }
        Ok(found)
    }

    /// Ends all faults.
    pub async fn lift(&self) -> Result<()> {
        self.wind_down().await?;
        for armed in self.armed.lock().await.drain(..).rev() {
            armed.lift().await?;
        }
        Ok(())
    }

    /// An error with the cause, if a part of the harness has failed.
    pub async fn ensure_healthy(&self) -> Result<()> {
        if let Some(Attached { cluster, tap, .. }) = &self.cluster {
            cluster.ensure_running().await?;
            tap.ensure_healthy()?;
        }
        if let Some(lab) = &self.bare_lab {
            lab.ensure_running().await?;
        }
        for armed in self.armed.lock().await.iter() {
            armed.ensure_healthy()?;
        }
        self.run_dir.ensure_room()?;
        self.gateway.ensure_healthy()
    }

    /// A copy of the redactor, with every secret that is known so far.
    pub(crate) fn redactor(&self) -> Redactor {
        let mut redactor = self.redactor.lock().clone();
        let journal = self.journal.entries();
        for token in self.simulation().iter().flat_map(|simulation| simulation.tokens()) {
            redactor.secret(&token);
        }
        let requests = || journal.iter().filter_map(Entry::api_of_anyone);
        // A value that is also an object's name is no secret in this cluster.
        let names = requests().flat_map(|request| [&request.name, &request.namespace]);
        let names: HashSet<_> = names.chain(&self.public_name).collect();
        let sent: HashSet<_> = requests().flat_map(|request| &request.detail.secrets).collect();
        for value in sent.difference(&names) {
            redactor.likely_secret(value);
        }
        redactor
    }

    /// Runs while the harness keeps the subject waiting.
    pub(crate) fn added_time(&self) -> Stopwatch {
        self.cluster.as_ref().map(|attached| attached.tap.added_time()).unwrap_or_default()
    }

    pub(crate) fn simulation(&self) -> Option<&shakedown_cluster::simulation::Simulation> {
        Some(self.cluster.as_ref()?.tap.simulation()?)
    }

    /// Keeps its cluster from being used again.
    pub(crate) fn forbid_reuse(&self) {
        self.may_reuse.store(false, Ordering::Relaxed);
    }

    pub(crate) fn signals(&self) -> &Signals {
        &self.signals
    }

    /// Whether the harness's time limit has ended a step.
    pub(crate) fn has_timed_out(&self) -> bool {
        self.transcript.lock().iter().any(|(_, output)| output.ending == Ending::TimedOut)
    }

    /// All that its steps have printed.
    pub(crate) fn output(&self) -> String {
        self.transcript
            .lock()
            .iter()
            .map(|(_, output)| format!("{}\n{}\n", output.stdout, output.stderr))
            .collect()
    }

    pub(crate) fn transcribe(&self, label: &str, output: &Output) {
        let mut redactor = self.redactor.lock();
        // A shell that traces its commands shows the values that a script works out.
        let traced = output.stderr.lines().filter(|line| line.starts_with('+'));
        for secret in traced.flat_map(secrets_in) {
            redactor.likely_secret(&secret);
        }
        // Tools print the settings that they were given, one on each line.
        let settings = [&output.stdout, &output.stderr].map(|text| secrets_in_lines(text));
        let settings = settings.iter().flatten().filter(|value| !is_plain(value));
        for secret in settings {
            redactor.likely_secret(secret);
        }
        self.transcript.lock().push((label.into(), output.clone()));
    }

    pub(crate) fn transcript(&self) -> Vec<(String, Output)> {
        self.transcript.lock().clone()
    }

    pub(crate) async fn server_logs(&self) -> Vec<Log> {
        match self.cluster() {
            Ok(cluster) => cluster.logs().await,
            Err(_) => self.bare_lab.iter().map(Lab::log).collect(),
        }
    }

    /// Waits until the cluster has caught up with the subject.
    pub(crate) async fn settle(&self) -> Result<()> {
        match &self.cluster {
            Some(attached) => attached.tap.settling().wait().await,
            None => Ok(()),
        }
    }

    pub(crate) fn cluster(&self) -> Result<&dyn Cluster> {
        Ok(&*self.cluster.as_ref().context("this world has no cluster")?.cluster)
    }

    pub(crate) fn lab(&self) -> Option<&Lab> {
        self.bare_lab.as_ref().or_else(|| Some(self.cluster().ok()?.node()?.lab))
    }

    pub(crate) fn default_place(&self) -> Place {
        if self.bare_lab.is_some() { Place::Lab } else { Place::Host }
    }

    pub(crate) fn command_in(&self, place: Place, program: &str) -> Command {
        match place {
            Place::Host => {
                let mut command =
                    Command::new(program).envs(&self.host_env).dir(&self.run_dir.work);
                command.launcher = self.run_dir.seal.clone().map(|seal| seal as _);
                command.excused = self.added_time();
                command.signals = self.signals.clone();
                command
            }
            Place::Lab => Command::new(program).envs(&self.lab_env).dir(&self.run_dir.work),
            Place::Node => Command::new(program).env("HOME", "/root"),
        }
    }

    pub(crate) async fn run(&self, place: Place, command: &Command) -> Result<Output> {
        if place == Place::Host {
            return command.output().await;
        }
        self.forbid_reuse();
        let lab = self.lab().context("this world has no lab")?;
        match place {
            Place::Node => {
                lab.run_in(
                    self.cluster()?.node().context("this cluster has no node")?.container,
                    command,
                )
                .await
            }
            _ => lab.run(command).await,
        }
    }
}
