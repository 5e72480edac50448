//! Gets the server to trust the stand-in for a Service, with as few changes to a `caBundle` as can be.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};
use shakedown_tls::{Authority, Identity};

use super::object::{core_path, is_served, list, meta, text};
use super::progress::Reconciling;
use super::state::Simulation;
use crate::items;

/// The field manager under which an empty bundle is filled.
const INJECTOR: &str = "shakedown-injector";
const BUNDLE: &str = "caBundle";

fn addition() -> Result<Vec<u8>> {
    Ok(format!("\n{}", Authority::shared()?.certificate_pem()).into())
}

/// The bundle that the subject wrote, if ours has been added to this one.
pub fn without_our_authority(bundle: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(bundle).ok()?;
    Some(BASE64_STANDARD.encode(bytes.strip_suffix(&*addition().ok()?)?))
}

#[derive(Default)]
pub(super) struct Trust {
    /// By host name, the subject's own certificate that the stand-in presents, and the bundle that vouches for it.
    adopted: BTreeMap<String, (Identity, Vec<u8>)>,
    /// The hosts for which the server expects a certificate of ours.
    ours: BTreeSet<String>,
    /// For each object that no Pod could change, how many accounts there were when that was asked.
    uninjected: BTreeMap<String, usize>,
    /// Each bundle that we have added to, and what the subject had written. Both are in base64.
    extended: BTreeMap<String, String>,
}

enum Step {
    None,
    /// What is to be done depends on a Pod that has yet to start.
    Later,
    Fill(Vec<u8>),
    Extend(Vec<u8>),
}

impl Simulation {
    /// What the stand-in for `host` presents.
    pub(super) fn identity_for(&self, host: &str) -> Result<Identity> {
        let adopted = self.memory.lock().trust.adopted.get(host).map(|it| it.0.clone());
        adopted.map_or_else(|| Authority::shared()?.server(&[host]), Ok)
    }

    pub(super) fn extended_bundles(&self) -> BTreeMap<String, String> {
        self.memory.lock().trust.extended.clone()
    }

    /// Sees to each bundle of `object` that goes with a Service.
    pub(super) async fn tend_bundles(&self, path: &str, object: &Value) -> Result<Reconciling> {
        let hooks =
            (0..items(&object["webhooks"]).len()).map(|it| format!("/webhooks/{it}/clientConfig"));
        let others = ["/spec", "/spec/conversion/webhook/clientConfig"].map(String::from);
        let (mut filled, mut extended) = (object.clone(), object.clone());
        let mut progress = Reconciling::Done;
        for place in hooks.chain(others) {
            let is_checked =
                |it: &&Value| it["service"].is_object() && it["insecureSkipTLSVerify"] != true;
            let Some(config) = object.pointer(&place).filter(is_checked) else { continue };
            let (copy, bundle) = match self.step_for(config, path, object).await? {
                Step::None => continue,
                Step::Later => {
                    progress = Reconciling::Blocked;
                    continue;
                }
                Step::Fill(bundle) => (&mut filled, bundle),
                Step::Extend(bundle) => (&mut extended, bundle),
            };
            if let Some(config) = copy.pointer_mut(&place) {
                config[BUNDLE] = BASE64_STANDARD.encode(bundle).into();
            }
        }
        let changed = if filled != *object { &filled } else { &extended };
        if changed == object {
            return Ok(progress);
        }
        let as_injector = format!("{path}?fieldManager={INJECTOR}");
        let (status, written) = self.api.send(Method::PUT, &as_injector, Some(changed)).await?;
        if status.is_success() && filled == *object {
            // The field stays the subject's, or its next server-side apply would meet a conflict.
            let owners = &object["metadata"]["managedFields"];
            let metadata = json!({"uid": meta(&written, "uid"), "managedFields": owners});
            self.api.send(Method::PATCH, path, Some(&json!({"metadata": metadata}))).await?;
        }
        let is_worth_a_look = status.is_success() || status == http::StatusCode::CONFLICT;
        Ok(if is_worth_a_look { Reconciling::UnderWay } else { progress })
    }

