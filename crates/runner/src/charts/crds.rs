//! CRDs with no schema, for the well-known kinds of other projects.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

static APIS: LazyLock<Vec<Api>> = LazyLock::new(|| {
    shakedown_model::yaml::read(include_str!("crds.yaml")).expect("a test reads this file")
});

/// One entry of `crds.yaml`, which describes the fields.
#[derive(Debug, Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Api {
    group: String,
    versions: Vec<String>,
    kinds: Vec<String>,
    cluster_kinds: Vec<String>,
    is_add_on: bool,
    secrets: BTreeMap<String, Vec<String>>,
}

/// A well-known kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Crd {
    pub kind: &'static str,
    api: &'static Api,
}

impl Crd {
    pub fn all() -> impl Iterator<Item = Self> {
        APIS.iter().flat_map(|api| {
            api.kinds.iter().chain(&api.cluster_kinds).map(move |kind| Self { kind, api })
        })
    }

    /// The CRD that serves an object with this `apiVersion` and `kind`, if it is a well-known one.
    pub fn serving(api_version: &str, kind: &str) -> Option<Self> {
        Self::all()
            .find(|crd| crd.kind == kind && crd.api_versions().any(|served| served == api_version))
    }

    pub fn group(self) -> &'static str {
        &self.api.group
    }

    /// Whether a chart that finds this API only adds objects.
    pub fn is_add_on(self) -> bool {
        self.api.is_add_on
    }

    /// Such as `servicemonitors.monitoring.coreos.com`.
    pub fn name(self) -> String {
        format!("{}.{}", self.plural(), self.group())
    }

    /// What it adds to Helm's `.Capabilities.APIVersions`.
    pub fn capabilities(self) -> impl Iterator<Item = String> {
        self.api_versions().flat_map(move |version| [format!("{version}/{}", self.kind), version])
    }

    /// The name of the Secret that the operator would create for `object`.
    pub fn secret_of(self, object: &Value) -> Option<&str> {
        let pointers = self.api.secrets.get(self.kind)?;
        pointers.iter().find_map(|pointer| object.pointer(pointer)?.as_str())
    }

    pub fn manifest(self) -> Value {
        let version = |(index, name)| {
            let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
            json!({"name": name, "served": true, "storage": index == 0, "schema": {"openAPIV3Schema": schema}})
        };
        let is_namespaced = self.api.kinds.iter().any(|kind| kind == self.kind);
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {
                "name": self.name(),
                // The server demands this of a group below k8s.io.
                "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"},
            },
            "spec": {
                "group": self.group(),
                "names": {"kind": self.kind, "plural": self.plural()},
                "scope": if is_namespaced { "Namespaced" } else { "Cluster" },
                "versions": self.api.versions.iter().enumerate().map(version).collect::<Vec<_>>(),
            },
        })
    }

    fn api_versions(self) -> impl Iterator<Item = String> {
        self.api.versions.iter().map(move |version| format!("{}/{version}", self.group()))
    }

    fn plural(self) -> String {
        let kind = self.kind.to_lowercase();
        match kind.strip_suffix('y') {
            _ if kind == "eventbus" => kind,
            Some(stem) if !stem.ends_with('a') => format!("{stem}ies"),
            _ if kind.ends_with("ss") || kind.ends_with("us") => format!("{kind}es"),
            _ if kind.ends_with('s') => kind,
            _ => format!("{kind}s"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[rstest::rstest]
    #[case("monitoring.coreos.com/v1", "Prometheus", Some("prometheuses"))]
    #[case("monitoring.coreos.com/v1alpha1", "ServiceMonitor", None)]
    #[case("gateway.networking.k8s.io/v1beta1", "Gateway", Some("gateways"))]
    #[case("gateway.networking.k8s.io/v1", "GatewayClass", Some("gatewayclasses"))]
    #[case("cilium.io/v2", "CiliumNetworkPolicy", Some("ciliumnetworkpolicies"))]
    #[case(
        "security.openshift.io/v1",
        "SecurityContextConstraints",
        Some("securitycontextconstraints")
    )]
    #[case("cert-manager.io/v1", "Certficate", None)]
    fn only_a_real_kind_in_a_real_version_is_served(
        #[case] api_version: &str,
        #[case] kind: &str,
        #[case] plural: Option<&str>,
    ) {
        assert_eq!(Crd::serving(api_version, kind).map(Crd::plural).as_deref(), plural);
    }

    #[test]
    fn no_crd_is_listed_twice() {
        let names: BTreeSet<_> = Crd::all().map(Crd::name).collect();
        assert_eq!(names.len(), Crd::all().count());
    }
}
