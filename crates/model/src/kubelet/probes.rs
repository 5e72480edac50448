//! Probes that can never succeed. The Pod still runs, but is never Ready.

use super::completes;
use crate::views::{Container, Pod, Probe};

/// The kubelet's Event, if a readiness or startup probe names a port that its container lacks.
///
/// A probe that cannot be sent kills nothing, so a liveness probe does no harm, and a Job still completes.
pub fn unknown_port(pod: &Pod) -> Option<String> {
    if completes(pod) {
        return None;
    }
    pod.spec.all_containers().find_map(|container| {
        let probes =
            [("Startup", &container.startup_probe), ("Readiness", &container.readiness_probe)];
        probes.into_iter().find_map(|(kind, probe)| {
            let port = unknown_name(container, probe)?;
            Some(format!(
                "{kind} probe errored and resulted in unknown state: port \"{port}\" not found"
            ))
        })
    })
}

fn unknown_name<'a>(container: &Container, probe: &'a Probe) -> Option<&'a str> {
    let name = probe.http_get.port.as_str().or(probe.tcp_socket.port.as_str())?;
    container.ports.iter().all(|port| port.name != name).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::views::parse;

    #[rstest::rstest]
    #[case("Always", "{readinessProbe: {httpGet: {port: http}}}", Some("Readiness"))]
    #[case(
        "Always",
        "{startupProbe: {tcpSocket: {port: http}}, ports: [{name: web}]}",
        Some("Startup")
    )]
    #[case::of_another_container(
        "Always",
        "{readinessProbe: {httpGet: {port: http}}}, {ports: [{name: http}]}",
        Some("Readiness")
    )]
    #[case::declared(
        "Always",
        "{readinessProbe: {httpGet: {port: http}}, ports: [{name: http}]}",
        None
    )]
    #[case::a_number("Always", "{readinessProbe: {httpGet: {port: 80}}}", None)]
    #[case::liveness("Always", "{livenessProbe: {httpGet: {port: http}}}", None)]
    #[case::a_job("Never", "{readinessProbe: {httpGet: {port: http}}}", None)]
    fn finds_an_unknown_port(
        #[case] policy: &str,
        #[case] containers: &str,
        #[case] kind: Option<&str>,
    ) {
        let pod = parse(&format!("spec: {{restartPolicy: {policy}, containers: [{containers}]}}"));
        let expected = kind.map(|kind| {
            format!("{kind} probe errored and resulted in unknown state: port \"http\" not found")
        });
        assert_eq!(unknown_port(&pod), expected);
    }
}
