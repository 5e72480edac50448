//! What a cluster does by itself after a write, and which requests could notice that it has not yet.

use shakedown_model::journal::{ApiRequest, CRDS, WORKLOADS};

use super::Call;

/// Something that the cluster does by itself after a write, for the object of this name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reaction {
    ServeCrd(String),
    AddServiceAccount(String),
    RemoveNamespace(String),
    /// Admission takes in every change to its policies.
    LoadPolicies,
    /// All that controllers and simulated Pods do for `RESOURCE/NAMESPACE/NAME`.
    Reconcile(String),
}

/// What the subject has set up through which other requests can depend on its Pods.
#[derive(Clone, Copy, Default)]
pub struct Dependents {
    /// A webhook or a quota judges writes.
    admission: bool,
    /// An aggregated server is a part of discovery.
    discovery: bool,
}

impl Dependents {
    pub fn note(&mut self, request: &ApiRequest) {
        self.admission |= judges_writes(&request.resource);
        self.discovery |= request.resource == "apiservices";
    }
}

fn judges_writes(resource: &str) -> bool {
    resource.ends_with("webhookconfigurations") || resource == "resourcequotas"
}

impl Reaction {
    /// Whether `call` could go otherwise for coming before it. `is_known` says whether the subject has written its object.
    pub(super) fn matters_to(&self, call: &Call, dependents: Dependents, is_known: bool) -> bool {
        let request = &call.request;
        let names = |name: &str| request.name.is_empty() || request.name == name;
        let is_judged = request.is_write() || request.dry_run;
        match self {
            // A run of new CRDs is waited for once, at its end.
            Self::ServeCrd(name) => request.resource != CRDS || names(name),
            Self::AddServiceAccount(_) => true,
            Self::LoadPolicies => is_judged && !crate::policies::is_about_them(request),
            // A real namespace lingers for seconds, in which its objects can still be read and deleted.
            Self::RemoveNamespace(_) | Self::Reconcile(_) if request.verb == "delete" => false,
            Self::RemoveNamespace(name) if request.resource == "namespaces" => names(name),
            Self::RemoveNamespace(name) => {
                request.namespace == *name
                    && (request.verb == "create" || request.detail.is_server_side_apply)
            }
            Self::Reconcile(target) => {
                let resource = target.split('/').next().unwrap_or_default();
                let is_about_it = request.resource == resource
                    && names(target.rsplit('/').next().unwrap_or_default());
                match resource {
                    "jobs" if request.resource == "jobs" => false,
                    CRDS => request.resource != CRDS || is_about_it,
                    "certificatesigningrequests" => is_about_it,
                    "clusterroles" => is_about_it || uses_rights(call),
                    "secrets" => {
                        is_about_it
                            || request.resource == "serviceaccounts"
                            || notices_pods(request, dependents, is_known)
                    }
                    _ => is_about_it || notices_pods(request, dependents, is_known),
                }
            }
        }
    }
}

fn uses_rights(call: &Call) -> bool {
    !call.is_administrator
        || call.request.is_review()
        || call.head.headers.contains_key("impersonate-user")
}

fn notices_pods(request: &ApiRequest, dependents: Dependents, is_known: bool) -> bool {
    let is_judged = request.is_write() || request.dry_run;
    match &*request.resource {
        "" => dependents.discovery,
        _ if request.is_custom() || !request.subresource.is_empty() => true,
        resource if is_judged && (dependents.admission || judges_writes(resource)) => true,
        // An apply reads and then makes each object, and that tells it nothing of the others.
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
    use crate::tap::made_up;

    #[rstest]
    #[case("DELETE /api/v1/namespaces/app/configmaps/a", false)]
    #[case("GET /api/v1/namespaces/app/configmaps/a", false)]
    #[case("GET /apis", false)]
    #[case("GET /api/v1/namespaces/other", false)]
    #[case("GET /api/v1/namespaces/app", true)]
    #[case("POST /api/v1/namespaces/app/configmaps", true)]
    fn a_deleted_namespace_is_gone_before(#[case] line: &str, #[case] is_gone: bool) {
        let reaction = Reaction::RemoveNamespace("app".into());
        assert_eq!(reaction.matters_to(&made_up(line, ""), Dependents::default(), false), is_gone);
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
        assert_eq!(reaction.matters_to(&made_up(line, ""), dependents, false), is_out);
    }
}
