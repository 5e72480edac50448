//! Keeps new fail-closed webhooks from serving. The subject's configuration stays as it is.
//!
//! Simulated Pods are kept unready. Otherwise a twin, a webhook with the same rules, points to a
//! closed port.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use shakedown_cluster::simulation::{ServiceName, Simulation};
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply, Settling};
use shakedown_cluster::{Api, items};
use shakedown_model::journal::{ApiRequest, Entry, Journal};
use shakedown_model::views::{Webhook, view};
use tokio::sync::Mutex;

use super::{Delay, Delayed, Holds};
use crate::admission::Registration;
use crate::kind::{Armed, OnCluster};
use crate::waiting::WaitSignal;

const SELECTING_FIELDS: [&str; 6] =
    ["name", "rules", "matchPolicy", "matchConditions", "namespaceSelector", "objectSelector"];

/// For how long a webhook is late.
#[derive(Clone, Copy, PartialEq)]
pub enum Lateness {
    UntilReady,
    PastReady,
}

pub fn arm(delay: &Delay, lateness: Lateness, on: OnCluster<'_>) -> Box<dyn Armed> {
    let follows_pods = lateness == Lateness::UntilReady;
    let twins = Twins {
        api: on.cluster.api().clone(),
        lateness,
        simulation: if follows_pods { on.tap.simulation().cloned() } else { None },
        settling: on.tap.settling(),
        by_name: Mutex::default(),
        unready: Default::default(),
    };
    let counts_earlier_waits =
        follows_pods && (delay.release.beyond_control || twins.simulation.is_some());
    let holds = Holds::intercepting(twins, &delay.names, delay.release, on);
    on.tap.intercept(Arc::new(NewWebhooks {
        holds: holds.clone(),
        created: Mutex::default(),
        journal: counts_earlier_waits.then(|| (on.journal.clone(), on.journal.count())),
    }));
    Box::new(holds)
}

struct Twins {
    api: Api,
    lateness: Lateness,
    simulation: Option<Arc<Simulation>>,
    settling: Arc<Settling>,
    /// For each name and resource, the Services whose Pods are kept unready.
    unready: parking_lot::Mutex<HashMap<String, HashMap<String, Vec<ServiceName>>>>,
    /// For each name, the twin of each resource that has a configuration of that name.
    by_name: Mutex<HashMap<String, Vec<Twin>>>,
}

struct Twin {
    resource: String,
    entries: Vec<Value>,
    registration: Registration,
}

struct NewWebhooks {
    holds: Arc<Holds<Twins>>,
    /// The configurations created under the fault. The backend of an older one has had time to
    /// start.
    created: Mutex<HashSet<String>>,
    /// The request log and its length when the fault was armed. `None` unless a wait that precedes
    /// the configuration counts.
    journal: Option<(Journal, usize)>,
}

#[async_trait]
impl Interceptor for NewWebhooks {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let reply = next.run(call).await?;
        let request = &call.completed_by(&reply);
        if writes_webhooks(request) {
            let _overhead = self.holds.overhead();
            let known: Vec<_> = self.holds.delayed.by_name.lock().await.keys().cloned().collect();
            let names = if request.object_name().is_empty() {
                known
            } else {
                vec![request.object_name().into()]
            };
            for name in names {
                self.follow(&ApiRequest { name, ..request.clone() }).await?;
            }
        }
        Ok(reply)
    }
}

impl NewWebhooks {
    /// Updates the twin to the current rules of the subject's configuration.
    async fn follow(&self, request: &ApiRequest) -> Result<()> {
        let Twins { api, by_name, simulation, .. } = &self.holds.delayed;
        let original = api.get(&Api::path_of(request)).await?.unwrap_or_default();
        let mut by_name = by_name.lock().await;
        // A mutating and a validating configuration often have the same name.
        let twins = by_name.entry(request.name.clone()).or_default();
        let own = twins.iter().position(|twin| twin.resource == request.resource);
        let is_first_name_taken = twins.iter().any(|twin| {
            twin.resource != request.resource && twin.registration.name.starts_with("late-")
        });
        let name =
            format!("{}-{}", if is_first_name_taken { "later" } else { "late" }, request.name);
        let is_new = request.created() || self.created.lock().await.contains(&request.name);
        if is_new {
            self.created.lock().await.insert(request.name.clone());
        }
        let mut entries = Vec::new();
        let mut services = Vec::new();
        for entry in items(&original["webhooks"]) {
            let webhook: Webhook = view(entry);
            match webhook.service() {
                _ if !webhook.fails_closed() || webhook.rules.is_empty() => {}
                Some(service) if self.has_started(&service).await? => {}
                Some(service) if simulation.is_some() => services.push(service),
                _ => entries.push(twin_of(entry, &name)),
            }
        }
        if is_new && !services.is_empty() && self.holds.hold(&request.name) {
            self.holds.delayed.keep_unready(request, services);
            Registration::catch_up(api, &request.resource).await?;
        }
        match own {
            Some(own) if twins[own].entries == entries => return Ok(()),
            Some(own) => twins.remove(own).registration.remove().await?,
            None => {}
        }
        if is_new && !entries.is_empty() && self.holds.hold(&request.name) {
            let registration = Registration::add(api, &name, entries.clone()).await?;
            twins.push(Twin { resource: request.resource.clone(), entries, registration });
        }
        Ok(())
    }

