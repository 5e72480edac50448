//! One way in which `check` tries a fault: when it applies, and what to advise.

use shakedown_cluster::Capabilities;
use shakedown_judge::rules::RULES;
use shakedown_judge::{Expect, Level, messages};
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::registry::Mirror;
use shakedown_model::step::Step;

use crate::helm::Install;
use crate::point::{Point, SweptRequest};
use crate::suggestion::{Failure, Suggestion};

const RACE: &str = "race";

/// What the clean run showed of a command.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// The clean run's request log.
    pub journal: &'a [Entry],
    /// The clean run's steps.
    pub steps: &'a [Step],
    /// Whether the user asked for this fault by name.
    pub is_named: bool,
    /// Whether a controller manager ran.
    pub has_controllers: bool,
    /// The other commands that the user gave, each with its flag.
    pub commands: &'a [(&'static str, Step)],
    /// The registry that the command was told to use, if the user named one.
    pub mirror: Option<&'a Mirror>,
    /// The part of the request log that precedes the command's steps.
    pub setup: &'a [Entry],
    /// Whether Pods were simulated.
    pub is_simulated: bool,
    /// Whether the cluster has a node that runs real containers.
    pub runs_containers: bool,
}

impl Context<'_> {
    /// The steps of the command that the user gave with `flag`.
    pub(crate) fn command(&self, flag: &str) -> Option<Vec<Step>> {
        self.commands.iter().find(|(name, _)| *name == flag).map(|(_, step)| vec![step.clone()])
    }

    pub(crate) fn require_rbac(&self) -> Result<(), &'static str> {
        let reason = "runs on a cluster with no RBAC; use simulated Pods or `--cluster kind`";
        if self.is_simulated || self.runs_containers { Ok(()) } else { Err(reason) }
    }

    /// Returns `reason`, which says why the fault does not apply, unless some request matches.
    pub(crate) fn require(
        &self,
        reason: &'static str,
        matches: impl Fn(&ApiRequest) -> bool,
    ) -> Result<(), &'static str> {
        if self.journal.iter().filter_map(Entry::api).any(matches) { Ok(()) } else { Err(reason) }
    }
}

