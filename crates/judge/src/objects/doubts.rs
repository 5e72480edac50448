//! Why a reference that points at nothing here may still work on a real cluster.

use shakedown_model::journal::is_custom_group;
use shakedown_model::object::ObjectRef;
use shakedown_model::pattern::fits;

use super::{ACCOUNTS, Lookup, Object, Objects, POD_SOURCES, SERVICES, Selector};
use crate::views::{Webhook, WebhookConfiguration};

const WRITE: [&str; 3] = ["create", "patch", "update"];
const MUTATING: &str = "mutatingwebhookconfigurations.admissionregistration.k8s.io";
const RELEASE_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "release"];

/// Well-known custom resources for which an operator creates only Secrets or ConfigMaps.
const DATA_SOURCES: [&str; 5] = [
    "*.cert-manager.io",
    "*.external-secrets.io",
    "*.secrets-store.csi.x-k8s.io",
    "*.secrets.hashicorp.com",
    "sealedsecrets.bitnami.com",
];
/// Well-known custom resources for which no operator creates anything that a rule looks for.
const PASSIVE: [&str; 20] = [
    "*.autoscaling.k8s.io",
    "*.monitoring.googleapis.com",
    "*.networking.istio.io",
    "*.security.istio.io",
    "*.security.openshift.io",
    "*.traefik.containo.us",
    "*.traefik.io",
    "*configs.monitoring.coreos.com",
    "*monitors.monitoring.coreos.com",
    "*networkpolicies.cilium.io",
    "*routes.gateway.networking.k8s.io",
    "*triggerauthentications.keda.sh",
    "backendconfigs.cloud.google.com",
    "backendtlspolicies.gateway.networking.k8s.io",
    "managedcertificates.networking.gke.io",
    "probes.monitoring.coreos.com",
    "prometheusrules.monitoring.coreos.com",
    "referencegrants.gateway.networking.k8s.io",
    "routes.route.openshift.io",
    "scaledobjects.keda.sh",
];

impl<'a> Objects<'a> {
    /// Whether there is a custom resource for which an operator may create objects of `resource`.
    pub fn has_operand(&self, resource: &str) -> bool {
        let holds_data = matches!(resource, "secrets" | "configmaps");
        let is_active = |resource: &String| {
            let is_in = |patterns: &[&str]| patterns.iter().any(|pattern| fits(pattern, resource));
            resource.split_once('.').is_some_and(|(_, group)| is_custom_group(group))
                && !is_in(&PASSIVE)
                && (holds_data || !is_in(&DATA_SOURCES))
                && self.all(resource).next().is_some()
        };
        self.by_resource.keys().any(is_active)
    }

    /// Whether something that is installed is meant to create `target`: a workload whose role names
    /// its resource, or the operator of a custom resource. An empty name stands for any.
    pub fn is_supplied(&self, target: &ObjectRef) -> bool {
        self.has_operand(&target.resource)
            || self.right(&WRITE, target).is_some_and(|right| right.is_explicit)
    }

    /// Whether `target` is known not to exist, and nothing is meant to create it.
    /// If the subject has the object in another namespace, an operator is not assumed to create a copy.
    pub fn lacks(&self, target: &ObjectRef) -> bool {
        matches!(self.get(target), Lookup::Absent)
            && (!self.is_supplied(target) || self.namesake(target).is_some())
    }

    /// Whether the Pods that `referrer` selects in `namespace` are meant to appear at run time, as when a program labels its leader.
    pub fn expects_pods(
        &self,
        referrer: &Object<'_>,
        namespace: &str,
        selector: &Selector,
    ) -> bool {
        let mut pods = self.pods().filter(|pod| pod.id.namespace == namespace);
        self.has_operand("pods")
            || pods.any(|pod| selector.could_match(&pod.pod().metadata.labels))
                && deciding(referrer, namespace).any(|target| self.is_supplied(&target))
    }

    /// Why one of `involved` may yet be created or changed. An empty name stands for any.
    pub fn doubt(&self, involved: impl IntoIterator<Item = ObjectRef>) -> Option<String> {
        if self.ended_early {
            return Some("The command did not finish, and may correct that later.".into());
        }
        involved.into_iter().find_map(|target| {
            if let Some(right) = self.right(&WRITE, &target) {
                let plural = target.plural();
                return Some(format!(
                    "{} may correct that, as it can write {plural}.",
                    right.workload
                ));
            }
            // A webhook's own Pod may fill in its rules.
            let covers = |Webhook { rules, .. }: &Webhook| {
                rules.is_empty() || rules.iter().any(|rule| rule.names(&target.resource).is_some())
            };
            let mut installed = self.all(MUTATING).filter(|object| object.is_installed());
            installed
                .find(|object| object.view::<WebhookConfiguration>().webhooks.iter().any(covers))
                .map(|_| "A mutating webhook may correct that.".into())
        })
    }

