//! What the simulated Pods of a run have the right to do, which is all that is known of their work.

use std::collections::BTreeSet;

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};
use shakedown_model::journal::ApiRequest;

use super::object::{meta, text, workload_of};
use super::state::Simulation;

pub(super) const SECRETS: &str = "secrets";
pub(super) const CONFIG_MAPS: &str = "configmaps";
const CRDS: GroupResource<'_> = ("apiextensions.k8s.io", shakedown_model::journal::CRDS);
const WEBHOOKS: [GroupResource<'_>; 2] = [
    ("admissionregistration.k8s.io", "validatingwebhookconfigurations"),
    ("admissionregistration.k8s.io", "mutatingwebhookconfigurations"),
];

/// A group and a resource.
pub(super) type GroupResource<'a> = (&'a str, &'a str);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Account {
    workload: String,
    namespace: String,
    name: String,
}

#[derive(Default)]
pub(super) struct PodAccounts {
    /// That of each Pod that has started.
    started: BTreeSet<Account>,
    /// What Pods that have ended could make, in which namespace, and their workloads. A hook's rights go with it.
    past_rights: BTreeSet<(GroupResource<'static>, String, String)>,
}

impl PodAccounts {
    pub(super) fn count(&self) -> usize {
        self.started.len()
    }
}

impl Simulation {
    pub(super) async fn note_start(&self, pod: &Value, ends: bool) -> Result<()> {
        let namespace = meta(pod, "namespace");
        let name = text(&pod["spec"]["serviceAccountName"]).into();
        let account = Account { workload: workload_of(pod), namespace: namespace.into(), name };
        if !self.memory.lock().accounts.started.insert(account.clone()) || !ends {
            return Ok(());
        }
        let rights = [SECRETS, CONFIG_MAPS].map(|it| [(("", it), namespace), (("", it), "")]);
        let of_operators = WEBHOOKS.into_iter().chain([CRDS]).map(|it| (it, ""));
        for (what, place) in rights.concat().into_iter().chain(of_operators) {
            if self.may(&account, "create", what, (place, "")).await? {
                let right = (what, place.into(), account.workload.clone());
                self.memory.lock().accounts.past_rights.insert(right);
            }
        }
        Ok(())
    }

    /// Whether a Pod has started that may make CRDs, as most operators may.
    pub async fn has_operator(&self) -> Result<bool> {
        self.someone_may_create(CRDS, "", None).await
    }

    /// The workloads whose Pods may make CRDs or webhooks.
    pub async fn operators(&self) -> Result<BTreeSet<String>> {
        let makers = WEBHOOKS.into_iter().chain([CRDS]).map(|what| self.makers(what, ""));
        Ok(futures::future::try_join_all(makers).await?.into_iter().flatten().collect())
    }

    /// The workloads whose Pods may make objects like the one that `request` is about.
    pub async fn makers_like(&self, request: &ApiRequest) -> Result<BTreeSet<String>> {
        self.makers((&request.group, &request.resource), &request.namespace).await
    }

    pub(super) async fn someone_may_create(
        &self,
        what: GroupResource<'_>,
        place: &str,
        except: Option<&str>,
    ) -> Result<bool> {
        Ok(self.makers(what, place).await?.iter().any(|it| Some(it.as_str()) != except))
    }

    /// For an object that has no namespace.
    pub(super) async fn someone_may_change(
        &self,
        what: GroupResource<'_>,
        name: &str,
    ) -> Result<bool> {
        for account in self.started() {
            for verb in ["update", "patch"] {
                if self.may(&account, verb, what, ("", name)).await? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    async fn makers(&self, what: GroupResource<'_>, place: &str) -> Result<BTreeSet<String>> {
        let mut makers = BTreeSet::new();
        for (right, within, workload) in &self.memory.lock().accounts.past_rights {
            if *right == what && [place, ""].contains(&within.as_str()) {
                makers.insert(workload.clone());
            }
        }
        for account in self.started() {
            if self.may(&account, "create", what, (place, "")).await? {
                makers.insert(account.workload);
            }
        }
        Ok(makers)
    }

    fn started(&self) -> BTreeSet<Account> {
        self.memory.lock().accounts.started.clone()
    }

    async fn may(
        &self,
        Account { namespace, name: account, .. }: &Account,
        verb: &str,
        (group, resource): GroupResource<'_>,
        (place, name): (&str, &str),
    ) -> Result<bool> {
        let review = json!({"spec": {
            "user": format!("system:serviceaccount:{namespace}:{account}"),
            "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{namespace}")],
            "resourceAttributes": {"verb": verb, "group": group, "resource": resource, "namespace": place, "name": name},
        }});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        let (_, answer) = self.api.send(Method::POST, path, Some(&review)).await?;
        Ok(answer["status"]["allowed"] == true)
    }
}
