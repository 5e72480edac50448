//! Steps that only the faulted run takes. For a second run, the bad condition is the first.

use shakedown_cluster::Capabilities;
use shakedown_model::step::Step;

use crate::kind::{FaultKind, ScriptPart};
use crate::probe::{Oracle, Probe, Remedy};

const REMEDIES: &[Remedy] = &[
    Remedy::for_client("*helm*", "Use `helm upgrade --install`.")
        .only_if(|it| it.says(r"helm\s+install")),
    Remedy::for_client("kubectl", "Use `kubectl apply` in place of `create`, with fixed names.")
        .only_if(|it| it.says(r"(?m)kubectl\b[^|;\n]*\bcreate\b[^|;\n]*(;|$)")),
    Remedy::for_any(
        "Give each object a fixed name, look for it before making it, and write no times or random values into it.",
    ),
];

pub struct ExtraSteps;

impl FaultKind for ExtraSteps {
    type Settings = Vec<Step>;
    const NAME: &str = "action";
    const NEEDS: Capabilities = Capabilities::NONE;
    const HOW: &str = "Steps run that the control does not take";
    const FIRES_WHEN: &str = "they start";

    fn describe(_: &Vec<Step>) -> String {
        "steps that the control does not take".into()
    }

    fn probes() -> Vec<Probe<Vec<Step>>> {
        let words = ("is checked with `--twice`", "It has already run once");
        let mut twice = Probe::new("twice", words, REMEDIES, |survey| Ok(survey.steps.into()));
        twice.oracle = Oracle::Unchanged;
        vec![twice]
    }

    fn script_part(steps: &Vec<Step>) -> ScriptPart<'_> {
        ScriptPart::Steps(steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::probe::Survey;

    #[test]
    fn a_second_run_comes_after_the_commands_own_steps() {
        let steps = [Step::run("./install.sh")];
        let survey = Survey { steps: &steps, ..Survey::default() };
        assert_eq!(ExtraSteps::probes()[0].fault(&survey).unwrap(), steps);
    }
}
