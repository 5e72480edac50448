//! Undoes the subject's steps, and classifies the objects left behind by the harm that they do.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use indexmap::IndexMap;
use serde_json::Value;
use shakedown_cluster::{Api, Capabilities, items, until};
use shakedown_judge::tools::TOOLS;
use shakedown_judge::{Breach, Examination};
use shakedown_model::journal::{ApiRequest, CRDS, Entry, Journal, written};
use shakedown_model::step::Step;

use crate::kind::{Armed, FaultKind, ScriptPart, Target};
use crate::probe::Probe;

/// How long controllers get to finish deleting objects.
const DELETION_TIMEOUT: Duration = Duration::from_secs(10);
const CONCURRENT_READS: usize = 8;
const MAX_NAMED: usize = 8;

pub struct Uninstall;

#[async_trait]
impl FaultKind for Uninstall {
    type Settings = Vec<Step>;
    const NAME: &str = "uninstall";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "These steps follow the subject's. Each object that either made is then looked for, and the subject's steps run again";
    const FIRES_WHEN: &str = "they start";
    const IS_CONDITION: bool = true;

    fn describe(_: &Vec<Step>) -> String {
        "the steps are undone, and taken again".into()
    }

    fn probes() -> Vec<Probe<Vec<Step>>> {
        let docs = (
            "is checked with `--uninstall`",
            "It is undone, which must leave nothing, and is then run again",
        );
        let probe = Probe::condition(Self::NAME, docs, |context| {
            context.undo.map(|step| vec![step.clone()]).ok_or("has no way to be undone")
        });
        vec![probe.with_flag("--uninstall")]
    }

    fn script_part(steps: &Vec<Step>) -> ScriptPart<'_> {
        ScriptPart::Undo(steps)
    }

    async fn arm(_: &Vec<Step>, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        Ok(Box::new(Leftovers {
            api: on.cluster.api().clone(),
            journal: on.journal.clone(),
            runs_containers: on.cluster.node().is_some(),
        }))
    }
}

/// Why an object is still there. The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Leftover {
    Backend,
    Finalizer,
    ClusterRole,
    Hook,
    Other,
    OnPurpose,
    Terminating,
}

impl Leftover {
    fn of(request: &ApiRequest, object: &Value) -> Self {
        let metadata = &object["metadata"];
        let resource = &*request.resource;
        let annotations = &metadata["annotations"];
        let is_kept = TOOLS.keep_annotations.iter().any(|(key, value)| annotations[key] == **value);
        let is_foreign = |finalizer: &str| {
            finalizer.contains(['/', '.'])
                && !finalizer.contains("kubernetes.io")
                && !finalizer.contains("k8s.io")
        };
        let has_finalizer = items(&metadata["finalizers"]).flat_map(Value::as_str).any(is_foreign);
        match resource {
            _ if metadata["deletionTimestamp"].is_string() && has_finalizer => Self::Finalizer,
            _ if metadata["deletionTimestamp"].is_string()
                || metadata["ownerReferences"].is_array() =>
            {
                Self::Terminating
            }
            _ if is_kept || TOOLS.is_history(&format!("{resource}/{}", request.name)) => {
                Self::OnPurpose
            }
            CRDS | "namespaces" | "persistentvolumeclaims" => Self::OnPurpose,
            "jobs" if object["spec"]["ttlSecondsAfterFinished"].is_number() => Self::OnPurpose,
            "apiservices" | "mutatingwebhookconfigurations" | "validatingwebhookconfigurations" => {
                Self::Backend
            }
            "clusterroles" | "clusterrolebindings" => Self::ClusterRole,
            _ if TOOLS.is_hook(object) => Self::Hook,
            _ => Self::Other,
        }
    }

    fn breach(self, request: &ApiRequest, object: &Value) -> Option<Breach> {
        let label = request.label();
        let remove = if !TOOLS.is_hook(object) {
            "Have the uninstall delete it, unless it holds data or another release uses it. In that case, annotate it with `helm.sh/resource-policy: keep`."
        } else if self == Self::Backend {
            // A delete policy would remove the hook while it is still needed.
            "Helm never removes a hook at an uninstall. Make it an ordinary object of the chart, or delete it in a `pre-delete` hook."
        } else {
            "Helm never removes a hook at an uninstall. If nothing needs it once the hooks have run, give it `helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded`. Otherwise make it an ordinary object of the chart."
        };
        let (cause, message, fix) = match self {
            Self::Backend => (
                "backend-gone",
                format!(
                    "{label} outlives the uninstall, so the server goes on calling a backend that was to be removed."
                ),
                remove,
            ),
            Self::Finalizer => (
                "stuck-finalizer",
                format!(
                    "{label} never goes, since nothing is left to remove its finalizers: {}.",
                    object["metadata"]["finalizers"]
                ),
                "Delete it, and wait until it has gone, before its operator is removed.",
            ),
            Self::ClusterRole => (
                "cluster-role-left",
                format!("{label} outlives the uninstall, with its rights over the whole cluster."),
                remove,
            ),
            Self::Hook => {
                ("hook-left", format!("The hook {label} outlives the uninstall."), remove)
            }
            Self::Other => ("object-left", format!("{label} outlives the uninstall."), remove),
            Self::OnPurpose | Self::Terminating => return None,
        };
        Some(Breach::of(request, cause, message, fix))
    }
}

