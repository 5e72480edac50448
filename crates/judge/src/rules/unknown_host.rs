//! A container cannot connect to an in-cluster address for which there is no Service, or no such port.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use shakedown_model::object::ObjectRef;
use shakedown_model::pattern::regex;

use super::{Check, Level, Rule, Violation};
use crate::objects::{Lookup, Object, Objects, SERVICES};
use crate::views::{Container, Data, ServiceSpec};

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Finding),
    causes: &[(
        ID,
        "A variable or an argument has the address of one of the install's Services, with the wrong namespace. It is a note if there is no such Service or port at all, since the container may never connect to it.",
    )],
    check: Check::Objects("every in-cluster address has a Service", check),
};

const ID: &str = "unknown-host";
const FIX: &str = "Build the address from the same name, namespace and port as the Service. If another release has that Service, install it with --setup.";

/// Whatever could be an address, with any variables in it, so that no part of one is taken for the whole.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?<scheme>[a-z+]+://)?(?:[^\s/@,]*@)?(?<host>[A-Za-z0-9_.$(){}%*-]+)(?::(?<port>[0-9]+))?",
    )
});

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let mut found = Vec::new();
    for workload in objects.workloads() {
        for container in workload.pod().spec.all_containers() {
            for (place, text) in texts(objects, workload, container) {
                let addresses = ADDRESS.captures_iter(&text);
                found.extend(
                    addresses.filter_map(|address| violation(objects, workload, &place, &address)),
                );
            }
        }
    }
    found
}

/// The values of the container's variables and its arguments, each with its place.
fn texts(
    objects: &Objects<'_>,
    workload: &Object<'_>,
    container: &Container,
) -> Vec<(String, String)> {
    let mut variables: Vec<_> = container
        .env
        .iter()
        .map(|variable| (variable.name.clone(), variable.value.clone()))
        .collect();
    for name in
        container.env_from.iter().filter_map(|source| source.config_map.as_ref()?.name.as_ref())
    {
        if let Lookup::Found(map) = objects.get(&workload.neighbour("configmaps", name)) {
            let data = map.view::<Data>().data.into_iter();
            variables.extend(data.map(|(name, value)| (name, value.unwrap_or_default())));
        }
    }
    let arguments = container.command.iter().chain(&container.args);
    let variables =
        variables.into_iter().map(|(name, value)| (format!("the variable {name}"), value));
    variables.chain(arguments.map(|text| ("an argument".into(), text.clone()))).collect()
}

fn violation(
    objects: &Objects<'_>,
    workload: &Object<'_>,
    place: &str,
    address: &Captures<'_>,
) -> Option<Violation> {
    let host = &address["host"];
    let port: Option<u64> = address.name("port").and_then(|port| port.as_str().parse().ok());
    let scheme = address.name("scheme").map(|scheme| scheme.as_str());
    // A bucket has a scheme too, and an image's tag looks like a port.
    let is_address = scheme.is_some_and(|scheme| scheme.starts_with("http") || port.is_some())
        || place.ends_with("_HOST")
        || port.is_some()
            && ["ADDR", "ENDPOINT", "HOST", "URL"].iter().any(|word| place.contains(word));
    let own_namespace = workload.id.namespace.as_str();
    let labels: Vec<_> = host.split('.').collect();
    let (name, namespace) = match (labels.iter().position(|label| *label == "svc"), &labels[..]) {
        (Some(end @ 2..), _) => (labels[end - 2], labels[end - 1]),
        (None, &[name, namespace]) if is_address && namespace == own_namespace => (name, namespace),
        (None, &[name]) if is_address => (name, own_namespace),
        _ => return None,
    };
    if !is_label(name) || !is_label(namespace) {
        return None;
    }
    let target = ObjectRef::new(SERVICES, namespace, name);
    let mut doubt = Some("The container may never connect to it.".into());
    let problem = match objects.get(&target) {
        Lookup::Found(service) => {
            let spec: ServiceSpec = service.spec();
            let port = port.filter(|port| spec.ports.iter().all(|own| own.port != *port))?;
            // The name of such a Service leads straight to a Pod or to another host.
            if spec.cluster_ip == "None" || spec.r#type == "ExternalName" {
                return None;
            }
            format!("That names port {port} of the Service {name}, which has {}.", spec.port_list())
        }
        _ if objects.lacks(&target) => {
            if objects.namesake(&target).is_some() {
                doubt = objects.doubt([target.clone(), workload.id.clone()]);
            } else if !objects.is_meant_as_own(&target) {
                return None;
            }
            format!("That names the Service {name}, {}", objects.absence(&target))
        }
        _ => return None,
    };
    let message = format!("has {host} in {place}. {problem}");
    Some(workload.violation(ID, name, &message, FIX).unless(doubt))
}

fn is_label(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}
