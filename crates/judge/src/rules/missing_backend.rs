//! Whatever sends traffic to a Service fails if that Service, or its port, does not exist.

use serde_json::Value;
use shakedown_model::object::ObjectRef;

use super::{Check, Level, Rule, Violation};
use crate::objects::{Lookup, Object, Objects, SERVICES};
use crate::views::{ServicePort, ServiceSpec, views};

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Finding),
    causes: &[(
        ID,
        "An Ingress, a Gateway API or OpenShift route, an admission or conversion webhook, or an APIService names a Service that does not exist, or a port that the Service lacks.",
    )],
    check: Check::Objects("every backend is a port of a Service", check),
};

const ID: &str = "missing-backend";
const FIX_SERVICE: &str = "Build the backend's name and namespace as the Service's are built, and create both under the same condition. If another release has that Service, install it with --setup.";
const FIX_PORT: &str = "Give the backend the name or the `port` of one of the Service's ports, from the same value as the Service.";

type Reader = fn(&Object<'_>) -> Vec<Backend>;

const READERS: [(&str, Reader); 11] = [
    ("ingresses.networking.k8s.io", of_ingress),
    ("httproutes.gateway.networking.k8s.io", of_gateway_route),
    ("grpcroutes.gateway.networking.k8s.io", of_gateway_route),
    ("tcproutes.gateway.networking.k8s.io", of_gateway_route),
    ("tlsroutes.gateway.networking.k8s.io", of_gateway_route),
    ("udproutes.gateway.networking.k8s.io", of_gateway_route),
    ("routes.route.openshift.io", of_openshift_route),
    ("mutatingwebhookconfigurations.admissionregistration.k8s.io", of_webhooks),
    ("validatingwebhookconfigurations.admissionregistration.k8s.io", of_webhooks),
    ("customresourcedefinitions.apiextensions.k8s.io", of_crd),
    ("apiservices.apiregistration.k8s.io", of_api_service),
];

views! {
    /// `port` is a name or a number. Any port will do if it is null.
    struct Backend { group: String, kind: String, namespace: String, name: String, port: Value }

    struct IngressSpec { #[serde(alias = "backend")] default_backend: IngressBackend, rules: Vec<IngressRule> }
    struct IngressRule { http: Http }
    struct Http { paths: Vec<Path> }
    struct Path { backend: IngressBackend }
    struct IngressBackend { service: Backend, service_name: String, service_port: Value }

    struct GatewayRouteSpec { rules: Vec<GatewayRule> }
    struct GatewayRule { backend_refs: Vec<Backend> }
    struct RouteSpec { to: Backend, alternate_backends: Vec<Backend>, port: ServicePort }

    struct Configuration { webhooks: Vec<Webhook> }
    struct Webhook { client_config: ClientConfig }
    struct ClientConfig { service: Backend }
    struct CrdSpec { versions: Vec<CrdVersion>, conversion: Conversion }
    struct CrdVersion { name: String }
    struct Conversion { webhook: Webhook }
}

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let mut found = Vec::new();
    for (resource, read) in READERS {
        for object in objects.own(resource) {
            let backends = read(object).into_iter().filter(Backend::is_service);
            found.extend(backends.filter_map(|backend| violation(objects, object, &backend)));
        }
    }
    found
}

fn violation(objects: &Objects<'_>, object: &Object<'_>, backend: &Backend) -> Option<Violation> {
    let target = match backend.namespace.as_str() {
        "" => object.neighbour(SERVICES, &backend.name),
        namespace => ObjectRef::new(SERVICES, namespace, &backend.name),
    };
    let name = &target.name;
    let service: ServiceSpec = match objects.get(&target) {
        Lookup::Found(service) => service.spec(),
        Lookup::Absent if !objects.has_operand(SERVICES) || objects.namesake(&target).is_some() => {
            let message = format!("sends to the Service {name}, {}", objects.absence(&target));
            let violation = object.violation(ID, name, &message, FIX_SERVICE);
            return Some(violation.unless(objects.doubt_about(object, &target)));
        }
        _ => return None,
    };
    let wanted = &backend.port;
    if wanted.is_null()
        || service.r#type == "ExternalName"
        || service.ports.iter().any(|port| *wanted == port.port || *wanted == port.name)
    {
        return None;
    }
    let is_target_port = service.ports.iter().any(|port| port.target_port == *wanted);
    let doubt = if is_target_port && matches!(object.id.plural(), "ingresses" | "routes") {
        Some("That is a target port, which only some controllers accept.".into())
    } else {
        objects.doubt([target.clone(), object.id.clone()])
    };
    let port = wanted.as_str().map_or_else(|| wanted.to_string(), String::from);
    let message =
        format!("sends to port {port} of the Service {name}, which has {}.", service.port_list());
    Some(object.violation(ID, &format!("{name}:{port}"), &message, FIX_PORT).unless(doubt))
}

impl Backend {
    /// AWS's controller takes the port `use-annotation` to mean that the name is that of an action.
    fn is_service(&self) -> bool {
        self.group.is_empty()
            && matches!(&*self.kind, "" | "Service")
            && !self.name.is_empty()
            && self.port != "use-annotation"
    }

    /// The API server's default.
    fn or_https(self) -> Self {
        if self.port.is_null() { Self { port: 443.into(), ..self } } else { self }
    }
}

fn of_ingress(ingress: &Object<'_>) -> Vec<Backend> {
    let spec: IngressSpec = ingress.spec();
    let paths = spec.rules.into_iter().flat_map(|rule| rule.http.paths);
    let backend = |IngressBackend { service, service_name, service_port }: IngressBackend| {
        let ports = [&service.port["name"], &service.port["number"], &service_port];
        let port = ports.into_iter().find(|port| !port.is_null()).cloned().unwrap_or_default();
        let name = if service_name.is_empty() { service.name } else { service_name };
        Backend { name, port, ..Backend::default() }
    };
    paths.map(|path| path.backend).chain([spec.default_backend]).map(backend).collect()
}

fn of_gateway_route(route: &Object<'_>) -> Vec<Backend> {
    route.spec::<GatewayRouteSpec>().rules.into_iter().flat_map(|rule| rule.backend_refs).collect()
}

/// A number in a route is a port of the Pods, which they need not declare.
fn of_openshift_route(route: &Object<'_>) -> Vec<Backend> {
    let RouteSpec { to, alternate_backends, port } = route.spec();
    let port = Value::from(port.target_port.as_str());
    let backends = alternate_backends.into_iter().chain([to]);
    backends.map(|backend| Backend { port: port.clone(), ..backend }).collect()
}

fn of_webhooks(configuration: &Object<'_>) -> Vec<Backend> {
    let webhooks = configuration.view::<Configuration>().webhooks.into_iter();
    webhooks.map(|webhook| webhook.client_config.service.or_https()).collect()
}

/// With one version, there is nothing to convert.
fn of_crd(crd: &Object<'_>) -> Vec<Backend> {
    let CrdSpec { versions, conversion } = crd.spec();
    if versions.len() < 2 {
        return Vec::new();
    }
    vec![conversion.webhook.client_config.service.or_https()]
}

fn of_api_service(api_service: &Object<'_>) -> Vec<Backend> {
    vec![api_service.spec::<ClientConfig>().service.or_https()]
}
