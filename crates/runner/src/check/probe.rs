//! The faults that `check` knows, and what a command must do for each to apply.

use anyhow::{Result, anyhow};
use shakedown_model::journal::{Answer, ApiRequest, Entry};
use shakedown_model::registry::{GatewayAction, GatewayFault};
use shakedown_model::scenario::{Fault, Step, nearest};

use super::Request;

const TWICE: &str = "twice";
const MANIFESTS: &str = "*/manifests/*";
const BLOBS: &str = "*/blobs/sha256*";

/// Something that a command does, and the words for not doing it.
#[derive(Clone, Copy)]
struct Need(fn(&Entry) -> bool, &'static str);

const CRD: Need = Need(|entry| api(entry, ApiRequest::makes_crd), "makes no CRD");
const DISCOVERY: Need = Need(|entry| api(entry, |it| it.path == "/apis"), "runs no discovery");
const WEBHOOK: Need = Need(|entry| api(entry, ApiRequest::makes_webhooks), "registers no webhook");
const NAMESPACE: Need = Need(
    |entry| api(entry, |it| it.created() && it.resource == "namespaces"),
    "makes no namespace",
);
const POD: Need =
    Need(|entry| api(entry, |it| it.created() && it.resource == "pods"), "makes no Pod itself");
const REMOVAL: Need = Need(|entry| api(entry, removes_namespace), "deletes no namespace");
const APISERVICE: Need = Need(
    |entry| api(entry, |it| it.resource == "apiservices"),
    "uses no APIService; name the fault to try it anyway",
);
const MANIFEST: Need = Need(|entry| served(entry, "/manifests/"), "uses no registry");
const BLOB: Need = Need(
    |entry| served(entry, "/blobs/") && entry.registry().is_some_and(|it| it.method == "GET"),
    "downloads no blob",
);

#[derive(Clone, Copy)]
pub struct Probe {
    pub name: &'static str,
    fault: fn() -> Fault,
    needs: &'static [Need],
    /// Needed too, unless the user names the fault.
    needs_by_default: &'static [Need],
}

const fn probe(name: &'static str, fault: fn() -> Fault, needs: &'static [Need]) -> Probe {
    Probe { name, fault, needs, needs_by_default: &[] }
}

const ALL: [Probe; 12] = [
    probe("crd-delay", || Fault::CrdDelay(Default::default()), &[CRD]),
    probe("webhook-delay", || Fault::WebhookDelay(Default::default()), &[WEBHOOK]),
    probe(
        "service-account-delay",
        || Fault::ServiceAccountDelay(Default::default()),
        &[NAMESPACE, POD],
    ),
    probe("namespace-stuck", || Fault::NamespaceStuck(Default::default()), &[REMOVAL]),
    Probe {
        needs_by_default: &[APISERVICE],
        ..probe("apiservice-down", || Fault::ApiserviceDown(Default::default()), &[DISCOVERY])
    },
    probe("stale-discovery", || Fault::StaleDiscovery, &[CRD, DISCOVERY]),
    probe(
        "registry-throttle",
        || once(MANIFESTS, GatewayAction::Status(429), Some(1)),
        &[MANIFEST],
    ),
    probe(
        "registry-unavailable",
        || once(MANIFESTS, GatewayAction::Status(503), None),
        &[MANIFEST],
    ),
    probe("registry-reset", || once(MANIFESTS, GatewayAction::Reset, None), &[MANIFEST]),
    probe("registry-truncate", || once(BLOBS, GatewayAction::Truncate, None), &[BLOB]),
    probe(
        "registry-redirect",
        || once(BLOBS, GatewayAction::Redirect("blobs.example.com".into()), None),
        &[BLOB],
    ),
    probe(TWICE, || Fault::Action(Vec::new()), &[]),
];

/// The names that `--fault` takes.
pub fn fault_names() -> Vec<&'static str> {
    ALL.iter().map(|probe| probe.name).filter(|name| *name != TWICE).collect()
}

pub(super) fn chosen(request: &Request) -> Result<Vec<Probe>> {
    if let Some(unknown) =
        request.faults.iter().find(|name| !ALL.iter().any(|probe| probe.name == *name))
    {
        let near = nearest(unknown, fault_names()).unwrap_or_default();
        return Err(anyhow!(
            "there is no fault `{unknown}`; did you mean `{near}`? All: {}",
            fault_names().join(", ")
        ));
    }
    let is_chosen = |probe: &Probe| {
        let by_default =
            if probe.name == TWICE { request.twice } else { request.faults.is_empty() };
        by_default || request.faults.iter().any(|name| name == probe.name)
    };
    Ok(ALL.into_iter().filter(is_chosen).collect())
}

impl Probe {
    pub fn fault(&self, steps: &[Step]) -> Fault {
        match (self.fault)() {
            // The bad condition for a second run is the first.
            Fault::Action(_) => Fault::Action(steps.into()),
            fault => fault,
        }
    }

    /// Why the fault can have no effect on a command with this journal.
    pub fn why_not(&self, journal: &[Entry], request: &Request) -> Option<String> {
        let by_default = self.needs_by_default.iter().filter(|_| request.faults.is_empty());
        let unmet =
            self.needs.iter().chain(by_default).find(|Need(does, _)| !journal.iter().any(does));
        unmet.map(|Need(_, words)| format!("it {words}"))
    }
}

/// Whether only a controller can make this request go as it would on a whole cluster.
pub(super) fn needs_controllers(request: &ApiRequest) -> bool {
    let is_default_account = request.resource == "serviceaccounts" && request.name == "default";
    is_default_account
        || removes_namespace(request)
        || (request.verb != "list" && request.resource == "pods")
}

fn removes_namespace(request: &ApiRequest) -> bool {
    request.verb == "delete" && request.resource == "namespaces" && request.succeeded()
}

fn api(entry: &Entry, test: fn(&ApiRequest) -> bool) -> bool {
    entry.api().is_some_and(test)
}

fn served(entry: &Entry, part: &str) -> bool {
    entry
        .registry()
        .is_some_and(|it| it.path.contains(part) && matches!(it.answer, Answer::Status(200..300)))
}

fn once(path: &str, action: GatewayAction, retry_after: Option<u32>) -> Fault {
    Fault::Gateway(GatewayFault {
        path: Some(path.into()),
        times: Some(1),
        retry_after,
        ..GatewayFault::new(action)
    })
}
