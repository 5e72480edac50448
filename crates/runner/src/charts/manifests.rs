//! What a rendered chart needs of other projects.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;
use shakedown_model::pattern::regex;
use shakedown_model::views::{AnyObject, view};
use shakedown_model::yaml;

use super::crds::Crd;

const CRD_KIND: &str = "CustomResourceDefinition";

/// The YAML documents of one rendering. Few are ever parsed, since a chart may have megabytes of them.
#[derive(Debug, Default, Hash)]
pub(super) struct Manifests {
    documents: Vec<String>,
    /// Of the whole text, which has the schemas that `documents` lacks.
    digest: u64,
}

impl Manifests {
    pub fn add(&mut self, file: &str) {
        self.digest = BuildHasherDefault::<DefaultHasher>::new().hash_one((self.digest, file));
        self.documents.extend(regex(r"(?m)^---").split(file).map(without_schema).map(String::from));
    }

    /// The well-known CRDs that the chart installs itself.
    pub fn owned_crds(&self) -> BTreeSet<Crd> {
        let crds: Vec<_> = self.objects_with(CRD_KIND).collect();
        Crd::all()
            .filter(|crd| crds.iter().any(|object| is(object, CRD_KIND, &crd.name())))
            .collect()
    }

    /// The well-known CRDs that the chart has objects of, and does not install.
    pub fn foreign_crds(&self) -> BTreeSet<Crd> {
        let used: BTreeSet<_> = self.custom_resources().map(|(crd, _)| crd).collect();
        &used - &self.owned_crds()
    }

    /// The Secrets that the operators of `crds` would create in `namespace`, each with the keys that the chart refers to.
    pub fn operator_secrets(
        &self,
        crds: &BTreeSet<Crd>,
        namespace: &str,
    ) -> BTreeMap<String, BTreeSet<String>> {
        let mut secrets = BTreeMap::new();
        for (crd, object) in self.custom_resources().filter(|(crd, _)| crds.contains(crd)) {
            let own = view::<AnyObject>(&object).metadata.namespace;
            let is_here = own.is_empty() || own == namespace;
            let Some(name) = crd.secret_of(&object).filter(|_| is_here) else { continue };
            let users: Vec<_> = self.objects_with(name).collect();
            if !users.iter().any(|user| is(user, "Secret", name)) {
                let keys = users.iter().flat_map(|user| keys_of(name, user));
                secrets.insert(name.to_owned(), keys.map(String::from).collect());
            }
        }
        secrets
    }

    fn custom_resources(&self) -> impl Iterator<Item = (Crd, Value)> {
        let groups: BTreeSet<_> = Crd::all().map(|crd| format!("{}/v", crd.group())).collect();
        let likely = self
            .documents
            .iter()
            .filter(move |text| groups.iter().any(|group| text.contains(group)));
        likely.flat_map(|text| objects(text)).filter_map(|object| {
            let AnyObject { api_version, kind, .. } = view(&object);
            Some((Crd::serving(&api_version?, &kind?)?, object))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    /// How often `word` appears.
    pub fn count(&self, word: &str) -> usize {
        self.documents.iter().map(|text| text.matches(word).count()).sum()
    }

    pub fn objects_with(&self, word: &str) -> impl Iterator<Item = Value> {
        self.documents.iter().filter(move |text| text.contains(word)).flat_map(|text| objects(text))
    }
}

fn is(object: &Value, kind: &str, name: &str) -> bool {
    let object: AnyObject = view(object);
    object.kind.as_deref() == Some(kind) && object.metadata.name == name
}

/// Only the name of a CRD matters here, and its schema is slow to parse.
pub(super) fn without_schema(document: &str) -> &str {
    let head = document.split("\nspec:").next().unwrap_or_default();
    let is_enough = head.contains(&format!("\nkind: {CRD_KIND}")) && head.contains("\nmetadata:");
    if is_enough { head } else { document }
}

/// The object in a document, or the items of its list.
fn objects(document: &str) -> Vec<Value> {
    let object: Value = yaml::read_like_helm(document).unwrap_or_default();
    let items = object["items"].as_array().cloned();
    items.unwrap_or(vec![object]).into_iter().filter(Value::is_object).collect()
}

/// The keys of the Secret `name` that the variables and volumes in `value` select.
fn keys_of<'a>(name: &str, value: &'a Value) -> Vec<&'a str> {
    let mut keys = Vec::new();
    if value["name"] == name || value["secretName"] == name {
        let items = value["items"].as_array().into_iter().flatten();
        keys.extend(items.chain([value]).filter_map(|selector| selector["key"].as_str()));
    }
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    let children = fields.chain(value.as_array().into_iter().flatten());
    keys.extend(children.flat_map(|child| keys_of(name, child)));
    keys
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const MONITOR: &str = "{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor}";
    const CERTIFICATE: &str =
        "{apiVersion: cert-manager.io/v1, kind: Certificate, spec: {secretName: tls}}";

    fn manifests(documents: &[&str]) -> Manifests {
        let mut manifests = Manifests::default();
        manifests.add(&documents.join("\n---\n"));
        manifests
    }

    #[rstest]
    #[case::used(&[MONITOR, "{{ no YAML"], &["ServiceMonitor"])]
    #[case::in_a_list(&["{kind: List, items: [{apiVersion: keda.sh/v1alpha1, kind: ScaledJob}]}"], &["ScaledJob"])]
    #[case::only_mentioned(&["{kind: ConfigMap, data: {a: 'monitoring.coreos.com/v1'}}"], &[])]
    #[case::owned(&[MONITOR, "kind: CustomResourceDefinition\nmetadata:\n  name: servicemonitors.monitoring.coreos.com\nspec: {}"], &[])]
    #[case::owns_another(&[MONITOR, "{kind: CustomResourceDefinition, metadata: {name: probes.monitoring.coreos.com}}"], &["ServiceMonitor"])]
    fn foreign_crds(#[case] documents: &[&str], #[case] expected: &[&str]) {
        let crds = manifests(documents).foreign_crds();
        assert_eq!(crds.iter().map(|crd| crd.kind).collect::<Vec<_>>(), expected);
    }

    #[rstest]
    #[case::variable("{env: [{valueFrom: {secretKeyRef: {name: tls, key: a}}}]}", Some("a"))]
    #[case::volume("{secret: {secretName: tls, items: [{key: a}, {key: b}]}}", Some("a b"))]
    #[case::the_charts_own("{kind: Secret, metadata: {name: tls}}", None)]
    fn operator_secrets(#[case] other: &str, #[case] keys: Option<&str>) {
        let manifests = manifests(&[CERTIFICATE, other]);
        let mut secrets = manifests.operator_secrets(&manifests.foreign_crds(), "shop");
        let found =
            secrets.remove("tls").map(|keys| keys.into_iter().collect::<Vec<_>>().join(" "));
        assert_eq!(found.as_deref(), keys);
    }
}
