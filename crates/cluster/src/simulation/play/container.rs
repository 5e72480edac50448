//! What a Pod gives its container: variables, files and an account.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};
use shakedown_tls::Authority;

use crate::simulation::object::{core_path, list, meta, selects, text};
use crate::{Api, items};

pub const ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The contents of files, by their paths or keys.
pub type Files = BTreeMap<String, Vec<u8>>;

/// The container of a Pod that is played.
pub struct Container<'a> {
    api: &'a Api,
    pod: &'a Value,
    pub spec: &'a Value,
}

impl<'a> Container<'a> {
    /// The one that kubectl would pick.
    pub fn of(api: &'a Api, pod: &'a Value) -> Self {
        let named = &pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"];
        let all = &pod["spec"]["containers"];
        Self { api, pod, spec: items(all).find(|it| it["name"] == *named).unwrap_or(&all[0]) }
    }

    /// A token of its ServiceAccount.
    pub async fn token(&self) -> Result<String> {
        let account = text(&self.pod["spec"]["serviceAccountName"]);
        let path = core_path("serviceaccounts", self.namespace(), account) + "/token";
        let request = json!({"spec": {"expirationSeconds": 86400}});
        let answer = self.api.checked(Method::POST, &path, Some(&request)).await?;
        Ok(text(&answer.context("its ServiceAccount has gone")?["status"]["token"]).into())
    }

    pub async fn variables(&self) -> Result<BTreeMap<String, String>> {
        let mut variables = BTreeMap::new();
        let as_text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        for source in items(&self.spec["envFrom"]) {
            let data = self.data(&source["secretRef"], &source["configMapRef"]).await?;
            let prefix = text(&source["prefix"]);
            variables.extend(
                data.into_iter()
                    .flatten()
                    .map(|(key, value)| (format!("{prefix}{key}"), as_text(&value))),
            );
        }
        for variable in items(&self.spec["env"]) {
            let from = &variable["valueFrom"];
            let (secret, config_map) = (&from["secretKeyRef"], &from["configMapKeyRef"]);
            let value = match secret["key"].as_str().or(config_map["key"].as_str()) {
                Some(key) => {
                    self.data(secret, config_map).await?.and_then(|it| Some(as_text(it.get(key)?)))
                }
                None if from.is_null() => Some(expand(text(&variable["value"]), &variables)),
                None => Some(self.field(from)),
            };
            variables.extend(value.map(|value| (text(&variable["name"]).into(), value)));
        }
        Ok(variables)
    }

    /// Where its volumes are mounted. One that starts empty is left out if the machine has a folder there.
    pub fn mount_points(&self) -> Vec<PathBuf> {
        let is_needed = |mount: &&Value| {
            sources(self.volume(mount)).next().is_some() || !mount_point(mount).exists()
        };
        let mut points =
            Vec::from_iter(items(&self.spec["volumeMounts"]).filter(is_needed).map(mount_point));
        points.sort();
        points
    }

