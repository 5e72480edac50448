//! New fail-closed webhooks are not serving yet.
//!
//! The subject's configuration stays as it is. A twin with the same rules points to a closed port.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use shakedown_cluster::tap::{Call, Change, Observer};
use shakedown_cluster::{Api, items};
use shakedown_model::journal::ApiRequest;
use shakedown_model::scenario::Delay;
use tokio::sync::Mutex;

use crate::admission::Registration;
use crate::hold::{Delayed, Holds, Look};
use crate::{Armed, Scene};

const SELECTING_FIELDS: [&str; 6] =
    ["name", "rules", "matchPolicy", "matchConditions", "namespaceSelector", "objectSelector"];

struct Twins {
    api: Api,
    by_name: Mutex<HashMap<String, Vec<Registration>>>,
}

pub fn arm(delay: &Delay, scene: Scene<'_>) -> Box<dyn Armed> {
    let twins = Twins { api: scene.cluster.api().clone(), by_name: Mutex::default() };
    let holds = Holds::observing(twins, &delay.names, delay.release, scene);
    scene.tap.observe(Arc::new(NewWebhooks(holds.clone())));
    Box::new(holds)
}

struct NewWebhooks(Arc<Holds<Twins>>);

#[async_trait]
impl Observer for NewWebhooks {
    async fn after(&self, Call { request, .. }: &Call) -> Result<()> {
        if !request.makes_webhooks() || request.name.is_empty() {
            return Ok(());
        }
        let Twins { api, by_name } = &self.0.delayed;
        let original = api.get(&Api::path_of(request)).await?.unwrap_or_default();
        let mut by_name = by_name.lock().await;
        // A mutating and a validating configuration often have the same name.
        let twins = by_name.entry(request.name.clone()).or_default();
        let name = format!("{}-{}", ["late", "later"][twins.len().min(1)], request.name);
        let fail_closed =
            items(&original["webhooks"]).filter(|entry| entry["failurePolicy"] == "Fail");
        let entries: Vec<_> = fail_closed.map(|entry| twin_of(entry, &name)).collect();
        if !entries.is_empty() && twins.len() < 2 && self.0.hold(&request.name) {
            twins.push(Registration::add(api, &name, entries).await?);
        }
        Ok(())
    }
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

    fn change(&self, _: &str) -> Option<Change> {
        None
    }

    fn look(&self, request: &ApiRequest, _: &str) -> Option<Look> {
        let is_try = (request.is_write() || request.dry_run) && !request.name.is_empty();
        if is_try { Some(Look::Retry) } else { Look::at_workload(request) }
    }

    async fn let_go(&self, name: &str) -> Result<()> {
        for twin in self.by_name.lock().await.remove(name).unwrap_or_default() {
            twin.remove().await?;
        }
        Ok(())
    }
}
