//! Upgrades from the old version with `--reuse-values`, which leaves out the new chart's defaults.

use shakedown_cluster::Capabilities;
use shakedown_judge::Requirement;
use shakedown_model::step::Step;

use super::upgrade;
use crate::helm::Install;
use crate::kind::FaultKind;
use crate::phase::{Phase, When};
use crate::probe::Probe;

pub(crate) struct ReuseValues;

impl FaultKind for ReuseValues {
    type Settings = Vec<Step>;
    const NAME: &str = "reuse-values";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "These steps install the old version. Each `helm upgrade` among the subject's steps then gets `--reuse-values`";
    const FIRES_WHEN: &str = "they start";
    const CAUSES: &[(&str, &str)] = &[(
        "reuse-values-fails",
        "The upgrade fails under `--reuse-values`, which leaves out the new chart's defaults.",
    )];

    fn describe(_: &Vec<Step>) -> String {
        "the old version is upgraded with --reuse-values".into()
    }

    fn probes() -> Vec<Probe<Vec<Step>>> {
        let docs = (
            "is a `helm upgrade`, with `--upgrade-from`, and you name this fault",
            "The upgrade must succeed with `--reuse-values`",
        );
        let probe = Probe::condition(Self::NAME, docs, |context| {
            if !context.steps.iter().any(is_upgrade) {
                return Err("is not a `helm upgrade`");
            }
            upgrade::old_version(context)
        });
        vec![
            probe
                .with_flag(upgrade::FLAG)
                .only_when_named()
                .only_a_note()
                .explained_by(upgrade::NAME),
        ]
    }

    fn phases<'a>(old: &'a Vec<Step>, own: &'a [Step]) -> Vec<Phase<'a>> {
        let requirement = Requirement {
            title: Some("upgrade with --reuse-values".into()),
            message: "The upgrade fails with `--reuse-values`, under which the new chart's defaults are missing.".into(),
            fix: "Make the templates handle a missing new value, as `(.Values.metrics).enabled` or `default` do. Or tell users to upgrade with `--reset-then-reuse-values`.".into(),
            holds_without_writes: true,
..Requirement::default()
        };
        vec![
            Phase::new(When::Before, "install", old),
            Phase {
                requirement: Some(requirement),
                rewrite: reusing_values,
                ..Phase::new(When::Instead, Self::NAME, own)
            },
        ]
    }

    fn steps_mut(old: &mut Vec<Step>) -> Vec<&mut Step> {
        old.iter_mut().collect()
    }
}

fn reusing_values(step: &Step) -> Step {
    let mut step = step.clone();
    if is_upgrade(&step) {
        step.run = step.run.map(|line| format!("{} --reuse-values", line.trim_end()));
    }
    step
}

fn is_upgrade(step: &Step) -> bool {
    Install::of(step).is_some_and(|install| install.is_upgrade)
}
