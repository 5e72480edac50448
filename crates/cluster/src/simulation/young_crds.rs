//! A server sleeps for two seconds before it makes an object of a CRD that it has only just Established.
//!
//! That is for the sake of other servers, and this cluster has none. So the condition is dated back.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use http::Method;
use serde_json::json;
use shakedown_model::journal::{ApiRequest, CRDS};

use super::object::{meta, text};
use super::state::Simulation;

const OLD_ENOUGH: Duration = Duration::from_secs(3);
/// The server works from a copy. If that is still behind, it sleeps as it always does.
const TIME_TO_NOTICE: Duration = Duration::from_millis(20);

impl Simulation {
    /// Call this before the server has the request.
    pub(crate) async fn age_crd_of(&self, request: &ApiRequest) -> Result<()> {
        let name = request.qualified_resource();
        let makes_an_object = request.verb == "create" && request.is_custom();
        if !makes_an_object || self.memory.lock().aged_crds.contains(&name) {
            return Ok(());
        }
        let path = format!("/apis/apiextensions.k8s.io/v1/{CRDS}/{name}");
        let Some(mut crd) = self.api.get(&path).await? else { return Ok(()) };
        let mut conditions = crd["status"]["conditions"].take();
        let mut all = conditions.as_array_mut().into_iter().flatten();
        let established = all.find(|it| it["type"] == "Established" && it["status"] == "True");
        let Some(since) = established.map(|it| &mut it["lastTransitionTime"]) else {
            return Ok(());
        };
        self.memory.lock().aged_crds.insert(name);
        let earlier = humantime::format_rfc3339_seconds(SystemTime::now() - OLD_ENOUGH).to_string();
        if text(since) > &*earlier {
            *since = earlier.into();
            let metadata = json!({"resourceVersion": meta(&crd, "resourceVersion")});
            let patch = json!({"metadata": metadata, "status": {"conditions": conditions}});
            self.api.send(Method::PATCH, &format!("{path}/status"), Some(&patch)).await?;
            tokio::time::sleep(TIME_TO_NOTICE).await;
        }
        Ok(())
    }
}
