//! Steps that only the faulted run takes. For a second run, the bad condition is the first.

use shakedown_cluster::Capabilities;
use shakedown_model::journal::{ApiRequest, Entry};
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

const UPGRADE_REMEDIES: &[Remedy] = &[
    Remedy::for_any("Use `helm upgrade --install`.").only_if(|it| it.says(r"helm\s+install")),
    Remedy::for_any(
        "Helm never updates the CRDs in a chart's `crds` folder. Apply them before the upgrade.",
    )
    .only_if(|it| {
        it.says("helm")
            && !it.says(r"apply[^;\n]*crd")
            && it.control.iter().filter_map(Entry::api).any(ApiRequest::makes_crd)
    }),
    Remedy::for_any(
        "Update all that the old version made, and remove what the new one no longer has.",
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
        let words = ("is checked with `--upgrade-from`", "The old version is installed already");
        let mut upgrade = Probe::new("upgrade", words, UPGRADE_REMEDIES, |survey| {
            survey
                .old_version
                .map(|step| vec![step.clone()])
                .ok_or("has no old version; add --upgrade-from")
        });
        upgrade.oracle = Oracle::FreshInstall;
        vec![twice.only_when_named(), upgrade.only_when_named()]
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
