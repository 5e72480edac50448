//! Deleted namespaces stay Terminating: each gets a finalizer just before the server sees the delete.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use shakedown_cluster::tap::{Call, Change, Observer};
use shakedown_cluster::{Api, items};
use shakedown_model::journal::ApiRequest;
use shakedown_model::scenario::Delay;

use crate::hold::{Delayed, Holds, Look};
use crate::{Armed, Scene};

const NAMESPACES: &str = "namespaces";
const FINALIZER: &str = "shakedown.example.com/stuck";

struct Namespaces(Api);

pub fn arm(delay: &Delay, scene: Scene<'_>) -> Box<dyn Armed> {
    let holds = Holds::observing(
        Namespaces(scene.cluster.api().clone()),
        &delay.names,
        delay.release,
        scene,
    );
    scene.tap.observe(Arc::new(Deletions(holds.clone())));
    Box::new(holds)
}

struct Deletions(Arc<Holds<Namespaces>>);

#[async_trait]
impl Observer for Deletions {
    async fn before(&self, Call { request, .. }: &Call) -> Result<()> {
        let is_deletion =
            request.is_write() && request.verb == "delete" && request.resource == NAMESPACES;
        if is_deletion
            && let Some(mut finalizers) = self.0.delayed.other_finalizers(&request.name).await?
            && self.0.hold(&request.name)
        {
            finalizers.push(FINALIZER.into());
            self.0.delayed.set_finalizers(&request.name, finalizers).await?;
        }
        Ok(())
    }
}

impl Namespaces {
    async fn other_finalizers(&self, name: &str) -> Result<Option<Vec<Value>>> {
        let found = self.0.get(&format!("/api/v1/{NAMESPACES}/{name}")).await?;
        Ok(found.map(|it| {
            items(&it["metadata"]["finalizers"]).filter(|it| *it != FINALIZER).cloned().collect()
        }))
    }

    async fn set_finalizers(&self, name: &str, finalizers: Vec<Value>) -> Result<()> {
        self.0
            .merge(
                &format!("/api/v1/{NAMESPACES}/{name}"),
                &json!({"metadata": {"finalizers": finalizers}}),
            )
            .await
    }
}

#[async_trait]
impl Delayed for Namespaces {
    fn state(&self) -> &'static str {
        "kept Terminating"
    }

    fn change(&self, name: &str) -> Option<Change> {
        Some(Change::RemoveNamespace(name.into()))
    }

    fn look(&self, request: &ApiRequest, name: &str) -> Option<Look> {
        match request.verb.as_str() {
            "create" if request.namespace == name => Some(Look::Retry),
            _ if request.resource != NAMESPACES => None,
            "create" if request.name == name => Some(Look::Retry),
            _ => Look::at_object(request, name),
        }
    }

    async fn let_go(&self, name: &str) -> Result<()> {
        self.set_finalizers(name, self.other_finalizers(name).await?.unwrap_or_default()).await
    }
}
