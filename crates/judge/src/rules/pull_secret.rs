//! Every Pod with an image from the mirror must have a login for it.

use serde_json::Value;
use shakedown_model::journal::written::{self, Written};
use shakedown_model::object::ObjectRef;
use shakedown_model::pattern::fits;
use shakedown_model::registry::{Host, Mirror};

use super::{Examination, Rule, Violation, items};
use crate::Record;

pub const RULE: Rule = Rule {
    id: "pull-secret",
    level: None,
    causes: &[(
        CAUSE,
        "A Pod has no pull secret for the mirror, of its own or through its account.",
    )],
    check,
};

const CAUSE: &str = "no-login-for-image";

fn check(run: &Record, mirror: &str) -> Option<Examination> {
    let mirror: Mirror = mirror.parse().ok()?;
    let objects = written::objects(&run.journal);
    let mut found = Examination::new(format!("every Pod has a login for {mirror}"));
    for workload in written::workloads(run.own_journal()) {
        found.violations.extend(violation(&mirror, workload, &objects));
    }
    Some(found)
}

fn violation(mirror: &Mirror, workload: Written<'_>, objects: &[Written<'_>]) -> Option<Violation> {
    let (container, image) = workload.images().find(|(_, image)| mirror.stray(image).is_none())?;
    let request = workload.request;
    let spec = workload.pod_spec();
    let find = |resource: &str, name: &str| {
        let id = ObjectRef::new(resource, &request.namespace, name);
        objects.iter().find(|object| object.request.object() == id).copied()
    };
    let mut names = secrets_of(spec);
    // The API server adds the ServiceAccount's pull secrets only to a Pod that has none of its own.
    if names.is_empty() {
        let account =
            find("serviceaccounts", spec["serviceAccountName"].as_str().unwrap_or("default"));
        names.extend(account.into_iter().flat_map(|account| secrets_of(account.object)));
    }
    if names
        .iter()
        .filter_map(|name| find("secrets", name))
        .any(|secret| is_login_for(mirror, secret))
    {
        return None;
    }
    let lack = match &names[..] {
        [] => "neither it nor its ServiceAccount has a pull secret".into(),
        names => {
            format!("its namespace has no login for {} in {}", mirror.host, names.join(" or "))
        }
    };
    let message =
        format!("The container `{container}` of {} needs {image}, and {lack}.", request.label());
    let fix = "Give this Pod the same `imagePullSecrets` as the others, and have that Secret in its namespace.";
    Some(Violation::new(CAUSE, message, fix).at(request))
}

fn secrets_of(holder: &Value) -> Vec<&str> {
    items(&holder["imagePullSecrets"]).filter_map(|secret| secret["name"].as_str()).collect()
}

/// Whether `secret` is a pull secret with a login for the mirror.
pub fn is_login_for(mirror: &Mirror, secret: Written<'_>) -> bool {
    items(&secret.object["registries"]).flat_map(Value::as_str).any(|key| {
        let host =
            key.rsplit("://").next().and_then(|rest| rest.split('/').next()).unwrap_or_default();
        host.parse::<Host>().is_ok_and(|host| host == mirror.host)
            || fits(host, mirror.host.as_str())
    })
}
