//! What Helm has rendered, and what a comparison with the unchanged chart shows.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;
use shakedown_model::journal::written::pod_of;
use shakedown_model::object::ObjectRef;
use shakedown_model::views::{CLAIMS, CONFIG_MAPS, Pod, SECRETS, view};

use crate::candidates::{RENAMED, any_leaf};
use crate::problem::{Kind, Problem};
use crate::settings::{Origin, Settings, text};

const ACCOUNTS: &str = "serviceaccounts";
/// What a Pod refers to by name.
const POD_INPUTS: [&str; 4] = [ACCOUNTS, CLAIMS, CONFIG_MAPS, SECRETS];
const WORKLOADS: [&str; 6] =
    ["cronjobs", "daemonsets", "deployments", "jobs", "pods", "statefulsets"];
/// These work only in the namespace of their Pods.
const POD_COMPANIONS: [&str; 5] = [
    "horizontalpodautoscalers",
    "ingresses",
    "networkpolicies",
    "poddisruptionbudgets",
    "services",
];

pub trait Renderer {
    /// Renders the chart with `settings` on top of a base, which is the defaults or a values file.
    fn render(
        &mut self,
        base: usize,
        settings: &Settings,
    ) -> impl Future<Output = Result<Rendering>>;
}

#[derive(Default)]
pub struct Rendering {
    /// All values, as Helm has merged them. `None` if it failed.
    pub values: Option<Value>,
    /// The templates that yielded an object.
    pub templates: BTreeSet<String>,
    /// The objects that an install would create.
    pub manifests: Vec<Manifest>,
    pub problems: Vec<Problem>,
}

pub struct Manifest {
    /// The template's path in the chart.
    pub file: String,
    pub id: ObjectRef,
    pub object: Arc<Value>,
}

impl Rendering {
    /// Whether `file` yields objects, and the same ones as in `other`.
    pub(crate) fn agrees_with(&self, other: &Self, file: &str) -> bool {
        let [own, others] = [self, other].map(|rendering| {
            let manifests = rendering.manifests.iter().filter(|manifest| manifest.file == file);
            manifests.map(|manifest| &manifest.object).collect::<Vec<_>>()
        });
        !own.is_empty() && own == others
    }

    /// The names of the objects that a Pod could refer to.
    pub(crate) fn input_names(&self) -> BTreeSet<&str> {
        let ids = self.manifests.iter().map(|manifest| &manifest.id);
        ids.filter(|id| POD_INPUTS.contains(&id.plural())).map(|id| &*id.name).collect()
    }

    /// What has kept its name or namespace from `before`, though `settings` have changed those of the rest.
    pub(crate) fn left_behind(&self, before: &Self, settings: &Settings) -> Vec<Problem> {
        if !settings.has(Origin::Renamed) && !settings.has(Origin::Reference) {
            return Vec::new();
        }
        let mut problems = Vec::new();
        for workload in self.workloads() {
            for target in references(workload) {
                let Some(new) = self.successor(before, &target) else { continue };
                // The user would change a value that has the name too.
                let has_name = |path: &str, value: &Value| {
                    text(value).contains(&target.name) && !settings.0.contains_key(path)
                };
                let is_renamed = new.name != target.name;
                if is_renamed && before.values.iter().any(|all| any_leaf(all, "", &has_name)) {
                    continue;
                }
                let message =
                    format!("{} refers to {target}, and the chart creates {new}.", workload.id);
                problems.push(Problem::new(Kind::LeftBehind, &workload.file, "", &message));
            }
        }
        problems.extend(self.in_old_namespace(before, settings));
        problems
    }

    /// The object that has taken the place of `target`, if that is missing.
    fn successor(&self, before: &Self, target: &ObjectRef) -> Option<&ObjectRef> {
        if self.find(target).is_some() {
            return None;
        }
        let old = before.find(target);
        let mut alike = self.manifests.iter().filter(|new| new.id.resource == target.resource);
        let found = alike.find(|Manifest { file, id, .. }| {
            if id.name == target.name {
                id.namespace.starts_with(RENAMED) != target.namespace.starts_with(RENAMED)
            } else {
                old.is_some_and(|old| old.file == *file) && before.find(id).is_none()
            }
        });
        found.map(|manifest| &manifest.id)
    }