    /// What its volumes hold now, by the paths at which it sees that.
    pub async fn files(&self) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let mut files = BTreeMap::new();
        for mount in
            items(&self.spec["volumeMounts"]).filter(|it| it["mountPath"] != ACCOUNT_FOLDER)
        {
            for source in sources(self.volume(mount)) {
                for (name, contents) in self.files_of(source).await? {
                    if let Ok(below) = Path::new(&name).strip_prefix(text(&mount["subPath"])) {
                        files.insert(
                            mount_point(mount).join(below).components().collect(),
                            contents,
                        );
                    }
                }
            }
        }
        Ok(files)
    }

    /// The number of a port, which may be given by its name.
    pub fn port(&self, port: &Value) -> Option<u16> {
        let named = items(&self.spec["ports"]).find(|it| it["name"] == *port);
        named.map_or(port, |it| &it["containerPort"]).as_u64()?.try_into().ok()
    }

    fn namespace(&self) -> &str {
        meta(self.pod, "namespace")
    }

    fn volume(&self, mount: &Value) -> &'a Value {
        items(&self.pod["spec"]["volumes"])
            .find(|it| it["name"] == mount["name"])
            .unwrap_or(&Value::Null)
    }

    async fn files_of(&self, source: &Value) -> Result<Files> {
        let (secret, config_map) = (&source["secret"], &source["configMap"]);
        let Some(data) = self.data(secret, config_map).await? else {
            let fields = items(&source["downwardAPI"]["items"]);
            return Ok(fields
                .map(|it| (text(&it["path"]).into(), self.field(it).into()))
                .collect());
        };
        let chosen = items(&secret["items"]).chain(items(&config_map["items"]));
        let chosen = Files::from_iter(chosen.filter_map(|it| {
            Some((text(&it["path"]).into(), data.get(text(&it["key"]))?.clone()))
        }));
        Ok(if chosen.is_empty() { data } else { chosen })
    }

    /// That of the one of these two references that is not null, if its object is there.
    async fn data(&self, secret: &Value, config_map: &Value) -> Result<Option<Files>> {
        let name = secret["secretName"].as_str().or(secret["name"].as_str());
        let (resource, name) = match (name, config_map["name"].as_str()) {
            (Some(name), _) => ("secrets", name),
            (_, Some(name)) => ("configmaps", name),
            _ => return Ok(None),
        };
        let Some(object) = self.api.get(&core_path(resource, self.namespace(), name)).await? else {
            return Ok(None);
        };
        let mut data = Files::new();
        for (key, is_encoded) in [("data", resource == "secrets"), ("binaryData", true)] {
            for (name, value) in object[key].as_object().into_iter().flatten() {
                let value = text(value);
                data.insert(
                    name.clone(),
                    if is_encoded { BASE64_STANDARD.decode(value)? } else { value.into() },
                );
            }
        }
        Ok(Some(data))
    }

    /// For each Secret that a simulated Pod was to make, a certificate for the Services of this one.
    pub async fn stand_in_files(&self) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let mut files = BTreeMap::new();
        for mount in items(&self.spec["volumeMounts"]) {
            let secret = &self.volume(mount)["secret"];
            if secret.is_null()
                || secret["optional"] == true
                || self.data(secret, &Value::Null).await?.is_some()
            {
                continue;
            }
            let services = list(self.api, &core_path("services", self.namespace(), "")).await?;
            let own = services.iter().filter(|it| selects(it, self.pod));
            let hosts = Vec::from_iter(
                own.map(|it| format!("{}.{}.svc", meta(it, "name"), self.namespace())),
            );
            let authority = Authority::shared()?;
            let identity = authority.server(&Vec::from_iter(hosts.iter().map(String::as_str)))?;
            let parts = [
                ("tls.crt", identity.certificate_pem),
                ("tls.key", identity.key_pem),
                ("ca.crt", authority.certificate_pem()),
            ];
            files.extend(parts.map(|(name, pem)| (mount_point(mount).join(name), pem.into())));
        }
        Ok(files)
    }

    /// What the downward API gives for `source`.
    fn field(&self, source: &Value) -> String {
        let path = text(&source["fieldRef"]["fieldPath"]);
        let (path, key) = path.trim_end_matches("']").split_once("['").unwrap_or((path, ""));
        let value = path
            .split('.')
            .chain([key])
            .filter(|it| !it.is_empty())
            .fold(self.pod, |it, key| &it[key]);
        match (path, value) {
            // A share of the node's resources, which programs read to size their pools.
            ("", _) if text(&source["resourceFieldRef"]["resource"]).ends_with("cpu") => "1".into(),
            ("", _) => (1 << 30).to_string(),
            // It listens on the run's loopback.
            ("status.podIP" | "status.podIPs" | "status.hostIP", _) => "127.0.0.1".into(),
            (_, Value::Object(map)) => {
                map.iter().map(|(key, value)| format!("{key}={value}\n")).collect()
            }
            _ => text(value).into(),
        }
    }
}

/// The parts of a volume that come from the cluster.
fn sources(volume: &Value) -> impl Iterator<Item = &Value> {
    let is_one = |it: &&Value| {
        ["secret", "configMap", "downwardAPI", "serviceAccountToken"]
            .iter()
            .any(|key| it[key].is_object())
    };
    items(&volume["projected"]["sources"]).chain([volume]).filter(is_one)
}

/// The server lets `..` through, and files are written by this path.
fn mount_point(mount: &Value) -> PathBuf {
    let parts = Path::new(text(&mount["mountPath"])).components();
    Path::new("/").join(PathBuf::from_iter(parts.filter(|it| matches!(it, Component::Normal(_)))))
}

/// Puts in each `$(NAME)` that is known, as a kubelet does.
pub fn expand(text: &str, variables: &BTreeMap<String, String>) -> String {
    let fill = |part: &str| {
        variables
            .iter()
            .fold(part.to_owned(), |it, (name, value)| it.replace(&format!("$({name})"), value))
    };
    Vec::from_iter(text.split("$$").map(fill)).join("$")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_variable_is_expanded() {
        let variables = [("A".into(), "1".into())].into();
        assert_eq!(expand("$(A) $(B) $$(A)", &variables), "1 $(B) $(A)");
    }

    #[test]
    fn no_mount_leads_out_of_the_pods_folder() {
        assert_eq!(mount_point(&json!({"mountPath": "../../etc/a"})), Path::new("/etc/a"));
    }
}
