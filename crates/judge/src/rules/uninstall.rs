//! An uninstall must leave nothing behind that does harm, and the install must work again after it.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::json;
use shakedown_model::journal::{ApiRequest, CRDS, Entry, written};

use super::{Check, Examination, Rule, Violation};
use crate::Record;
use crate::inventory::{Inventory, Object};
use crate::tools::TOOLS;
use crate::views::{StatefulSetSpec, Workload, view};

pub const RULE: Rule = Rule {
    id: "uninstall",
    level: None,
    causes: &[
        ("backend-gone", "An uninstall leaves a webhook or an APIService whose backend has gone."),
        (
            "stuck-finalizer",
            "An uninstall leaves an object terminating, with nothing left to remove its finalizer.",
        ),
        ("cluster-role-left", "An uninstall leaves a ClusterRole or its binding."),
        ("hook-left", "An uninstall leaves an object of a Helm hook."),
        ("object-left", "An uninstall leaves some other object."),
        ("uninstall-fails", "The uninstall command fails."),
        ("reinstall-fails", "The command fails after an uninstall."),
    ],
    check: Check::Record(check),
};

/// The name of the phase whose leftovers the rule reads.
pub const UNINSTALL: &str = "uninstall";
/// The name of the phase that follows it.
pub const REINSTALL: &str = "reinstall";

const MAX_NAMED: usize = 8;

fn check(run: &Record, _: &str) -> Option<Examination> {
    let phase = run.phase(UNINSTALL)?;
    let entries = phase.entries.clone()?;
    let inventory = phase.inventory.as_ref()?;
    let mut found = Examination::new("the uninstall leaves nothing");
    if phase.error.is_some() && !phase.requests(run).any(ApiRequest::changed_an_object) {
        found.obstacle = Some("the command of --uninstall failed before it had removed anything; check its release name and its namespace".into());
        return Some(found);
    }
    let journal = run.journal.get(run.own_start..entries.end)?;
    let leftovers = leftovers(journal, inventory);
    let kept = leftovers.iter().filter(|leftover| leftover.reason == Reason::OnPurpose);
    let kept: Vec<_> =
        kept.map(|leftover| leftover.request.label()).chain(claims(journal, inventory)).collect();
    found.notes.extend(note("These are taken to be kept on purpose at an uninstall", &kept));

    // There is no telling what a simulated uninstall Job, or a simulated operator that stays, would have removed.
    let has_cleaner = !run.runs_containers
        && written::workloads(run.journal.get(entries)?)
            .iter()
            .any(|workload| workload.request.created());
    let has_operator =
        !run.runs_containers && !written::workloads(&run.journal[..run.own_start]).is_empty();
    let mut unsure = Vec::new();
    for leftover in &leftovers {
        let Some(violation) = leftover.violation() else { continue };
        let is_stuck = leftover.reason == Reason::Finalizer;
        let is_from_uninstall = phase
            .requests(run)
            .any(|request| request.created() && request.object() == leftover.object.id);
        if has_cleaner && !is_from_uninstall || has_operator && is_stuck {
            unsure.push(leftover.request.label());
        } else if phase.error.is_none() || is_stuck {
            // What a failed uninstall did not get to is no leftover.
            found.violations.push(violation);
        }
    }
    found.notes.extend(note(
        "These outlive the uninstall, unless a Pod that was only simulated removes them",
        &unsure,
    ));

    for (phase, message) in [
        (UNINSTALL, "The uninstall fails part of the way."),
        (REINSTALL, "It cannot be installed again after an uninstall."),
    ] {
        if let Some(error) = run.phase(phase).and_then(|phase| phase.error.as_ref()) {
            let fix = "Have the uninstall remove what the install created, apart from users' data, in an order in which nothing needs what has gone.";
            found.violations.push(Violation::new(
                &format!("{phase}-fails"),
                format!("{message}\n{error}"),
                fix,
            ));
        }
    }
    Some(found)
}

/// Whether the controllers have finished deleting the objects that `journal` created, or never will.
pub fn is_settled(journal: &[Entry], inventory: &Inventory) -> bool {
    let leftovers = leftovers(journal, inventory);
    let has = |reason| leftovers.iter().any(|leftover| leftover.reason == reason);
    has(Reason::Finalizer) || !has(Reason::Terminating)
}

/// Why an object still exists. The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Backend,
    Finalizer,
    ClusterRole,
    Hook,
    Other,
    OnPurpose,
    Terminating,
}

