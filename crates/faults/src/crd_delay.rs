//! New CRDs are not Established: a webhook denies that one write of the server's own controller.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::json;
use shakedown_cluster::tap::Change;
use shakedown_cluster::{Api, items};
use shakedown_model::journal::{ApiRequest, CRDS};
use shakedown_model::scenario::{Conditions, CrdDelay};

use crate::admission::{Object, Review};
use crate::hold::{Delayed, Holds, Look, nudge};
use crate::veto::Veto;
use crate::{Armed, Scene};

const GROUP: &str = "apiextensions.k8s.io";

struct Crds {
    api: Api,
    path: String,
    conditions: Conditions,
}

pub async fn arm(delay: &CrdDelay, scene: Scene<'_>) -> Result<Box<dyn Armed>> {
    let api = scene.cluster.api().clone();
    let path = format!("{}/{CRDS}", api.preferred(GROUP).await?);
    let crds = Crds { api, path, conditions: delay.conditions };
    let holds = Holds::observing(crds, &delay.crds, delay.release, scene);
    let rule = json!({"operations": ["UPDATE"], "apiGroups": [GROUP], "apiVersions": ["*"], "resources": [format!("{CRDS}/status")]});
    Veto::arm(holds, rule, denies, scene).await
}

fn denies(holds: &Holds<Crds>, review: &Review) -> bool {
    let (Some(new), Some(old)) = (&review.object, &review.old_object) else { return false };
    let is_established = |crd: &Object| {
        items(&crd.status["conditions"])
            .any(|it| it["type"] == "Established" && it["status"] == "True")
    };
    let is_due = holds.delayed.conditions == Conditions::All || is_established(new);
    let is_new = !is_established(old) && new.metadata["deletionTimestamp"].is_null();
    is_due && is_new && holds.hold(new.metadata["name"].as_str().unwrap_or_default())
}

#[async_trait]
impl Delayed for Crds {
    fn state(&self) -> &'static str {
        match self.conditions {
            Conditions::Established => "kept from being Established",
            Conditions::All => "kept without conditions",
        }
    }

    fn change(&self, crd: &str) -> Option<Change> {
        Some(Change::ServeCrd(crd.into()))
    }

    fn look(&self, request: &ApiRequest, crd: &str) -> Option<Look> {
        let (plural, group) = crd.split_once('.')?;
        match request.resource.as_str() {
            CRDS => Look::at_object(request, crd),
            "" if request.path.trim_end_matches('/') == "/apis" => Some(Look::Discovery),
            "" if request.group == group => Some(Look::GroupDiscovery),
            resource if resource == plural && request.group == group => Some(Look::Retry),
            _ => None,
        }
    }

    async fn let_go(&self, crd: &str) -> Result<()> {
        self.api.merge(&format!("{}/{crd}", self.path), &nudge()).await
    }
}
