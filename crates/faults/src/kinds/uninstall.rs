//! The subject's work is undone. What it made and is still there is sorted by the harm that it does.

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

/// For the controllers to remove what is on its way out.
const TIME_TO_GO: Duration = Duration::from_secs(10);
const READS_AT_ONCE: usize = 8;
const MOST_NAMED: usize = 8;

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
        let words = (
            "is checked with `--uninstall`",
            "It is undone, which must leave nothing, and is then run again",
        );
        let probe = Probe::condition(Self::NAME, words, |context| {
            context.undo.map(|it| vec![it.clone()]).ok_or("has no way to be undone")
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
enum Left {
    Backend,
    Finalizer,
    ClusterRole,
    Hook,
    Other,
    OnPurpose,
    Going,
}

impl Left {
    fn of(request: &ApiRequest, object: &Value) -> Self {
        let (metadata, resource) = (&object["metadata"], &*request.resource);
        let annotations = &metadata["annotations"];
        let is_kept = TOOLS.keep_annotations.iter().any(|(key, value)| annotations[key] == **value);
        let is_foreign = |it: &str| {
            it.contains(['/', '.']) && !it.contains("kubernetes.io") && !it.contains("k8s.io")
        };
        let has_finalizer = items(&metadata["finalizers"]).flat_map(Value::as_str).any(is_foreign);
        match resource {
            _ if metadata["deletionTimestamp"].is_string() && has_finalizer => Self::Finalizer,
            _ if metadata["deletionTimestamp"].is_string()
                || metadata["ownerReferences"].is_array() =>
            {
                Self::Going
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
            _ if is_hook(object) => Self::Hook,
            _ => Self::Other,
        }
    }

    fn breach(self, request: &ApiRequest, object: &Value) -> Option<Breach> {
        let label = request.label();
        let remove = match is_hook(object) {
            // A delete policy would remove it while it is still needed.
            true if matches!(self, Self::Backend) => {
                "Helm never removes a hook at an uninstall. Make it an ordinary object of the chart, or delete it in a `pre-delete` hook."
            }
            true => {
                "Helm never removes a hook at an uninstall. If nothing needs it once the hooks have run, give it `helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded`. Otherwise make it an ordinary object of the chart."
            }
            false => {
                "Have the uninstall delete it, unless it holds data or another release uses it. In that case, annotate it with `helm.sh/resource-policy: keep`."
            }
        };
        let (cause, says, fix) = match self {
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
            Self::OnPurpose | Self::Going => return None,
        };
        Some(Breach::of(request, cause, says, fix))
    }
}

fn is_hook(object: &Value) -> bool {
    TOOLS.hook_annotations.iter().any(|it| !object["metadata"]["annotations"][it].is_null())
}

struct Leftovers {
    api: Api,
    journal: Journal,
    runs_containers: bool,
}

impl Leftovers {
    async fn find(&self, made: &[ApiRequest]) -> Result<Vec<(Left, ApiRequest, Value)>> {
        let read = |request: ApiRequest| async move {
            let (status, object) =
                self.api.send(http::Method::GET, &Api::path_of(&request), None).await?;
            anyhow::Ok(status.is_success().then(|| (Left::of(&request, &object), request, object)))
        };
        let reads = futures::stream::iter(made.to_vec()).map(read).buffered(READS_AT_ONCE);
        let mut left = Vec::from_iter(reads.try_collect::<Vec<_>>().await?.into_iter().flatten());
        let going = left.iter().filter(|it| it.0 == Left::Going && it.1.resource == "namespaces");
        let going = Vec::from_iter(going.map(|it| it.1.name.clone()));
        for (why, request, _) in &mut left {
            if going.contains(&request.namespace) && *why != Left::Finalizer {
                *why = Left::Going;
            }
        }
        left.sort_by_cached_key(|(why, request, _)| (*why, request.label()));
        Ok(left)
    }

    /// The claims that its StatefulSets have made.
    async fn claims(&self, own: &[Entry]) -> Result<Vec<String>> {
        let mut labels = Vec::new();
        for set in written::workloads(own)
            .iter()
            .filter(|it| it.object["spec"]["volumeClaimTemplates"].is_array())
        {
            let ApiRequest { namespace, name, .. } = set.request;
            let all = self
                .api
                .get(&format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims"))
                .await?
                .unwrap_or_default();
            let names = items(&all["items"]).filter_map(|it| it["metadata"]["name"].as_str());
            let names = names.filter(|it| it.contains(&format!("-{name}-")));
            labels.extend(names.map(|it| {
                shakedown_model::journal::label("persistentvolumeclaims", namespace, it)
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
        let Some(undo) =
            journal.iter().rposition(|it| it.fault().is_some_and(|it| it.fault == Uninstall::NAME))
        else {
            return Ok(None);
        };
        let made = journal[start..].iter().filter_map(Entry::api_of_anyone);
        let made = made.filter(|it| it.created() && it.changed_an_object());
        let made = IndexMap::<_, _>::from_iter(made.map(|it| (Api::path_of(it), it.clone())));
        let made = Vec::from_iter(made.into_values());
        let is_at_rest = || async {
            let left = self.find(&made).await?;
            Ok(left.iter().any(|it| it.0 == Left::Finalizer)
                || left.iter().all(|it| it.0 != Left::Going))
        };
        // What is still on its way out by then does not count.
        let _ = until("the leftovers", TIME_TO_GO, is_at_rest).await;
        let left = self.find(&made).await?;

        let mut found =
            Examination { demand: "the uninstall leaves nothing".into(), ..Examination::default() };
        let kept = left.iter().filter(|it| it.0 == Left::OnPurpose).map(|it| it.1.label());
        let kept = Vec::from_iter(kept.chain(self.claims(&journal[start..]).await?));
        found.notes.extend(note("These are taken to be kept on purpose at an uninstall", &kept));
        // Nobody can tell what a simulated Job of the uninstall, or an operator that stays, would have removed.
        let has_cleaner = !self.runs_containers
            && written::workloads(&journal[undo..]).iter().any(|it| it.request.created());
        let has_operator =
            !self.runs_containers && !written::workloads(&journal[..start]).is_empty();
        let mut unsure = Vec::new();
        for (why, request, object) in &left {
            let is_its_own = journal[undo..]
                .iter()
                .filter_map(Entry::api)
                .any(|it| it.created() && it.place() == request.place());
            match why.breach(request, object) {
                Some(breach)
                    if has_cleaner && !is_its_own || has_operator && *why == Left::Finalizer =>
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
    let (named, rest) = labels.split_at(labels.len().min(MOST_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!named.is_empty()).then(|| format!("{words}: {}{more}.", named.join(", ")))
}
