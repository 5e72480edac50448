//! What a Pod needs before it can start.
//!
//! A Secret or a ConfigMap that is missing counts as made once a Pod of another workload has
//! started whose ServiceAccount may create it.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::kubelet::containers;
use super::object::{core_path, meta, workload_of};
use super::rights::{CONFIG_MAPS, SECRETS};
use super::state::Simulation;
use super::volumes::CLAIMS;
use crate::items;

impl Simulation {
    /// The first thing that keeps it from starting, in a kubelet's words.
    pub(super) async fn lack_of(&self, pod: &Value) -> Result<Option<String>> {
        let (namespace, workload) = (meta(pod, "namespace"), workload_of(pod));
        for (resource, name) in references(pod) {
            let is_there = self.api.get(&core_path(resource, namespace, name)).await?.is_some();
            if !is_there
                && (resource == CLAIMS
                    || !self.someone_may_create(("", resource), namespace, Some(&workload)).await?)
            {
                return Ok(Some(format!(
                    "{} \"{name}\" not found",
                    resource.trim_end_matches('s')
                )));
            }
        }
        self.volume_in_use_elsewhere(pod).await
    }
}

/// The resource and the name of each object that a Pod mounts or reads, unless it is optional.
fn references(pod: &Value) -> BTreeSet<(&'static str, &str)> {
    const KEYS: [(&str, &str); 7] = [
        ("secret", SECRETS),
        ("secretRef", SECRETS),
        ("secretKeyRef", SECRETS),
        ("configMap", CONFIG_MAPS),
        ("configMapRef", CONFIG_MAPS),
        ("configMapKeyRef", CONFIG_MAPS),
        ("persistentVolumeClaim", CLAIMS),
    ];
    let volumes = || items(&pod["spec"]["volumes"]);
    let variables = containers(pod)
        .flat_map(|it| items(&it["env"]).map(|it| &it["valueFrom"]).chain(items(&it["envFrom"])));
    let sources = volumes()
        .chain(volumes().flat_map(|it| items(&it["projected"]["sources"])))
        .chain(variables);
    let named = sources.flat_map(|source| KEYS.map(|(key, resource)| (resource, &source[key])));
    named
        .filter(|(_, reference)| reference["optional"] != true)
        .filter_map(|(resource, reference)| {
            let name = ["name", "secretName", "claimName"]
                .into_iter()
                .find_map(|it| reference[it].as_str());
            // The cluster's own, which a controller is about to publish.
            Some((resource, name.filter(|name| *name != "kube-root-ca.crt")?))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pod_needs_all_that_is_not_optional() {
        let pod = serde_json::json!({"spec": {
            "volumes": [{"secret": {"secretName": "a"}}, {"configMap": {"name": "b", "optional": true}}],
            "containers": [{"envFrom": [{"configMapRef": {"name": "c"}}]}],
        }});
        assert_eq!(super::references(&pod), [("secrets", "a"), ("configmaps", "c")].into());
    }
}
