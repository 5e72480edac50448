//! Prometheus silently scrapes nothing for a monitor whose selector or port name matches nothing.

use indexmap::IndexSet;

use super::{Check, Level, Rule, Violation};
use crate::objects::{Object, Objects, SERVICES, Selector};
use crate::views::{ServiceSpec, views};

pub const RULE: Rule = Rule {
    id: "monitor-finds-no-target",
    level: Some(Level::Finding),
    causes: &[
        (SELECTOR, "A ServiceMonitor selects no Service, or a PodMonitor no Pod."),
        (
            PORT,
            "A ServiceMonitor or a PodMonitor names a port that nothing it selects has. It is a note if the monitor has another endpoint that works.",
        ),
    ],
    check: Check::Objects("every monitor has something to scrape", check),
};

const SELECTOR: &str = "monitor-selects-nothing";
const PORT: &str = "unknown-monitor-port";
const FIX_SELECTOR: &str = "Give the monitor the labels and the namespace of its target, and create both under the same condition. A ServiceMonitor matches the Service's own labels, and not its selector.";
const FIX_PORT: &str =
    "Give `port` the name of the metrics port, and create the monitor only when that port exists.";

views! {
    struct MonitorSpec {
        selector: Selector, namespace_selector: NamespaceSelector,
        #[serde(alias = "podMetricsEndpoints")] endpoints: Vec<Endpoint>,
    }
    struct NamespaceSelector { any: bool, match_names: Vec<String> }
    struct Endpoint { port: String }
}

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let mut found = Vec::new();
    for monitor in objects.own("servicemonitors.monitoring.coreos.com") {
        found.extend(of_services(objects, monitor));
    }
    for monitor in objects.own("podmonitors.monitoring.coreos.com") {
        found.extend(of_pods(objects, monitor));
    }
    found
}

fn of_services(objects: &Objects<'_>, monitor: &Object<'_>) -> Vec<Violation> {
    let spec: MonitorSpec = monitor.spec();
    let namespaces = spec.namespaces(objects, monitor);
    let is_selected = |service: &&Object<'_>| {
        namespaces.contains(&*service.id.namespace) && spec.selector.matches(&service.labels())
    };
    let services: Vec<_> = objects.all(SERVICES).filter(is_selected).collect();
    let any_service = monitor.neighbour(SERVICES, "");
    let mut doubt = objects.doubt([any_service, monitor.id.clone()]);
    if !services.is_empty() {
        let ports = services.iter().flat_map(|service| service.spec::<ServiceSpec>().ports);
        return spec.unknown_ports(
            monitor,
            &services,
            ports.map(|port| port.name).collect(),
            doubt,
        );
    }
    // An empty selector is meant for whatever else the namespace will have.
    if spec.selector.is_empty() || !objects.has_read(SERVICES) || objects.has_operand(SERVICES) {
        return Vec::new();
    }
    let mut workloads = objects.workloads().map(|workload| workload.pod().metadata.labels.clone());
    let mut services = objects.own(SERVICES).map(Object::labels);
    let is_like = |labels| spec.selector.resembles(&labels);
    if !services.any(is_like) && !workloads.any(is_like) {
        doubt = Some("It may be meant for a Service that something else installs.".into());
    }
    vec![spec.selects_nothing(monitor, "Service", &namespaces).unless(doubt)]
}

fn of_pods(objects: &Objects<'_>, monitor: &Object<'_>) -> Vec<Violation> {
    let spec: MonitorSpec = monitor.spec();
    let namespaces = spec.namespaces(objects, monitor);
    let pods: Vec<_> = namespaces
        .iter()
        .flat_map(|namespace| objects.selected(namespace, &spec.selector))
        .collect();
    if !pods.is_empty() {
        let ports = pods.iter().flat_map(|pod| pod.ports()).flat_map(|port| port.name.as_str());
        let doubt = objects.doubt_about_ports(monitor, &pods);
        return spec.unknown_ports(monitor, &pods, ports.map(String::from).collect(), doubt);
    }
    if spec.selector.is_empty()
        || namespaces
            .iter()
            .any(|namespace| objects.expects_pods(monitor, namespace, &spec.selector))
    {
        return Vec::new();
    }
    let doubt = objects.doubt_about_pods(monitor, &monitor.id.namespace, &spec.selector);
    vec![spec.selects_nothing(monitor, "Pod or Pod template", &namespaces).unless(doubt)]
}

impl MonitorSpec {
    fn namespaces<'a>(
        &'a self,
        objects: &'a Objects<'_>,
        monitor: &'a Object<'_>,
    ) -> IndexSet<&'a str> {
        let NamespaceSelector { any, match_names } = &self.namespace_selector;
        if *any {
            let all = objects.pods().chain(objects.all(SERVICES));
            all.map(|object| &*object.id.namespace).chain([&*monitor.id.namespace]).collect()
        } else if match_names.is_empty() {
            [&*monitor.id.namespace].into()
        } else {
            match_names.iter().map(String::as_str).collect()
        }
    }

    fn selects_nothing(
        &self,
        monitor: &Object<'_>,
        kind: &str,
        namespaces: &IndexSet<&str>,
    ) -> Violation {
        let place = if self.namespace_selector.any {
            "any namespace".into()
        } else {
            namespaces.iter().copied().collect::<Vec<_>>().join(" or ")
        };
        let message =
            format!("selects {}, and no {kind} in {place} has those labels.", self.selector);
        monitor.violation(SELECTOR, "", &message, FIX_SELECTOR)
    }

    fn unknown_ports(
        &self,
        monitor: &Object<'_>,
        targets: &[&Object<'_>],
        ports: IndexSet<String>,
        mut doubt: Option<String>,
    ) -> Vec<Violation> {
        let names = self.endpoints.iter().map(|endpoint| &endpoint.port);
        let unknown: Vec<_> =
            names.filter(|name| !name.is_empty() && !ports.contains(*name)).collect();
        if unknown.len() < self.endpoints.len() {
            doubt = Some("The monitor's other endpoints work.".into());
        } else if !targets.iter().any(|target| target.is_installed()) {
            doubt = Some("That may differ on another cluster.".into());
        }
        let violation = |name: &String| {
            let message = format!("scrapes the port `{name}`, which {} lacks.", targets[0].id);
            monitor.violation(PORT, name, &message, FIX_PORT).unless(doubt.as_ref())
        };
        unknown.into_iter().map(violation).collect()
    }
}
