//! What every fault must say of itself.

use std::path::Path;

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use shakedown_cluster::Api;
use shakedown_cluster::tap::Tap;
use shakedown_cluster::{Capabilities, Cluster};
use shakedown_judge::Examination;
use shakedown_model::journal::{Entry, Journal};
use shakedown_model::registry::RegistrySpec;
use shakedown_model::scalar::{OneOrMany, Values};
use shakedown_model::step::Step;
use shakedown_process::Signals;
use shakedown_registry::Gateway;

use crate::probe::Probe;

/// One kind of fault. The catalogue reaches a fault through this alone.
#[async_trait]
pub(crate) trait FaultKind {
    /// What a scenario writes below its name.
    type Settings: Sync;
    /// Its key in a scenario.
    const NAME: &'static str;
    const NEEDS: Capabilities;
    /// For the manual: how it is done.
    const HOW: &'static str;
    /// For the manual: ends the sentence "It fires when".
    const FIRES_WHEN: &'static str;

    /// Whether it makes a demand of its own, in place of a run's ending as the control does.
    const IS_CONDITION: bool = false;

    /// What it does, in the words of an outcome.
    fn describe(settings: &Self::Settings) -> String;

    /// Every mistake that shows without running.
    fn problems(_settings: &Self::Settings, _served: &RegistrySpec) -> Vec<String> {
        Vec::new()
    }

    /// The ways in which `check` tries it.
    fn probes() -> Vec<Probe<Self::Settings>> {
        Vec::new()
    }

    /// The setting that lists its targets, if it can be shrunk to fewer.
    fn targets(_settings: &mut Self::Settings) -> Option<&mut OneOrMany> {
        None
    }

    /// What it adds to a scenario's script.
    fn script_part(_settings: &Self::Settings) -> ScriptPart<'_> {
        ScriptPart::Nothing
    }

    /// For a condition that changes nothing: what it finds in a `journal`, whose subject's steps begin at `start`.
    fn read(_settings: &Self::Settings, _journal: &[Entry], _start: usize) -> Option<Examination> {
        None
    }

    /// What it has to say of the steps of a control, without being asked for.
    async fn survey(_api: &Api, _journal: &[Entry]) -> Result<Option<String>> {
        Ok(None)
    }

    /// Returns once it is proved to be in force.
    async fn arm(_settings: &Self::Settings, _target: Target<'_>) -> Result<Box<dyn Armed>> {
        anyhow::bail!("it is part of a scenario's script, and cannot be armed alone")
    }
}

/// What a fault adds to a scenario's script.
#[derive(Clone, Copy, Debug)]
pub enum ScriptPart<'a> {
    /// It only acts on the world.
    Nothing,
    /// It acts on this path, which must lie in the run's folder.
    Path(&'a String),
    /// It sets variables, and is not armed.
    Variables(&'a Values),
    /// It takes steps, and is not armed.
    Steps(&'a [Step]),
    /// It takes these steps after the subject's, and then has the subject take its own again.
    Undo(&'a [Step]),
    /// The function gives each text of the script, and each file that this names, another form of the name.
    Rename(&'a str, fn(&str, &str) -> String),
}

impl<'a> ScriptPart<'a> {
    /// The steps that it adds.
    pub fn steps(self) -> &'a [Step] {
        match self {
            Self::Steps(steps) | Self::Undo(steps) => steps,
            _ => &[],
        }
    }
}

/// What a fault can act on.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// Where it says what it has done.
    pub journal: &'a Journal,
    /// The journal of the run without a fault. Empty if there was none.
    pub control: &'a [Entry],
    /// The run's registries.
    pub gateway: &'a Gateway,
    /// The cluster, and the subject's way to it.
    pub cluster: Option<(&'a dyn Cluster, &'a Tap)>,
    /// Reaches the subject's processes.
    pub signals: &'a Signals,
    /// The subject's HOME.
    pub home: &'a Path,
    /// The subject's working folder.
    pub work: &'a Path,
}

impl<'a> Target<'a> {
    pub(crate) fn on_cluster<K: FaultKind>(self) -> Result<OnCluster<'a>> {
        let (cluster, tap) = self.cluster.context("it needs a cluster")?;
        anyhow::ensure!(
            !K::NEEDS.controllers || cluster.has_controllers(),
            "it needs the controller manager; start the cluster with controllers"
        );
        Ok(OnCluster { fault: K::NAME, cluster, tap, journal: self.journal, control: self.control })
    }
}

/// Where a fault on a cluster acts.
#[derive(Clone, Copy)]
pub(crate) struct OnCluster<'a> {
    pub fault: &'static str,
    pub cluster: &'a dyn Cluster,
    pub tap: &'a Tap,
    pub control: &'a [Entry],
    pub journal: &'a Journal,
}

/// A fault that is in force.
#[async_trait]
pub trait Armed: Send + Sync {
    /// Ends the fault, and returns once nothing of it is left in the cluster.
    async fn lift(&self) -> Result<()>;

    /// For a condition: what it finds once the steps are over. Those begin at `start` in the journal.
    async fn examine(&self, _start: usize) -> Result<Option<Examination>> {
        Ok(None)
    }

    /// An error if the fault has failed to do its own work.
    fn ensure_healthy(&self) -> Result<()> {
        Ok(())
    }
}

/// A fault that leaves nothing of its own to take away.
#[async_trait]
impl Armed for () {
    async fn lift(&self) -> Result<()> {
        Ok(())
    }
}
