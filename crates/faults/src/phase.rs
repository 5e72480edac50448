//! A variant changes which commands run. It is a list of phases around the subject's own steps.

use anyhow::Result;
use futures::future::BoxFuture;
use shakedown_judge::inventory::Inventory;
use shakedown_judge::{Examination, Requirement};
use shakedown_model::journal::Entry;
use shakedown_model::step::Step;

use crate::helm::{Installed, Release};

type Inspect = for<'a> fn(&'a Release<'a>) -> BoxFuture<'a, Result<Examination>>;

/// One part of a variant. A phase that fails ends the run.
pub struct Phase<'a> {
    /// The name by which a rule finds the phase in the record.
    pub name: &'static str,
    /// When the phase runs.
    pub when: When,
    /// What it runs, as the scenario has it.
    pub steps: &'a [Step],
    /// Changes each of those steps before it runs, in a phase that does not precede the subject's.
    pub rewrite: fn(&Step) -> Step,
    /// The event that the request log gets when the phase starts.
    pub event: Option<&'static str>,
    /// Has the cluster recorded after the phase, once this holds for the subject's requests and the cluster.
    pub record_when: Option<fn(&[Entry], &Inventory) -> bool>,
    /// Makes a failure of the phase a violation.
    pub requirement: Option<Requirement>,
    pub(crate) inspect: Option<Inspect>,
}

/// When a phase runs, in relation to the subject's own steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum When {
    /// Before them. The first such phase fires the variant.
    Before,
    /// In their place.
    Instead,
    /// Once they have passed.
    After,
}

impl<'a> Phase<'a> {
    pub(crate) fn new(when: When, name: &'static str, steps: &'a [Step]) -> Self {
        Self {
            name,
            when,
            steps,
            rewrite: Step::clone,
            event: None,
            record_when: None,
            requirement: None,
            inspect: None,
        }
    }

    /// A phase that examines the installed release with renderings and dry runs, and changes nothing.
    pub(crate) fn inspecting(name: &'static str, inspect: Inspect) -> Self {
        let event = Some("the chart was rendered again");
        Self { event, inspect: Some(inspect), ..Self::new(When::After, name, &[]) }
    }

    /// Whether the phase has pass criteria of its own.
    pub(crate) fn is_judged(&self) -> bool {
        self.requirement.is_some() || self.inspect.is_some()
    }

    /// Whether the phase inspects the release, in place of running steps.
    pub fn inspects(&self) -> bool {
        self.inspect.is_some()
    }

    /// Returns what the phase finds in the release, if it inspects that.
    pub async fn examine(&self, installed: Installed<'_>) -> Option<Examination> {
        let inspect = self.inspect?;
        let examined = async { inspect(&Release::of(installed).await?).await };
        Some(examined.await.unwrap_or_else(|error| Examination {
            obstacle: Some(format!("{error:#}")),
            ..Examination::default()
        }))
    }
}
