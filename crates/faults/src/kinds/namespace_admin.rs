//! The subject has the role `admin` in one namespace, and nothing else. The server's own RBAC decides.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use http::{HeaderValue, Method};
use indexmap::IndexMap;
use serde_json::json;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reply};
use shakedown_cluster::{Api, Capabilities, until};
use shakedown_judge::{Examination, Violation};
use shakedown_model::journal::{ApiRequest, Entry, Journal};

use crate::helm::releases;
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::{Context, Probe};

const CAUSE: &str = "beyond-namespace";
/// The name of the user, and of its RoleBinding.
const USER: &str = "namespace-admin";
const RBAC: &str = "rbac.authorization.k8s.io";
const IMPERSONATE: &str = "impersonate-user";
const ROLE_PROPAGATION: Duration = Duration::from_secs(30);
const FIX: &str = "Offer a value or a flag that omits this object, or uses a Role instead of a ClusterRole, for users whose administrator supplies it. Keep the default as it is, since an upgrade deletes an omitted object. For a custom resource, the administrator can aggregate its rights into `admin`.";

pub struct NamespaceAdmin;

#[async_trait]
impl FaultKind for NamespaceAdmin {
    type Settings = String;
    const NAME: &str = "namespace-admin";
    const NEEDS: Capabilities = Capabilities::CONTROLLERS;
    const HOW: &str = "This namespace exists, and the subject's requests are sent as a user who has the role `admin` there and nothing else. `check` takes the namespace of the Helm release, or else the first that the command writes to";
    const FIRES_WHEN: &str = "the server grants that role";
    const IS_CONDITION: bool = true;
    const CAUSES: &[(&str, &str)] =
        &[(CAUSE, "The install needs a permission that the administrator of its namespace lacks.")];

    fn describe(namespace: &String) -> String {
        format!("the subject is only the admin of the namespace {namespace}")
    }

    fn probes() -> Vec<Probe<String>> {
        let docs = (
            "changes an object, and you name this fault",
            "It has the role `admin` in its namespace, and nothing else",
        );
        vec![Probe::condition(Self::NAME, docs, own_namespace).only_when_named()]
    }

    async fn arm(namespace: &String, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let api = on.cluster.api();
        let may_create = |resource, namespace| {
            api.allows((USER, &[]), "create", ("", resource), (namespace, ""))
        };
        ensure!(
            !may_create("namespaces", "").await?,
            "it needs RBAC, which requires simulated Pods"
        );
        // The namespace may exist already.
        let object = json!({"metadata": {"name": namespace}});
        api.send(Method::POST, "/api/v1/namespaces", Some(&object)).await?;
        let bindings = format!("/apis/{RBAC}/v1/namespaces/{namespace}/rolebindings");
        let binding = json!({
            "metadata": {"name": USER},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "admin"},
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": USER}],
        });
        api.create(&bindings, &binding).await?;
        // A controller aggregates the role, from one part for each of these.
        let is_granted = || async {
            let may_view = api.allows((USER, &[]), "list", ("", "pods"), (namespace, ""));
            Ok(may_create("secrets", namespace).await? && may_view.await?)
        };
        until("the role `admin`", ROLE_PROPAGATION, is_granted).await?;
        let tenant = Arc::new(Tenant {
            api: api.clone(),
            namespace: namespace.clone(),
            binding: format!("{bindings}/{USER}"),
            journal: on.journal.clone(),
            control: on.control.into(),
            armed_at: on.journal.read(|entries| entries.iter().filter_map(Entry::api).count()),
        });
        on.tap.intercept(tenant.clone());
        on.journal.fired(Self::NAME, namespace, "in force");
        Ok(Box::new(tenant))
    }
}

fn own_namespace(context: &Context<'_>) -> Result<String, &'static str> {
    context.require_rbac()?;
    context.require("changes no object", ApiRequest::changed_an_object)?;
    let of_release = releases(context).ok().and_then(|mut releases| releases.pop());
    let writes =
        context.journal.iter().filter_map(Entry::api).filter(|request| request.changed_an_object());
    let mut written =
        writes.map(|write| write.namespace.clone()).filter(|namespace| !namespace.is_empty());
    Ok(of_release.map(|(namespace, _)| namespace).or(written.next()).unwrap_or("default".into()))
}

struct Tenant {
    api: Api,
    namespace: String,
    /// The path of the RoleBinding.
    binding: String,
    journal: Journal,
    control: Vec<Entry>,
    /// How many requests the setup has sent.
    armed_at: usize,
}

#[async_trait]
impl Interceptor for Tenant {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        // A client with an identity of its own keeps it.
        if !call.is_administrator || call.head.headers.contains_key(IMPERSONATE) {
            return next.run(call).await;
        }
        let mut call = call.clone();
        call.head.headers.insert(IMPERSONATE, HeaderValue::from_static(USER));
        next.run(&call).await
    }
}

#[async_trait]
impl Armed for Arc<Tenant> {
    async fn lift(&self) -> Result<()> {
        self.api.delete(&self.binding).await
    }

    async fn examine(&self, start: usize, has_passed: bool) -> Result<Option<Examination>> {
        let namespace = &self.namespace;
        let mut found =
            Examination::new(format!("the admin of {namespace} may do all that it needs"));
        let journal = self.journal.entries();
        let requests = || journal[start..].iter().filter_map(Entry::api);
        let forbidden = requests().filter(|request| request.status == 403);
        // A command may tolerate a forbidden request.
        if has_passed {
            let writes = forbidden.filter(|request| request.is_on_stored_object());
            found.notes.extend(writes.map(|write| {
                format!(
                    "The admin of {namespace} may not {} {}, and the command continued.",
                    write.verb,
                    write.label()
                )
            }));
            return Ok(Some(found));
        }
        let Some(last) = forbidden.clone().next_back() else { return Ok(Some(found)) };

        // The run has stopped at one rejection, so the control shows what else it would have written.
        let mut denied = IndexMap::new();
        let setup: Vec<_> = journal.iter().filter_map(Entry::api).take(self.armed_at).collect();
        for write in
            self.control.iter().filter_map(Entry::api).filter(|request| request.changed_an_object())
        {
            let is_of_setup =
                setup.iter().any(|early| early.is_write() && early.object() == write.object());
            let resource = (&*write.group, &*write.resource);
            let object = (&*write.namespace, &*write.name);
            if !is_of_setup && !self.api.allows((USER, &[]), &write.verb, resource, object).await? {
                denied.entry(write.label()).or_insert(write);
            }
        }
        // A Role that grants more than its author has is rejected only when it is sent.
        denied.entry(last.label()).or_insert(last);
        denied.sort_keys();
        for (label, request) in denied {
            let verb = if request.created() { "create" } else { &request.verb };
            let message = format!(
                "The admin of the namespace {namespace} may not {verb} {label}.\n{}",
                request.detail.refusal
            );
            found
                .violations
                .push(Violation::new(CAUSE, message.trim_end().into(), FIX).at(request));
        }
        Ok(Some(found))
    }
}
