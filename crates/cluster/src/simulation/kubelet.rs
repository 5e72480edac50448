//! A Pod's life: it is scheduled, starts, becomes Ready or ends, and goes.

use std::time::SystemTime;

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::object::{
    core_path, has_ended, is_going, is_ready, meta, path_of, selects, text, workload_of,
};
use super::provision::{NODE, NODE_ADDRESS};
use super::state::{Simulation, Tended};
use crate::items;

#[derive(Clone, Copy, PartialEq)]
enum Life<'a> {
    /// With what it lacks.
    Waiting(&'a str),
    Unready,
    Ready,
    Ended,
}

impl Simulation {
    /// Takes a Pod one step on. Each write names the version that was read, so an old copy does no harm.
    pub(super) async fn tend_pod(&self, pod: &Value) -> Result<Tended> {
        let (path, workload) = (path_of("pods", pod), workload_of(pod));
        if is_going(pod) {
            self.memory.lock().report.waiting.remove(&workload);
            if pod["metadata"]["deletionGracePeriodSeconds"] == 0 {
                return Ok(Tended::Steady);
            }
            let at_once =
                json!({"gracePeriodSeconds": 0, "preconditions": {"uid": meta(pod, "uid")}});
            return self.change(Method::DELETE, &path, at_once).await;
        }
        if has_ended(pod) || items(&pod["spec"]["schedulingGates"]).len() > 0 {
            return Ok(Tended::Steady);
        }
        if pod["spec"]["nodeName"].is_null() {
            let metadata = json!({"name": meta(pod, "name"), "uid": meta(pod, "uid")});
            let binding = json!({"metadata": metadata, "target": {"name": NODE}});
            return self.change(Method::POST, &format!("{path}/binding"), binding).await;
        }
        let has_started = pod["status"]["phase"] == "Running";
        let lack = if has_started { None } else { self.lack_of(pod).await? };
        let life = match &lack {
            Some(lack) => Life::Waiting(lack),
            None if self.is_kept_unready(pod).await? => Life::Unready,
            None if ends(pod) => Life::Ended,
            None => Life::Ready,
        };
        match life {
            Life::Waiting(lack) => {
                self.memory.lock().report.waiting.insert(workload, lack.into());
                if pod["status"]["containerStatuses"][0]["state"]["waiting"]["message"] == lack {
                    return Ok(Tended::Waiting);
                }
            }
            Life::Unready if has_started && !is_ready(pod) => return Ok(Tended::Waiting),
            Life::Ready if is_ready(pod) => return Ok(Tended::Steady),
            _ => {
                self.note_start(pod, ends(pod)).await?;
                let report = &mut self.memory.lock().report;
                report.waiting.remove(&workload);
                report.images.extend(containers(pod).map(|it| text(&it["image"]).to_owned()));
            }
        }
        let version = json!({"resourceVersion": meta(pod, "resourceVersion")});
        let patch = json!({"metadata": version, "status": self.status(pod, life)});
        self.change(Method::PATCH, &format!("{path}/status"), patch).await
    }

    /// A write that a webhook refuses is tried again later.
    pub(super) async fn change(&self, method: Method, path: &str, body: Value) -> Result<Tended> {
        let (status, _) = self.api.send(method, path, Some(&body)).await?;
        let is_outdated = matches!(status.as_u16(), 404 | 409);
        Ok(if status.is_success() || is_outdated { Tended::Changed } else { Tended::Waiting })
    }

    async fn is_kept_unready(&self, pod: &Value) -> Result<bool> {
        if ends(pod) {
            return Ok(self.is_job_unseen(pod));
        }
        let services = Vec::from_iter(self.memory.lock().unready.values().flatten().cloned());
        for (namespace, name) in services.iter().filter(|it| it.0 == meta(pod, "namespace")) {
            let service = self.api.get(&core_path("services", namespace, name)).await?;
            if service.is_some_and(|service| selects(&service, pod)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn status(&self, pod: &Value, life: Life<'_>) -> Value {
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let ended = json!({"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}});
        let (phase, state) = match life {
            Life::Waiting(lack) => {
                ("Pending", json!({"waiting": {"reason": "ContainerCreating", "message": lack}}))
            }
            Life::Ended => ("Succeeded", ended.clone()),
            _ => ("Running", json!({"running": {"startedAt": now}})),
        };
        let (is_ready, has_started) = (life == Life::Ready, phase != "Pending");
        let statuses = |key: &str, is_done: bool| {
            Vec::from_iter(items(&pod["spec"][key]).map(|container| {
                let is_done = is_done && container["restartPolicy"] != "Always";
                json!({
                    "name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0,
                    "ready": is_ready || is_done, "started": phase == "Running" && !is_done,
                    "state": if is_done { &ended } else { &state },
                })
            }))
        };
        let gates =
            items(&pod["spec"]["readinessGates"]).map(|it| (text(&it["conditionType"]), is_ready));
        let conditions = [
            ("PodScheduled", true),
            ("Initialized", has_started),
            ("ContainersReady", is_ready),
            ("Ready", is_ready),
        ];
        let conditions = conditions.into_iter().chain(gates).map(|(name, is_met)| {
            json!({"type": name, "status": if is_met { "True" } else { "False" }, "lastTransitionTime": now})
        });
        let (high, low) = self.address_of(pod);
        json!({
            "phase": phase,
            "hostIP": NODE_ADDRESS,
            "podIP": format!("10.244.{high}.{low}"),
            "startTime": pod["status"]["startTime"].as_str().unwrap_or(&now),
            "conditions": Vec::from_iter(conditions),
            "initContainerStatuses": statuses("initContainers", has_started),
            "containerStatuses": statuses("containers", false),
        })
    }
}

pub(super) fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["spec"]["initContainers"]).chain(items(&pod["spec"]["containers"]))
}

/// A Pod that is not to be restarted ends, unless it has no owner and is only there to idle.
fn ends(pod: &Value) -> bool {
    let words = containers(pod).flat_map(|it| items(&it["command"]).chain(items(&it["args"])));
    let mut words = words.flat_map(|word| text(word).split_whitespace());
    let idles = words.any(|word| matches!(word.rsplit('/').next(), Some("sleep" | "tail")));
    let is_awaited = !pod["metadata"]["ownerReferences"].is_null()
        || !pod["metadata"]["annotations"]["helm.sh/hook"].is_null();
    pod["spec"]["restartPolicy"] != "Always" && (is_awaited || !idles)
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("Always", "migrate", false)]
    #[case("Never", "migrate", true)]
    #[case("Never", "/bin/sleep 3600", false)]
    fn a_bare_pod_ends(#[case] policy: &str, #[case] command: &str, #[case] ends: bool) {
        let spec =
            serde_json::json!({"restartPolicy": policy, "containers": [{"args": [command]}]});
        assert_eq!(super::ends(&serde_json::json!({"spec": spec})), ends);
    }
}