    async fn step_for(&self, config: &Value, path: &str, object: &Value) -> Result<Step> {
        let [namespace, name] = ["namespace", "name"].map(|key| text(&config["service"][key]));
        let (host, written) = (format!("{name}.{namespace}.svc"), text(&config[BUNDLE]));
        let bundle = BASE64_STANDARD.decode(written)?;
        let adopted = self.memory.lock().trust.adopted.get(&host).map(|it| it.1.clone());
        let needed = [adopted.clone().unwrap_or_default(), addition()?].concat();
        if bundle.is_empty() && adopted.is_none() {
            // With no bundle the server trusts us already.
            self.memory.lock().trust.ours.insert(host);
            return Ok(if self.has_injector(path, object).await? {
                Step::Fill(needed)
            } else {
                Step::Later
            });
        }
        if bundle.is_empty() {
            return Ok(Step::Fill(needed));
        }
        if without_our_authority(written).is_some()
            || self.leads_to_played_pod(namespace, name).await?
            || self.adopt(namespace, &host, &bundle).await?
        {
            return Ok(Step::None);
        }
        // Its Secret may come with its Pod. The server refuses a placeholder even while there is no Pod.
        if shakedown_tls::has_certificate(&bundle) && !is_served(&self.api, namespace, name).await?
        {
            return Ok(Step::Later);
        }
        self.memory.lock().trust.ours.extend(adopted.is_none().then_some(host));
        let extended = [bundle, needed].concat();
        self.memory.lock().trust.extended.insert(BASE64_STANDARD.encode(&extended), written.into());
        Ok(Step::Extend(extended))
    }

    /// Whether an injector is asked to fill its bundles, or a Pod has started that could.
    async fn has_injector(&self, path: &str, object: &Value) -> Result<bool> {
        let mut annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
        if annotations.any(|(key, _)| key.contains("/inject-ca")) {
            return Ok(true);
        }
        let ["", "apis", group, _, resource, name] = Vec::from_iter(path.split('/'))[..] else {
            return Ok(false);
        };
        let accounts = self.memory.lock().accounts.count();
        if self.memory.lock().trust.uninjected.get(path) == Some(&accounts) {
            return Ok(false);
        }
        let has_one = self.someone_may_change((group, resource), name).await?;
        self.memory.lock().trust.uninjected.extend((!has_one).then(|| (path.into(), accounts)));
        Ok(has_one)
    }

    /// Looks in the Secrets of `namespace` for the certificate that the real Pod would present.
    async fn adopt(&self, namespace: &str, host: &str, bundle: &[u8]) -> Result<bool> {
        if self.memory.lock().trust.ours.contains(host) {
            return Ok(false);
        }
        let path =
            core_path("secrets", namespace, "") + "?fieldSelector=type!%3Dhelm.sh/release.v1";
        for secret in list(&self.api, &path).await? {
            let values = secret["data"].as_object().into_iter().flat_map(|it| it.values());
            let texts = Vec::from_iter(
                values.flat_map(|it| BASE64_STANDARD.decode(text(it))).flat_map(String::from_utf8),
            );
            let with =
                |mark: &'static str| texts.iter().filter(move |it| it.contains(mark)).cloned();
            let mut pairs = with("CERTIFICATE-----").flat_map(|certificate_pem| {
                with("PRIVATE KEY-----").map(move |key_pem| Identity {
                    certificate_pem: certificate_pem.clone(),
                    key_pem,
                })
            });
            if let Some(identity) = pairs.find(|it| it.is_trusted(bundle, host)) {
                self.memory.lock().trust.adopted.insert(host.into(), (identity, bundle.into()));
                return Ok(true);
            }
        }
        Ok(false)
    }
}
