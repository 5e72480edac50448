//! Copies each written object that a condition may check, since a hook is deleted before the run ends.

use anyhow::Result;
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use shakedown_model::journal::ApiRequest;

use super::chain::Stored;
use super::{Call, Interceptor, Next, Reply, body};
use crate::Api;
use crate::views::{Data, view};

pub struct Copier(pub Api);

#[async_trait]
impl Interceptor for Copier {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let mut reply = next.run(call).await?;
        if let Some(object) = object(&self.0, call, &call.completed_by(&reply)).await {
            reply.extensions_mut().insert(Stored(object.into()));
        }
        Ok(reply)
    }
}

/// The object that `call` stored on the server. `request` has the response's status.
async fn object(api: &Api, call: &Call, request: &ApiRequest) -> Option<Value> {
    if !request.changed_an_object() || request.verb == "delete" || !request.subresource.is_empty() {
        return None;
    }
    // Reading a custom resource back could trigger a conversion webhook.
    if request.is_custom() {
        let has_image = call.mentions("image") || call.mentions("Image");
        return if has_image { body::parse(&call.body) } else { None };
    }
    let is_wanted = match &*request.resource {
        "namespaces" | "serviceaccounts" => true,
        "secrets" => call.mentions(".dockerconfigjson") || call.mentions(".dockercfg"),
        "clusterrolebindings" | "clusterroles" | "rolebindings" | "roles" => {
            call.mentions("helm.sh/hook")
        }
        resource => request.has_pod_spec() || resource.ends_with("webhookconfigurations"),
    };
    if !is_wanted {
        return None;
    }
    let mut object = api.get(&Api::path_of(request)).await.ok()??;
    if request.resource == "secrets" {
        return Some(json!({"registries": registries(&view(&object))}));
    }
    object["metadata"]["managedFields"].take();
    Some(object)
}

/// The registries that a Secret has credentials for.
fn registries(secret: &Data) -> Option<Vec<String>> {
    let read = |key: &str| -> Option<Value> {
        serde_json::from_slice(&BASE64_STANDARD.decode(secret.data.get(key)?.as_ref()?).ok()?).ok()
    };
    let logins = match secret.r#type.as_str() {
        "kubernetes.io/dockerconfigjson" => read(".dockerconfigjson")?.get("auths")?.clone(),
        "kubernetes.io/dockercfg" => read(".dockercfg")?,
        _ => return None,
    };
    Some(logins.as_object()?.keys().cloned().collect())
}
