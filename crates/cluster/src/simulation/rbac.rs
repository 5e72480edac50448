//! What the simulated Pods are authorised to do, which is all that is known about their work.

use std::collections::BTreeSet;

use anyhow::Result;
use parking_lot::Mutex;

use crate::views::{CONFIG_MAPS, Metadata, Pod, PolicyRule, SECRETS, views};
use crate::{Api, fetch};

pub type GroupResource<'a> = (&'a str, &'a str);

pub const CRDS: GroupResource<'_> = ("apiextensions.k8s.io", shakedown_model::journal::CRDS);
/// A workload that may create one of these is taken for an operator.
pub const OPERATOR_RESOURCES: [GroupResource<'_>; 3] = [
    ("admissionregistration.k8s.io", "validatingwebhookconfigurations"),
    ("admissionregistration.k8s.io", "mutatingwebhookconfigurations"),
    CRDS,
];

const API_SERVICES: GroupResource<'_> = ("apiregistration.k8s.io", "apiservices");

views! {
    /// A Role or a ClusterRole.
    struct Role { metadata: Metadata, rules: Vec<PolicyRule> }
}

/// The resource, namespace and name of some objects. An empty namespace or name stands for all.
type DataScope = (GroupResource<'static>, String, String);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Account {
    workload: String,
    namespace: String,
    name: String,
}

impl Account {
    fn of(pod: &Pod) -> Self {
        Self {
            workload: pod.workload(),
            namespace: pod.metadata.namespace.clone(),
            name: pod.spec.service_account_name.clone(),
        }
    }
}

pub struct Rbac {
    api: Api,
    /// The ServiceAccount of each Pod that has started.
    accounts: Mutex<BTreeSet<Account>>,
    /// What Pods that complete could create, in which namespace, and their workloads. A hook's roles are deleted with it.
    past_permissions: Mutex<BTreeSet<(GroupResource<'static>, String, String)>>,
    /// What those Pods could update.
    past_updates: Mutex<BTreeSet<DataScope>>,
}

impl Rbac {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            accounts: Mutex::default(),
            past_permissions: Mutex::default(),
            past_updates: Mutex::default(),
        }
    }

    pub fn account_count(&self) -> usize {
        self.accounts.lock().len()
    }

    pub async fn on_start(&self, pod: &Pod, completes: bool) -> Result<()> {
        let namespace = &*pod.metadata.namespace;
        let account = Account::of(pod);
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
        for scope in self.data_scopes(namespace).await? {
            if self.may_update(&account, scope.0, (&scope.1, &scope.2)).await? {
                self.past_updates.lock().insert(scope);
            }
        }
        Ok(())
    }

    /// The scopes that a role may grant to a Pod in `namespace`.
    async fn data_scopes(&self, namespace: &str) -> Result<BTreeSet<DataScope>> {
        let root = Api::root("rbac.authorization.k8s.io", "v1");
        let mut roles: Vec<Role> = fetch::list(&self.api, &format!("{root}/roles")).await?;
        roles.extend(fetch::list::<Role>(&self.api, &format!("{root}/clusterroles")).await?);
        roles.retain(|role| !role.metadata.name.starts_with("system:"));
        let mut scopes = BTreeSet::new();
        let data = [SECRETS, CONFIG_MAPS].map(|name| (("", name), namespace));
        let with_bundles = OPERATOR_RESOURCES.into_iter().chain([API_SERVICES]);
        for (resource, namespace) in with_bundles.map(|resource| (resource, "")).chain(data) {
            scopes.extend([namespace, ""].map(|scope| (resource, scope.into(), String::new())));
            for Role { metadata, rules } in &roles {
                let scope =
                    if metadata.namespace.is_empty() { namespace } else { &metadata.namespace };
                for rule in rules.iter().filter(|rule| {
                    rule.resources.iter().any(|listed| listed == resource.1 || listed == "*")
                }) {
                    let names = rule.resource_names.iter().map(String::as_str).chain([""]);
                    scopes.extend(names.map(|name| (resource, scope.into(), name.into())));
                }
            }
        }
        Ok(scopes)
    }

    /// Whether a workload that has started may update a Secret or a ConfigMap in the namespace of `pod`.
    /// With `counts_pod`, the Pod's own rights count too.
    pub async fn may_be_updated(
        &self,
        (resource, name): (&str, &str),
        pod: &Pod,
        counts_pod: bool,
    ) -> Result<bool> {
        let namespace = &*pod.metadata.namespace;
        let covers = |(allowed, scope, object): &DataScope| {
            allowed.1 == resource
                && [namespace, ""].contains(&scope.as_str())
                && [name, ""].contains(&object.as_str())
        };
        if self.past_updates.lock().iter().any(covers) {
            return Ok(true);
        }
        let mut accounts = self.accounts.lock().clone();
        if counts_pod {
            accounts.insert(Account::of(pod));
        }
        for account in &accounts {
            if self.may_update(account, ("", resource), (namespace, name)).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a Pod that runs to completion could change this cluster-scoped object when it started.
    pub fn could_change(&self, resource: &str, name: &str) -> bool {
        self.past_updates.lock().iter().any(|(allowed, scope, object)| {
            allowed.1 == resource && scope.is_empty() && [name, ""].contains(&object.as_str())
        })
    }

    /// Deleting an object and creating it again counts too.
    async fn may_update(
        &self,
        account: &Account,
        resource: GroupResource<'_>,
        (namespace, name): (&str, &str),
    ) -> Result<bool> {
        let may = |verb, name| self.may(account, verb, resource, (namespace, name));
        Ok(may("update", name).await?
            || may("patch", name).await?
            || (may("delete", name).await? && may("create", "").await?))
    }

    /// Whether a workload other than that of `pod` may create a core `resource` in the Pod's namespace.
    pub async fn others_may_create(&self, resource: &str, pod: &Pod) -> Result<bool> {
        let creators = self.creators(("", resource), &pod.metadata.namespace).await?;
        Ok(creators.iter().any(|workload| *workload != pod.workload()))
    }

    /// Whether any Pod that has started may change this cluster-scoped object.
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
        resource: GroupResource<'_>,
        object: (&str, &str),
    ) -> Result<bool> {
        let user = format!("system:serviceaccount:{}:{}", account.namespace, account.name);
        let group = format!("system:serviceaccounts:{}", account.namespace);
        self.api.allows((&user, &["system:serviceaccounts", &group]), verb, resource, object).await
    }
}
