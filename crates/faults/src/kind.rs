//! The interface that every fault implements.

use std::path::Path;

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use shakedown_cluster::Api;
use shakedown_cluster::tap::ApiProxy;
use shakedown_cluster::{Capabilities, Cluster};
use shakedown_judge::rules::RuleCall;
use shakedown_judge::{Examination, JobWaits};
use shakedown_model::journal::{Entry, Journal};
use shakedown_model::registry::RegistrySpec;
use shakedown_model::scalar::{OneOrMany, Values};
use shakedown_model::step::Step;
use shakedown_process::Signals;
use shakedown_registry::Gateway;

use crate::phase::Phase;
use crate::probe::Probe;

/// One kind of fault. The catalogue uses a fault only through this trait.
#[async_trait]
pub(crate) trait FaultKind {
    /// The value under the fault's key in a scenario.
    type Settings: Sync;
    /// The fault's key in a scenario.
    const NAME: &'static str;
    const NEEDS: Capabilities;
    /// For the manual: how the fault is injected.
    const HOW: &'static str;
    /// For the manual: ends the sentence "It fires when".
    const FIRES_WHEN: &'static str;

    /// For the manual: each cause that only this fault reports, with its meaning.
    const CAUSES: &'static [(&'static str, &'static str)] = &[];

    /// Whether [`Armed::examine`] judges the run, in place of a comparison with the control.
    const IS_CONDITION: bool = false;

    /// Describes the fault for an outcome.
    fn describe(settings: &Self::Settings) -> String;

    /// Validates the settings without running anything.
    fn problems(_settings: &Self::Settings, _served: &RegistrySpec) -> Vec<String> {
        Vec::new()
    }

    /// The ways in which `check` tries the fault.
    fn probes() -> Vec<Probe<Self::Settings>> {
        Vec::new()
    }

    /// The setting that lists the fault's targets, if they can be narrowed.
    fn targets(_settings: &mut Self::Settings) -> Option<&mut OneOrMany> {
        None
    }

    /// What the fault adds to a scenario's script.
    fn script_part(_settings: &Self::Settings) -> ScriptPart<'_> {
        ScriptPart::Nothing
    }

    /// The phases of a variant, given the subject's own steps. A variant is not armed.
    fn phases<'a>(_settings: &'a Self::Settings, _own: &'a [Step]) -> Vec<Phase<'a>> {
        Vec::new()
    }

    /// The steps that a variant's settings hold.
    fn steps_mut(_settings: &mut Self::Settings) -> Vec<&mut Step> {
        Vec::new()
    }

    /// The rule that judges the run. With no phases, the rule reads the control, and nothing is armed.
    fn rule(_settings: &Self::Settings) -> Option<RuleCall> {
        None
    }

    /// Returns a note on the control run, even if the fault was not requested.
    async fn survey(_api: &Api, _journal: &[Entry]) -> Result<Option<String>> {
        Ok(None)
    }

    /// Activates the fault, and waits until it is confirmed to be active.
    async fn arm(_settings: &Self::Settings, _target: Target<'_>) -> Result<Box<dyn Armed>> {
        anyhow::bail!("it is part of a scenario's script, and cannot be injected alone")
    }
}

/// What a fault adds to a scenario's script.
#[derive(Clone, Copy, Debug)]
pub enum ScriptPart<'a> {
    /// The fault only acts on the world.
    Nothing,
    /// The fault acts on this path, which must be inside the run's directory.
    Path(&'a String),
    /// The fault sets variables, and is not armed.
    Variables(&'a Values),

    /// The fault rewrites this name in the script and in each file that the script names. The
    /// function takes a text and the name, and returns the new text.
    Rename(&'a str, fn(&str, &str) -> String),
}

/// What a fault can act on.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// The request log, in which the fault records what it does.
    pub journal: &'a Journal,
    /// The request log of the control, the run without a fault. Empty if there was none.
    pub control: &'a [Entry],
    /// Which simulated Jobs are taken to wait.
    pub job_waits: &'a JobWaits,
    /// The run's registries.
    pub gateway: &'a Gateway,
    /// The cluster, and the API proxy through which the subject reaches it.
    pub cluster: Option<(&'a dyn Cluster, &'a ApiProxy)>,
    /// Sends signals to the subject's processes.
    pub signals: &'a Signals,
    /// The subject's HOME.
    pub home: &'a Path,
    /// The subject's working directory.
    pub work: &'a Path,
}

impl<'a> Target<'a> {
    pub(crate) fn on_cluster<K: FaultKind>(self) -> Result<OnCluster<'a>> {
        let (cluster, tap) = self.cluster.context("it needs a cluster")?;
        anyhow::ensure!(
            !K::NEEDS.controllers || cluster.has_controllers(),
            "it needs the controller manager; start the cluster with controllers"
        );
        let Self { journal, control, job_waits, signals, .. } = self;
        Ok(OnCluster { fault: K::NAME, cluster, tap, journal, control, job_waits, signals })
    }
}

/// The parts of a [`Target`] that a fault on a cluster needs.
#[derive(Clone, Copy)]
pub(crate) struct OnCluster<'a> {
    pub fault: &'static str,
    pub cluster: &'a dyn Cluster,
    pub tap: &'a ApiProxy,
    pub control: &'a [Entry],
    pub job_waits: &'a JobWaits,
    pub journal: &'a Journal,
    pub signals: &'a Signals,
}

/// An active fault.
#[async_trait]
pub trait Armed: Send + Sync {
    /// Ends the fault, and returns once nothing of it is left in the cluster.
    async fn lift(&self) -> Result<()>;

    /// Examines the finished run, for a condition. The subject's steps begin at index `start` of
    /// the request log.
    async fn examine(&self, _start: usize, _has_passed: bool) -> Result<Option<Examination>> {
        Ok(None)
    }

    /// Returns an error if the fault itself has malfunctioned.
    fn ensure_healthy(&self) -> Result<()> {
        Ok(())
    }
}

/// A fault that needs no cleanup.
#[async_trait]
impl Armed for () {
    async fn lift(&self) -> Result<()> {
        Ok(())
    }
}
