//! Rolls each Helm release back, after a second run or an upgrade.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_cluster::Capabilities;
use shakedown_judge::Requirement;
use shakedown_model::journal::Entry;
use shakedown_model::shell;
use shakedown_model::step::Step;

use super::Phase;
use super::action::UPGRADE_FLAG;
use crate::kind::FaultKind;
use crate::probe::Probe;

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
    const IS_CONDITION: bool = true;

    fn describe(_: &Self) -> String {
        "the steps run on top of an earlier install, and are rolled back".into()
    }

    fn probes() -> Vec<Probe<Self>> {
        let docs =
            ("installs a Helm release, and you name this fault", "The rollback must succeed");
        let probe = Probe::condition(Self::NAME, docs, |context| {
            let steps: Vec<_> = releases(context.journal)
                .into_iter()
                .map(|(namespace, name)| {
                    Step::run(shell::join(["helm", "rollback", name, "--namespace", namespace]))
                })
                .collect();
            if steps.is_empty() {
                return Err("installs no Helm release");
            }
            Ok(Self { from: context.command(UPGRADE_FLAG), steps })
        });
        vec![probe.only_when_named()]
    }

    fn phases(settings: &Self) -> Vec<Phase<'_>> {
        let requirement = Requirement {
            message: "The rollback fails.".into(),
            fix: "Keep each field that cannot change, such as a claim's `volumeName`, the same in every revision, or leave it to the cluster. If the earlier revision is incompatible, say so in the release notes.".into(),
        };
        vec![
            Phase::before("install", settings.from.as_deref()),
            Phase {
                requirement: Some(requirement),
                ..Phase::after(Self::NAME, Some(&settings.steps))
            },
        ]
    }

    fn steps_mut(settings: &mut Self) -> Vec<&mut Step> {
        settings.from.iter_mut().flatten().chain(&mut settings.steps).collect()
    }
}

/// The namespace and name of each release that the command leaves installed, newest first.
fn releases(journal: &[Entry]) -> IndexSet<(&str, &str)> {
    let objects = shakedown_model::journal::inventory::objects(journal).into_iter().rev();
    objects
        .filter_map(|request| {
            let (name, _revision) =
                request.name.strip_prefix("sh.helm.release.v1.")?.rsplit_once(".v")?;
            Some((request.namespace.as_str(), name))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use shakedown_model::journal::ApiRequest;

    use super::*;

    #[test]
    fn each_installed_release_is_rolled_back_once() {
        let writes = [
            ("create", "db.v1"),
            ("create", "web.v1"),
            ("create", "web.v2"),
            ("create", "gone.v1"),
            ("delete", "gone.v1"),
        ];
        let journal = writes.map(|(verb, revision)| {
            let request = ApiRequest {
                verb: verb.into(),
                resource: "secrets".into(),
                namespace: "shop".into(),
                name: format!("sh.helm.release.v1.{revision}"),
                status: 200,
                ..ApiRequest::default()
            };
            Entry::at(0, request)
        });
        assert!(releases(&journal).into_iter().eq([("shop", "web"), ("shop", "db")]));
    }
}
