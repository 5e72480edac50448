//! What a cluster does by itself after a write, and which requests could observe that it is not done.

use shakedown_model::journal::{ApiRequest, CRDS, WORKLOADS};
use shakedown_model::object::ObjectRef;

use super::Call;

/// Something that the cluster does by itself after a write, for the object of this name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reaction {
    ServeCrd(String),
    AddServiceAccount(String),
    RemoveNamespace(String),
    /// Admission loads every change to its policies.
    LoadPolicies,
    /// All that controllers and simulated Pods do for `RESOURCE/NAMESPACE/NAME`.
    Reconcile(String),
}

/// The ways in which the subject has made other requests depend on its Pods.
#[derive(Clone, Copy, Default)]
pub struct Dependents {
    /// A webhook or a quota takes part in admission.
    admission: bool,
    /// An aggregated API server takes part in discovery.
    discovery: bool,
}

impl Dependents {
    pub fn note(&mut self, request: &ApiRequest) {
        self.admission |= affects_admission(&request.resource);
        self.discovery |= request.resource == "apiservices";
    }
}

fn affects_admission(resource: &str) -> bool {
    resource.ends_with("webhookconfigurations") || resource == "resourcequotas"
}

impl Reaction {
    /// Whether `call` could get a different response if it ran before this reaction.
    /// `is_known` is whether the subject has written the object that `call` names.
    pub(super) fn matters_to(&self, call: &Call, dependents: Dependents, is_known: bool) -> bool {
        let request = &call.request;
        let covers = |name: &str| request.name.is_empty() || request.name == name;
        let passes_admission = request.is_write() || request.dry_run;
        match self {
            // A series of new CRDs is awaited once, at its end.
            Self::ServeCrd(name) => request.resource != CRDS || covers(name),
            Self::AddServiceAccount(_) => true,
            Self::LoadPolicies => passes_admission && !crate::policies::is_policy_request(request),
            // A real namespace lingers for seconds, in which its objects can still be read and deleted.
            Self::RemoveNamespace(_) | Self::Reconcile(_) if request.verb == "delete" => false,
            Self::RemoveNamespace(name) if request.resource == "namespaces" => covers(name),
            Self::RemoveNamespace(name) => {
                request.namespace == *name
                    && (request.verb == "create" || request.detail.is_server_side_apply)
            }
            Self::Reconcile(target) => {
                let target = ObjectRef::from_target(target);
                let is_for_target = request.resource == target.resource && covers(&target.name);
                match target.plural() {
                    "jobs" if request.resource == "jobs" => false,
                    CRDS => request.resource != CRDS || is_for_target,
                    "certificatesigningrequests" => is_for_target,
                    "clusterroles" => is_for_target || depends_on_rbac(call),
                    "secrets" => {
                        is_for_target
                            || request.resource == "serviceaccounts"
                            || observes_pods(request, dependents, is_known)
                    }
                    _ => is_for_target || observes_pods(request, dependents, is_known),
                }
            }
        }
    }
}

/// Whether this write starts a [`Reaction::Reconcile`].
pub fn is_reconciled(call: &Call) -> bool {
    let request = &call.request;
    let is_deletion = request.verb == "delete";
    match &*request.resource {
        _ if request.is_custom() => false,
        CRDS => {
            is_deletion || call.mentions("caBundle") || call.mentions("conversionReviewVersions")
        }
        "services" => is_deletion || request.detail.may_linger,
        "apiservices"
        | "certificatesigningrequests"
        | "persistentvolumeclaims"
        | "pods"
        | "resourcequotas" => true,
        resource => {
            WORKLOADS.contains(&resource)
                || resource.ends_with("webhookconfigurations")
                || request.detail.is_filled_in_later
        }
    }
}

fn depends_on_rbac(call: &Call) -> bool {
    !call.is_administrator
        || call.request.is_review()
        || call.head.headers.contains_key("impersonate-user")
}

fn observes_pods(request: &ApiRequest, dependents: Dependents, is_known: bool) -> bool {
    let passes_admission = request.is_write() || request.dry_run;
    match &*request.resource {
        "" => dependents.discovery,
        _ if request.is_custom() || !request.subresource.is_empty() => true,
        resource if passes_admission && (dependents.admission || affects_admission(resource)) => {
            true
        }
        // An apply reads and then creates each object, which reveals nothing about the others.
        resource if WORKLOADS.contains(&resource) || resource == "services" => {
            is_known || request.name.is_empty() || request.verb == "watch"
        }
        "apiservices"
        | "events"
        | "persistentvolumeclaims"
        | "persistentvolumes"
        | "resourcequotas" => true,
        _ => request.is_on_workload(),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::tap::fake_call;

    #[rstest]
    #[case("DELETE /api/v1/namespaces/app/configmaps/a", false)]
    #[case("GET /api/v1/namespaces/app/configmaps/a", false)]
    #[case("GET /apis", false)]
    #[case("GET /api/v1/namespaces/other", false)]
    #[case("GET /api/v1/namespaces/app", true)]
    #[case("POST /api/v1/namespaces/app/configmaps", true)]
    fn a_deleted_namespace_is_gone_before(#[case] line: &str, #[case] is_gone: bool) {
        let reaction = Reaction::RemoveNamespace("app".into());
        assert_eq!(
            reaction.matters_to(&fake_call(line, ""), Dependents::default(), false),
            is_gone
        );
    }

    #[rstest]
    #[case("GET /apis/apps/v1/namespaces/a/deployments/web", false, true)]
    #[case("GET /apis/apps/v1/namespaces/a/deployments/other", false, false)]
    #[case("GET /api/v1/namespaces/a/pods", false, true)]
    #[case("GET /apis/example.io/v1/widgets", false, true)]
    #[case("GET /apis", false, false)]
    #[case("PUT /api/v1/namespaces/a/configmaps/b", false, false)]
    #[case("PUT /api/v1/namespaces/a/configmaps/b", true, true)]
    #[case("GET /api/v1/namespaces/a/configmaps/b", true, false)]
    fn a_workload_is_rolled_out_before(
        #[case] line: &str,
        #[case] admission: bool,
        #[case] is_out: bool,
    ) {
        let reaction = Reaction::Reconcile("deployments/a/web".into());
        let dependents = Dependents { admission, discovery: false };
        assert_eq!(reaction.matters_to(&fake_call(line, ""), dependents, false), is_out);
    }
}
