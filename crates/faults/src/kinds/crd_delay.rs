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
use crate::delay::{Delayed, Holds, Veto, nudge};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::remedy::{Failure, Remedy, kubectl_wait};
use crate::waiting::{Look, Release};

const GROUP: &str = "apiextensions.k8s.io";

/// A wait for more CRDs than this is written as one for all.
const MOST_NAMED: usize = 6;

fn remedies(failure: &Failure<'_>) -> Vec<Remedy> {
    let made = failure.write(|it| it.makes_crd() && failure.late.contains(&it.name));
    let is_used = |crd: &&String| {
        failure.late.contains(crd)
            || failure.control.own_requests().any(|it| it.qualified_resource() == **crd)
    };
    let is_made_with_it = |crd: &&String| {
        let other = failure.write(|it| it.makes_crd() && it.name == **crd);
        made.zip(other).is_some_and(|(made, other)| made.shares_process_with(other))
    };
    let held = failure.stumble.suspects.iter();
    let crds = Vec::from_iter(
        held.filter(is_used).filter(is_made_with_it).map(|crd| format!("crd/{crd}")),
    );
    let crds =
        if (1..=MOST_NAMED).contains(&crds.len()) { crds.join(" ") } else { "crd --all".into() };
    let late = failure.late.join(", ");
    let advice = match failure.is_of("terraform") {
        true => format!(
            "Put {late} in a configuration of its own, and wait until it is Established before the next apply."
        ),
        false => format!(
            "Make {late} in a step of its own. Watch or poll it until it is Established, and only then run discovery again."
        ),
    };
    let wait = failure.wait_before(made, &kubectl_wait("condition=Established", &crds, ""));
    [failure.helm_wait(made), wait, failure.retry(), Some(Remedy::advice(advice))]
        .into_iter()
        .flatten()
        .collect()
}

/// Which CRDs are late, and what ends the delay.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct CrdDelay {
    /// Names of CRDs, in which `*` stands for anything. One that starts with `!` is left out. The default is all.
    #[serde(skip_serializing_if = "is_default")]
    pub crds: OneOrMany,
    /// Which conditions are held back.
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

/// Which of a CRD's conditions are held back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Conditions {
    /// Its names are accepted, but it is not Established: what a slow server shows.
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
        let words = ("makes a CRD", "It is not Established until the command waits");
        vec![Probe::new(Self::NAME, words, remedies, |context| {
            let mut requests = context.journal.iter().filter_map(Entry::api_of_anyone);
            requests.find(|it| it.makes_crd()).ok_or("makes no CRD")?;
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

    fn look(request: &ApiRequest, crd: &str) -> Option<Look> {
        let (plural, group) = crd.split_once('.')?;
        match request.resource.as_str() {
            CRDS => Look::at_object(request, crd),
            "" => Look::at_discovery(request, group),
            resource if resource == plural && request.group == group => Some(Look::Retry),
            _ => None,
        }
    }

    async fn let_go(&self, crd: &str) -> Result<()> {
        self.api.merge(&format!("{}/{crd}", self.path), &nudge()).await
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::made_up::{SAME_PROCESS, first_remedy, request, why_not};

    #[rstest]
    #[case("GET CRDS/widgets.example.io", Some(Look::Read))]
    #[case("GET CRDS/gadgets.example.io", None)]
    #[case("GET CRDS", Some(Look::List))]
    #[case("GET CRDS?watch=true", Some(Look::Watch))]
    #[case("GET /apis", Some(Look::Discovery))]
    #[case("GET /apis/example.io/v1", Some(Look::GroupDiscovery))]
    #[case("POST /apis/example.io/v1/widgets a", Some(Look::Retry))]
    #[case("GET /api/v1/pods", None)]
    fn looks(#[case] line: &str, #[case] look: Option<Look>) {
        assert_eq!(Crds::look(&request(line), "widgets.example.io"), look);
    }

    #[rstest]
    #[case(&["POST CRDS a"], "")]
    #[case(&["POST CRDS?dryRun=All a", "GET CRDS"], "it makes no CRD")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(why_not::<LateCrds>(lines), reason);
    }

    #[rstest]
    #[case(["kubectl apply -f crd.yaml", "kubectl apply -f cr.yaml"], "Before `kubectl apply -f cr.yaml`, add: kubectl wait --for=condition=Established crd/widgets.example.io")]
    #[case(["helm install a .", "kubectl apply -f cr.yaml"], "Add --wait to `helm install a .`")]
    #[case(["helm install a . --wait", "helm install b ."], "Before `helm install b .`")]
    #[case(["kubectl apply -f .", SAME_PROCESS], "Repeat `kubectl apply -f .`")]
    #[case(["kubectl apply -f -", "kubectl apply -f -"], "Before `kubectl apply -f -`")]
    #[case(["helm install a . --wait", SAME_PROCESS], "Make widgets.example.io in a step of its own")]
    fn the_advice_has_real_names_and_is_never_what_it_does_already(
        #[case] commands: [&str; 2],
        #[case] advice: &str,
    ) {
        let lines = ["POST CRDS widgets.example.io", "POST /apis/example.io/v1/widgets b"];
        let says = first_remedy::<LateCrds>(
            &Vec::from_iter(commands.into_iter().zip(lines)),
            "widgets.example.io",
        );
        assert!(says.starts_with(advice), "{says}");
    }
}