    /// Why the Pods that `referrer` selects in `namespace` may yet appear.
    pub fn doubt_about_pods(
        &self,
        referrer: &Object<'_>,
        namespace: &str,
        selector: &Selector,
    ) -> Option<String> {
        let is_like = |workload: &Object<'_>| {
            let labels = &workload.pod().metadata.labels;
            selector.matches(labels)
                || workload.id.namespace == namespace && selector.resembles(labels)
        };
        if !self.workloads().any(is_like) {
            return Some("It may be meant for Pods that something else installs.".into());
        }
        self.doubt(deciding(referrer, namespace))
    }

    /// Why a port that `referrer` names may yet appear on one of `pods`.
    pub fn doubt_about_ports(&self, referrer: &Object<'_>, pods: &[&Object<'_>]) -> Option<String> {
        if pods.iter().any(|pod| pod.asks_for_injection()) {
            return Some("An injected sidecar may have that port.".into());
        }
        let pods = pods.iter().flat_map(|pod| [pod.id.clone(), pod.neighbour("pods", "")]);
        self.doubt(pods.chain([referrer.id.clone()]))
    }

    /// The subject's object that has the resource and the name of `target`, in another namespace.
    pub fn namesake(&self, target: &ObjectRef) -> Option<&Object<'a>> {
        let mut own = self.own(&target.resource);
        own.find(|object| object.id.name == target.name && object.id != *target)
    }

    /// Whether the subject, and not some other install, seems meant to create `target`.
    pub fn is_meant_as_own(&self, target: &ObjectRef) -> bool {
        let others = [SERVICES, ACCOUNTS].into_iter().flat_map(|resource| self.own(resource));
        let own: Vec<_> = self
            .workloads()
            .chain(others)
            .filter(|object| ["", &object.id.namespace].contains(&&*target.namespace))
            .collect();
        let wanted = words(&target.name);
        let names: Vec<_> = own.iter().map(|object| words(&object.id.name)).collect();
        let stem = names.iter().map(Vec::as_slice).reduce(common_start).unwrap_or_default();
        let has_release = |object: &&Object<'_>| {
            let labels = object.labels();
            let mut releases = RELEASE_LABELS.iter().filter_map(|key| labels.get(*key));
            releases.any(|release| wanted.starts_with(&words(release)))
        };
        !stem.is_empty() && wanted.starts_with(stem)
            || names.iter().any(|name| is_variant(&wanted, name))
            || own.iter().any(has_release)
    }

    /// Why `target`, which `referrer` names and which is absent, may exist on a real cluster.
    pub fn doubt_about(&self, referrer: &Object<'_>, target: &ObjectRef) -> Option<String> {
        if self.namesake(target).is_none() && !self.is_meant_as_own(target) {
            return Some("Something else may install it.".into());
        }
        self.doubt([target.clone(), referrer.id.clone()])
    }

    /// Ends a sentence that names the absent `target`.
    pub fn absence(&self, target: &ObjectRef) -> String {
        match self.namesake(target) {
            Some(found) => format!(
                "which is in the namespace {}, and not in {}.",
                found.id.namespace, target.namespace
            ),
            None => "which does not exist.".into(),
        }
    }
}

/// The objects that decide whether `referrer` reaches a Pod in `namespace`. A program may give a Service endpoints of its own.
fn deciding(referrer: &Object<'_>, namespace: &str) -> impl Iterator<Item = ObjectRef> {
    let mut resources: Vec<_> = POD_SOURCES.into_iter().rev().collect();
    if referrer.id.resource == SERVICES {
        resources.extend(["endpoints", "endpointslices.discovery.k8s.io"]);
    }
    let any = resources.into_iter().map(move |resource| ObjectRef::new(resource, namespace, ""));
    any.chain([referrer.id.clone()])
}

fn words(name: &str) -> Vec<&str> {
    name.split(['-', ':']).collect()
}

/// Whether `wanted` is `name` with a suffix, without a prefix, or without one word, as when a template has the chart's name for the release's.
fn is_variant(wanted: &[&str], name: &[&str]) -> bool {
    let start = common_start(wanted, name).len();
    wanted.starts_with(name) || name.ends_with(wanted) || wanted[start..] == name[start + 1..]
}

fn common_start<'a, 'w>(one: &'a [&'w str], other: &'a [&'w str]) -> &'a [&'w str] {
    &one[..one.iter().zip(other).take_while(|(a, b)| a == b).count()]
}
