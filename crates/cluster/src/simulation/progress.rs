//! Tells whether the controllers and the stand-ins have caught up with one object.

use anyhow::Result;

use serde_json::Value;
use shakedown_model::journal::{CRDS, WORKLOADS};

use super::object::{
    core_path, has_ended, is_going, is_ready, is_served, list, meta, text, workload_of,
};
use super::state::{Simulation, Tended};
use crate::standstill::{pod_for, refusal};
use crate::tap::Call;
use crate::{Api, items};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reconciling {
    Done,
    UnderWay,
    /// It can get no further until something else changes.
    Blocked,
}

/// Whether something follows from this write that [`Simulation::progress`] can tell of.
pub fn is_reconciled(call: &Call) -> bool {
    let request = &call.request;
    let is_deletion = request.verb == "delete";
    match &*request.resource {
        _ if request.is_custom() => false,
        CRDS => {
            is_deletion || call.mentions("caBundle") || call.mentions("conversionReviewVersions")
        }
        "services" => is_deletion || request.detail.may_linger,
        "apiservices"
        | "certificatesigningrequests"
        | "persistentvolumeclaims"
        | "resourcequotas" => true,
        resource => {
            has_pods(resource)
                || resource.ends_with("webhookconfigurations")
                || request.detail.is_filled_in_later
        }
    }
}

fn has_pods(resource: &str) -> bool {
    resource == "pods" || WORKLOADS.contains(&resource)
}

fn done_if(is_done: bool) -> Reconciling {
    if is_done { Reconciling::Done } else { Reconciling::UnderWay }
}

