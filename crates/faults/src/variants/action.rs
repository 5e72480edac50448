//! Steps that only the faulted run takes, before the subject's own.

use shakedown_cluster::Capabilities;
use shakedown_model::step::Step;

use super::{twice, upgrade};
use crate::kind::FaultKind;
use crate::phase::{Phase, When};
use crate::probe::Probe;

pub(crate) struct ExtraSteps;

impl FaultKind for ExtraSteps {
    type Settings = Vec<Step>;
    const NAME: &str = "action";
    const NEEDS: Capabilities = Capabilities::NONE;
    const HOW: &str = "Extra steps run, which the control skips";
    const FIRES_WHEN: &str = "they start";

    fn describe(_: &Vec<Step>) -> String {
        "steps that the control does not take".into()
    }

    fn probes() -> Vec<Probe<Vec<Step>>> {
        vec![twice::probe(), upgrade::probe()]
    }

    fn phases<'a>(steps: &'a Vec<Step>, _: &'a [Step]) -> Vec<Phase<'a>> {
        vec![Phase::new(When::Before, Self::NAME, steps)]
    }

    fn steps_mut(steps: &mut Vec<Step>) -> Vec<&mut Step> {
        steps.iter_mut().collect()
    }
}
