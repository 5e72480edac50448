//! Gets the server to trust the simulated backend of a Service, with as few changes to a `caBundle` as possible.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use shakedown_model::ca_bundle::UnverifiedBundle;
use shakedown_model::object::ObjectRef;
use shakedown_tls::{Authority, Identity, has_certificate};

use super::decide::webhooks::{self, Edit};
use super::decide::{Progress, startup};
use super::play::Players;
use super::rbac::{GroupResource, Rbac};
use crate::Api;
use crate::fetch::{self, core_path};
use crate::views::{Data, Metadata, ObjectReference, SECRETS};

/// The field manager under which an empty bundle is filled.
const INJECTOR: &str = "shakedown-injector";

fn our_authority() -> Result<Vec<u8>> {
    Ok(format!("\n{}", Authority::shared()?.certificate_pem()).into())
}

/// The bundle that the subject wrote, if our CA has been appended to `bundle`.
pub fn without_our_authority(bundle: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(bundle).ok()?;
    Some(BASE64_STANDARD.encode(bytes.strip_suffix(&*our_authority().ok()?)?))
}

/// The group, the resource and the name in the path of a cluster-scoped object.
fn object_at(path: &str) -> Option<(GroupResource<'_>, &str)> {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["", "apis", group, _, resource, name] => Some(((group, resource), name)),
        _ => None,
    }
}

pub struct Trust {
    api: Api,
    rbac: Arc<Rbac>,
    players: Arc<Players>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By host name, the subject's own certificate that the backend presents, and the bundle that trusts it.
    adopted: BTreeMap<String, (Identity, Vec<u8>)>,
    /// The hosts for which the server expects a certificate from our CA.
    ours: BTreeSet<String>,
    /// For each object that no Pod could change, how many accounts there were when that was checked.
    uninjected: BTreeMap<String, usize>,
    /// Each bundle that has been extended, and what the subject had written. Both are in base64.
    extended: BTreeMap<String, String>,
    /// The paths of the objects in which the subject has written a bundle.
    with_bundles: BTreeSet<String>,
}

impl Trust {
    pub fn new(api: Api, rbac: Arc<Rbac>, players: Arc<Players>) -> Self {
        Self { api, rbac, players, state: Mutex::default() }
    }

    /// The certificate that the backend for `host` presents.
    pub fn identity_for(&self, host: &str) -> Result<Identity> {
        let adopted = self.state.lock().adopted.get(host).map(|(identity, _)| identity.clone());
        adopted.map_or_else(|| Authority::shared()?.server(&[host]), Ok)
    }

    pub fn extended_bundles(&self) -> BTreeMap<String, String> {
        self.state.lock().extended.clone()
    }

    /// Updates each bundle of `object` that belongs to a Service.
    pub async fn reconcile(&self, path: &str, object: &Value) -> Result<Progress> {
        let metadata = Metadata::of(object);
        let mut edits = Vec::new();
        for (pointer, service, bundle) in webhooks::client_configs(object) {
            edits.push((pointer, self.edit_for(&service, &bundle, path, &metadata).await?));
        }
        let is_blocked = edits.iter().any(|(_, edit)| *edit == Edit::Later);
        let progress = if is_blocked { Progress::Blocked } else { Progress::Done };
        let Some((edited, is_extended)) = webhooks::apply(object, &edits) else {
            return Ok(progress);
        };
        let as_injector = format!("{path}?fieldManager={INJECTOR}");
        let (status, written) = self.api.send(Method::PUT, &as_injector, Some(&edited)).await?;
        if status.is_success() && is_extended {
            // The subject keeps the field, or its next server-side apply would conflict.
            let managers = &object["metadata"]["managedFields"];
            let metadata = json!({"uid": Metadata::of(&written).uid, "managedFields": managers});
            self.api.send(Method::PATCH, path, Some(&json!({"metadata": metadata}))).await?;
        }
        let has_changed = status.is_success() || status == StatusCode::CONFLICT;
        Ok(if has_changed { Progress::UnderWay } else { progress })
    }

