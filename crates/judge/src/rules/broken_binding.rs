//! The server accepts a binding whose role or ServiceAccount does not exist, and it then grants nothing.

use shakedown_model::object::ObjectRef;

use super::{Check, Level, Rule, Violation};
use crate::objects::{BINDINGS, Binding, Lookup, Object, Objects, ROLES};

pub const RULE: Rule = Rule {
    id: "broken-binding",
    level: Some(Level::Finding),
    causes: &[
        (ROLE, "A binding gives a workload a role that does not exist."),
        (
            SUBJECT,
            "A binding names a ServiceAccount that does not exist, and leaves out the one that a workload runs as.",
        ),
    ],
    check: Check::Objects("every binding's role and ServiceAccounts exist", check),
};

const ROLE: &str = "missing-role";
const SUBJECT: &str = "missing-subject";

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let mut found = Vec::new();
    for object in BINDINGS.iter().flat_map(|resource| objects.own(resource)) {
        let binding: Binding = object.view();
        found.extend(missing_role(objects, object, &binding));
        let accounts = binding.accounts(&object.id.namespace);
        found.extend(accounts.filter_map(|account| missing_subject(objects, object, &account)));
    }
    found
}

/// The subject's bindings, each with its namespace.
fn bindings<'set>(objects: &'set Objects<'_>) -> impl Iterator<Item = (&'set str, Binding)> {
    let all = BINDINGS.iter().flat_map(|resource| objects.own(resource));
    all.map(|object| (object.id.namespace.as_str(), object.view()))
}

/// A platform has roles of its own, so a name that is unlike the subject's is not reported.
fn missing_role(
    objects: &Objects<'_>,
    object: &Object<'_>,
    binding: &Binding,
) -> Option<Violation> {
    let role = binding.role(&object.id.namespace);
    let mut own_roles = ROLES.iter().flat_map(|resource| objects.own(resource));
    let namesake = own_roles.find(|own| own.id.name == role.name);
    if !objects.lacks(&role) || namesake.is_none() && !objects.is_meant_as_own(&role) {
        return None;
    }
    let hint = namesake.map(|own| format!(" There is only {}.", own.id)).unwrap_or_default();
    let message =
        format!("grants the {} {}, which does not exist.{hint}", binding.role_ref.kind, role.name);
    let is_unused = |own: &Object<'_>| {
        bindings(objects).all(|(namespace, other)| other.role(namespace) != own.id)
    };
    let has_no_role = |workload: &Object<'_>| {
        let mut own =
            bindings(objects).filter(|(namespace, other)| other.covers(namespace, workload));
        own.all(|(namespace, other)| objects.lacks(&other.role(namespace)))
    };
    let mut users =
        objects.workloads().filter(|workload| binding.covers(&object.id.namespace, workload));
    // A role that nothing binds shows that the name is wrong, and that the role is not just turned off.
    let is_misnamed = users.any(|workload| {
        namesake.is_some() || has_no_role(workload) && objects.own(&role.resource).any(is_unused)
    });
    let doubt = if is_misnamed {
        objects.doubt([role])
    } else {
        Some("The role may be turned off, and not needed.".into())
    };
    let fix = "Give `roleRef` the kind and the name of the role, and create both under the same condition.";
    Some(object.violation(ROLE, "", &message, fix).unless(doubt))
}

fn missing_subject(
    objects: &Objects<'_>,
    object: &Object<'_>,
    account: &ObjectRef,
) -> Option<Violation> {
    // Users bring an account that a workload runs as, and a controller creates each `default`.
    let is_expected =
        account.name == "default" || objects.pods().any(|pod| pod.account() == *account);
    if is_expected || !objects.lacks(account) {
        return None;
    }
    let binding: Binding = object.view();
    let role = binding.role(&object.id.namespace);
    let is_bound = |workload: &Object<'_>, role: Option<&ObjectRef>| {
        bindings(objects).any(|(namespace, other)| {
            other.covers(namespace, workload)
                && role.is_none_or(|role| *role == other.role(namespace))
        })
    };
    let mut neighbours =
        objects.workloads().filter(|workload| workload.id.namespace == account.namespace);
    let user = objects.workloads().find(|workload| workload.account().name == account.name);
    let is_absent = |account| matches!(objects.get(&account), Lookup::Absent);
    let workload = match user {
        Some(workload) if is_bound(workload, Some(&role)) => return None,
        Some(workload) => workload,
        // A binding for a component that is turned off does no harm.
        None if objects.is_meant_as_own(account)
            && binding.accounts(&object.id.namespace).all(is_absent)
            && !objects.workloads().any(|workload| is_bound(workload, None)) =>
        {
            neighbours.next()?
        }
        None => return None,
    };
    let used = workload.account();
    let message = format!(
        "binds the ServiceAccount {} in {}, which does not exist. {} runs as {} in its own namespace, and does not get the role.",
        account.name, account.namespace, workload.id, used.name
    );
    let doubt = if user.is_some() || neighbours.all(|other| other.account() == used) {
        objects.doubt([object.id.clone()])
    } else {
        Some("The binding may be for a component that is turned off.".into())
    };
    let fix = "Give the subject the name and the namespace of the workload's ServiceAccount. In a chart, that namespace is `{{ .Release.Namespace }}`.";
    Some(object.violation(SUBJECT, &account.name, &message, fix).unless(doubt))
}