impl Simulation {
    /// `target` is `RESOURCE/NAMESPACE/NAME`, and `path` is where the server has it.
    pub(crate) async fn progress(&self, target: &str, path: &str) -> Result<Reconciling> {
        let mut parts = target.split('/');
        let (resource, namespace) =
            (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let object = self.api.get(path).await?;
        if has_pods(resource) {
            return self.of_workload(target, (resource, namespace), object).await;
        }
        let Some(object) = object else { return Ok(Reconciling::Done) };
        Ok(match resource {
            _ if is_going(&object) => of_deletion(&object),
            "services" => done_if(self.tend("Service", &object).await? != Tended::Changed),
            "persistentvolumeclaims" => match self.tend("PersistentVolumeClaim", &object).await? {
                Tended::Waiting => Reconciling::Blocked,
                tended => done_if(tended == Tended::Steady),
            },
            "certificatesigningrequests" => done_if(!is_to_be_signed(&object)),
            "resourcequotas" => done_if(object["status"]["hard"] == object["spec"]["hard"]),
            "secrets" => self.of_token(&object).await?,
            "clusterroles" => self.of_aggregated_role(&object).await?,
            _ => match self.tend_bundles(path, &object).await? {
                Reconciling::UnderWay => Reconciling::UnderWay,
                _ if object["spec"]["service"].is_object()
                    && Api::condition(&object, "Available") != Some(true) =>
                {
                    self.of_unavailable_api(&object).await?
                }
                of_bundles => of_bundles,
            },
        })
    }

    async fn of_unavailable_api(&self, api_service: &Value) -> Result<Reconciling> {
        let [namespace, name] =
            ["namespace", "name"].map(|key| text(&api_service["spec"]["service"][key]));
        Ok(match is_served(&self.api, namespace, name).await? {
            true => Reconciling::UnderWay,
            false => Reconciling::Blocked,
        })
    }

    async fn of_workload(
        &self,
        target: &str,
        (resource, namespace): (&str, &str),
        object: Option<Value>,
    ) -> Result<Reconciling> {
        let mut pods = list(&self.api, &core_path("pods", namespace, "")).await?;
        pods.retain(|pod| {
            workload_of(pod) == target
                || target == format!("pods/{namespace}/{}", meta(pod, "name"))
        });
        let mut tended = Vec::new();
        for pod in &pods {
            tended.push(self.tend("Pod", pod).await?);
        }
        if let Some(set) = object.as_ref().filter(|_| resource == "daemonsets") {
            tended.push(self.tend("DaemonSet", set).await?);
        }
        pods.retain(|pod| !is_going(pod));
        let object = match object {
            _ if tended.contains(&Tended::Changed) || tended.contains(&Tended::Expected) => {
                return Ok(Reconciling::UnderWay);
            }
            None => return Ok(done_if(pods.is_empty())),
            Some(object) if is_going(&object) => return Ok(of_deletion(&object)),
            Some(object) => object,
        };
        let (spec, status) = (&object["spec"], &object["status"]);
        let count =
            |keys: &[&str]| keys.iter().find_map(|key| status[key].as_u64()).unwrap_or_default();
        let ready = pods.iter().filter(|pod| is_ready(pod)).count() as u64;
        let is_done = match resource {
            "pods" => true,
            // It is done only once it has been collected.
            "jobs" if spec["ttlSecondsAfterFinished"] == 0 && spec["suspend"] != true => false,
            // A Job's own status follows a second later, and only a request for the Job would notice.
            "jobs" => {
                pods.iter().any(has_ended)
                    || spec["suspend"] == true
                    || !status["conditions"].is_null()
            }
            _ if status["observedGeneration"] != object["metadata"]["generation"]
                || count(&["readyReplicas", "numberReady"]) != ready =>
            {
                return Ok(Reconciling::UnderWay);
            }
            _ => {
                let wanted =
                    spec["replicas"].as_u64().unwrap_or(count(&["desiredNumberScheduled"]));
                let strategy = &spec["updateStrategy"];
                let takes_its_time = spec["minReadySeconds"].as_u64() > Some(0)
                    || strategy["type"] == "OnDelete"
                    || strategy["rollingUpdate"]["partition"].as_u64() > Some(0);
                let updated =
                    count(&["updatedReplicas", "updatedNumberScheduled", "fullyLabeledReplicas"]);
                spec["paused"] == true
                    || (takes_its_time && ready > 0)
                    || [ready, updated, pods.len() as u64] == [wanted; 3]
            }
        };
        Ok(match is_done {
            _ if tended.contains(&Tended::Waiting) => Reconciling::Blocked,
            false if refusal(&self.api, namespace, &pod_for(&object)).await?.is_some() => {
                Reconciling::Blocked
            }
            _ => done_if(is_done),
        })
    }

    async fn of_token(&self, secret: &Value) -> Result<Reconciling> {
        let account =
            text(&secret["metadata"]["annotations"]["kubernetes.io/service-account.name"]);
        if account.is_empty() || secret["data"]["token"].is_string() {
            return Ok(Reconciling::Done);
        }
        let account =
            self.api.get(&core_path("serviceaccounts", meta(secret, "namespace"), account)).await?;
        Ok(account.map_or(Reconciling::Blocked, |_| Reconciling::UnderWay))
    }

    /// Never `Done`, since any later role may add to it.
    async fn of_aggregated_role(&self, role: &Value) -> Result<Reconciling> {
        for selector in items(&role["aggregationRule"]["clusterRoleSelectors"]) {
            let Some(labels) = selector["matchLabels"]
                .as_object()
                .filter(|_| selector["matchExpressions"].is_null())
            else {
                continue;
            };
            let terms =
                Vec::from_iter(labels.iter().map(|(key, value)| format!("{key}={}", text(value))));
            let path = format!(
                "/apis/rbac.authorization.k8s.io/v1/clusterroles?labelSelector={}",
                terms.join(",")
            );
            let parts = list(&self.api, &path).await?;
            let mut rules = parts.iter().flat_map(|part| items(&part["rules"]));
            if rules.any(|rule| items(&role["rules"]).all(|own| own != rule)) {
                return Ok(Reconciling::UnderWay);
            }
        }
        Ok(Reconciling::Blocked)
    }
}

fn is_to_be_signed(request: &Value) -> bool {
    Api::condition(request, "Approved") == Some(true)
        && Api::condition(request, "Failed").is_none()
        && text(&request["spec"]["signerName"]).starts_with("kubernetes.io/")
        && request["status"]["certificate"].is_null()
}

/// Only the finalizers of the server and the garbage collector are sure to go.
fn of_deletion(object: &Value) -> Reconciling {
    const SURE: [&str; 3] =
        ["customresourcecleanup.apiextensions.k8s.io", "foregroundDeletion", "orphan"];
    let is_sure = items(&object["metadata"]["finalizers"]).all(|it| SURE.contains(&text(it)));
    if is_sure { Reconciling::UnderWay } else { Reconciling::Blocked }
}
