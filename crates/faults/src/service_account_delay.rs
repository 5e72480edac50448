//! New namespaces get no default ServiceAccount: a webhook denies the controller's write.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use async_trait::async_trait;
use serde_json::json;
use shakedown_cluster::Api;
use shakedown_cluster::tap::{Call, Change, Observer};
use shakedown_model::journal::ApiRequest;
use shakedown_model::scenario::Delay;

use crate::admission::Review;
use crate::hold::{Delayed, Holds, Look, nudge};
use crate::veto::Veto;
use crate::{Armed, Scene};

const ACCOUNTS: &str = "serviceaccounts";
const DEFAULT: &str = "default";

struct Accounts {
    api: Api,
    /// The namespaces that the subject has written. The cluster's own are left alone.
    written: Mutex<BTreeSet<String>>,
}

pub async fn arm(delay: &Delay, scene: Scene<'_>) -> Result<Box<dyn Armed>> {
    let holds = Holds::observing(
        Accounts { api: scene.cluster.api().clone(), written: Mutex::default() },
        &delay.names,
        delay.release,
        scene,
    );
    scene.tap.observe(Arc::new(Writes(holds.clone())));
    let rule = json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": [ACCOUNTS]});
    Veto::arm(holds, rule, denies, scene).await
}

fn denies(holds: &Holds<Accounts>, review: &Review) -> bool {
    review.object.as_ref().is_some_and(|account| account.metadata["name"] == DEFAULT)
        && holds
            .delayed
            .written
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(&review.namespace)
        && holds.hold(&review.namespace)
}

struct Writes(Arc<Holds<Accounts>>);

#[async_trait]
impl Observer for Writes {
    async fn before(&self, Call { request, .. }: &Call) -> Result<()> {
        if request.is_write() && request.resource == "namespaces" {
            self.0
                .delayed
                .written
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(request.name.clone());
        }
        // A subject that applies the account itself must not meet our webhook.
        if request.is_write() && request.resource == ACCOUNTS && request.name == DEFAULT {
            self.0.give_up(&request.namespace, "released because the subject made it");
        }
        Ok(())
    }
}

#[async_trait]
impl Delayed for Accounts {
    fn state(&self) -> &'static str {
        "kept without a default ServiceAccount"
    }

    fn change(&self, namespace: &str) -> Option<Change> {
        Some(Change::AddServiceAccount(namespace.into()))
    }

    fn look(&self, request: &ApiRequest, namespace: &str) -> Option<Look> {
        match request.resource.as_str() {
            _ if request.namespace != namespace => None,
            ACCOUNTS => Look::at_object(request, DEFAULT),
            "pods" if request.verb == "create" => Some(Look::Retry),
            // Whoever waits for a workload is also waiting for the account that its Pods need.
            _ => Look::at_workload(request),
        }
    }

    async fn let_go(&self, namespace: &str) -> Result<()> {
        self.api.merge(&format!("/api/v1/namespaces/{namespace}"), &nudge()).await
    }
}
