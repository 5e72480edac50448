//! The API server reloads its admission policies once a second, so a change takes effect a moment late.

use anyhow::Result;
use http::Method;
use serde_json::json;
use shakedown_model::journal::ApiRequest;
use shakedown_model::limits;

use crate::views::{Status, view};
use crate::{Api, until};

const GROUP: &str = "/apis/admissionregistration.k8s.io/v1";

/// Whether a request is for an admission policy or a policy binding.
pub fn is_policy_request(request: &ApiRequest) -> bool {
    request.resource.contains("admissionpolic")
}

/// Waits until the server has loaded every change so far, by creating a newer policy and waiting until that is enforced.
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
    // If these are rejected, the server does not support policies, or one of the subject's webhooks is in the way.
    let mut is_created = true;
    for (resource, spec) in &specs {
        let object = json!({"metadata": {"name": name}, "spec": spec});
        let (status, _) =
            api.send(Method::POST, &format!("{GROUP}/{resource}"), Some(&object)).await?;
        is_created &= status.is_success();
    }
    let canary = json!({"metadata": {"name": name}});
    let is_enforced = || async {
        let path = "/api/v1/namespaces/kube-system/limitranges?dryRun=All";
        let (_, response) = api.send(Method::POST, path, Some(&canary)).await?;
        let Status { message } = view(&response);
        Ok(message.contains(&format!("ValidatingAdmissionPolicy '{name}'")))
    };
    if is_created
        && let Err(error) =
            until("the server to read its policies", limits::POLICY_RELOAD, is_enforced).await
    {
        tracing::debug!("{error:#}");
    }
    for (resource, _) in specs.iter().rev() {
        api.send(Method::DELETE, &format!("{GROUP}/{resource}/{name}"), None).await?;
    }
    Ok(())
}
