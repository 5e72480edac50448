//! Skips the faults that could test only Helm or crane, and nothing of the user's.

use std::path::Path;

use shakedown_judge::Record;
use shakedown_judge::tools::TOOLS;
use shakedown_model::cluster::ClusterKind;
use shakedown_model::journal::{ApiRequest, CRDS, Entry, written};
use shakedown_model::views::{Webhook, WebhookConfiguration, view};

use super::Request;

/// The groups in which controllers write for a chart's workloads.
const WORKLOAD_GROUPS: [&str; 5] = ["", "*", "apps", "batch", "discovery.k8s.io"];

/// Why `fault` cannot show a flaw of the user's, if it cannot. The reason ends the sentence "It".
pub(super) fn skip_reason(
    fault: &str,
    request: &Request,
    control: &Record,
) -> Option<&'static str> {
    if fault.starts_with("registry-") {
        return only_tests_downloader(fault, &request.command, control.own_journal())
            .then_some("leaves its downloads to Helm or crane; name the fault to test that tool");
    }
    // A real or played container may use anything.
    let is_only_helm =
        request.is_chart && request.play.is_empty() && request.cluster == ClusterKind::ControlPlane;
    if is_only_helm { unused_by_chart(fault, control) } else { None }
}

/// A script around the tool may retry a failed download, or miss the failure. It never sees a redirect.
fn only_tests_downloader(fault: &str, command: &[String], journal: &[Entry]) -> bool {
    let is_tool = |name: &str| TOOLS.weakness_of(name).is_some();
    let program = command.first().and_then(|program| Path::new(program).file_name()?.to_str());
    (fault == "registry-redirect" || program.is_some_and(is_tool))
        && journal.iter().filter_map(Entry::registry).all(|request| is_tool(&request.client))
}

/// `helm --wait` does all the waiting, so something late matters only if the chart itself uses it.
fn unused_by_chart(fault: &str, control: &Record) -> Option<&'static str> {
    let requests: Vec<_> = control.own_requests().collect();
    let creates = |resource: &str| {
        requests.iter().any(|request| request.created() && request.resource == resource)
    };
    let uses_own_crd = requests
        .iter()
        .filter(|request| request.makes_crd())
        .any(|crd| requests.iter().any(|request| request.qualified_resource() == crd.name));
    let uses_own_webhook = || {
        (uses_own_crd && has_conversion_webhook(control))
            || matches_own_webhook(control.own_journal(), &requests)
    };
    let (is_used, reason) = match fault {
        "crd-delay" | "stale-discovery" => (
            uses_own_crd,
            "creates no custom resource of its own CRDs; name the fault to test Helm",
        ),
        "webhook-delay" => (
            uses_own_webhook(),
            "creates no object that its own webhooks check; name the fault to test Helm",
        ),
        "controller-delay" => (
            uses_own_webhook()
                || creates("resourcequotas")
                || creates("apiservices")
                    && requests.iter().any(|request| request.is_custom() && request.is_write())
                || requests.iter().any(|request| request.detail.is_filled_in_later),
            "uses nothing that a controller reconciles; name the fault to test Helm",
        ),
        "deletion-delay" => (
            reuses_deleted(&requests),
            "recreates nothing that it has deleted; name the fault to test Helm",
        ),
        "apiservice-down" => (false, "leaves discovery to Helm; name the fault to test that"),
        _ => return None,
    };
    (!is_used).then_some(reason)
}

/// Whether a fail-closed webhook of the chart covers a resource that the chart writes, or a group in which a controller does.
fn matches_own_webhook(journal: &[Entry], requests: &[&ApiRequest]) -> bool {
    let configurations = written::objects(journal);
    let webhooks = configurations
        .iter()
        .flat_map(|configuration| view::<WebhookConfiguration>(configuration.object).webhooks);
    webhooks.filter(Webhook::fails_closed).flat_map(|webhook| webhook.rules).any(|rule| {
        let mut writes = requests.iter().filter(|request| request.is_write());
        rule.api_groups.iter().any(|group| WORKLOAD_GROUPS.contains(&group.as_str()))
            || writes.any(|write| rule.names(&write.qualified_resource()).is_some())
    })
}

