//! A simulated Pod becomes Ready even if it needs something that only some clusters have.

use serde::Deserialize;
use shakedown_model::journal::written;

use super::{Check, Examination, Rule, Violation};
use crate::{Level, Record};

pub const RULE: Rule = Rule {
    id: "cluster-dependent-pod",
    level: Some(Level::Note),
    causes: &[
        (
            GATE,
            "A Pod has a readiness gate, so it is not Ready until a controller sets that condition.",
        ),
        (SYSCTL, "A Pod sets a sysctl that a kubelet refuses by default."),
        (DRIVER, "A Pod has an inline volume of a CSI driver that the command does not install."),
    ],
    check: Check::Record(check),
};

const GATE: &str = "readiness-gate";
const SYSCTL: &str = "unsafe-sysctl";
const DRIVER: &str = "missing-csi-driver";

/// The sysctls that every current kubelet allows.
const SAFE_SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    readiness_gates: Vec<ReadinessGate>,
    security_context: SecurityContext,
    volumes: Vec<Volume>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReadinessGate {
    condition_type: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SecurityContext {
    sysctls: Vec<Sysctl>,
}

#[derive(Deserialize)]
struct Sysctl {
    name: String,
}

#[derive(Deserialize)]
struct Volume {
    csi: Option<CsiVolume>,
}

#[derive(Deserialize)]
struct CsiVolume {
    driver: String,
}

fn check(run: &Record, _: &str) -> Option<Examination> {
    // A real kubelet shows all this by itself.
    if run.runs_containers {
        return None;
    }
    let is_installed = |driver: &str| {
        let mut writes = run.requests().filter(|request| request.changed_an_object());
        writes.any(|request| request.resource == "csidrivers" && request.name == driver)
    };
    let mut found = Examination::new("every Pod can become Ready on a default cluster");
    for workload in written::workloads(run.own_journal()) {
        let spec = PodSpec::deserialize(workload.pod_spec()).unwrap_or_default();
        let mut add = |cause, name: &str, need: &str, fix| {
            let message = format!("{} {}.", workload.request.label(), need.replace("{}", name));
            let violation = Violation::new(cause, message, fix).at(workload.request);
            found.violations.push(Violation { container: name.into(), ..violation });
        };
        for gate in &spec.readiness_gates {
            let need = "has the readiness gate {}, so its Pods are Ready only once a controller sets that condition";
            add(GATE, &gate.condition_type, need, "Add the gate only where that controller runs.");
        }
        for Sysctl { name } in &spec.security_context.sysctls {
            if !SAFE_SYSCTLS.contains(&name.replace('/', ".").as_str()) {
                let need = "sets the sysctl {}, so its Pods start only on a kubelet whose `allowedUnsafeSysctls` has that";
                add(SYSCTL, name, need, "Set the sysctl only where the nodes allow it.");
            }
        }
        for CsiVolume { driver } in spec.volumes.iter().flat_map(|volume| &volume.csi) {
            if !is_installed(driver) {
                let need = "has a volume of the CSI driver {}, so its Pods start only where that is installed";
                add(
                    DRIVER,
                    driver,
                    need,
                    "Install the driver first, in the command or with --setup.",
                );
            }
        }
    }
    Some(found)
}
