//! The status that a kubelet writes for a Pod.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::object::text;
use crate::items;

#[derive(Clone, Copy, PartialEq)]
pub enum Life<'a> {
    /// With what it lacks.
    Waiting(&'a str),
    Unready,
    Ready,
    /// With its exit status.
    Ended(i32),
}

/// `node` and `address` are the addresses of its node and of itself.
pub fn status(pod: &Value, life: Life<'_>, node: &str, address: &str) -> Value {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let ended = |code: i32| {
        let reason = if code == 0 { "Completed" } else { "Error" };
        json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}})
    };
    let (phase, state) = match life {
        Life::Waiting(lack) => {
            ("Pending", json!({"waiting": {"reason": "ContainerCreating", "message": lack}}))
        }
        Life::Ended(0) => ("Succeeded", ended(0)),
        Life::Ended(code) => ("Failed", ended(code)),
        _ => ("Running", json!({"running": {"startedAt": now}})),
    };
    let (is_ready, has_started) = (life == Life::Ready, phase != "Pending");
    let statuses = |key: &str, is_done: bool| {
        Vec::from_iter(items(&pod["spec"][key]).map(|container| {
            let is_done = is_done && container["restartPolicy"] != "Always";
            json!({
                "name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0,
                "ready": is_ready || is_done, "started": phase == "Running" && !is_done,
                "state": if is_done { ended(0) } else { state.clone() },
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
    json!({
        "phase": phase,
        "hostIP": node,
        "podIP": address,
        "startTime": pod["status"]["startTime"].as_str().unwrap_or(&now),
        "conditions": Vec::from_iter(conditions),
        "initContainerStatuses": statuses("initContainers", has_started),
        "containerStatuses": statuses("containers", false),
    })
}
