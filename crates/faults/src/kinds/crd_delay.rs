//! New CRDs are not Established: a webhook denies that one write of the server's own controller.

use std::fmt;

use anyhow::Result;
use async_trait::async_trait;
use kube::core::{DynamicObject, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shakedown_cluster::tap::Reaction;
use shakedown_cluster::{Api, Capabilities};
use shakedown_model::journal::{ApiRequest, CRDS, Entry};
use shakedown_model::scalar::{OneOrMany, is_default};

use crate::admission::WriteUnderReview;
use crate::delay::{Delayed, Holds, Veto, requeue_patch};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion, kubectl_wait};
use crate::waiting::{Release, WaitSignal};

const GROUP: &str = "apiextensions.k8s.io";

/// A wait for more CRDs than this is written as one for all.
const MAX_NAMED: usize = 6;

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let write =
        failure.write(|request| request.makes_crd() && failure.late.contains(&request.name));
    let is_used = |crd: &&String| {
        failure.late.contains(crd)
            || failure.control.own_requests().any(|request| request.qualified_resource() == **crd)
    };
    let is_from_same_process = |crd: &&String| {
        let other = failure.write(|request| request.makes_crd() && request.name == **crd);
        write.zip(other).is_some_and(|(write, other)| write.shares_process_with(other))
    };
    let held = failure.failure_point.suspects.iter();
    let crds: Vec<_> =
        held.filter(is_used).filter(is_from_same_process).map(|crd| format!("crd/{crd}")).collect();
    let crds =
        if (1..=MAX_NAMED).contains(&crds.len()) { crds.join(" ") } else { "crd --all".into() };
    let late = failure.late.join(", ");
    let advice = if failure.is_client("terraform") {
        format!(
            "Put {late} in a separate Terraform configuration, and wait until it is Established before the next apply."
        )
    } else {
        format!(
            "Create {late} in a separate step. Watch or poll it until it is Established, and only then run discovery again."
        )
    };
    let wait = failure.wait_before(write, &kubectl_wait("condition=Established", &crds, ""));
    [failure.helm_wait(write), wait, failure.retry(), Some(Suggestion::advice(advice))]
        .into_iter()
        .flatten()
        .collect()
}

/// Which CRDs are delayed, and what ends the delay.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct CrdDelay {
    /// Names of CRDs. `*` is a wildcard, and a leading `!` excludes a name. The default is all.
    #[serde(skip_serializing_if = "is_default")]
    pub crds: OneOrMany,
    /// Which conditions are withheld.
    #[serde(skip_serializing_if = "is_default")]
    pub conditions: Conditions,
    /// What counts as waiting.
    #[serde(skip_serializing_if = "is_default")]
    pub release: Release,
}

impl fmt::Display for CrdDelay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let which =
            if self.crds.0.is_empty() { "each new CRD".into() } else { self.crds.0.join(", ") };
        let lacks = match self.conditions {
            Conditions::Established => "is not Established",
            Conditions::All => "has no conditions",
        };
        let Release { reads, discoveries, .. } = self.release;
        let until = self.release.describe(format!(", {reads} reads or {discoveries} discoveries"));
        write!(f, "{which} {lacks} until {until}")
    }
}

/// Which of a CRD's conditions are withheld.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Conditions {
    /// Its names are accepted, but it is not Established, as on a slow server.
    #[default]
    Established,
    /// It has no conditions at all, as in the first moments of every CRD.
    All,
}

pub struct LateCrds;

#[async_trait]
impl FaultKind for LateCrds {
    type Settings = CrdDelay;
    const NAME: &str = "crd-delay";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "A webhook denies the server's own write of `Established=True`. With `conditions: all` it denies every condition";
    const FIRES_WHEN: &str = "a write is denied";

    fn describe(delay: &CrdDelay) -> String {
        delay.to_string()
    }

    fn probes() -> Vec<Probe<CrdDelay>> {
        let docs = ("creates a CRD", "It is not Established until the command waits");
        vec![Probe::delay(Self::NAME, docs, suggestions, |context| {
            let mut requests = context.journal.iter().filter_map(Entry::api_of_anyone);
            requests.find(|request| request.makes_crd()).ok_or("creates no CRD")?;
            Ok(CrdDelay { release: Release::for_check(), ..CrdDelay::default() })
        })]
    }

    fn targets(delay: &mut CrdDelay) -> Option<&mut OneOrMany> {
        Some(&mut delay.crds)
    }

