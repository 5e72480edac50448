//! Runs the tests of each Helm release, where containers are real.

use shakedown_cluster::Capabilities;
use shakedown_judge::Requirement;
use shakedown_model::shell;
use shakedown_model::step::Step;

use crate::helm::releases;
use crate::kind::FaultKind;
use crate::phase::{Phase, When};
use crate::probe::Probe;

pub(crate) struct HelmTest;

impl FaultKind for HelmTest {
    type Settings = Vec<Step>;
    const NAME: &str = "helm-test";
    const NEEDS: Capabilities = Capabilities::PODS;
    const HOW: &str = "These steps run after the subject's steps, and must succeed. `check` runs `helm test` for each release";
    const FIRES_WHEN: &str = "they start";
    const CAUSES: &[(&str, &str)] =
        &[("helm-test-fails", "A test of the chart fails on a real node.")];

    fn describe(_: &Vec<Step>) -> String {
        "the release's own tests run".into()
    }

    fn probes() -> Vec<Probe<Vec<Step>>> {
        let docs = (
            "installs a Helm release on kind or minikube, and you name this fault",
            "`helm test` must succeed",
        );
        let probe = Probe::condition(Self::NAME, docs, |context| {
            // With `--logs`, Helm fails for a test that is no Pod, or that a policy has deleted.
            let test = |(namespace, name): &(String, String)| {
                Step::run(shell::join(["helm", "test", name, "--namespace", namespace]))
            };
            Ok(releases(context)?.iter().map(test).collect())
        });
        vec![probe.only_when_named()]
    }

    fn phases<'a>(steps: &'a Vec<Step>, _: &'a [Step]) -> Vec<Phase<'a>> {
        let requirement = Requirement {
            title: Some("test of the release".into()),
            message: "`helm test` fails.".into(),
            fix: "Read the test's own output. `--keep-failed` leaves the cluster up, and `kubectl logs` shows it there.".into(),
            ..Requirement::default()
        };
        vec![Phase {
            event: Some("the tests ran"),
            requirement: Some(requirement),
            ..Phase::new(When::After, Self::NAME, steps)
        }]
    }

    fn steps_mut(steps: &mut Vec<Step>) -> Vec<&mut Step> {
        steps.iter_mut().collect()
    }
}
