//! The status that a kubelet writes for a Pod.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::lifecycle::State;
use super::startup::Refusal;
use crate::views::{Container, Pod};

pub fn status(pod: &Pod, state: State<'_>, host_ip: &str, pod_ip: &str, now: SystemTime) -> Value {
    let now = humantime::format_rfc3339_seconds(now).to_string();
    let ended = |code: i32| {
        let reason = if code == 0 { "Completed" } else { "Error" };
        json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}})
    };
    let is_ready = state == State::Ready;
    let (phase, state) = match state {
        State::Waiting(Refusal { reason, message }) => {
            ("Pending", json!({"waiting": {"reason": reason, "message": message}}))
        }
        State::Ended(0) => ("Succeeded", ended(0)),
        State::Ended(code) => ("Failed", ended(code)),
        _ => ("Running", json!({"running": {"startedAt": now}})),
    };
    let has_started = phase != "Pending";
    let status = |container: &Container, is_init: bool| {
        let is_done = is_init && has_started && container.restart_policy != "Always";
        json!({
            "name": container.name, "image": container.image, "imageID": "", "restartCount": 0,
            "ready": is_ready || is_done, "started": phase == "Running" && !is_done,
            "state": if is_done { ended(0) } else { state.clone() },
        })
    };
    let gates = pod.spec.readiness_gates.iter().map(|gate| (&*gate.condition_type, is_ready));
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
        "hostIP": host_ip,
        "podIP": pod_ip,
        "startTime": pod.status.start_time.as_ref().unwrap_or(&now),
        "conditions": conditions.collect::<Value>(),
        "initContainerStatuses": pod.spec.init_containers.iter().map(|init| status(init, true)).collect::<Value>(),
        "containerStatuses": pod.spec.containers.iter().map(|main| status(main, false)).collect::<Value>(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::views::{condition, parse, view};

    static REFUSAL: Refusal = Refusal { reason: "Reason", message: String::new() };

    #[rstest::rstest]
    #[case(State::Waiting(&REFUSAL), "Pending", ["waiting", "waiting", "waiting"])]
    #[case(State::Unready, "Running", ["terminated", "running", "running"])]
    #[case(State::Ready, "Running", ["terminated", "running", "running"])]
    #[case(State::Ended(0), "Succeeded", ["terminated"; 3])]
    #[case(State::Ended(2), "Failed", ["terminated"; 3])]
    fn follows_the_state(#[case] state: State<'_>, #[case] phase: &str, #[case] states: [&str; 3]) {
        let pod = parse(
            "spec:
              initContainers: [{name: init}, {name: sidecar, restartPolicy: Always}]
              containers: [{name: app}]
              readinessGates: [{conditionType: gate}]",
        );
        let status = status(&pod, state, "198.18.0.1", "10.244.0.2", SystemTime::UNIX_EPOCH);
        assert_eq!(status["phase"], phase);
        let containers =
            ["initContainerStatuses/0", "initContainerStatuses/1", "containerStatuses/0"];
        for (container, state) in containers.into_iter().zip(states) {
            assert!(status.pointer(&format!("/{container}/state/{state}")).is_some(), "{status}");
        }
        let conditions: Vec<_> = view(&status["conditions"]);
        for name in ["Ready", "gate"] {
            assert_eq!(condition(&conditions, name), Some(state == State::Ready));
        }
    }
}
