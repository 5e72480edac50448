//! Renders the chart twice with no cluster, as Argo CD does at each comparison.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde_json::Value;
use shakedown_cluster::Capabilities;
use shakedown_judge::{Examination, Violation};
use shakedown_model::step::Step;
use shakedown_model::text::listed;

use crate::helm::{Manifest, Object, Release, Rendered};
use crate::kind::FaultKind;
use crate::phase::Phase;
use crate::probe::Probe;

const DIFFERS: &str = "gitops-drift";
const FAILS: &str = "gitops-fails";
const MAX_FIELDS: usize = 5;

pub(crate) struct Gitops;

impl FaultKind for Gitops {
    type Settings = ();
    const NAME: &str = "gitops";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "`helm template` runs twice, with the server's version and APIs but no access to the server. The two outputs must match";
    const FIRES_WHEN: &str = "the chart is rendered";
    const CAUSES: &[(&str, &str)] = &[
        (
            DIFFERS,
            "Two renderings of a chart differ, so a GitOps tool changes the object at each sync.",
        ),
        (FAILS, "A chart that Helm can install cannot be rendered without a cluster."),
    ];

    fn describe((): &()) -> String {
        "the chart is rendered twice, with no cluster".into()
    }

    fn probes() -> Vec<Probe<()>> {
        vec![Probe::of_chart(Self::NAME, "Two renderings with no cluster must agree")]
    }

    fn phases<'a>((): &'a (), _: &'a [Step]) -> Vec<Phase<'a>> {
        vec![Phase::inspecting(Self::NAME, |release| Box::pin(examine(release)))]
    }
}

async fn examine(release: &Release<'_>) -> Result<Examination> {
    let mut found = Examination::new("two renderings with no cluster agree");
    let install = &release.install;
    let first = match release.render(&install.release, &install.namespace).await? {
        Rendered::Manifests(manifests) => manifests,
        Rendered::Failed(error) => {
            let message = format!(
                "A GitOps tool that renders with no cluster, such as Argo CD, cannot render the chart.\n{error}"
            );
            let fix =
                "Make the templates handle an empty `lookup`, or offer a value to use instead.";
            found.violations.push(Violation::new(FAILS, message, fix));
            return Ok(found);
        }
    };
    // A timestamp must differ every time, and not only by chance.
    let now = SystemTime::UNIX_EPOCH.elapsed()?;
    tokio::time::sleep(Duration::from_secs(now.as_secs() + 1) - now).await;
    let second = release.render_as_installed().await?;
    for (object, fields) in changes(&first, &second) {
        let message = format!(
            "A {} of {} differs each time that it is rendered with no cluster, so a GitOps tool such as Argo CD changes it at each sync: {}.",
            object.kind(),
            object.template,
            listed(fields, MAX_FIELDS)
        );
        let fix = "`lookup` finds nothing there, so it cannot keep a generated value. Let users give the value or name an existing Secret, and keep the `lookup` for those who use Helm itself, or their key would change. Remove timestamps. If the chart has such a value already, nothing needs to change.";
        found.violations.push(release.blame(&object, Violation::new(DIFFERS, message, fix)));
    }
    Ok(found)
}

/// The objects of `first` that `second` has otherwise, each with the paths of those fields. No value is returned, since most are secret.
fn changes(first: &[Manifest], second: &[Manifest]) -> Vec<(Object, Vec<String>)> {
    let mut found = Vec::new();
    for (old, new) in first.iter().zip(second).filter(|(old, new)| old != new) {
        let (Some(old), Some(new)) = (old.object(), new.object()) else { continue };
        // A hook is created anew anyway, which harms only what a running Pod has read.
        let is_transient =
            !old.hook().is_empty() && (old.kind() != "Secret" || old.hook().contains("test"));
        let mut fields = Vec::new();
        add_differences("", &old.value, &new.value, &mut fields);
        if !is_transient && !fields.is_empty() {
            found.push((old, fields));
        }
    }
    found
}

fn add_differences(path: &str, old: &Value, new: &Value, fields: &mut Vec<String>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) if old.keys().eq(new.keys()) => {
            for (key, value) in old {
                add_differences(&format!("{path}.{key}"), value, &new[key], fields);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                add_differences(&format!("{path}[{index}]"), old, new, fields);
            }
        }
        _ => fields.push(path.trim_start_matches('.').into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::a_key("{kind: Secret, data: {a: b, key: RANDOM}}", &["data.key"])]
    #[case::in_a_list("{kind: A, hooks: [{ca: RANDOM}]}", &["hooks[0].ca"])]
    #[case::a_random_key("{kind: A, data: {RANDOM: b}}", &["data"])]
    #[case::a_comment("# RANDOM\n{kind: A}", &[])]
    #[case::a_hook("{kind: Job, metadata: {name: RANDOM, annotations: {helm.sh/hook: pre-install}}}", &[])]
    #[case::a_secret_hook("{kind: Secret, a: RANDOM, metadata: {annotations: {helm.sh/hook: pre-install}}}", &["a"])]
    fn only_paths_are_reported(#[case] text: &str, #[case] expected: &[&str]) {
        let [first, second] = ["one", "two"].map(|random| {
            Manifest::split(&format!("---\n# Source: a.yaml\n{}\n", text.replace("RANDOM", random)))
        });
        let fields: Vec<_> =
            changes(&first, &second).into_iter().flat_map(|(_, fields)| fields).collect();
        assert_eq!(fields, expected);
    }
}