struct Leftovers {
    api: Api,
    journal: Journal,
    runs_containers: bool,
}

impl Leftovers {
    async fn find(&self, created: &[ApiRequest]) -> Result<Vec<(Leftover, ApiRequest, Value)>> {
        let read = |request: ApiRequest| async move {
            let (status, object) =
                self.api.send(http::Method::GET, &Api::path_of(&request), None).await?;
            anyhow::Ok(
                status.is_success().then(|| (Leftover::of(&request, &object), request, object)),
            )
        };
        let reads = futures::stream::iter(created.to_vec()).map(read).buffered(CONCURRENT_READS);
        let mut left: Vec<_> = reads.try_collect::<Vec<_>>().await?.into_iter().flatten().collect();
        let terminating: Vec<_> = left
            .iter()
            .filter(|(why, request, _)| {
                *why == Leftover::Terminating && request.resource == "namespaces"
            })
            .map(|(_, request, _)| request.name.clone())
            .collect();
        for (why, request, _) in &mut left {
            if terminating.contains(&request.namespace) && *why != Leftover::Finalizer {
                *why = Leftover::Terminating;
            }
        }
        left.sort_by_cached_key(|(why, request, _)| (*why, request.label()));
        Ok(left)
    }

    /// The PersistentVolumeClaims that the subject's StatefulSets have created.
    async fn claims(&self, own: &[Entry]) -> Result<Vec<String>> {
        let mut labels = Vec::new();
        for set in written::workloads(own)
            .iter()
            .filter(|workload| workload.object["spec"]["volumeClaimTemplates"].is_array())
        {
            let ApiRequest { namespace, name, .. } = set.request;
            let claims = self
                .api
                .get(&format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims"))
                .await?
                .unwrap_or_default();
            let names =
                items(&claims["items"]).filter_map(|claim| claim["metadata"]["name"].as_str());
            let names = names.filter(|claim| claim.contains(&format!("-{name}-")));
            labels.extend(names.map(|claim| {
                shakedown_model::journal::label("persistentvolumeclaims", namespace, claim)
            }));
        }
        Ok(labels)
    }
}

#[async_trait]
impl Armed for Leftovers {
    async fn lift(&self) -> Result<()> {
        Ok(())
    }

    async fn examine(&self, start: usize) -> Result<Option<Examination>> {
        let journal = self.journal.entries();
        let Some(undo) = journal
            .iter()
            .rposition(|entry| entry.fault().is_some_and(|event| event.fault == Uninstall::NAME))
        else {
            return Ok(None);
        };
        let created = journal[start..].iter().filter_map(Entry::api_of_anyone);
        let created = created.filter(|request| request.created() && request.changed_an_object());
        let created: IndexMap<_, _> =
            created.map(|request| (Api::path_of(request), request.clone())).collect();
        let created: Vec<_> = created.into_values().collect();
        let is_at_rest = || async {
            let left = self.find(&created).await?;
            Ok(left.iter().any(|(why, ..)| *why == Leftover::Finalizer)
                || left.iter().all(|(why, ..)| *why != Leftover::Terminating))
        };
        // An object that is still terminating at the timeout is not reported.
        let _ = until("the leftovers", DELETION_TIMEOUT, is_at_rest).await;
        let left = self.find(&created).await?;

        let mut found =
            Examination { demand: "the uninstall leaves nothing".into(), ..Examination::default() };
        let kept = left
            .iter()
            .filter(|(why, ..)| *why == Leftover::OnPurpose)
            .map(|(_, request, _)| request.label());
        let kept: Vec<_> = kept.chain(self.claims(&journal[start..]).await?).collect();
        found.notes.extend(note("These are taken to be kept on purpose at an uninstall", &kept));
        // There is no telling what a simulated uninstall Job, or a simulated operator that stays,
        // would have removed.
        let has_cleaner = !self.runs_containers
            && written::workloads(&journal[undo..])
                .iter()
                .any(|workload| workload.request.created());
        let has_operator =
            !self.runs_containers && !written::workloads(&journal[..start]).is_empty();
        let mut unsure = Vec::new();
        for (why, request, object) in &left {
            let is_from_uninstall = journal[undo..]
                .iter()
                .filter_map(Entry::api)
                .any(|other| other.created() && other.place() == request.place());
            match why.breach(request, object) {
                Some(breach)
                    if has_cleaner && !is_from_uninstall
                        || has_operator && *why == Leftover::Finalizer =>
                {
                    unsure.push(breach.object)
                }
                breach => found.breaches.extend(breach),
            }
        }
        found.notes.extend(note(
            "These outlive the uninstall, unless a Pod that was only simulated removes them",
            &unsure,
        ));
        Ok(Some(found))
    }
}

fn note(words: &str, labels: &[String]) -> Option<String> {
    let named = shakedown_model::text::listed(labels, MAX_NAMED);
    (!labels.is_empty()).then(|| format!("{words}: {named}."))
}
