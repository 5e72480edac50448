//! A Service's port has no endpoints if its Pods have no port with the name in `targetPort`.

use super::{Check, Level, Rule, Violation};
use crate::objects::{Object, Objects, SERVICES};
use crate::views::{ServicePort, ServiceSpec};

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Finding),
    causes: &[(
        ID,
        "A Service's `targetPort` names a port that none of its Pods declares. It is a note if the Service has another port that works, or if the port is a number.",
    )],
    check: Check::Objects("every Service's target ports exist", check),
};

const ID: &str = "unknown-target-port";
const FIX: &str = "Give `targetPort` the name or the number of the container's port. If that port is optional, put the Service's port under the same condition.";

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let mut found = Vec::new();
    for service in objects.own(SERVICES) {
        let spec: ServiceSpec = service.spec();
        if spec.selector.is_empty() || spec.r#type == "ExternalName" {
            continue;
        }
        let pods = objects.selected(&service.id.namespace, &spec.selector.into());
        let Some(workload) = pods.first() else { continue };
        let is_unknown = |port: &&ServicePort| !pods.iter().any(|pod| serves(pod, port));
        let unknown: Vec<_> = spec.ports.iter().filter(is_unknown).collect();
        let has_working_port = unknown.len() < spec.ports.len();
        let is_headless = spec.cluster_ip == "None";
        for port in unknown {
            let (target, doubt) = match name(port) {
                _ if is_headless && has_working_port => continue,
                None if is_headless || has_working_port => continue,
                None => {
                    (number(port).to_string(), Some("It may listen there all the same.".into()))
                }
                Some(name) if is_headless => {
                    (name.into(), Some("The clients of a headless Service choose the port.".into()))
                }
                Some(name) if has_working_port => {
                    (name.into(), Some("The Service's other ports work.".into()))
                }
                Some(name) => (name.into(), objects.doubt_about_ports(service, &pods)),
            };
            let message = format!(
                "sends port {} to `{target}`, and {} declares no such {} port.",
                port.port,
                workload.id,
                protocol(&port.protocol)
            );
            found.push(service.violation(ID, &target, &message, FIX).unless(doubt));
        }
    }
    found
}

fn serves(pod: &Object<'_>, port: &ServicePort) -> bool {
    let mut declared = pod.ports();
    if let Some(name) = name(port) {
        let wanted = protocol(&port.protocol);
        return declared.any(|own| own.name == name && protocol(&own.protocol) == wanted);
    }
    // A container need not declare a number, so any mention of it will do.
    let number = number(port);
    let mut settings = pod.pod().spec.all_containers().flat_map(|container| {
        let values = container.env.iter().map(|variable| &variable.value);
        values.chain(&container.command).chain(&container.args)
    });
    pod.ports().next().is_none()
        || declared.any(|own| own.container_port == number)
        || settings.any(|text| text.contains(&number.to_string()))
}

fn name(port: &ServicePort) -> Option<&str> {
    port.target_port.as_str().filter(|name| !name.is_empty())
}

fn number(port: &ServicePort) -> u64 {
    port.target_port.as_u64().filter(|number| *number > 0).unwrap_or(port.port)
}

fn protocol(field: &str) -> &str {
    if field.is_empty() { "TCP" } else { field }
}
