//! A Pod's life on its node: it starts, becomes Ready or ends, and goes.

use std::time::Instant;

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::object::{
    core_path, has_ended, is_going, is_ready, meta, path_of, selects, text, workload_of,
};
use super::play::Status;
use super::pod_status::{Life, status};
use super::state::{Simulation, Tended};
use crate::items;

impl Simulation {
    /// Takes a Pod one step on. Each write names the version that was read, so an old copy does no harm.
    pub(super) async fn tend_pod(&self, pod: &Value) -> Result<Tended> {
        if is_going(pod) {
            return self.remove(pod).await;
        }
        if has_ended(pod) || items(&pod["spec"]["schedulingGates"]).len() > 0 {
            return Ok(Tended::Steady);
        }
        if pod["spec"]["nodeName"].is_null() {
            return self.place(pod).await;
        }
        let node = match self.node_address(pod).await? {
            Ok(address) => address,
            Err(tended) => return Ok(tended),
        };
        let has_started = pod["status"]["phase"] == "Running";
        if !has_started && let Some(lack) = self.lack_of(pod).await? {
            self.memory.lock().report.waiting.insert(workload_of(pod), lack.clone());
            if pod["status"]["containerStatuses"][0]["state"]["waiting"]["message"] == lack {
                return Ok(Tended::Waiting);
            }
            return self.write_status(pod, Life::Waiting(&lack), &node).await;
        }
        let played = self.play(pod).await?;
        if !has_started {
            self.start_pod(pod, played.is_some()).await?;
        }
        let (life, at_rest) = match played {
            Some(Status::Ended(code)) if has_started && ends(pod) => {
                (Life::Ended(code), Tended::Steady)
            }
            Some(Status::Busy) if !is_ready(pod) || ends(pod) => (Life::Unready, Tended::Expected),
            Some(Status::Unready | Status::Ended(1..)) => (Life::Unready, Tended::Waiting),
            Some(_) if ends(pod) => (Life::Unready, Tended::Waiting),
            None if ends(pod) => self.next_life_of_a_job(pod),
            _ if self.is_kept_unready(pod).await? => (Life::Unready, Tended::Waiting),
            _ => (Life::Ready, Tended::Steady),
        };
        if has_started && !matches!(life, Life::Ended(_)) && is_ready(pod) == (life == Life::Ready)
        {
            return Ok(at_rest);
        }
        if matches!(life, Life::Ended(_)) {
            self.memory.lock().placements.last_freed = Some(Instant::now());
        }
        self.write_status(pod, life, &node).await
    }

    /// With what a look at it has done, if it is in that state already.
    fn next_life_of_a_job(&self, pod: &Value) -> (Life<'static>, Tended) {
        let running = if is_bare(pod) { Life::Ready } else { Life::Unready };
        match pod["status"]["phase"] != "Running" || self.is_job_unseen(pod) {
            true => (running, Tended::Waiting),
            false => (Life::Ended(0), Tended::Steady),
        }
    }

    async fn start_pod(&self, pod: &Value, is_played: bool) -> Result<()> {
        if !is_played {
            self.note_start(pod, ends(pod)).await?;
            let images = containers(pod).map(|it| text(&it["image"]).to_owned());
            self.memory.lock().report.images.extend(images);
        }
        let memory = &mut *self.memory.lock();
        memory.report.waiting.remove(&workload_of(pod));
        memory.placements.last_started = Some(Instant::now());
        // An old copy of the Pod must not start its time anew.
        if ends(pod) && is_bare(pod) && memory.bare_pods.insert(meta(pod, "uid").into()) {
            memory.unseen_jobs.insert(workload_of(pod), (Instant::now(), 0));
        }
        Ok(())
    }

    async fn remove(&self, pod: &Value) -> Result<Tended> {
        self.players.stop(pod);
        self.memory.lock().report.waiting.remove(&workload_of(pod));
        if pod["metadata"]["deletionGracePeriodSeconds"] == 0 {
            return Ok(Tended::Steady);
        }
        self.memory.lock().placements.last_freed = Some(Instant::now());
        let at_once = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": meta(pod, "uid")}});
        self.change(Method::DELETE, &path_of("pods", pod), at_once).await
    }

    async fn write_status(&self, pod: &Value, life: Life<'_>, node: &str) -> Result<Tended> {
        let version = json!({"resourceVersion": meta(pod, "resourceVersion")});
        let patch =
            json!({"metadata": version, "status": status(pod, life, node, &self.pod_address(pod))});
        self.change(Method::PATCH, &format!("{}/status", path_of("pods", pod)), patch).await
    }

    pub(super) fn pod_address(&self, pod: &Value) -> String {
        let (high, low) = self.address_of(pod);
        pod["status"]["podIP"].as_str().map_or(format!("10.244.{high}.{low}"), Into::into)
    }

    /// A write that a webhook refuses is tried again later.
    pub(super) async fn change(&self, method: Method, path: &str, body: Value) -> Result<Tended> {
        let (status, _) = self.api.send(method, path, Some(&body)).await?;
        let is_outdated = matches!(status.as_u16(), 404 | 409);
        Ok(if status.is_success() || is_outdated { Tended::Changed } else { Tended::Waiting })
    }

    async fn is_kept_unready(&self, pod: &Value) -> Result<bool> {
        let services = Vec::from_iter(self.memory.lock().unready.values().flatten().cloned());
        for (namespace, name) in services.iter().filter(|it| it.0 == meta(pod, "namespace")) {
            let service = self.api.get(&core_path("services", namespace, name)).await?;
            if service.is_some_and(|service| selects(&service, pod)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub(super) fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["spec"]["initContainers"]).chain(items(&pod["spec"]["containers"]))
}

fn is_bare(pod: &Value) -> bool {
    workload_of(pod).starts_with("pods/")
}

/// A Pod that is not to be restarted ends, unless it has no owner and is only there to idle.
pub(super) fn ends(pod: &Value) -> bool {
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
