//! Keeps new fail-closed webhooks from serving. The subject's configuration stays as it is.
//!
//! Simulated Pods are kept unready. Otherwise a twin with the same rules points to a closed port.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use shakedown_cluster::simulation::{ServiceName, Simulation};
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply, Settling};
use shakedown_cluster::{Api, items};
use shakedown_model::journal::{ApiRequest, Entry, Journal};
use tokio::sync::Mutex;

use super::{Delay, Delayed, Holds};
use crate::admission::Registration;
use crate::kind::{Armed, OnCluster};
use crate::waiting::Look;

const SELECTING_FIELDS: [&str; 6] =
    ["name", "rules", "matchPolicy", "matchConditions", "namespaceSelector", "objectSelector"];

/// For how long a webhook is late.
#[derive(Clone, Copy, PartialEq)]
pub enum Lateness {
    UntilReady,
    PastReady,
}

pub fn arm(delay: &Delay, lateness: Lateness, on: OnCluster<'_>) -> Box<dyn Armed> {
    let minds_pods = lateness == Lateness::UntilReady;
    let twins = Twins {
        api: on.cluster.api().clone(),
        lateness,
        simulation: on.tap.simulation().filter(|_| minds_pods).cloned(),
        settling: on.tap.settling(),
        by_name: Mutex::default(),
        unready: Default::default(),
    };
    let minds_earlier_waits =
        minds_pods && (delay.release.beyond_control || twins.simulation.is_some());
    let holds = Holds::intercepting(twins, &delay.names, delay.release, on);
    on.tap.intercept(Arc::new(NewWebhooks {
        holds: holds.clone(),
        made: Mutex::default(),
        journal: minds_earlier_waits.then(|| (on.journal.clone(), on.journal.count())),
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
    /// The configurations that were made under the fault. An older one has had time to start.
    made: Mutex<HashSet<String>>,
    /// With its length when the fault began, if a wait that came before the configuration counts.
    journal: Option<(Journal, usize)>,
}

#[async_trait]
impl Interceptor for NewWebhooks {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let reply = next.run(call).await?;
        let request = &call.answered(&reply);
        if writes_webhooks(request) {
            let _at_work = self.holds.at_work();
            let known = Vec::from_iter(self.holds.delayed.by_name.lock().await.keys().cloned());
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
    /// Gives the twin the rules that the subject's configuration now has.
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
        let is_new = request.created() || self.made.lock().await.contains(&request.name);
        self.made.lock().await.extend(is_new.then(|| request.name.clone()));
        let (mut entries, mut services) = (Vec::new(), Vec::new());
        let can_refuse =
            |entry: &&Value| entry["failurePolicy"] == "Fail" && items(&entry["rules"]).len() > 0;
        for entry in items(&original["webhooks"]).filter(can_refuse) {
            match service_of(entry) {
                Some(service) if self.has_had_its_time(&service).await? => {}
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

    /// Whether its workload is older than the fault, or the subject has waited for it already.
    async fn has_had_its_time(&self, service: &ServiceName) -> Result<bool> {
        let Some((journal, armed_at)) = &self.journal else { return Ok(false) };
        let entries = journal.entries();
        let is_near = |it: &&ApiRequest| {
            it.is_on_workload() && it.succeeded() && [&*service.0, ""].contains(&&*it.namespace)
        };
        let is_write =
            |entry: &Entry| entry.api().filter(is_near).is_some_and(ApiRequest::is_write);
        let has_waited = entries.iter().rposition(is_write).is_some_and(|last| {
            last < *armed_at
                || entries[last + 1..].iter().any(|it| it.api().filter(is_near).is_some())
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
        let of_name = unready.entry(configuration.name.clone()).or_default();
        of_name.insert(configuration.resource.clone(), services);
        self.tell_the_kubelet(&configuration.name, of_name.values().flatten().cloned().collect());
    }

    fn tell_the_kubelet(&self, name: &str, services: Vec<ServiceName>) {
        self.simulation.iter().for_each(|it| it.keep_unready(name, services.clone()));
        self.settling.look_again();
    }
}

fn service_of(entry: &Value) -> Option<ServiceName> {
    let part = |key: &str| entry["clientConfig"]["service"][key].as_str().map(String::from);
    part("namespace").zip(part("name"))
}

fn writes_webhooks(request: &ApiRequest) -> bool {
    request.changed_an_object() && request.resource.ends_with("webhookconfigurations")
}

fn twin_of(entry: &Value, name: &str) -> Value {
    let mut twin = json!({"clientConfig": {"url": Registration::dead_end(name)}});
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

    fn look(request: &ApiRequest, _: &str) -> Option<Look> {
        let is_try = request.is_write() || request.dry_run;
        if is_try { Some(Look::Retry) } else { Look::at_what_pods_bring(request) }
    }

    fn weigh(&self, request: &ApiRequest, name: &str, look: Look) -> Option<Look> {
        let is_at_its_pods = request.is_on_workload() || self.unready.lock().contains_key(name);
        (look == Look::Retry || (self.lateness == Lateness::UntilReady && is_at_its_pods))
            .then_some(look)
    }

    /// A twin holds no Pod back.
    fn is_direct(&self, request: &ApiRequest, name: &str) -> bool {
        request.is_write() || request.dry_run || self.unready.lock().contains_key(name)
    }

    async fn let_go(&self, name: &str) -> Result<()> {
        if self.unready.lock().remove(name).is_some() {
            self.tell_the_kubelet(name, Vec::new());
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
    use crate::kinds::made_up::request;

    #[rstest]
    #[case("POST /api/v1/namespaces/a/configmaps?dryRun=All b", Some(Look::Retry))]
    #[case("GET /apis/apps/v1/namespaces/a/deployments?watch=true", Some(Look::Watch))]
    #[case("GET /api/v1/namespaces/a/configmaps/b", None)]
    fn looks(#[case] line: &str, #[case] look: Option<Look>) {
        assert_eq!(Twins::look(&request(line), "guard"), look);
    }
}