    fn in_old_namespace(&self, before: &Self, settings: &Settings) -> Option<Problem> {
        let paths = ["/namespaceOverride", "/global/namespaceOverride"];
        let (new, _) = paths.iter().find_map(|path| settings.0.get(*path))?;
        let moved = self.workloads().find(|workload| *new == workload.id.namespace)?;
        let old = before.workloads().find(|workload| workload.file == moved.file)?;
        let is_namespaced = |plural| {
            WORKLOADS.iter().chain(&POD_INPUTS).chain(&POD_COMPANIONS).any(|known| *known == plural)
        };
        let Manifest { file, id, .. } =
            self.manifests.iter().find(|Manifest { file, id, .. }| {
                id.namespace == old.id.namespace
                    && is_namespaced(id.plural())
                    && file.starts_with("templates/")
            })?;
        let message = format!("{id} does not move with {}.", moved.id);
        Some(Problem::new(Kind::FixedNamespace, file, "", &message))
    }

    fn workloads(&self) -> impl Iterator<Item = &Manifest> {
        self.manifests.iter().filter(|manifest| WORKLOADS.contains(&manifest.id.plural()))
    }

    fn find(&self, id: &ObjectRef) -> Option<&Manifest> {
        self.manifests.iter().find(|manifest| manifest.id == *id)
    }
}

/// The optional ones count too, since their data would be silently missing.
fn references(workload: &Manifest) -> Vec<ObjectRef> {
    let pod: Pod = view(pod_of(&workload.object));
    let volumes = pod.spec.volumes.iter();
    let volumes = volumes.flat_map(|volume| volume.projected.sources.iter().chain([volume]));
    let variables = pod.spec.all_containers().flat_map(|container| container.env_sources());
    let named = volumes.chain(variables).flat_map(|source| {
        [
            (SECRETS, &source.secret),
            (CONFIG_MAPS, &source.config_map),
            (CLAIMS, &source.persistent_volume_claim),
        ]
    });
    let named = named.filter_map(|(resource, to)| Some((resource, to.as_ref()?.name.as_ref()?)));
    let mut seen = HashSet::new();
    let all = named.chain([(ACCOUNTS, &pod.spec.service_account_name)]);
    all.filter(|target| seen.insert(*target))
        .map(|(resource, name)| ObjectRef::new(resource, &workload.id.namespace, name))
        .collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    /// A Pod that reads the ConfigMap `conf`, and one more object. Each is `NAMESPACE/NAME`.
    fn rendering(pod: &str, resource: &str, other: &str) -> Rendering {
        let manifest = |resource: &str, place: &str, object: Value| {
            let (namespace, name) = place.split_once('/').unwrap();
            let id = ObjectRef::new(resource, namespace, name);
            Manifest { file: format!("templates/{resource}"), id, object: object.into() }
        };
        let source = json!({"configMapRef": {"name": "conf", "optional": true}});
        let spec = json!({"spec": {"containers": [{"envFrom": [source]}]}});
        let manifests = vec![manifest("pods", pod, spec), manifest(resource, other, json!({}))];
        Rendering { manifests, ..Rendering::default() }
    }

    #[rstest]
    #[case::all_move("renamed-1/web", CONFIG_MAPS, "renamed-1/conf", "", &[])]
    #[case::renamed("ns/web", CONFIG_MAPS, "ns/other", "", &[Kind::LeftBehind])]
    #[case::named_in_a_value("ns/web", CONFIG_MAPS, "ns/other", "conf", &[])]
    #[case::left_to_the_user("ns/web", SECRETS, "ns/other", "", &[])]
    #[case::input_stays("renamed-1/web", CONFIG_MAPS, "ns/conf", "", &[Kind::LeftBehind, Kind::FixedNamespace])]
    #[case::service_stays("renamed-1/web", "services", "ns/web", "", &[Kind::FixedNamespace])]
    #[case::meant_for_elsewhere("renamed-1/web", "services", "kube-system/web", "", &[])]
    fn left_behind(
        #[case] pod: &str,
        #[case] resource: &str,
        #[case] other: &str,
        #[case] value: &str,
        #[case] expected: &[Kind],
    ) {
        let values = Some(json!({"extra": [value]}));
        let before = Rendering { values, ..rendering("ns/web", CONFIG_MAPS, "ns/conf") };
        let change = ("/namespaceOverride".into(), ("renamed-1".into(), Origin::Renamed));
        let found =
            rendering(pod, resource, other).left_behind(&before, &Settings([change].into()));
        assert_eq!(found.iter().map(|problem| problem.kind).collect::<Vec<_>>(), expected);
    }
}
