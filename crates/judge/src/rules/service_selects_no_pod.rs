//! A Service whose selector matches no Pod has no endpoints, so every connection to it is refused.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use shakedown_model::journal::written::{self, Written};
use shakedown_model::journal::{ApiRequest, CRDS, WORKLOADS};

use super::{Examination, Level, Rule, Violation, items};
use crate::Record;
use crate::inventory::{Inventory, Object};

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Finding),
    causes: &[(
        ID,
        "A Service's selector matches no Pod and no Pod template, and nothing that was installed may create or relabel a Pod.",
    )],
    check,
};

const ID: &str = "service-selects-no-pod";
const FIX: &str = "Give the selector the labels of the Pod template that it is meant for. If another release creates those Pods, install that with --setup.";

/// The labels that built-in controllers add to Pods, which no template shows.
const CONTROLLER_LABELS: [&str; 10] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "pod-template-generation",
    "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];
/// The built-in roles that are known to allow no change to a Pod.
const READ_ONLY_ROLES: [&str; 3] =
    ["extension-apiserver-authentication-reader", "system:auth-delegator", "view"];

type Labels = BTreeMap<String, String>;

fn check(run: &Record, _: &str) -> Option<Examination> {
    let inventory = run.inventory.as_ref()?;
    // An operator may create Pods for any custom resource, whoever installs that operator.
    if run.requests().any(|request| {
        request.changed_an_object() && (request.is_custom() || request.resource == CRDS)
    }) {
        return None;
    }
    let workloads = written::workloads(&run.journal);
    let mut found = Examination::new("every Service selects a Pod");
    for service in objects(inventory, "services") {
        let is_write =
            |request: &&ApiRequest| request.changed_an_object() && request.object() == service.id;
        let Some(request) = run.own_requests().find(is_write) else { continue };
        let spec = &service.fields()["spec"];
        let selector = labels(&spec["selector"]);
        let namespace = &service.id.namespace;
        if selector.is_empty() || spec["type"] == "ExternalName" || service.is_terminating {
            continue;
        }
        let templates: Vec<_> = workloads
            .iter()
            .filter(|workload| workload.request.namespace == *namespace)
            .map(|workload| labels(&written::pod_of(workload.object)["metadata"]["labels"]))
            .collect();
        let selects_pod = |pod: &Object| {
            pod.id.namespace == *namespace
                && selector.iter().all(|(key, value)| pod.labels.get(key) == Some(value))
        };
        let selects_template = |template: &Labels| {
            selector.iter().all(|(key, value)| {
                template.get(key) == Some(value) || CONTROLLER_LABELS.contains(&key.as_str())
            })
        };
        if objects(inventory, "pods").any(selects_pod)
            || templates.iter().any(selects_template)
            || may_change_pods(inventory, &workloads, namespace)
        {
            continue;
        }
        let pairs: Vec<_> = selector.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let message = format!(
            "{} selects {}, and no Pod or Pod template has those labels.",
            service.id,
            pairs.join(",")
        );
        match doubt(run, &selector, &templates) {
            Some(doubt) => found.notes.push(format!("{message} {doubt}")),
            None => found.violations.push(Violation::new(ID, message, FIX).at(request)),
        }
    }
    Some(found)
}

/// Why a matching Pod may yet appear on a real cluster.
fn doubt(run: &Record, selector: &Labels, templates: &[Labels]) -> Option<&'static str> {
    let has_written = |matches: fn(&ApiRequest) -> bool| {
        run.requests().any(|request| request.changed_an_object() && matches(request))
    };
    let resembles_selector = |(key, value): (&String, &String)| {
        selector.contains_key(key) || selector.values().any(|wanted| wanted == value)
    };
    if !run.summary.passed {
        Some("The command did not reach its end, and may create them later.")
    } else if !templates.iter().flatten().any(resembles_selector) {
        Some("It may be meant for Pods that something else installs.")
    } else if has_written(|request| request.resource == "mutatingwebhookconfigurations") {
        Some("A mutating webhook may add them.")
    } else if has_written(|request| {
        request.verb == "delete" && request.resource.ends_with("rolebindings")
    }) {
        Some("A hook may have had the right to create such Pods.")
    } else {
        None
    }
}

/// Whether one of the `workloads` has the right to create or relabel Pods in `namespace`.
fn may_change_pods(inventory: &Inventory, workloads: &[Written<'_>], namespace: &str) -> bool {
    let local =
        objects(inventory, "rolebindings").filter(|binding| binding.id.namespace == namespace);
    local.chain(objects(inventory, "clusterrolebindings")).filter(|binding| binding.is_written).any(
        |binding| {
            let fields = binding.fields();
            let is_bound = |workload: &Written<'_>| {
                items(&fields["subjects"])
                    .any(|subject| runs_as(workload, subject, &binding.id.namespace))
            };
            workloads.iter().any(is_bound)
                && allows_changing_pods(inventory, &fields["roleRef"], namespace)
        },
    )
}

fn runs_as(workload: &Written<'_>, subject: &Value, binding_namespace: &str) -> bool {
    let namespace = &workload.request.namespace;
    let account = workload.pod_spec()["serviceAccountName"].as_str().unwrap_or("default");
    let name = subject["name"].as_str().unwrap_or_default();
    match subject["kind"].as_str() {
        Some("ServiceAccount") => {
            name == account
                && subject["namespace"].as_str().unwrap_or(binding_namespace) == namespace
        }
        Some("User") => name == format!("system:serviceaccount:{namespace}:{account}"),
        _ => [
            "system:authenticated",
            "system:serviceaccounts",
            &format!("system:serviceaccounts:{namespace}"),
        ]
        .contains(&name),
    }
}

fn allows_changing_pods(inventory: &Inventory, role_ref: &Value, namespace: &str) -> bool {
    let name = role_ref["name"].as_str().unwrap_or_default();
    let (resource, namespace) =
        if role_ref["kind"] == "Role" { ("roles", namespace) } else { ("clusterroles", "") };
    let role = objects(inventory, resource)
        .find(|role| role.is_written && role.id.name == name && role.id.namespace == namespace);
    // The record has the rules of a role only if the subject wrote them.
    let Some(role) = role.map(Object::fields).filter(|role| role["aggregationRule"].is_null())
    else {
        return !READ_ONLY_ROLES.contains(&name);
    };
    let has = |list: &Value, wanted: &[&str]| {
        items(list).flat_map(Value::as_str).any(|item| item == "*" || wanted.contains(&item))
    };
    // A program that may change the Service can also give it another selector or its own endpoints.
    let others =
        ["cronjobs", "endpoints", "endpointslices", "pods", "replicationcontrollers", "services"];
    items(&role["rules"]).any(|rule| {
        has(&rule["verbs"], &["create", "patch", "update"])
            && (has(&rule["resources"], &WORKLOADS) || has(&rule["resources"], &others))
    })
}

fn objects<'a>(inventory: &'a Inventory, plural: &'a str) -> impl Iterator<Item = &'a Object> {
    inventory.objects.iter().filter(move |object| object.id.plural() == plural)
}

fn labels(value: &Value) -> Labels {
    Labels::deserialize(value).unwrap_or_default()
}
