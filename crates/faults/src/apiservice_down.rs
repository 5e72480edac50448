//! An APIService whose Service does not exist, as when a metrics server is still starting.

use std::sync::{Arc, Once};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use http::{Method, StatusCode};
use serde_json::json;
use shakedown_cluster::tap::{Call, Observer};
use shakedown_cluster::{Api, until};
use shakedown_model::journal::Journal;
use shakedown_model::scenario::ApiServiceDown;

use crate::{Armed, Scene};

const ALL: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
const LIMIT: Duration = Duration::from_secs(90);

struct Down {
    fault: &'static str,
    name: String,
    group: String,
    api: Api,
    journal: Journal,
    fired: Once,
}

pub async fn arm(
    ApiServiceDown { name }: &ApiServiceDown,
    scene: Scene<'_>,
) -> Result<Box<dyn Armed>> {
    let (version, group) =
        name.split_once('.').with_context(|| format!("`{name}` must read VERSION.GROUP"))?;
    let api = scene.cluster.api();
    let spec = json!({
        "group": group,
        "version": version,
        "service": {"namespace": "kube-system", "name": "no-backend"},
        "insecureSkipTLSVerify": true,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
    });
    api.create(ALL, &json!({"metadata": {"name": name}, "spec": spec})).await?;
    let (journal, fired) = (scene.journal.clone(), Once::new());
    let down = Arc::new(Down {
        fault: scene.fault,
        name: name.clone(),
        group: group.into(),
        api: api.clone(),
        journal,
        fired,
    });
    until("the APIService to be found down", LIMIT, || async {
        let found = api.get(&format!("{ALL}/{name}")).await?.unwrap_or_default();
        let (status, _) = api.send(Method::GET, &Api::root(group, version), None).await?;
        Ok(Api::condition(&found, "Available") == Some(false)
            && status == StatusCode::SERVICE_UNAVAILABLE
            && down.is_listed().await?)
    })
    .await?;
    scene.tap.observe(down.clone());
    Ok(Box::new(down))
}

impl Down {
    async fn is_listed(&self) -> Result<bool> {
        Ok(self.api.discovery().await?.to_string().contains(&format!("\"{}\"", self.group)))
    }
}

#[async_trait]
impl Observer for Down {
    async fn after(&self, Call { request, .. }: &Call) -> Result<()> {
        // Removing a namespace makes a controller run discovery on the subject's behalf.
        let is_removal = request.verb == "delete" && request.resource == "namespaces";
        if request.path == "/apis" || request.group == self.group || is_removal {
            self.fired.call_once(|| {
                self.journal.fired(self.fault, &self.name, "listed, with no backend")
            });
        }
        Ok(())
    }
}

#[async_trait]
impl Armed for Arc<Down> {
    async fn lift(&self) -> Result<()> {
        self.api.delete(&format!("{ALL}/{}", self.name)).await?;
        until("the APIService to go", LIMIT, || async { Ok(!self.is_listed().await?) }).await
    }
}