/// Returns fixes, likeliest first. The last is advice with no edit, so the list is never empty.
type Suggestions = fn(&Failure<'_>) -> Vec<Suggestion>;
type Choice<F> = dyn Fn(&Context<'_>) -> Result<F, &'static str> + Send + Sync;
type Points<F> = dyn Fn(SweptRequest<'_>) -> Vec<Point<F>> + Send + Sync;

/// A name for `check --fault`, and the fault `F` that it stands for.
pub struct Probe<F> {
    /// The name that `--fault` takes.
    pub name: &'static str,
    /// For the manual: ends the sentence "It applies if the command".
    pub applies_if: &'static str,
    /// For the manual: what happens.
    pub effect: &'static str,
    /// The capabilities that the cluster must have.
    pub needs: Capabilities,
    /// The criterion by which the faulted run is judged.
    pub expect: Expect,
    /// How a failure is reported, unless the user names the probe.
    pub level: Level,
    /// Whether the probe runs only on request.
    pub is_optional: bool,
    /// The flag that enables the probe, and without which it cannot run.
    pub flag: Option<&'static str>,
    /// Whether it skips some commands that it could break, unless the user names it.
    pub is_selective: bool,
    /// The causes that it can give, beside those of its `expect` and of the rule with its name.
    causes: &'static [&'static str],
    /// Those that its fault lists, with their meanings.
    listed_causes: &'static [(&'static str, &'static str)],
    /// A probe whose run is a part of this one's. If that fails, this one's failure is not reported.
    pub explained_by: Option<&'static str>,
    suggestions: Suggestions,
    choose: Box<Choice<F>>,
    points: Box<Points<F>>,
}

impl Probe<()> {
    /// Creates a probe that renders the command's chart again. Its failure may be intended.
    pub(crate) fn of_chart(name: &'static str, effect: &'static str) -> Self {
        let docs = ("is a `helm install` or `helm upgrade`, and you name this fault", effect);
        let probe = Self::condition(name, docs, |context| {
            let install = context.steps.iter().find_map(Install::of);
            install.map(drop).ok_or("is not a `helm install` or `helm upgrade` of a named release")
        });
        probe.only_when_named().only_a_note()
    }
}

impl<F: 'static> Probe<F> {
    pub(crate) fn new(
        name: &'static str,
        (applies_if, effect): (&'static str, &'static str),
        suggestions: Suggestions,
        choose: impl Fn(&Context<'_>) -> Result<F, &'static str> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            applies_if,
            effect,
            needs: Capabilities::NONE,
            expect: Expect::Passes,
            level: Level::Finding,
            is_optional: false,
            flag: None,
            is_selective: false,
            causes: &[],
            listed_causes: &[],
            explained_by: None,
            suggestions,
            choose: Box::new(choose),
            points: Box::new(|_| Vec::new()),
        }
    }

    /// Creates a probe whose fault holds something back until the command waits for it.
    pub(crate) fn delay(
        name: &'static str,
        docs: (&'static str, &'static str),
        suggestions: Suggestions,
        choose: impl Fn(&Context<'_>) -> Result<F, &'static str> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, docs, suggestions, choose).causing(&[RACE])
    }

    /// Creates a probe that has a fault for each request that it can fail.
    pub(crate) fn sweeping(
        name: &'static str,
        docs: (&'static str, &'static str),
        suggestions: Suggestions,
        points: impl Fn(SweptRequest<'_>) -> Vec<Point<F>> + Send + Sync + 'static,
    ) -> Self {
        let probe = Self::new(name, docs, suggestions, |_| Err("is swept"));
        Self { expect: Expect::Recovers, points: Box::new(points), ..probe }
    }

    /// Creates a probe for a condition. Each violation of a condition carries its own fix.
    pub(crate) fn condition(
        name: &'static str,
        docs: (&'static str, &'static str),
        choose: impl Fn(&Context<'_>) -> Result<F, &'static str> + Send + Sync + 'static,
    ) -> Self {
        let suggestions: Suggestions = |_| {
            vec![Suggestion::advice(
                "The command fails under this fault, though no object violates its policy. Fix the error above.",
            )]
        };
        Self { expect: Expect::Complies, ..Self::new(name, docs, suggestions, choose) }
    }

    /// Stands for the control, in a check that has no fault and only applies the rules.
    pub fn rules_only() -> Self {
        Self::condition("rules", ("", ""), |_| Err("was checked by the rules alone"))
    }

    pub(crate) fn causing(self, causes: &'static [&'static str]) -> Self {
        Self { causes, ..self }
    }

    pub(crate) fn selective(self) -> Self {
        Self { is_selective: true, ..self }
    }

    /// Whether the probe is known to give findings with this cause.
    pub fn can_cause(&self, cause: &str) -> bool {
        let own_rules = RULES.iter().filter(|rule| rule.id == self.name);
        self.causes.contains(&cause)
            || self.causes != [RACE] && messages::codes(self.expect).contains(&cause)
            || own_rules.flat_map(|rule| rule.causes).any(|(name, _)| *name == cause)
            || self.listed_causes.iter().any(|(name, _)| *name == cause)
    }

    /// Stands for a case that its caller runs and judges by itself.
    pub fn without_fault(name: &'static str) -> Self {
        Self { name, ..Self::rules_only() }
    }

    pub(crate) fn with_flag(self, flag: &'static str) -> Self {
        Self { flag: Some(flag), ..self }
    }

    pub(crate) fn explained_by(self, probe: &'static str) -> Self {
        Self { explained_by: Some(probe), ..self }
    }

    pub(crate) fn only_a_note(self) -> Self {
        Self { level: Level::Note, ..self }
    }

    pub(crate) fn only_when_named(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub(crate) fn of<G: 'static>(
        self,
        needs: Capabilities,
        listed_causes: &'static [(&'static str, &'static str)],
        wrap: fn(F) -> G,
    ) -> Probe<G> {
        let Self {
            name,
            applies_if,
            effect,
            expect,
            level,
            is_optional,
            flag,
            is_selective,
            causes,
            explained_by,
            suggestions,
            choose,
            points,
            ..
        } = self;
        let choose = Box::new(move |context: &Context<'_>| choose(context).map(wrap));
        let wrapped =
            move |Point { fault, form, priority }| Point { fault: wrap(fault), form, priority };
        let points = Box::new(move |swept: SweptRequest<'_>| {
            points(swept).into_iter().map(wrapped).collect()
        });
        Probe {
            name,
            applies_if,
            effect,
            needs,
            expect,
            level,
            is_optional,
            flag,
            is_selective,
            listed_causes,
            causes,
            explained_by,
            suggestions,
            choose,
            points,
        }
    }

    /// Every way in which the probe can fail one request of a sweep.
    pub fn points(&self, swept: SweptRequest<'_>) -> Vec<Point<F>> {
        (self.points)(swept)
    }

    /// Returns the fault to try on this command, or the reason that it would have no effect. The
    /// reason ends the sentence "It".
    pub fn fault(&self, context: &Context<'_>) -> Result<F, &'static str> {
        (self.choose)(context)
    }

    /// The fixes for a run that the fault broke, likeliest first.
    pub fn suggestions(&self, failure: &Failure<'_>) -> Vec<Suggestion> {
        (self.suggestions)(failure)
    }
}