fn has_conversion_webhook(control: &Record) -> bool {
    let mut objects = control.inventory.iter().flat_map(|inventory| &inventory.objects);
    objects.any(|object| {
        object.id.plural() == CRDS && object.fields.contains(r#""strategy":"Webhook""#)
    })
}

fn reuses_deleted(requests: &[&ApiRequest]) -> bool {
    let mut deletions = requests.iter().enumerate();
    deletions.any(|(index, deletion)| {
        // Other objects live in a namespace or under a CRD, and a Pod may mount a claim.
        let has_dependents =
            matches!(&*deletion.resource, "namespaces" | "persistentvolumeclaims" | CRDS);
        let mut later = requests[index..].iter().filter(|request| request.is_write());
        deletion.verb == "delete"
            && deletion.succeeded()
            && later.any(|write| {
                write.verb != "delete" && (has_dependents || write.object() == deletion.object())
            })
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;
    use shakedown_model::journal::{Answer, RegistryRequest};

    use super::*;

    const CRD: &str = "create customresourcedefinitions widgets.example.io";
    const WIDGET: &str = "create widgets.example.io a";

    /// `VERB RESOURCE[.GROUP] NAME`. A webhook configuration is named after the group whose widgets it covers.
    fn entry(line: &&str) -> Entry {
        let [verb, resource, name] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        let mut request = ApiRequest {
            verb: verb.into(),
            resource: resource.into(),
            group: group.into(),
            name: name.into(),
            status: if verb == "create" { 201 } else { 200 },
            ..ApiRequest::default()
        };
        if resource == "webhooks" {
            let rule = json!({"apiGroups": [name], "resources": ["widgets"]});
            let webhook = json!({"failurePolicy": "Fail", "rules": [rule]});
            request.detail.stored = Some(json!({"webhooks": [webhook]}).into());
        }
        Entry::at(0, request)
    }

    #[rstest]
    #[case("crd-delay", &[CRD], false)]
    #[case("crd-delay", &[CRD, WIDGET], true)]
    #[case("stale-discovery", &[CRD, "list widgets.example.io "], true)]
    #[case("webhook-delay", &["create webhooks example.io"], false)]
    #[case("webhook-delay", &[WIDGET, "create webhooks example.io"], true)]
    #[case("webhook-delay", &["create gadgets.example.io a", "create webhooks example.io"], false)]
    #[case("webhook-delay", &["create webhooks "], true)]
    #[case("controller-delay", &["create deployments.apps a", "create jobs.batch a"], false)]
    #[case("controller-delay", &["create resourcequotas a"], true)]
    #[case("controller-delay", &["create webhooks example.io", WIDGET], true)]
    #[case("deletion-delay", &["create pods a", "delete pods a", "create pods b"], false)]
    #[case("deletion-delay", &["delete pods a", "create pods a"], true)]
    #[case("deletion-delay", &["delete namespaces a", "create pods b"], true)]
    #[case("twice", &[], true)]
    fn a_delay_is_tried_if_the_chart_uses_what_is_late(
        #[case] fault: &str,
        #[case] lines: &[&str],
        #[case] is_tried: bool,
    ) {
        let control = Record { journal: lines.iter().map(entry).collect(), ..Record::default() };
        assert_eq!(unused_by_chart(fault, &control).is_none(), is_tried);
    }

    #[rstest]
    #[case("registry-reset", "/bin/helm", "Helm", true)]
    #[case("registry-reset", "./install.sh", "Helm", false)]
    #[case("registry-redirect", "./install.sh", "Helm", true)]
    #[case("registry-redirect", "./install.sh", "curl", false)]
    fn a_registry_fault_is_skipped_if_only_the_tool_can_react(
        #[case] fault: &str,
        #[case] program: &str,
        #[case] client: &str,
        #[case] is_skipped: bool,
    ) {
        let request = RegistryRequest {
            host: "example.com".into(),
            method: "GET".into(),
            path: "/v2/a/manifests/1".into(),
            answer: Answer::Status(200),
            client: client.into(),
        };
        let journal = [Entry::at(0, request)];
        assert_eq!(only_tests_downloader(fault, &[program.into()], &journal), is_skipped);
    }
}
