//! Undoes the subject's steps, and runs them again. The rule of the same name judges the leftovers.

use shakedown_cluster::Capabilities;
use shakedown_judge::rules::RuleCall;
use shakedown_judge::rules::uninstall::{REINSTALL, RULE, UNINSTALL, is_settled};
use shakedown_model::step::Step;

use crate::kind::FaultKind;
use crate::phase::{Phase, When};
use crate::probe::Probe;

const FLAG: &str = "--uninstall";

pub(crate) struct Uninstall;

impl FaultKind for Uninstall {
    type Settings = Vec<Step>;
    const NAME: &str = "uninstall";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "These steps run after the subject's steps. Shakedown checks whether any object that either created remains, and then runs the subject's steps again";
    const FIRES_WHEN: &str = "they start";

    fn describe(_: &Vec<Step>) -> String {
        "the steps are undone, and taken again".into()
    }

    fn probes() -> Vec<Probe<Vec<Step>>> {
        let docs = (
            "is checked with `--uninstall`",
            "It is undone, which must leave nothing, and is then run again",
        );
        let probe = Probe::condition(Self::NAME, docs, |context| {
            context.command(FLAG).ok_or("has no uninstall command; add --uninstall")
        });
        vec![probe.with_flag(FLAG)]
    }

    fn phases<'a>(steps: &'a Vec<Step>, own: &'a [Step]) -> Vec<Phase<'a>> {
        let uninstall = Phase {
            event: Some("the steps were undone"),
            record_when: Some(is_settled),
            ..Phase::new(When::After, UNINSTALL, steps)
        };
        vec![uninstall, Phase::new(When::After, REINSTALL, own)]
    }

    fn steps_mut(steps: &mut Vec<Step>) -> Vec<&mut Step> {
        steps.iter_mut().collect()
    }

    fn rule(_: &Vec<Step>) -> Option<RuleCall> {
        Some(RULE.with(""))
    }
}
