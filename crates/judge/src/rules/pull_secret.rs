//! Every Pod with an image from the mirror must have a login for it, at the time when it pulls.

use serde_json::Value;
use shakedown_model::journal::written::{self, Written};
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::object::ObjectRef;
use shakedown_model::pattern::fits;
use shakedown_model::registry::{Host, ImageName, Mirror};

use super::{Check, Examination, Rule, Violation, items};
use crate::Record;
use crate::views::{PodSpec, Workload, WorkloadSpec, view};

pub const RULE: Rule = Rule {
    id: "pull-secret",
    level: None,
    causes: &[(
        CAUSE,
        "A Pod has no pull secret that a kubelet would use for its image, directly or through its ServiceAccount, when the image is pulled.",
    )],
    check: Check::Record(check),
};

const CAUSE: &str = "no-login-for-image";

/// The requests of a run, or the first part of them.
type Log<'a> = &'a [&'a ApiRequest];

fn check(run: &Record, mirror: &str) -> Option<Examination> {
    let mirror: Mirror = mirror.parse().ok()?;
    let log: Vec<_> = run.journal.iter().filter_map(Entry::api_of_anyone).collect();
    let mut found = Examination::new(format!("every Pod has a login for {mirror}"));
    for workload in written::workloads(run.own_journal()) {
        found.violations.extend(violation(&mirror, workload, &log));
    }
    Some(found)
}

fn violation(mirror: &Mirror, workload: Written<'_>, log: Log<'_>) -> Option<Violation> {
    let request = workload.request;
    let start = log.iter().position(|other| std::ptr::eq(*other, request))?;
    let spec = workload.pod_spec();
    let account = view::<PodSpec>(spec).service_account_name;
    let account = if account.is_empty() { "default" } else { &account };
    let account = ObjectRef::new("serviceaccounts", &request.namespace, account);
    let secrets_of_account = |log| stored(log, &account).map(pull_secrets).unwrap_or_default();
    let mut names = pull_secrets(spec);
    // The API server adds the ServiceAccount's pull secrets when it creates a Pod that has none of its own.
    if names.is_empty() {
        names = secrets_of_account(&log[..last_pod_creation(workload, &account, log, start)]);
    }
    let secrets: Vec<_> =
        names.iter().map(|name| ObjectRef::new("secrets", &request.namespace, name)).collect();
    let keys_in = |log| secrets.iter().filter_map(move |id| stored(log, id)).flat_map(keys);
    let covers = |log, image: &str| {
        ImageName::parse(image).is_some_and(|name| keys_in(log).any(|key| name.is_covered_by(key)))
    };
    // A kubelet reads the Secrets anew for each try.
    let deadline = deadline(log, start);
    let (part, image) = workload.images().find(|(_, image)| {
        mirror.stray(image).is_none()
            && !covers(&log[..start], image)
            && !covers(&log[..deadline], image)
    })?;

    let mut writes = (0..log.len()).filter(|index| secrets.contains(&log[*index].object()));
    let other_keys: Vec<_> = keys_in(log).collect();
    let names = names.join(" or ");
    let same = "Give this Pod the same `imagePullSecrets` as the others, and have that Secret in its namespace.";
    let (lack, fix) = match writes.rfind(|index| covers(&log[..=*index], image)) {
        Some(index) if index >= deadline => (
            format!(
                "the command creates the pull secret {names} only after it has waited for that workload"
            ),
            "Create the Secret first. For a Helm hook, make the Secret a hook too, with a lower `helm.sh/hook-weight`.",
        ),
        Some(_) => (
            format!("the pull secret {names} is gone by then"),
            "Keep the Secret. If it is a Helm hook, take `hook-succeeded` out of its delete policy.",
        ),
        None if !other_keys.is_empty() => (
            format!(
                "the pull secret {names} is only for {}, which a kubelet does not match with that",
                other_keys.join(", ")
            ),
            "Write the login's key with the image's host and port, and with no path or the start of the image's. A `*` stands for one label at most.",
        ),
        None if !secrets.is_empty() => {
            (format!("its namespace has no login for {} in {names}", mirror.host), same)
        }
        None if !secrets_of_account(log).is_empty() => (
            "its ServiceAccount gets a pull secret only after the Pods were created".into(),
            "Give the ServiceAccount its `imagePullSecrets` before the workload is created.",
        ),
        None => ("neither it nor its ServiceAccount has a pull secret".into(), same),
    };
    let message = format!("The {} needs {image}, and {lack}.", workload.describe(part));
    Some(Violation::new(CAUSE, message, fix).at(request))
}

/// The length of the log when the workload, which was written at `start`, last got new Pods.
fn last_pod_creation(
    workload: Written<'_>,
    account: &ObjectRef,
    log: Log<'_>,
    start: usize,
) -> usize {
    let own = workload.request;
    let WorkloadSpec { replicas, suspend, .. } = view::<Workload>(workload.object).spec;
    if own.resource == "cronjobs" || replicas == Some(0) || suspend {
        return log.len();
    }
    let brings_new_pods = |request: &&ApiRequest| {
        let deletes_pods = request.verb == "delete"
            && matches!(&*request.resource, "pods" | "replicasets")
            && request.namespace == own.namespace;
        // No Pod is admitted until its ServiceAccount exists.
        deletes_pods || request.created() && request.object() == *account
    };
    start + log[start..].iter().rposition(brings_new_pods).map_or(0, |index| index + 1)
}

/// The length of the log when the subject went on after waiting for the workload that was written at `start`.
/// With real Pods it would not have got there without the login.
fn deadline(log: Log<'_>, start: usize) -> usize {
    let own = log[start];
    let is_wait = |request: &ApiRequest| {
        let is_selected = request.name == own.object_name()
            || request.name.is_empty() && request.detail.label_selector.is_empty();
        // Helm reads back what it has written only to wait for it.
        let is_helm =
            request.client.eq_ignore_ascii_case("helm") && request.shares_process_with(own);
        !request.is_write()
            && (&request.resource, &request.namespace) == (&own.resource, &own.namespace)
            && is_selected
            && (is_helm || request.is_explicit_wait())
    };
    let mut later = (start..log.len()).skip_while(|index| !is_wait(log[*index]));
    later.find(|index| log[*index].changed_an_object()).unwrap_or(log.len())
}

/// The object at the end of `log`, unless it has been deleted.
fn stored<'a>(log: Log<'a>, id: &ObjectRef) -> Option<&'a Value> {
    let last = log.iter().rfind(|request| {
        (request.detail.stored.is_some() || request.verb == "delete" && request.changed_an_object())
            && request.object() == *id
    });
    last?.detail.stored.as_deref()
}