    async fn arm(delay: &CrdDelay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let api = on.cluster.api().clone();
        let path = format!("{}/{CRDS}", api.preferred(GROUP).await?);
        let crds = Crds { api, path, conditions: delay.conditions };
        let holds = Holds::intercepting(crds, &delay.crds, delay.release, on);
        let rule = json!({"operations": ["UPDATE"], "apiGroups": [GROUP], "apiVersions": ["*"], "resources": [format!("{CRDS}/status")]});
        Veto::arm(holds, rule, denies, on).await
    }
}

struct Crds {
    api: Api,
    path: String,
    conditions: Conditions,
}

fn denies(holds: &Holds<Crds>, review: &WriteUnderReview) -> bool {
    let (Some(new), Some(old)) = (&review.object, &review.old_object) else { return false };
    let is_established =
        |crd: &DynamicObject| Api::condition(&crd.data, "Established") == Some(true);
    let is_due = holds.delayed.conditions == Conditions::All || is_established(new);
    let is_new = !is_established(old) && new.metadata.deletion_timestamp.is_none();
    is_due && is_new && holds.hold_object(CRDS, &new.name_any(), new.labels().clone())
}

#[async_trait]
impl Delayed for Crds {
    fn state(&self) -> &'static str {
        match self.conditions {
            Conditions::Established => "kept from being Established",
            Conditions::All => "kept without conditions",
        }
    }

    fn reaction(&self, crd: &str) -> Option<Reaction> {
        Some(Reaction::ServeCrd(crd.into()))
    }

    fn classify(request: &ApiRequest, crd: &str) -> Option<WaitSignal> {
        let (plural, group) = crd.split_once('.')?;
        match request.resource.as_str() {
            CRDS => WaitSignal::for_object(request, crd),
            "" => WaitSignal::for_discovery(request, group),
            resource if resource == plural && request.group == group => Some(WaitSignal::Retry),
            _ => None,
        }
    }

    async fn release(&self, crd: &str) -> Result<()> {
        self.api.merge(&format!("{}/{crd}", self.path), &requeue_patch()).await
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::testing::{SAME_PROCESS, first_fix, request, skip_reason};

    #[rstest]
    #[case("GET CRDS/widgets.example.io", Some(WaitSignal::Read))]
    #[case("GET CRDS/gadgets.example.io", None)]
    #[case("GET CRDS", Some(WaitSignal::List))]
    #[case("GET CRDS?watch=true", Some(WaitSignal::Watch))]
    #[case("GET /apis", Some(WaitSignal::Discovery))]
    #[case("GET /apis/example.io/v1", Some(WaitSignal::GroupDiscovery))]
    #[case("POST /apis/example.io/v1/widgets a", Some(WaitSignal::Retry))]
    #[case("GET /api/v1/pods", None)]
    fn classifies(#[case] line: &str, #[case] signal: Option<WaitSignal>) {
        assert_eq!(Crds::classify(&request(line), "widgets.example.io"), signal);
    }

    #[rstest]
    #[case(&["POST CRDS a"], "")]
    #[case(&["POST CRDS?dryRun=All a", "GET CRDS"], "it creates no CRD")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(skip_reason::<LateCrds>(lines), reason);
    }

    #[rstest]
    #[case(["kubectl apply -f crd.yaml", "kubectl apply -f cr.yaml"], "Before `kubectl apply -f cr.yaml`, add: kubectl wait --for=condition=Established crd/widgets.example.io")]
    #[case(["helm install a .", "kubectl apply -f cr.yaml"], "Add --wait to `helm install a .`")]
    #[case(["helm install a . --wait", "helm install b ."], "Before `helm install b .`")]
    #[case(["kubectl apply -f .", SAME_PROCESS], "Retry `kubectl apply -f .`")]
    #[case(["kubectl apply -f -", "kubectl apply -f -"], "Before `kubectl apply -f -`")]
    #[case(["helm install a . --wait", SAME_PROCESS], "Create widgets.example.io in a separate step")]
    fn the_fix_uses_real_names_and_is_not_already_in_the_command(
        #[case] commands: [&str; 2],
        #[case] advice: &str,
    ) {
        let lines = ["POST CRDS widgets.example.io", "POST /apis/example.io/v1/widgets b"];
        let sent: Vec<_> = commands.into_iter().zip(lines).collect();
        let message = first_fix::<LateCrds>(&sent, "widgets.example.io");
        assert!(message.starts_with(advice), "{message}");
    }
}
