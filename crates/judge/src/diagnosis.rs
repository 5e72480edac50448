//! Names the cause of a failure, and its fix, from the server's message. A diagnosis never changes a verdict.

use std::sync::LazyLock;

use serde::Deserialize;
use shakedown_model::pattern::regex;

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
    #[serde(default, rename = "names-kind")]
    names_kind: bool,
    /// Whether the group changes while the defect stays, as an image's tag does. No id has it then.
    #[serde(default)]
    varies: bool,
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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnosis {
    /// The name of the cause in a finding.
    pub name: &'static str,
    pub cause: String,
    pub fix: String,
    /// The name in the message that tells this defect from another, such as `secret/db`. It may be empty.
    pub detail: String,
    /// Whether `detail` ends with a kind that the server lacks.
    pub names_kind: bool,
    /// Whether the diagnosis only explains a finding, and does not name its cause.
    pub is_hint: bool,
}

impl Diagnosis {
    /// The first diagnosis that matches this error message.
    pub fn of(text: &str) -> Option<Self> {
        Self::all_in(text).into_iter().next()
    }

    /// Each distinct match of the first pattern that this error message has.
    pub(crate) fn all_in(text: &str) -> Vec<Self> {
        let text = text.replace(['\\', '│'], "").split_whitespace().collect::<Vec<_>>().join(" ");
        let mut found = removed_apis(&text);
        for pattern in &TABLE.patterns {
            if !found.is_empty() {
                break;
            }
            for groups in regex(&pattern.pattern).captures_iter(&text) {
                let name = groups.iter().skip(1).flatten().next();
                found.push(pattern.about(name.map_or("", |group| group.as_str())));
            }
        }
        found.sort_by(|a, b| a.detail.cmp(&b.detail));
        found.dedup_by(|a, b| a.detail == b.detail);
        found
    }

    pub(crate) fn hint(cause: String, fix: String) -> Self {
        Self { cause, fix, is_hint: true, ..Self::default() }
    }

    /// Every diagnosis, with a placeholder for the names in its text.
    pub fn all() -> Vec<Self> {
        let removed = Self {
            name: REMOVED,
            cause: "It uses an API version that the server no longer serves.".into(),
            fix: "Use the replacement that the finding names.".into(),
            ..Self::default()
        };
        TABLE.patterns.iter().map(|pattern| pattern.about("NAME")).chain([removed]).collect()
    }
}

impl ErrorPattern {
    fn about(&'static self, name: &str) -> Diagnosis {
        let [cause, fix] = [&self.cause, &self.fix].map(|template| template.replace("$1", name));
        // An absolute path may be that of a temporary file.
        let is_stable = !self.varies && !name.starts_with(['/', '[']);
        let detail =
            if is_stable { name.replace(" \"", "/").replace('"', "") } else { String::new() };
        let Self { names_kind, is_hint, .. } = *self;
        Diagnosis { name: &self.name, cause, fix, detail, names_kind, is_hint }
    }
}

fn removed_apis(text: &str) -> Vec<Diagnosis> {
    let unknown = regex(r#"no matches for kind "(\w+)" in version "([\w./]+)""#);
    let removed = unknown.captures_iter(text).filter_map(|found| {
        let (_, [kind, version]) = found.extract();
        let RemovedApi { removed, successor, .. } = TABLE.removed_apis.iter().find(|api| {
            api.versions.iter().any(|removed| removed == version)
                && (api.kinds.is_empty() || api.kinds.iter().any(|removed| removed == kind))
        })?;
        Some(Diagnosis {
            name: REMOVED,
            cause: format!("It uses {kind} from {version}, which Kubernetes {removed} removed."),
            fix: format!("Use {successor} instead."),
            detail: format!("{version}/{kind}"),
            names_kind: true,
            is_hint: false,
        })
    });
    removed.collect()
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
    #[case("at <.Values.a.b>: nil pointer evaluating interface {}.b", "nil-pointer")]
    #[case("parse error at (web/templates/a.yaml:4): unexpected EOF", "invalid-template")]
    #[case(r#"template: no template "web.name" associated with template "gotpl""#, "web.name")]
    #[case("wrong type for value; expected string; got int64", "wrong-type")]
    #[case("values don't meet the specifications of the schema(s)", "values-rejected")]
    #[case("found in Chart.yaml, but missing in charts/ directory: db", "missing-dependency")]
    #[case("Error: INSTALLATION FAILED: cannot re-use a name that is still in use", "--install")]
    #[case("another operation (install/upgrade/rollback) is in progress", "helm status")]
    #[case(
        "json: cannot unmarshal number into Go struct field EnvVar.env.value of type string",
        "quote"
    )]
    #[case(r#"error: the path "typo.yaml" does not exist"#, "typo.yaml")]
    #[case(r#"Deployment.apps "a" is invalid: spec.template.spec.containers[0].volumeMounts[0].name: Not found: "tmp""#, "mounts tmp")]
    #[case(r#"Service "a" is invalid: spec.ports: Required value"#, "invalid-object")]
    #[case(r#"pods is forbidden: User "u" cannot list resource "pods""#, "forbidden")]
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
