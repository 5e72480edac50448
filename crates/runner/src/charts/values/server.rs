//! Has the API server validate rendered objects, in strict dry runs.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use http::{Method, StatusCode};
use kube::Resource;
use kube::api::DynamicObject;
use kube::core::{GroupVersionKind, Status, TypeMeta};
use kube::discovery::{Discovery, Scope};
use serde::Deserialize;
use serde_json::Value;
use shakedown_cluster::{Api, ServedApis};
use shakedown_model::journal::is_custom_group;
use shakedown_values::{Kind, Problem};

use crate::charts::crds::Crd;

/// It always exists, and no validation depends on it.
const NAMESPACE: &str = "default";

pub(super) struct Server {
    api: Api,
    discovery: Discovery,
    pub version: String,
    /// For Helm's `.Capabilities.APIVersions`.
    pub api_versions: BTreeSet<String>,
}

impl Server {
    pub async fn new(api: &Api) -> Result<Self> {
        let ServedApis { discovery, version, mut api_versions } = ServedApis::read(api).await?;
        api_versions.extend(Crd::all().filter(|crd| crd.is_add_on()).flat_map(Crd::capabilities));
        Ok(Self { api: api.clone(), discovery, version, api_versions })
    }

    /// Why the server would reject `object`, which `file` has rendered. A custom kind that it does not serve passes.
    pub async fn objections(&self, file: &str, object: &Value) -> Result<Vec<Problem>> {
        let mut object = without_nulls(object);
        if object.as_object().is_none_or(|fields| fields.is_empty()) {
            return Ok(Vec::new());
        }
        let Ok(types) = TypeMeta::deserialize(&object) else {
            return Ok(vec![Problem::of_decoding(file, "an object has no apiVersion, or no kind")]);
        };
        let kind = GroupVersionKind::try_from(&types).ok();
        // We have dropped the schema of a CRD, which is slow to validate and does not depend on values.
        let kind = kind.filter(|kind| kind.group != "apiextensions.k8s.io");
        let Some(kind) = kind else { return Ok(Vec::new()) };
        let Some((resource, served)) = self.discovery.resolve_gvk(&kind) else {
            return Ok(self.removed_api(file, &kind).into_iter().collect());
        };
        if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
            metadata.retain(|key, value| key != "namespace" || !value.is_string());
        }
        let namespace = (served.scope == Scope::Namespaced).then_some(NAMESPACE);
        let collection = DynamicObject::url_path(&resource, namespace);
        let path = format!("{collection}?dryRun=All&fieldValidation=Strict");
        let (code, response) = self.api.send(Method::POST, &path, Some(&object)).await?;
        ensure!(code != StatusCode::UNAUTHORIZED, "POST {path} gave {code}");
        let status = Status::deserialize(response).unwrap_or_default();
        Ok(match code {
            // Admission plugins and webhooks respond with 400 too.
            StatusCode::BAD_REQUEST if status.message.contains("cannot be handled as") => {
                vec![Problem::of_decoding(file, &status.message)]
            }
            StatusCode::UNPROCESSABLE_ENTITY => {
                let causes = status.details.into_iter().flat_map(|details| details.causes);
                let problems = causes.filter_map(|cause| {
                    let message = format!("{}: {}: {}", types.kind, cause.field, cause.message);
                    Problem::of_validation(file, &cause.reason, &cause.field, &message)
                });
                problems.collect()
            }
            _ => Vec::new(),
        })
    }

    /// A kind that is gone altogether, such as PodSecurityPolicy, is kept for old clusters on purpose.
    fn removed_api(&self, file: &str, kind: &GroupVersionKind) -> Option<Problem> {
        let ending = format!("/{}", kind.kind);
        let served = self.api_versions.iter().rev().find_map(|api| api.strip_suffix(&ending))?;
        let message = format!(
            "Kubernetes {} serves {} in {served}, and not in {}.",
            self.version,
            kind.kind,
            kind.api_version()
        );
        let problem = Problem::new(Kind::RemovedApi, file, &kind.kind, &message);
        (!is_custom_group(&kind.group)).then_some(problem)
    }
}

/// Nothing is lost with an unknown field that has no value.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(_, value)| !value.is_null());
            fields.map(|(key, value)| (key.clone(), without_nulls(value))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        _ => value.clone(),
    }
}
