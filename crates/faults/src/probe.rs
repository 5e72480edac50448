//! One way in which `check` tries a fault: when it applies, and what to advise.

use std::collections::HashSet;

use regex::Regex;
use shakedown_cluster::Capabilities;
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::pattern::fits;
use shakedown_model::step::Step;

use crate::spot::{Spot, Strike};

/// What the clean run showed of a command.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey<'a> {
    /// The clean run's journal.
    pub journal: &'a [Entry],
    /// The steps that it took.
    pub steps: &'a [Step],
    /// Whether the user asked for this fault by name.
    pub is_named: bool,
    /// Whether a controller manager ran.
    pub has_controllers: bool,
    /// The step that installs an older version, if the user gave one.
    pub old_version: Option<&'a Step>,
}

impl Survey<'_> {
    /// `lacking` is the reason that the fault does not apply, if no request fits.
    pub(crate) fn needs(
        &self,
        lacking: &'static str,
        fits: impl Fn(&ApiRequest) -> bool,
    ) -> Result<(), &'static str> {
        self.journal.iter().filter_map(Entry::api).any(fits).then_some(()).ok_or(lacking)
    }
}

/// What a faulted run is held to, beyond succeeding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Oracle {
    /// It must leave what the clean run left.
    EndState,
    /// It runs on top of a first run, and must change nothing.
    Unchanged,
    /// It runs on top of an older version, and must leave what the clean run left.
    FreshInstall,
    /// It is tried at many points. At each it may fail, if a second run then leaves what the clean run left.
    Recovery,
}

/// What is known of a command that a fault has broken.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traces<'a> {
    /// The command line, and the scripts that it names.
    pub text: &'a str,
    /// The clean run's journal.
    pub control: &'a [Entry],
    /// The broken run's.
    pub faulted: &'a [Entry],
}

impl Traces<'_> {
    /// Whether the command has text that fits this regular expression.
    pub(crate) fn says(&self, pattern: &str) -> bool {
        Regex::new(pattern).expect("a valid pattern").is_match(self.text)
    }

    /// The first write of the control that the broken run lacks, or else that run's last request.
    pub(crate) fn stumble(&self) -> Option<&ApiRequest> {
        let object =
            |it: &ApiRequest| (it.qualified_resource(), it.namespace.clone(), it.name.clone());
        let made: HashSet<_> = writes(self.faulted).map(object).collect();
        let lacking = writes(self.control).find(|it| !made.contains(&object(it)));
        lacking.or(self.faulted.iter().rev().find_map(Entry::api))
    }

    /// Whether it waited out all that was held, and failed even so.
    fn has_waited(&self) -> bool {
        let events = || self.faulted.iter().filter_map(Entry::fault);
        let is_waited_out =
            |target: &String| events().any(|it| it.target == *target && !it.patience.is_empty());
        events().next().is_some() && events().all(|it| is_waited_out(&it.target))
    }
}

fn writes(journal: &[Entry]) -> impl Iterator<Item = &ApiRequest> {
    journal.iter().filter_map(Entry::api).filter(|it| it.changed_an_object())
}

/// Advice, for the clients whose User-Agent fits a pattern.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Remedy {
    client: &'static str,
    text: &'static str,
    applies: fn(&Traces<'_>) -> bool,
}

impl Remedy {
    pub const fn for_client(client: &'static str, text: &'static str) -> Self {
        Self { client, text, applies: |_| true }
    }

    pub const fn for_any(text: &'static str) -> Self {
        Self::for_client("*", text)
    }

    /// No advice may tell a command to do what it does already.
    pub const fn only_if(self, applies: fn(&Traces<'_>) -> bool) -> Self {
        Self { applies, ..self }
    }
}

type Choice<F> = dyn Fn(&Survey<'_>) -> Result<F, &'static str> + Send + Sync;
type Striking<F> = dyn Fn(Spot<'_>) -> Vec<Strike<F>> + Send + Sync;

/// A name for `check --fault`, and the fault `F` that it stands for.
pub struct Probe<F> {
    /// What `--fault` calls it.
    pub name: &'static str,
    /// For the manual: ends the sentence "It applies if the command".
    pub applies_if: &'static str,
    /// For the manual: what happens.
    pub effect: &'static str,
    /// What its cluster must offer.
    pub needs: Capabilities,
    /// What its run is held to.
    pub oracle: Oracle,
    /// Whether it is left out unless it is asked for.
    pub is_optional: bool,
    remedies: &'static [Remedy],
    choose: Box<Choice<F>>,
    strike: Box<Striking<F>>,
}

impl<F: 'static> Probe<F> {
    pub(crate) fn new(
        name: &'static str,
        (applies_if, effect): (&'static str, &'static str),
        remedies: &'static [Remedy],
        choose: impl Fn(&Survey<'_>) -> Result<F, &'static str> + Send + Sync + 'static,
    ) -> Self {
        let (needs, oracle) = (Capabilities::NONE, Oracle::EndState);
        Self {
            name,
            applies_if,
            effect,
            needs,
            oracle,
            is_optional: false,
            remedies,
            choose: Box::new(choose),
            strike: Box::new(|_| Vec::new()),
        }
    }

    /// One that has a fault for each request that it can `strike`.
    pub(crate) fn sweeping(
        name: &'static str,
        words: (&'static str, &'static str),
        remedies: &'static [Remedy],
        strike: impl Fn(Spot<'_>) -> Vec<Strike<F>> + Send + Sync + 'static,
    ) -> Self {
        let probe = Self::new(name, words, remedies, |_| Err("is swept"));
        Self { oracle: Oracle::Recovery, strike: Box::new(strike), ..probe }
    }

    pub(crate) fn only_when_named(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub(crate) fn of<G: 'static>(self, needs: Capabilities, wrap: fn(F) -> G) -> Probe<G> {
        let Self {
            name, applies_if, effect, oracle, is_optional, remedies, choose, strike, ..
        } = self;
        let choose = Box::new(move |survey: &Survey<'_>| choose(survey).map(wrap));
        let wrapped =
            move |Strike { fault, form, promise }| Strike { fault: wrap(fault), form, promise };
        let strike =
            Box::new(move |spot: Spot<'_>| strike(spot).into_iter().map(wrapped).collect());
        Probe { name, applies_if, effect, needs, oracle, is_optional, remedies, choose, strike }
    }

    /// Every way in which it can spoil one request of a sweep.
    pub fn strikes(&self, spot: Spot<'_>) -> Vec<Strike<F>> {
        (self.strike)(spot)
    }

    /// The fault to try on this command, or why it can have no effect.
    pub fn fault(&self, survey: &Survey<'_>) -> Result<F, String> {
        (self.choose)(survey).map_err(|lacking| format!("it {lacking}"))
    }

    /// What to do about a run that it broke.
    pub fn remedy(&self, traces: &Traces<'_>) -> String {
        if traces.has_waited() {
            return "It does wait, but only after something has failed, and that is not done again. \
                    Move the wait before the first use, or repeat what failed.".into();
        }
        let client = traces.stumble().map(|it| it.client.to_lowercase()).unwrap_or_default();
        let suits = |remedy: &&Remedy| fits(remedy.client, &client) && (remedy.applies)(traces);
        self.remedies.iter().find(suits).map_or("", |remedy| remedy.text).into()
    }
}