    /// Whether the Service's workload is older than the fault, or the subject has waited for it
    /// already.
    async fn has_started(&self, service: &ServiceName) -> Result<bool> {
        let Some((journal, armed_at)) = &self.journal else { return Ok(false) };
        let entries = journal.entries();
        let is_related = |request: &&ApiRequest| {
            request.is_on_workload()
                && request.succeeded()
                && [&*service.0, ""].contains(&&*request.namespace)
        };
        let is_write =
            |entry: &Entry| entry.api().filter(is_related).is_some_and(ApiRequest::is_write);
        let has_waited = entries.iter().rposition(is_write).is_some_and(|last| {
            last < *armed_at
                || entries[last + 1..].iter().any(|entry| entry.api().filter(is_related).is_some())
        });
        match &self.holds.delayed.simulation {
            Some(simulation) if has_waited => simulation.serves(service).await,
            _ => Ok(has_waited),
        }
    }
}

impl Twins {
    fn keep_unready(&self, configuration: &ApiRequest, services: Vec<ServiceName>) {
        let unready = &mut *self.unready.lock();
        let by_resource = unready.entry(configuration.name.clone()).or_default();
        by_resource.insert(configuration.resource.clone(), services);
        self.notify_kubelet(&configuration.name, by_resource.values().flatten().cloned().collect());
    }

    fn notify_kubelet(&self, name: &str, services: Vec<ServiceName>) {
        if let Some(simulation) = &self.simulation {
            simulation.keep_unready(name, services);
        }
        self.settling.requeue_workloads();
    }
}

fn writes_webhooks(request: &ApiRequest) -> bool {
    request.changed_an_object() && request.resource.ends_with("webhookconfigurations")
}

fn twin_of(entry: &Value, name: &str) -> Value {
    let mut twin = json!({"clientConfig": {"url": Registration::closed_port_url(name)}});
    for field in SELECTING_FIELDS.into_iter().filter(|field| !entry[field].is_null()) {
        twin[field] = entry[field].clone();
    }
    twin
}

#[async_trait]
impl Delayed for Twins {
    fn state(&self) -> &'static str {
        "kept from serving"
    }

    fn reaction(&self, _: &str) -> Option<Reaction> {
        None
    }

    fn classify(request: &ApiRequest, _: &str) -> Option<WaitSignal> {
        let is_try = request.is_write() || request.dry_run;
        if is_try { Some(WaitSignal::Retry) } else { WaitSignal::for_pod_readiness(request) }
    }

    fn refine(&self, request: &ApiRequest, name: &str, signal: WaitSignal) -> Option<WaitSignal> {
        let is_about_its_pods = request.is_on_workload() || self.unready.lock().contains_key(name);
        let counts = signal == WaitSignal::Retry
            || (self.lateness == Lateness::UntilReady && is_about_its_pods);
        counts.then_some(signal)
    }

    /// A twin blocks only writes, so a read is direct only if Pods are kept unready.
    fn is_direct(&self, request: &ApiRequest, name: &str) -> bool {
        request.is_write() || request.dry_run || self.unready.lock().contains_key(name)
    }

    async fn release(&self, name: &str) -> Result<()> {
        if self.unready.lock().remove(name).is_some() {
            self.notify_kubelet(name, Vec::new());
        }
        for twin in self.by_name.lock().await.remove(name).unwrap_or_default() {
            twin.registration.remove().await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::testing::request;

    #[rstest]
    #[case("POST /api/v1/namespaces/a/configmaps?dryRun=All b", Some(WaitSignal::Retry))]
    #[case("GET /apis/apps/v1/namespaces/a/deployments?watch=true", Some(WaitSignal::Watch))]
    #[case("GET /api/v1/namespaces/a/configmaps/b", None)]
    fn classifies(#[case] line: &str, #[case] signal: Option<WaitSignal>) {
        assert_eq!(Twins::classify(&request(line), "guard"), signal);
    }
}
