//! The server sleeps for two seconds before it creates an object of a CRD that has only just become Established.
//!
//! That lets other API servers catch up. This cluster has none, so the condition is backdated.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::Result;
use http::Method;
use parking_lot::Mutex;
use serde_json::json;
use shakedown_model::journal::{ApiRequest, CRDS};
use shakedown_model::limits;

use crate::Api;
use crate::views::Metadata;

/// Has the names of the CRDs that need no more backdating.
#[derive(Default)]
pub struct YoungCrds(Mutex<BTreeSet<String>>);

impl YoungCrds {
    /// Call this before the server gets the request.
    pub async fn backdate(&self, api: &Api, request: &ApiRequest) -> Result<()> {
        let name = request.qualified_resource();
        if request.verb != "create" || !request.is_custom() || self.0.lock().contains(&name) {
            return Ok(());
        }
        let path = format!("/apis/apiextensions.k8s.io/v1/{CRDS}/{name}");
        let Some(mut crd) = api.get(&path).await? else { return Ok(()) };
        // The patch replaces the whole list, so the conditions stay raw JSON.
        let mut conditions = crd["status"]["conditions"].take();
        let mut all = conditions.as_array_mut().into_iter().flatten();
        let established =
            all.find(|each| each["type"] == "Established" && each["status"] == "True");
        let Some(established) = established else { return Ok(()) };
        self.0.lock().insert(name);
        let earlier = humantime::format_rfc3339_seconds(SystemTime::now() - limits::CRD_BACKDATING)
            .to_string();
        if established["lastTransitionTime"].as_str() > Some(&earlier) {
            established["lastTransitionTime"] = earlier.into();
            let metadata = json!({"resourceVersion": Metadata::of(&crd).resource_version});
            let patch = json!({"metadata": metadata, "status": {"conditions": conditions}});
            api.send(Method::PATCH, &format!("{path}/status"), Some(&patch)).await?;
            tokio::time::sleep(limits::CRD_CACHE_DELAY).await;
        }
        Ok(())
    }
}
