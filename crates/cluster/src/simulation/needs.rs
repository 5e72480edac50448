//! What a Pod needs before it can start.
//!
//! A Secret or a ConfigMap that is missing counts as made once a Pod of another workload has
//! started whose ServiceAccount may create it.

use std::collections::BTreeSet;

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};
use shakedown_model::journal::ApiRequest;

use super::kubelet::containers;
use super::object::{core_path, meta, text, workload_of};
use super::state::{GroupResource, PodAccounts, Simulation};
use crate::items;

const CRDS: GroupResource<'_> = ("apiextensions.k8s.io", shakedown_model::journal::CRDS);
const SECRETS: &str = "secrets";
const CONFIG_MAPS: &str = "configmaps";
const CLAIMS: &str = "persistentvolumeclaims";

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
        Ok(None)
    }

    pub(super) async fn note_start(&self, pod: &Value, ends: bool) -> Result<()> {
        let (namespace, account) =
            (meta(pod, "namespace"), text(&pod["spec"]["serviceAccountName"]));
        let is_new = {
            let started = &mut self.memory.lock().accounts.started;
            started.insert((workload_of(pod), namespace.into(), account.into()))
        };
        let rights = [SECRETS, CONFIG_MAPS].map(|it| [(("", it), namespace), (("", it), "")]);
        for (what, place) in
            rights.concat().into_iter().chain([(CRDS, "")]).filter(|_| ends && is_new)
        {
            if self.may_create((namespace, account), what, place).await? {
                self.memory.lock().accounts.past_rights.insert((what, place.into()));
            }
        }
        Ok(())
    }

    /// Whether a Pod has started that may make CRDs, as most operators may.
    pub async fn has_operator(&self) -> Result<bool> {
        self.someone_may_create(CRDS, "", None).await
    }

    /// Whether a Pod has started that may make objects like the one that `request` is about.
    pub async fn may_make_like(&self, request: &ApiRequest) -> Result<bool> {
        self.someone_may_create((&request.group, &request.resource), &request.namespace, None).await
    }

    async fn someone_may_create(
        &self,
        what: GroupResource<'_>,
        place: &str,
        except: Option<&str>,
    ) -> Result<bool> {
        let started = {
            let PodAccounts { started, past_rights } = &self.memory.lock().accounts;
            if past_rights
                .iter()
                .any(|(it, within)| *it == what && [place, ""].contains(&within.as_str()))
            {
                return Ok(true);
            }
            started.clone()
        };
        for (_, namespace, account) in started.iter().filter(|it| Some(&*it.0) != except) {
            if self.may_create((namespace, account), what, place).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn may_create(
        &self,
        (namespace, account): (&str, &str),
        (group, resource): GroupResource<'_>,
        place: &str,
    ) -> Result<bool> {
        let review = json!({"spec": {
            "user": format!("system:serviceaccount:{namespace}:{account}"),
            "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{namespace}")],
            "resourceAttributes": {"verb": "create", "group": group, "resource": resource, "namespace": place},
        }});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        let (_, answer) = self.api.send(Method::POST, path, Some(&review)).await?;
        Ok(answer["status"]["allowed"] == true)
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
