//! Names the cause of a failure, and its fix, from the server's message. A diagnosis never changes a verdict.

use std::sync::LazyLock;

use serde::Deserialize;
use shakedown_model::pattern::regex;

use crate::Record;

const REMOVED: &str = "removed-api";

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    shakedown_model::yaml::read(include_str!("diagnoses.yaml")).expect("a test reads this file")
});

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Table {
    patterns: Vec<ErrorPattern>,
    removed_apis: Vec<RemovedApi>,
}

#[derive(Deserialize)]
struct ErrorPattern {
    name: String,
    pattern: String,
    /// Whether the group names the object at fault, for which no request was sent.
    #[serde(default, rename = "names-object")]
    is_about_group: bool,
    #[serde(default, rename = "is-hint")]
    is_hint: bool,
    cause: String,
    fix: String,
}

#[derive(Deserialize)]
struct RemovedApi {
    versions: Vec<String>,
    /// Empty means all.
    #[serde(default)]
    kinds: Vec<String>,
    removed: String,
    successor: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// The name of the cause in a finding.
    pub name: &'static str,
    pub cause: String,
    pub fix: String,
    /// The object at fault, if no request names it.
    pub object: Option<String>,
    /// Whether the diagnosis only explains a finding, and is left out of the finding's id.
    pub is_hint: bool,
}

impl Diagnosis {
    /// Diagnoses a failed run, from its blockers or else its last step's output.
    pub fn of_run(run: &Record) -> Option<Self> {
        let of_blocker = run.awaited_blockers().into_iter().find_map(|blocker| {
            Some(Self { object: Some(blocker.label()), ..Self::of(&blocker.message)? })
        });
        of_blocker.or_else(|| Self::of(&run.summary.steps.last()?.output))
    }

    /// The first diagnosis that matches this error message.
    pub fn of(text: &str) -> Option<Self> {
        let text = text
            .replace(['\\', '│'], "")
            .split_whitespace()
            .map(String::from)
            .collect::<Vec<_>>()
            .join(" ");
        removed_api(&text).or_else(|| {
            TABLE.patterns.iter().find_map(|pattern| {
                let found = regex(&pattern.pattern).captures(&text)?;
                let name = found.iter().skip(1).flatten().next().map_or("", |group| group.as_str());
                Some(Self {
                    object: pattern.is_about_group.then(|| name.into()),
                    ..pattern.about(name)
                })
            })
        })
    }

    /// Every diagnosis, with a placeholder for the names in its text.
    pub fn all() -> Vec<Self> {
        let removed = Self {
            name: REMOVED,
            cause: "It uses a version of an API that the server no longer has.".into(),
            fix: "Use its successor, which the finding names.".into(),
            object: None,
            is_hint: false,
        };
        TABLE.patterns.iter().map(|pattern| pattern.about("NAME")).chain([removed]).collect()
    }
}

impl ErrorPattern {
    fn about(&'static self, name: &str) -> Diagnosis {
        let [cause, fix] = [&self.cause, &self.fix].map(|template| template.replace("$1", name));
        Diagnosis { name: &self.name, cause, fix, object: None, is_hint: self.is_hint }
    }
}

fn removed_api(text: &str) -> Option<Diagnosis> {
    let unknown = regex(r#"no matches for kind "(\w+)" in version "([\w./]+)""#);
    unknown.captures_iter(text).find_map(|found| {
        let (_, [kind, version]) = found.extract();
        let RemovedApi { removed, successor, .. } = TABLE.removed_apis.iter().find(|api| {
            api.versions.iter().any(|removed| removed == version)
                && (api.kinds.is_empty() || api.kinds.iter().any(|removed| removed == kind))
        })?;
        Some(Diagnosis {
            name: REMOVED,
            cause: format!("It uses {kind} from {version}, which Kubernetes {removed} removed."),
            fix: format!("Use {successor} in its place."),
            object: Some(format!("{version}/{kind}")),
            is_hint: false,
        })
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(r#"no matches for kind "Ingress" in version "extensions/v1beta1""#, "1.22")]
    #[case(r#"no matches for kind "Deployment" in version "extensions/v1beta1""#, "apps/v1")]
    #[case("no matches for kind \\\"CronJob\\\" in\n│ version \\\"batch/v1beta1\\\"", "1.25")]
    #[case(r#"no matches for kind "Widget" in version "example.io/v1""#, "unknown-kind")]
    #[case(r#"serviceaccount "web" not found"#, "missing-account")]
    #[case("metadata.annotations: Too long: may not be more than 262144 bytes", "--server-side")]
    #[case(r#"Secret "sh.helm.release.v1.a.v1" is invalid: data: Too long"#, "release-too-large")]
    #[case(
        r#"Deployment.apps "web" is invalid: spec.selector: Invalid value: {}: field is immutable"#,
        "spec.selector"
    )]
    #[case("0/1 nodes are available: 1 node(s) didn't match pod anti-affinity rules.", "maxSurge")]
    #[case("0/1 nodes are available: 1 Insufficient cpu.", "no-node-fits")]
    #[case("Error: couldn't find key login in Secret shop/db", "the key login,")]
    #[case("configmap references non-existent config key: app.ini", "the key app.ini,")]
    #[case(r#"Failed to apply default image tag "web:": couldn't parse"#, "invalid-image")]
    #[case("container's runAsUser breaks non-root policy (container: a)", "root-forbidden")]
    #[case(r#"Readiness probe errored: strconv.Atoi: parsing "http": invalid"#, "the port http,")]
    #[case("Failed to admit pod as the OS field doesn't match node OS", "wrong-os")]
    #[case("some other error", "None")]
    fn an_error_is_named(#[case] text: &str, #[case] wanted: &str) {
        let found = format!("{:?}", Diagnosis::of(text));
        assert!(found.contains(wanted), "{found}");
    }

    #[rstest]
    #[case(
        r#"invalid ownership metadata; annotation validation error: key "meta.helm.sh/release-namespace" must equal "two": current value is "one""#,
        "Do not adopt or delete"
    )]
    #[case(
        r#"invalid ownership metadata; label validation error: missing key "app.kubernetes.io/managed-by""#,
        "Find out what uses"
    )]
    #[case(
        r#"PersistentVolumeClaim "a" is invalid: spec: Forbidden: spec is immutable after creation except resources.requests"#,
        "Do not delete or rename the claim"
    )]
    #[case(
        r#"PersistentVolume "a" is invalid: spec.volumeMode: Invalid value: "Block": field is immutable"#,
        "Do not delete or rename the claim"
    )]
    #[case(
        r#"is invalid: status.storedVersions[0]: Invalid value: "v1alpha1": must appear in spec.versions"#,
        "Keep v1alpha1 in `spec.versions`"
    )]
    fn the_fix_protects_what_is_installed(#[case] error: &str, #[case] wanted: &str) {
        let fix = Diagnosis::of(error).unwrap().fix;
        assert!(fix.contains(wanted), "{fix}");
    }
}
