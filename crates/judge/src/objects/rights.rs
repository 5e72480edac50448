//! What RBAC lets the installed workloads do, which is all that is known about their work.

use shakedown_model::object::ObjectRef;

use super::{ACCOUNTS, Lookup, Object, Objects, Selector};
use crate::views::{PolicyRule, views};

pub const BINDINGS: [&str; 2] =
    ["rolebindings.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io"];
pub const ROLES: [&str; 2] = [LOCAL_ROLES, CLUSTER_ROLES];
const LOCAL_ROLES: &str = "roles.rbac.authorization.k8s.io";
const CLUSTER_ROLES: &str = "clusterroles.rbac.authorization.k8s.io";

views! {
    /// A RoleBinding or a ClusterRoleBinding.
    struct Binding { role_ref: Subject, subjects: Vec<Subject> }
    struct Subject { kind: String, name: String, namespace: String }
    struct Role { rules: Vec<PolicyRule>, aggregation_rule: Aggregation }
    struct Aggregation { cluster_role_selectors: Vec<Selector> }
}

/// What one binding gives one workload.
pub(super) struct Grant {
    workload: ObjectRef,
    /// Empty for the whole cluster.
    namespace: String,
    /// `None` if the role or the binding was not read.
    rules: Option<Vec<PolicyRule>>,
}

/// A workload's right to write to a resource.
pub(super) struct Right<'a> {
    pub workload: &'a ObjectRef,
    /// Whether the role names the resource. A wildcard tells little of what a program does.
    pub is_explicit: bool,
}

impl Binding {
    /// The role of a binding in `namespace`.
    pub fn role(&self, namespace: &str) -> ObjectRef {
        if self.role_ref.kind == "Role" {
            ObjectRef::new(LOCAL_ROLES, namespace, &self.role_ref.name)
        } else {
            ObjectRef::new(CLUSTER_ROLES, "", &self.role_ref.name)
        }
    }

    /// The ServiceAccounts among the subjects of a binding in `namespace`.
    pub fn accounts<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = ObjectRef> + 'a {
        self.subjects.iter().filter_map(move |subject| {
            let (namespace, name) = match (&*subject.kind, &*subject.namespace) {
                ("ServiceAccount", "") => (namespace, &*subject.name),
                ("ServiceAccount", namespace) => (namespace, &*subject.name),
                ("User", _) => {
                    subject.name.strip_prefix("system:serviceaccount:")?.split_once(':')?
                }
                _ => return None,
            };
            Some(ObjectRef::new(ACCOUNTS, namespace, name))
        })
    }

    /// Whether a binding in `namespace` covers the Pods of `workload`.
    pub fn covers(&self, namespace: &str, workload: &Object<'_>) -> bool {
        let of_namespace = format!("system:serviceaccounts:{}", workload.id.namespace);
        let groups = ["system:authenticated", "system:serviceaccounts", &of_namespace];
        self.accounts(namespace).any(|account| account == workload.account())
            || self.subjects.iter().any(|subject| groups.contains(&&*subject.name))
    }
}

impl Object<'_> {
    /// The ServiceAccount of the workload's Pods.
    pub fn account(&self) -> ObjectRef {
        self.neighbour(ACCOUNTS, &self.pod().spec.service_account_name)
    }
}

impl Objects<'_> {
    /// The most explicit right of an installed workload to use one of `verbs` on `target`. An empty name stands for any.
    pub(super) fn right(&self, verbs: &[&str], target: &ObjectRef) -> Option<Right<'_>> {
        let allows = |rule: &&PolicyRule| {
            rule.verbs.iter().any(|verb| verb == "*" || verbs.contains(&verb.as_str()))
                && (rule.resource_names.is_empty()
                    || target.name.is_empty()
                    || rule.resource_names.contains(&target.name))
        };
        let grants = self.grants.get_or_init(|| self.read_grants()).iter();
        let rights = grants
            .filter(|grant| grant.namespace.is_empty() || grant.namespace == target.namespace)
            .filter_map(|Grant { workload, rules, .. }| {
                let Some(rules) = rules else {
                    return Some(Right { workload, is_explicit: false });
                };
                let named =
                    rules.iter().filter(allows).filter_map(|rule| rule.names(&target.resource));
                Some(Right { workload, is_explicit: named.max()? })
            });
        rights.min_by_key(|right| (!right.is_explicit, right.workload))
    }

    fn read_grants(&self) -> Vec<Grant> {
        let is_installed = |object: &&Object<'_>| object.is_installed();
        let mut grants = Vec::new();
        for object in BINDINGS.iter().flat_map(|resource| self.all(resource)).filter(is_installed) {
            let binding: Binding = object.view();
            let namespace = &object.id.namespace;
            let mut workloads = self.pods().filter(is_installed);
            if let Some(workload) =
                workloads.find(|workload| object.is_partial || binding.covers(namespace, workload))
            {
                let rules =
                    if object.is_partial { None } else { self.rules_of(&binding.role(namespace)) };
                let workload = workload.stable_id();
                grants.push(Grant { workload, namespace: namespace.clone(), rules });
            }
        }
        grants
    }

    fn rules_of(&self, role: &ObjectRef) -> Option<Vec<PolicyRule>> {
        let Role { mut rules, aggregation_rule } = match self.get(role) {
            Lookup::Found(role) => role.view(),
            Lookup::Absent => return Some(Vec::new()),
            Lookup::Unknown => return None,
        };
        for selector in &aggregation_rule.cluster_role_selectors {
            let parts = self.all(CLUSTER_ROLES).filter(|part| selector.matches(&part.labels()));
            rules.extend(parts.flat_map(|part| part.view::<Role>().rules));
        }
        Some(rules)
    }
}
