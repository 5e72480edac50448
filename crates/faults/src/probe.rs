//! One way in which `check` tries a fault: when it applies, and what to advise.

use shakedown_cluster::Capabilities;
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::pattern::fits;
use shakedown_model::step::Step;

/// What the clean run showed of a command.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey<'a> {
    /// The clean run's journal.
    pub journal: &'a [Entry],
    /// The steps that it took.
    pub steps: &'a [Step],
    /// Whether the user asked for this fault by name.
    pub is_named: bool,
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
    /// It runs on top of a first run, and must change nothing. Such a probe is tried only on request.
    Unchanged,
}

/// Advice, for the clients whose User-Agent fits a pattern.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Remedy {
    client: &'static str,
    text: &'static str,
}

impl Remedy {
    pub const fn for_client(client: &'static str, text: &'static str) -> Self {
        Self { client, text }
    }

    pub const fn for_any(text: &'static str) -> Self {
        Self::for_client("*", text)
    }
}

type Choice<F> = dyn Fn(&Survey<'_>) -> Result<F, &'static str> + Send + Sync;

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
    remedies: &'static [Remedy],
    choose: Box<Choice<F>>,
}

impl<F: 'static> Probe<F> {
    pub(crate) fn new(
        name: &'static str,
        (applies_if, effect): (&'static str, &'static str),
        remedies: &'static [Remedy],
        choose: impl Fn(&Survey<'_>) -> Result<F, &'static str> + Send + Sync + 'static,
    ) -> Self {
        let (needs, oracle) = (Capabilities::NONE, Oracle::EndState);
        Self { name, applies_if, effect, needs, oracle, remedies, choose: Box::new(choose) }
    }

    pub(crate) fn of<G>(
        self,
        needs: Capabilities,
        wrap: impl Fn(F) -> G + Send + Sync + 'static,
    ) -> Probe<G> {
        let Self { name, applies_if, effect, oracle, remedies, choose, .. } = self;
        let choose = Box::new(move |survey: &Survey<'_>| choose(survey).map(&wrap));
        Probe { name, applies_if, effect, needs, oracle, remedies, choose }
    }

    /// The fault to try on this command, or why it can have no effect.
    pub fn fault(&self, survey: &Survey<'_>) -> Result<F, String> {
        (self.choose)(survey).map_err(|lacking| format!("it {lacking}"))
    }

    /// What to do about a run that it broke.
    pub fn remedy(&self, journal: &[Entry]) -> String {
        let clients = journal.iter().filter_map(Entry::api).map(|it| it.client.to_lowercase());
        let clients: Vec<_> = clients.chain([String::new()]).collect();
        let suits = |remedy: &&Remedy| clients.iter().any(|client| fits(remedy.client, client));
        self.remedies.iter().find(suits).map_or("", |remedy| remedy.text).into()
    }
}
