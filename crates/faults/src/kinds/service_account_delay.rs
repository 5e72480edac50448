//! New namespaces get no default ServiceAccount: a webhook denies the controller's write.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply};
use shakedown_cluster::{Api, Capabilities};
use shakedown_model::journal::ApiRequest;
use shakedown_model::scalar::OneOrMany;

use crate::admission::WriteUnderReview;
use crate::delay::{Delay, Delayed, Holds, Veto, requeue_patch};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion, kubectl_wait};
use crate::waiting::WaitSignal;

const ACCOUNTS: &str = "serviceaccounts";
const DEFAULT: &str = "default";

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let namespace = failure.late.first().map_or("", String::as_str);
    let write =
        failure.write(|request| request.resource == "namespaces" && request.name == namespace);
    let wait =
        failure.wait_before(write, &kubectl_wait("create", "serviceaccount/default", namespace));
    let advice = Suggestion::advice(format!(
        "Create a ServiceAccount for the Pod, because the default one of {namespace} may not exist yet."
    ));
    [wait, failure.retry(), Some(advice)].into_iter().flatten().collect()
}

pub struct LateAccounts;

#[async_trait]
impl FaultKind for LateAccounts {
    type Settings = Delay;
    const NAME: &str = "service-account-delay";
    const NEEDS: Capabilities = Capabilities::CONTROLLERS;
    const HOW: &str =
        "A webhook denies the controller's default ServiceAccount in the subject's namespaces";
    const FIRES_WHEN: &str = "a write is denied";

    fn describe(delay: &Delay) -> String {
        delay.describe("each new namespace", "has no default ServiceAccount")
    }

    fn probes() -> Vec<Probe<Delay>> {
        let docs = ("creates a namespace and a Pod", "The default ServiceAccount is late");
        vec![Probe::delay(Self::NAME, docs, suggestions, |context| {
            context.require("creates no namespace", |request| {
                request.created() && request.resource == "namespaces"
            })?;
            context.require("creates no Pod itself", |request| {
                request.created() && request.resource == "pods"
            })?;
            Ok(Delay::for_check())
        })]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let holds = Holds::intercepting(
            Accounts { api: on.cluster.api().clone(), written: Mutex::default() },
            &delay.names,
            delay.release,
            on,
        );
        on.tap.intercept(Arc::new(Writes(holds.clone())));
        let rule = json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": [ACCOUNTS]});
        Veto::arm(holds, rule, denies, on).await
    }
}

struct Accounts {
    api: Api,
    /// The namespaces that the subject has written. The cluster's own are left alone.
    written: Mutex<BTreeSet<String>>,
}

fn denies(holds: &Holds<Accounts>, review: &WriteUnderReview) -> bool {
    let namespace = review.namespace.as_deref().unwrap_or_default();
    review.object.as_ref().is_some_and(|account| account.metadata.name.as_deref() == Some(DEFAULT))
        && holds.delayed.written.lock().contains(namespace)
        && holds.hold(namespace)
}

struct Writes(Arc<Holds<Accounts>>);

#[async_trait]
impl Interceptor for Writes {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let request = &call.request;
        if request.is_write() && request.resource == "namespaces" {
            self.0.delayed.written.lock().insert(request.name.clone());
        }
        // If the subject applies the ServiceAccount itself, the webhook must not deny that.
        if request.is_write() && request.resource == ACCOUNTS && request.name == DEFAULT {
            self.0.give_up(&request.namespace, "released because the subject made it");
        }
        next.run(call).await
    }
}

#[async_trait]
impl Delayed for Accounts {
    fn state(&self) -> &'static str {
        "kept without a default ServiceAccount"
    }

    fn reaction(&self, namespace: &str) -> Option<Reaction> {
        Some(Reaction::AddServiceAccount(namespace.into()))
    }

    fn classify(request: &ApiRequest, namespace: &str) -> Option<WaitSignal> {
        match request.resource.as_str() {
            _ if request.namespace != namespace => None,
            ACCOUNTS => WaitSignal::for_object(request, DEFAULT),
            "pods" if request.verb == "create" => Some(WaitSignal::Retry),
            // A wait for a workload is also a wait for the ServiceAccount that its Pods need.
            _ => WaitSignal::for_workload(request),
        }
    }

    async fn release(&self, namespace: &str) -> Result<()> {
        self.api.merge(&format!("/api/v1/namespaces/{namespace}"), &requeue_patch()).await
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::testing::{request, skip_reason};

    #[rstest]
    #[case("GET /api/v1/namespaces/team/serviceaccounts/default", Some(WaitSignal::Read))]
    #[case("GET /api/v1/namespaces/other/serviceaccounts/default", None)]
    #[case("POST /api/v1/namespaces/team/pods a", Some(WaitSignal::Retry))]
    #[case("GET /apis/apps/v1/namespaces/team/deployments?watch=true", Some(WaitSignal::Watch))]
    fn classifies(#[case] line: &str, #[case] signal: Option<WaitSignal>) {
        assert_eq!(Accounts::classify(&request(line), "team"), signal);
    }

    #[rstest]
    #[case(&["POST /api/v1/namespaces a", "POST /api/v1/namespaces/a/pods b"], "")]
    #[case(&["POST /api/v1/namespaces a"], "it creates no Pod itself")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(skip_reason::<LateAccounts>(lines), reason);
    }
}
