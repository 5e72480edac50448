//! What the simulated Pods are authorised to do, which is all that is known about their work.

use std::collections::BTreeSet;

use anyhow::Result;
use http::Method;
use parking_lot::Mutex;
use serde_json::json;

use crate::Api;
use crate::views::{CONFIG_MAPS, Pod, SECRETS};

pub type GroupResource<'a> = (&'a str, &'a str);

pub const CRDS: GroupResource<'_> = ("apiextensions.k8s.io", shakedown_model::journal::CRDS);
/// A workload that may create one of these is taken for an operator.
pub const OPERATOR_RESOURCES: [GroupResource<'_>; 3] = [
    ("admissionregistration.k8s.io", "validatingwebhookconfigurations"),
    ("admissionregistration.k8s.io", "mutatingwebhookconfigurations"),
    CRDS,
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Account {
    workload: String,
    namespace: String,
    name: String,
}

pub struct Rbac {
    api: Api,
    /// The ServiceAccount of each Pod that has started.
    accounts: Mutex<BTreeSet<Account>>,
    /// What Pods that complete could create, in which namespace, and their workloads. A hook's roles are deleted with it.
    past_permissions: Mutex<BTreeSet<(GroupResource<'static>, String, String)>>,
}

impl Rbac {
    pub fn new(api: Api) -> Self {
        Self { api, accounts: Mutex::default(), past_permissions: Mutex::default() }
    }

    pub fn account_count(&self) -> usize {
        self.accounts.lock().len()
    }

    pub async fn on_start(&self, pod: &Pod, completes: bool) -> Result<()> {
        let namespace = &*pod.metadata.namespace;
        let name = pod.spec.service_account_name.clone();
        let account = Account { workload: pod.workload(), namespace: namespace.into(), name };
        if !self.accounts.lock().insert(account.clone()) || !completes {
            return Ok(());
        }
        let data = [SECRETS, CONFIG_MAPS].map(|name| [(("", name), namespace), (("", name), "")]);
        let cluster_wide = OPERATOR_RESOURCES.map(|resource| (resource, ""));
        for (resource, scope) in data.concat().into_iter().chain(cluster_wide) {
            if self.may(&account, "create", resource, (scope, "")).await? {
                self.past_permissions.lock().insert((resource, scope.into(), pod.workload()));
            }
        }
        Ok(())
    }

    /// Whether a workload other than that of `pod` may create a core `resource` in the Pod's namespace.
    pub async fn others_may_create(&self, resource: &str, pod: &Pod) -> Result<bool> {
        let creators = self.creators(("", resource), &pod.metadata.namespace).await?;
        Ok(creators.iter().any(|workload| *workload != pod.workload()))
    }

    /// For a cluster-scoped object.
    pub async fn anyone_may_change(&self, resource: GroupResource<'_>, name: &str) -> Result<bool> {
        let accounts = self.accounts.lock().clone();
        for account in accounts {
            for verb in ["update", "patch"] {
                if self.may(&account, verb, resource, ("", name)).await? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The workloads that may create `resource` in `namespace`.
    pub async fn creators(
        &self,
        resource: GroupResource<'_>,
        namespace: &str,
    ) -> Result<BTreeSet<String>> {
        let mut creators = BTreeSet::new();
        for (allowed, scope, workload) in &*self.past_permissions.lock() {
            if *allowed == resource && [namespace, ""].contains(&scope.as_str()) {
                creators.insert(workload.clone());
            }
        }
        let accounts = self.accounts.lock().clone();
        for account in accounts {
            if self.may(&account, "create", resource, (namespace, "")).await? {
                creators.insert(account.workload);
            }
        }
        Ok(creators)
    }

    async fn may(
        &self,
        account: &Account,
        verb: &str,
        (group, resource): GroupResource<'_>,
        (namespace, name): (&str, &str),
    ) -> Result<bool> {
        let review = json!({"spec": {
            "user": format!("system:serviceaccount:{}:{}", account.namespace, account.name),
            "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{}", account.namespace)],
            "resourceAttributes": {"verb": verb, "group": group, "resource": resource, "namespace": namespace, "name": name},
        }});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        let (_, response) = self.api.send(Method::POST, path, Some(&review)).await?;
        Ok(response["status"]["allowed"] == true)
    }
}