fn pull_secrets(holder: &Value) -> Vec<&str> {
    items(&holder["imagePullSecrets"]).filter_map(|secret| secret["name"].as_str()).collect()
}

/// The registries that a pull secret has logins for.
fn keys(secret: &Value) -> impl Iterator<Item = &str> {
    items(&secret["registries"]).filter_map(Value::as_str)
}

/// Whether `secret` has a login that is meant for the mirror, even if no kubelet would use it.
pub fn is_login_for(mirror: &Mirror, secret: Written<'_>) -> bool {
    keys(secret.object).any(|key| {
        let host =
            key.rsplit("://").next().and_then(|rest| rest.split('/').next()).unwrap_or_default();
        host.parse::<Host>().is_ok_and(|host| host == mirror.host)
            || fits(&host.replace('?', "*"), mirror.host.as_str())
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    /// `line` reads `CLIENT VERB RESOURCE/NAME`. The Job and a patched account name the Secret `pull`.
    fn request(line: &str) -> Entry {
        let [client, verb, resource, name] = line.split([' ', '/']).collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let pull = json!([{"name": "pull"}]);
        let containers = json!([{"name": "c", "image": "m.example.com/web"}]);
        let mut request = ApiRequest {
            client: client.into(),
            verb: verb.into(),
            resource: resource.into(),
            name: name.into(),
            status: if verb == "create" { 201 } else { 200 },
            ..ApiRequest::default()
        };
        request.detail.command = format!("kubectl {client}");
        request.detail.stored = match (verb, resource) {
            ("get" | "watch" | "delete", _) => None,
            (_, "secrets") => Some(json!({"registries": ["m.example.com"]})),
            (_, "serviceaccounts") => Some(json!({"imagePullSecrets": pull})),
            (_, "jobs") => {
                Some(json!({"spec": {"containers": containers, "imagePullSecrets": pull}}))
            }
            _ => Some(json!({"spec": {"containers": containers}})),
        }
        .map(Into::into);
        Entry::at(0, request)
    }

    #[rstest]
    #[case::a_secret_that_follows("helm create jobs/j; helm create secrets/pull", true)]
    #[case::a_hook_before_its_secret(
        "helm create jobs/j; helm watch jobs/j; helm create secrets/pull",
        false
    )]
    #[case::a_wait_before_its_secret(
        "a create jobs/j; wait get jobs/j; a create secrets/pull",
        false
    )]
    #[case::a_read_is_no_wait("a create jobs/j; get get jobs/j; a create secrets/pull", true)]
    #[case::a_wait_for_another("a create jobs/j; wait get jobs/k; a create secrets/pull", true)]
    #[case::deleted_before("a create secrets/pull; a delete secrets/pull; a create jobs/j", false)]
    #[case::deleted_after("a create secrets/pull; a create jobs/j; a delete secrets/pull", true)]
    #[case::an_account_patched_too_late(
        "a create secrets/pull; a create deployments/d; a patch serviceaccounts/default",
        false
    )]
    #[case::pods_deleted_after_that(
        "a create secrets/pull; a create deployments/d; a patch serviceaccounts/default; a delete pods/p",
        true
    )]
    #[case::an_account_that_follows(
        "a create secrets/pull; a create deployments/d; a create serviceaccounts/default",
        true
    )]
    #[case::a_cron_job_runs_later(
        "a create secrets/pull; a create cronjobs/c; a patch serviceaccounts/default",
        true
    )]
    fn the_login_must_be_there_in_time(#[case] lines: &str, #[case] is_in_time: bool) {
        let run = Record { journal: lines.split("; ").map(request).collect(), ..Record::default() };
        assert_eq!(check(&run, "m.example.com").unwrap().violations.is_empty(), is_in_time);
    }
}