    async fn edit_for(
        &self,
        service: &ObjectReference,
        written: &str,
        path: &str,
        metadata: &Metadata,
    ) -> Result<Edit> {
        let ObjectReference { namespace, name, .. } = service;
        let host = format!("{name}.{namespace}.svc");
        let bundle = BASE64_STANDARD.decode(written)?;
        let adopted = self.state.lock().adopted.get(&host).map(|(_, bundle)| bundle.clone());
        let needed = [adopted.clone().unwrap_or_default(), our_authority()?].concat();
        if bundle.is_empty() {
            if adopted.is_none() {
                // With no bundle, the server already trusts our CA.
                self.state.lock().ours.insert(host);
            }
            let can_fill = adopted.is_some() || self.has_injector(path, metadata).await?;
            return Ok(if can_fill { Edit::Fill(needed) } else { Edit::Later });
        }
        if without_our_authority(written).is_some() {
            return Ok(Edit::Keep);
        }
        self.state.lock().with_bundles.insert(path.into());
        if self.players.is_behind_service(namespace, name).await?
            || self.adopt(namespace, &host, &bundle).await?
        {
            return Ok(Edit::Keep);
        }
        // The Secret may come with the Pod. But the server rejects a placeholder even while there is no Pod.
        if has_certificate(&bundle) && !fetch::is_served(&self.api, namespace, name).await? {
            return Ok(Edit::Later);
        }
        let state = &mut *self.state.lock();
        if adopted.is_none() {
            state.ours.insert(host);
        }
        let extended = [bundle, needed].concat();
        state.extended.insert(BASE64_STANDARD.encode(&extended), written.into());
        Ok(Edit::Extend(extended))
    }

    /// The subject's bundles that verify no certificate of a simulated backend, and that nothing could replace.
    pub async fn unverified_bundles(&self) -> Result<Vec<UnverifiedBundle>> {
        let mut unverified = Vec::new();
        let paths = self.state.lock().with_bundles.clone();
        for path in &paths {
            let Some(object) = self.api.get(path).await? else { continue };
            let Some(((group, resource), name)) = object_at(path) else { continue };
            if self.has_injector(path, &Metadata::of(&object)).await?
                || self.rbac.could_change(resource, name)
            {
                continue;
            }
            let object_ref = ObjectRef::new(&format!("{resource}.{group}"), "", name);
            for (_, service, written) in webhooks::client_configs(&object) {
                let found = self.examine(&object_ref, &service, written).await?;
                unverified.extend(found.filter(|found| !unverified.contains(found)));
            }
        }
        Ok(unverified)
    }

    async fn examine(
        &self,
        object: &ObjectRef,
        ObjectReference { namespace, name, .. }: &ObjectReference,
        written: String,
    ) -> Result<Option<UnverifiedBundle>> {
        let own = self.state.lock().extended.get(&written).cloned();
        let own = own.or_else(|| without_our_authority(&written)).unwrap_or(written);
        let bundle = BASE64_STANDARD.decode(own)?;
        let service = fetch::service(&self.api, namespace, name).await?;
        let mut pods = fetch::pods(&self.api, namespace).await?;
        pods.retain(|pod| pod.is_ready() && service.selects(pod));
        if bundle.is_empty()
            || pods.is_empty()
            || self.players.is_behind_service(namespace, name).await?
        {
            return Ok(None);
        }
        let host = format!("{name}.{namespace}.svc");
        let secrets = self.secrets(namespace).await?;
        let mounted: Vec<_> = pods.iter().flat_map(startup::mounted_secrets).collect();
        let found = webhooks::bundle_problem(&bundle, &host, &secrets, &mounted);
        let object = object.clone();
        Ok(found.map(|(problem, secret)| UnverifiedBundle { object, host, problem, secret }))
    }

    async fn secrets(&self, namespace: &str) -> Result<Vec<Data>> {
        let path = core_path(SECRETS, namespace, "") + "?fieldSelector=type!%3Dhelm.sh/release.v1";
        fetch::list(&self.api, &path).await
    }

    /// Whether an object asks a CA injector to fill its bundles, or a Pod has started that could.
    async fn has_injector(&self, path: &str, metadata: &Metadata) -> Result<bool> {
        if metadata.annotations.keys().any(|key| key.contains("/inject-ca")) {
            return Ok(true);
        }
        let Some((resource, name)) = object_at(path) else { return Ok(false) };
        let accounts = self.rbac.account_count();
        if self.state.lock().uninjected.get(path) == Some(&accounts) {
            return Ok(false);
        }
        let has_injector = self.rbac.anyone_may_change(resource, name).await?;
        if !has_injector {
            self.state.lock().uninjected.insert(path.into(), accounts);
        }
        Ok(has_injector)
    }

    /// Searches the Secrets of `namespace` for the certificate that the real Pod would present.
    async fn adopt(&self, namespace: &str, host: &str, bundle: &[u8]) -> Result<bool> {
        if self.state.lock().ours.contains(host) {
            return Ok(false);
        }
        for secret in self.secrets(namespace).await? {
            if let Some(identity) = webhooks::trusted_identity(&secret, bundle, host) {
                self.state.lock().adopted.insert(host.into(), (identity, bundle.into()));
                return Ok(true);
            }
        }
        Ok(false)
    }
}
