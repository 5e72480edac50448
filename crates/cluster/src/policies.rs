//! The server reads its admission policies once a second, so a change to them takes effect a moment late.

use std::time::Duration;

use anyhow::Result;
use http::Method;
use serde_json::json;
use shakedown_model::journal::ApiRequest;

use crate::{Api, until};

const GROUP: &str = "/apis/admissionregistration.k8s.io/v1";
/// A policy of the subject's may refuse the canary first. Several readings have passed by then.
const LIMIT: Duration = Duration::from_secs(5);

/// Whether a request is about an admission policy, or the binding of one.
pub fn is_about_them(request: &ApiRequest) -> bool {
    request.resource.contains("admissionpolic")
}

/// Returns once the server has read every change so far, which shows when it obeys a newer policy of ours.
pub async fn catch_up(api: &Api) -> Result<()> {
    let name = format!("shakedown-{:016x}", rand::random::<u64>());
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["limitranges"], "resourceNames": [name]});
    let specs = [
        (
            "validatingadmissionpolicies",
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]}),
        ),
        (
            "validatingadmissionpolicybindings",
            json!({"policyName": name, "validationActions": ["Deny"]}),
        ),
    ];
    // A server that refuses these has no policies, or has a webhook of the subject's in the way.
    let mut is_made = true;
    for (resource, spec) in &specs {
        let object = json!({"metadata": {"name": name}, "spec": spec});
        is_made &= api
            .send(Method::POST, &format!("{GROUP}/{resource}"), Some(&object))
            .await?
            .0
            .is_success();
    }
    let canary = json!({"metadata": {"name": name}});
    let is_obeyed = || async {
        let path = "/api/v1/namespaces/kube-system/limitranges?dryRun=All";
        let (_, answer) = api.send(Method::POST, path, Some(&canary)).await?;
        Ok(answer["message"]
            .as_str()
            .is_some_and(|it| it.contains(&format!("ValidatingAdmissionPolicy '{name}'"))))
    };
    if is_made && let Err(error) = until("the server to read its policies", LIMIT, is_obeyed).await
    {
        tracing::debug!("{error:#}");
    }
    for (resource, _) in specs.iter().rev() {
        api.send(Method::DELETE, &format!("{GROUP}/{resource}/{name}"), None).await?;
    }
    Ok(())
}
