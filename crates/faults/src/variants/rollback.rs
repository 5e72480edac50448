//! Rolls each Helm release back, after a second run or an upgrade.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_cluster::Capabilities;
use shakedown_judge::Requirement;
use shakedown_model::shell;
use shakedown_model::step::Step;

use super::upgrade;
use crate::helm::releases;
use crate::kind::FaultKind;
use crate::phase::{Phase, When};
use crate::probe::Probe;

/// What a sound upgrade may do, and the server never lets anyone undo.
const UNAVOIDABLE: [(&str, &str); 2] = [
    ("status.storedVersions", "objects may be stored in its new version"),
    ("field can not be less than", "a claim cannot shrink"),
];

/// The settings of `rollback`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    /// The steps that install the revision to go back to. The default is the subject's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Vec<Step>>,
    /// The steps that roll back.
    pub steps: Vec<Step>,
}

impl FaultKind for Rollback {
    type Settings = Self;
    const NAME: &str = "rollback";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "The subject's steps run on top of an earlier install, and are then rolled back. `check` runs `helm rollback` for each release, after the upgrade of `--upgrade-from` or else a second run";
    const FIRES_WHEN: &str = "the earlier install starts";
    const CAUSES: &[(&str, &str)] = &[(
        "rollback-fails",
        "A Helm release cannot be rolled back after a second run or an upgrade.",
    )];

    fn describe(_: &Self) -> String {
        "the steps run on top of an earlier install, and are rolled back".into()
    }

    fn probes() -> Vec<Probe<Self>> {
        let docs =
            ("installs a Helm release, and you name this fault", "The rollback must succeed");
        let probe = Probe::condition(Self::NAME, docs, |context| {
            let roll_back = |(namespace, name): &(String, String)| {
                Step::run(shell::join(["helm", "rollback", name, "--namespace", namespace]))
            };
            let steps = releases(context)?.iter().map(roll_back).collect();
            Ok(Self { from: upgrade::old_version(context).ok(), steps })
        });
        vec![probe.only_when_named()]
    }

    fn phases<'a>(settings: &'a Self, own: &'a [Step]) -> Vec<Phase<'a>> {
        let requirement = Requirement {
            message: "The rollback fails.".into(),
            fix: "Keep each field that cannot change, such as a claim's `volumeName`, the same in every revision, or leave it to the cluster. If the earlier revision is incompatible, say so in the release notes.".into(),
            unavoidable: UNAVOIDABLE.map(|(part, reason)| (part.into(), reason.into())).into(),
            ..Requirement::default()
        };
        vec![
            Phase::new(When::Before, "install", settings.from.as_deref().unwrap_or(own)),
            Phase {
                requirement: Some(requirement),
                ..Phase::new(When::After, Self::NAME, &settings.steps)
            },
        ]
    }

    fn steps_mut(settings: &mut Self) -> Vec<&mut Step> {
        settings.from.iter_mut().flatten().chain(&mut settings.steps).collect()
    }
}