impl Reason {
    fn of(object: &Object) -> Self {
        let is_foreign = |finalizer: &String| {
            finalizer.contains(['/', '.'])
                && !finalizer.contains("kubernetes.io")
                && !finalizer.contains("k8s.io")
        };
        match object.id.plural() {
            _ if object.is_deleted && object.finalizers.iter().any(is_foreign) => Self::Finalizer,
            _ if object.is_terminating || object.has_owner => Self::Terminating,
            _ if object.is_kept || TOOLS.is_history(&object.id.short()) => Self::OnPurpose,
            CRDS | "namespaces" | "persistentvolumeclaims" => Self::OnPurpose,
            "jobs"
                if view::<Workload>(&object.fields()).spec.ttl_seconds_after_finished.is_some() =>
            {
                Self::OnPurpose
            }
            "apiservices" | "mutatingwebhookconfigurations" | "validatingwebhookconfigurations" => {
                Self::Backend
            }
            "clusterroles" | "clusterrolebindings" => Self::ClusterRole,
            _ if object.is_hook => Self::Hook,
            _ => Self::Other,
        }
    }
}

struct Leftover<'a> {
    reason: Reason,
    object: &'a Object,
    /// The request that created the object.
    request: &'a ApiRequest,
}

fn leftovers<'a>(journal: &'a [Entry], inventory: &'a Inventory) -> Vec<Leftover<'a>> {
    let requests = journal.iter().filter_map(Entry::api_of_anyone);
    let created = requests.filter(|request| request.created() && request.changed_an_object());
    let created: IndexMap<_, _> = created.map(|request| (request.object(), request)).collect();
    let objects: HashMap<_, _> =
        inventory.objects.iter().map(|object| (&object.id, object)).collect();
    let mut leftovers = Vec::new();
    for (id, request) in created {
        if let Some(&object) = objects.get(&id) {
            leftovers.push(Leftover { reason: Reason::of(object), object, request });
        }
    }
    leftovers.sort_by_cached_key(|leftover| (leftover.reason, leftover.request.label()));
    leftovers
}

impl Leftover<'_> {
    fn violation(&self) -> Option<Violation> {
        let label = self.request.label();
        let remove = if !self.object.is_hook {
            "Have the uninstall delete it, unless it holds data or another release uses it. In that case, annotate it with `helm.sh/resource-policy: keep`."
        } else if self.reason == Reason::Backend {
            // A delete policy would remove the hook while it is still needed.
            "Helm never removes a hook at an uninstall. Make it an ordinary object of the chart, or delete it in a `pre-delete` hook."
        } else {
            "Helm never removes a hook at an uninstall. If nothing needs it once the hooks have run, give it `helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded`. Otherwise make it an ordinary object of the chart."
        };
        let (cause, message, fix) = match self.reason {
            Reason::Backend => (
                "backend-gone",
                format!(
                    "{label} outlives the uninstall, so the server goes on calling a backend that was to be removed."
                ),
                remove,
            ),
            Reason::Finalizer => (
                "stuck-finalizer",
                format!(
                    "{label} never goes, since nothing is left to remove its finalizers: {}.",
                    json!(self.object.finalizers)
                ),
                "Delete it, and wait until it has gone, before its operator is removed.",
            ),
            Reason::ClusterRole => (
                "cluster-role-left",
                format!("{label} outlives the uninstall, with its rights over the whole cluster."),
                remove,
            ),
            Reason::Hook => {
                ("hook-left", format!("The hook {label} outlives the uninstall."), remove)
            }
            Reason::Other => ("object-left", format!("{label} outlives the uninstall."), remove),
            Reason::OnPurpose | Reason::Terminating => return None,
        };
        Some(Violation::new(cause, message, fix).at(self.request))
    }
}

/// The PersistentVolumeClaims that the subject's StatefulSets have created.
fn claims(journal: &[Entry], inventory: &Inventory) -> Vec<String> {
    let mut labels = Vec::new();
    for set in written::workloads(journal) {
        if view::<StatefulSetSpec>(&set.object["spec"]).volume_claim_templates.is_empty() {
            continue;
        }
        let infix = format!("-{}-", set.request.name);
        for Object { id, .. } in &inventory.objects {
            if id.resource == "persistentvolumeclaims"
                && id.namespace == set.request.namespace
                && id.name.contains(&infix)
            {
                labels.push(id.to_string());
            }
        }
    }
    labels
}

fn note(message: &str, labels: &[String]) -> Option<String> {
    if labels.is_empty() {
        return None;
    }
    Some(format!("{message}: {}.", shakedown_model::text::listed(labels, MAX_NAMED)))
}
