//! A Service whose selector matches no Pod has no endpoints, so every connection to it is refused.

use super::{Check, Level, Rule, Violation};
use crate::objects::{Objects, SERVICES, Selector};
use crate::views::ServiceSpec;

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Finding),
    causes: &[(
        ID,
        "A Service's selector matches no Pod and no Pod template, and nothing that was installed may create or relabel a Pod.",
    )],
    check: Check::Objects("every Service selects a Pod", check),
};

const ID: &str = "service-selects-no-pod";
const FIX: &str = "Give the selector the labels of the Pod template that it is meant for. If another release creates those Pods, install that with --setup.";
const NAME_LABELS: [&str; 2] = ["app.kubernetes.io/name", "app"];

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let mut found = Vec::new();
    for service in objects.own(SERVICES) {
        let spec: ServiceSpec = service.spec();
        let selector = Selector::from(spec.selector);
        let namespace = &service.id.namespace;
        if selector.is_empty()
            || spec.r#type == "ExternalName"
            || !objects.selected(namespace, &selector).is_empty()
            || objects.expects_pods(service, namespace, &selector)
        {
            continue;
        }
        let message = format!("selects {selector}, and no Pod or Pod template has those labels.");
        let doubt = objects.doubt_about_pods(service, namespace, &selector).or_else(|| {
            is_for_absent_application(objects, &selector)
                .then(|| "It may be for an application that is turned off.".into())
        });
        found.push(service.violation(ID, "", &message, FIX).unless(doubt));
    }
    found
}

/// Some charts install their dependencies and Services, and leave out the application until it has a host name.
fn is_for_absent_application(objects: &Objects<'_>, selector: &Selector) -> bool {
    let mut names = NAME_LABELS.iter().filter_map(|key| selector.match_labels.get(*key));
    let Some(name) = names.next() else { return false };
    objects.workloads().filter(|workload| workload.is_server()).all(|workload| {
        let labels = &workload.pod().metadata.labels;
        let mut others = objects.own(SERVICES).map(|other| other.spec::<ServiceSpec>().selector);
        NAME_LABELS.iter().all(|key| labels.get(*key) != Some(name))
            && others.any(|other| !other.is_empty() && Selector::from(other).matches(labels))
    })
}
