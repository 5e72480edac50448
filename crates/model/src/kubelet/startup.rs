//! Why a kubelet would refuse to start a Pod. Each reason is a function, and one line in [`refusal`].

use std::collections::{BTreeMap, BTreeSet};

use crate::registry::ImageName;
use serde_json::Value;

use crate::views::{
    CLAIMS, CONFIG_MAPS, Claim, Container, Data, Labels, Pod, Reference, SECRETS, Source, view,
};

const OS_LABEL: &str = "kubernetes.io/os";
/// The reason while a volume cannot be mounted.
const CREATING: &str = "ContainerCreating";
const CONFIG_ERROR: &str = "CreateContainerConfigError";

/// The kubelet's reason and message for a Pod that does not start.
#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub reason: &'static str,
    pub message: String,
}

/// A key that a Pod requires, and that its Secret or ConfigMap lacks.
pub struct MissingKey<'a> {
    pub object: (&'static str, &'a str),
    /// Whether another container of the Pod can start first, and so could add the key.
    pub pod_may_add: bool,
    refusal: Refusal,
}

/// What looking up one of a Pod's [`references`] found.
pub enum Lookup {
    Found(Value),
    /// A Secret or a ConfigMap is missing or lacks a key, but a workload has started whose ServiceAccount may supply it.
    Assumed,
    Missing,
}

/// The objects that decide whether a Pod starts.
#[derive(Default)]
pub struct Dependencies<'a> {
    /// The Pod's [`references`], up to the first that is missing.
    pub objects: BTreeMap<(&'static str, &'a str), Lookup>,
    /// The Pods of its namespace, if it has a claim.
    pub pods: Vec<Pod>,
    pub node_labels: Labels,
    /// Whether a simulated webhook was called in place of one that might have changed the Pod or its data.
    pub may_be_mutated: bool,
}

/// The first reason why `pod` cannot start, as a kubelet would report it.
pub fn refusal(pod: &Pod, dependencies: &Dependencies<'_>) -> Option<Refusal> {
    let unavailable =
        missing_object(dependencies).or_else(|| volume_attached_elsewhere(pod, dependencies));
    let unavailable = unavailable.map(|message| Refusal { reason: CREATING, message });
    if dependencies.may_be_mutated {
        return unavailable;
    }
    wrong_os(pod, &dependencies.node_labels)
        .or(unavailable)
        .or_else(|| missing_keys(pod, dependencies).into_iter().next().map(|key| key.refusal))
        .or_else(|| invalid_image(pod))
        .or_else(|| forbidden_root(pod, &dependencies.node_labels))
}

/// A simulated node is labelled as Linux by default, even if it was added for a label such as `pool=win`.
/// So its label proves nothing about a Pod that selects nodes by anything but their system and architecture.
fn wrong_os(pod: &Pod, node_labels: &Labels) -> Option<Refusal> {
    let terms = pod.spec.affinity.node_affinity.required.node_selector_terms.iter();
    let expressions = terms.flat_map(|term| &term.match_expressions);
    let mut keys =
        expressions.map(|expression| &expression.key).chain(pod.spec.node_selector.keys());
    let is_on_linux = node_labels.get(OS_LABEL).is_some_and(|os| os == "linux")
        && !is_windows(node_labels)
        && keys.all(|key| key == OS_LABEL || key == "kubernetes.io/arch");
    if pod.spec.os.name != "windows" || !is_on_linux {
        return None;
    }
    let message = "Failed to admit pod as the OS field doesn't match node OS".into();
    Some(Refusal { reason: "PodOSNotSupported", message })
}

fn is_windows(node_labels: &Labels) -> bool {
    node_labels.iter().any(|(key, value)| key.contains("windows") || value == "windows")
}

/// The keys that the Pod's volumes and then its variables require of objects that were found.
pub fn missing_keys<'a>(pod: &'a Pod, dependencies: &Dependencies<'a>) -> Vec<MissingKey<'a>> {
    let data_of = |object| match dependencies.objects.get(&object) {
        Some(Lookup::Found(found)) => Some(view::<Data>(found)),
        _ => None,
    };
    let mut missing = Vec::new();
    for volume in mounted_volumes(pod) {
        for (object, reference) in parts(volume).flat_map(required_data) {
            let Some(Data { data, binary_data, .. }) = data_of(object) else { continue };
            let mut keys = reference.items.iter().map(|item| &item.key);
            if let Some(key) =
                keys.find(|key| !data.contains_key(*key) && !binary_data.contains_key(*key))
            {
                let error = if object.0 == SECRETS {
                    "references non-existent secret key"
                } else {
                    "configmap references non-existent config key"
                };
                let message = format!(
                    "MountVolume.SetUp failed for volume \"{}\" : {error}: {key}",
                    volume.name
                );
                missing.push(MissingKey {
                    object,
                    pod_may_add: false,
                    refusal: Refusal { reason: CREATING, message },
                });
            }
        }
    }
    for (index, container) in pod.spec.all_containers().enumerate() {
        // Init containers start in order, and the others do not wait for each other.
        let pod_may_add =
            index > 0 || (pod.spec.init_containers.is_empty() && pod.spec.containers.len() > 1);
        for (object @ (resource, name), reference) in
            container.env_sources().flat_map(required_data)
        {
            // A variable cannot come from `binaryData`.
            if let Some(key) = &reference.key
                && data_of(object).is_some_and(|found| !found.data.contains_key(key))
            {
                let kind = if resource == SECRETS { "Secret" } else { "ConfigMap" };
                let message =
                    format!("couldn't find key {key} in {kind} {}/{name}", pod.metadata.namespace);
                missing.push(MissingKey {
                    object,
                    pod_may_add,
                    refusal: Refusal { reason: CONFIG_ERROR, message },
                });
            }
        }
    }
    missing
}

fn invalid_image(pod: &Pod) -> Option<Refusal> {
    pod.spec.all_containers().find_map(|Container { image, .. }| {
        let error = match [image, &image.to_ascii_lowercase()].map(|name| ImageName::parse(name)) {
            [Some(_), _] => return None,
            [None, Some(_)] => "invalid reference format: repository name must be lowercase",
            [None, None] => "invalid reference format",
        };
        let message = format!("Failed to apply default image tag {image:?}: couldn't parse image name {image:?}: {error}");
        Some(Refusal { reason: "InvalidImageName", message })
    })
}

/// Without `runAsUser` the image decides, and it is unknown. A Windows kubelet ignores `runAsUser`.
fn forbidden_root(pod: &Pod, node_labels: &Labels) -> Option<Refusal> {
    if is_windows(node_labels) {
        return None;
    }
    let defaults = &pod.spec.security_context;
    let container = pod.spec.all_containers().find(|container| {
        let context = &container.security_context;
        context.run_as_non_root.or(defaults.run_as_non_root) == Some(true)
            && context.run_as_user.or(defaults.run_as_user) == Some(0)
    })?;
    // A kubelet also gives the Pod's name and UID, which differ from run to run.
    let message =
        format!("container's runAsUser breaks non-root policy (container: {})", container.name);
    Some(Refusal { reason: CONFIG_ERROR, message })
}

fn missing_object(dependencies: &Dependencies<'_>) -> Option<String> {
    let mut objects = dependencies.objects.iter();
    let ((resource, name), _) = objects.find(|(_, lookup)| matches!(lookup, Lookup::Missing))?;
    Some(format!("{} \"{name}\" not found", resource.trim_end_matches('s')))
}

fn volume_attached_elsewhere(pod: &Pod, dependencies: &Dependencies<'_>) -> Option<String> {
    let is_read_write_once = |name: &str| match dependencies.objects.get(&(CLAIMS, name)) {
        Some(Lookup::Found(claim)) => is_single_node(&view::<Claim>(claim).status.access_modes),
        _ => true,
    };
    let is_running_elsewhere = |other: &&Pod| {
        other.spec.node_name != pod.spec.node_name
            && other.status.phase != "Pending"
            && !other.has_ended()
    };
    let others = dependencies.pods.iter().filter(is_running_elsewhere);
    let attached: BTreeSet<_> = others.flat_map(Pod::claim_names).collect();
    let name =
        pod.claim_names().find(|name| attached.contains(name) && is_read_write_once(name))?;
    Some(format!(
        "Multi-Attach error for the volume of \"{name}\": it is ReadWriteOnce, and a Pod on another node uses it"
    ))
}

/// Whether a volume with these access modes is on one node at a time.
pub fn is_single_node(access_modes: &[String]) -> bool {
    access_modes.iter().all(|mode| mode.starts_with("ReadWriteOnce"))
}

/// The resource and the name of each object that a Pod mounts or reads, unless it is optional.
pub fn references(pod: &Pod) -> BTreeSet<(&'static str, &str)> {
    let variables = pod.spec.all_containers().flat_map(Container::env_sources);
    let sources = mounted_volumes(pod).flat_map(parts).chain(variables);
    let data = sources.flat_map(required_data).map(|(object, _)| object);
    // The scheduler needs a claim even if nothing mounts it.
    let required = data.chain(pod.claim_names().map(|name| (CLAIMS, name)));
    // A controller is about to publish this one.
    required.filter(|(_, name)| *name != "kube-root-ca.crt").collect()
}

/// The names of the Secrets that a Pod mounts, even if they are optional.
pub fn mounted_secrets(pod: &Pod) -> impl Iterator<Item = &str> {
    mounted_volumes(pod).flat_map(parts).filter_map(|part| part.secret.as_ref()?.name.as_deref())
}

/// A kubelet skips a volume that no container mounts.
fn mounted_volumes(pod: &Pod) -> impl Iterator<Item = &Source> {
    pod.spec.volumes.iter().filter(|volume| {
        let mut mounts = pod.spec.all_containers().flat_map(|container| &container.volume_mounts);
        mounts.any(|mount| mount.name == volume.name)
    })
}

fn parts(volume: &Source) -> impl Iterator<Item = &Source> {
    std::iter::once(volume).chain(&volume.projected.sources)
}

/// The Secret or the ConfigMap that `source` names, unless it is optional.
pub fn required_data(source: &Source) -> Option<((&'static str, &str), &Reference)> {
    let (resource, reference) = match &source.secret {
        Some(secret) => (SECRETS, secret),
        None => (CONFIG_MAPS, source.config_map.as_ref()?),
    };
    if reference.optional {
        None
    } else {
        Some(((resource, reference.name.as_deref()?), reference))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::views::parse;

    #[rstest]
    #[case("volumes: [{name: v, secret: {secretName: a}}, {name: w, configMap: {name: b, optional: true}}], containers: [{volumeMounts: [{name: v}, {name: w}]}]", &[(SECRETS, "a")])]
    #[case::unmounted("volumes: [{name: v, secret: {secretName: a}}, {name: w, projected: {sources: [{configMap: {name: b}}]}}], containers: [{volumeMounts: [{name: x}]}]", &[])]
    #[case("volumes: [{persistentVolumeClaim: {claimName: a}}]", &[(CLAIMS, "a")])]
    #[case("volumes: [{name: v, projected: {sources: [{secret: {name: a}}, {configMap: {name: kube-root-ca.crt}}]}}], initContainers: [{volumeMounts: [{name: v}]}]", &[(SECRETS, "a")])]
    #[case("containers: [{envFrom: [{configMapRef: {name: a}}, {secretRef: {name: b}}]}]", &[(CONFIG_MAPS, "a"), (SECRETS, "b")])]
    #[case("initContainers: [{env: [{valueFrom: {secretKeyRef: {name: a, key: k}}}]}]", &[(SECRETS, "a")])]
    #[case("containers: [{env: [{value: v}, {valueFrom: {configMapKeyRef: {name: a}}}]}]", &[(CONFIG_MAPS, "a")])]
    fn finds_the_required_references(#[case] spec: &str, #[case] expected: &[(&str, &str)]) {
        let pod = parse(&format!("spec: {{{spec}}}"));
        assert_eq!(references(&pod).into_iter().collect::<Vec<_>>(), expected);
    }

    #[rstest]
    #[case(Lookup::Missing, Some("secret \"a\" not found"))]
    #[case(Lookup::Assumed, None)]
    #[case(Lookup::Found(Value::Null), None)]
    fn refuses_a_missing_object(#[case] lookup: Lookup, #[case] expected: Option<&str>) {
        let dependencies =
            Dependencies { objects: [((SECRETS, "a"), lookup)].into(), ..Default::default() };
        let message = refusal(&Pod::default(), &dependencies).map(|refusal| refusal.message);
        assert_eq!(message.as_deref(), expected);
    }

    /// The Secret and the ConfigMap `a` have the key `text`, and the ConfigMap also has the binary key `bytes`.
    fn with_data<'a>() -> Dependencies<'a> {
        let secret = Lookup::Found(parse("data: {text: ''}"));
        let config_map = Lookup::Found(parse("{data: {text: ''}, binaryData: {bytes: ''}}"));
        let objects = [
            ((SECRETS, "a"), secret),
            ((CONFIG_MAPS, "a"), config_map),
            ((SECRETS, "assumed"), Lookup::Assumed),
        ];
        Dependencies { objects: objects.into(), ..Default::default() }
    }

    #[rstest]
    #[case("secretKeyRef: {name: a, key: k}", Some("couldn't find key k in Secret shop/a"))]
    #[case(
        "configMapKeyRef: {name: a, key: bytes}",
        Some("couldn't find key bytes in ConfigMap shop/a")
    )]
    #[case("secretKeyRef: {name: a, key: text}", None)]
    #[case("secretKeyRef: {name: a, key: k, optional: true}", None)]
    #[case("secretKeyRef: {name: assumed, key: k}", None)]
    fn refuses_a_variable_from_a_missing_key(#[case] source: &str, #[case] message: Option<&str>) {
        let container = format!("{{image: web, env: [{{valueFrom: {{{source}}}}}]}}");
        let pod =
            parse(&format!("metadata: {{namespace: shop}}\nspec: {{containers: [{container}]}}"));
        let expected =
            message.map(|message| Refusal { reason: CONFIG_ERROR, message: message.into() });
        assert_eq!(refusal(&pod, &with_data()), expected);
    }

    #[rstest]
    #[case(
        "name: v, secret: {secretName: a, items: [{key: text}, {key: k}]}",
        Some("references non-existent secret key: k")
    )]
    #[case(
        "name: v, projected: {sources: [{configMap: {name: a, items: [{key: k}]}}]}",
        Some("configmap references non-existent config key: k")
    )]
    #[case("name: v, configMap: {name: a, items: [{key: text}, {key: bytes}]}", None)]
    #[case("name: v, secret: {secretName: a, optional: true, items: [{key: k}]}", None)]
    #[case("name: unmounted, secret: {secretName: a, items: [{key: k}]}", None)]
    fn refuses_a_file_from_a_missing_key(#[case] volume: &str, #[case] error: Option<&str>) {
        let containers = "[{image: web, volumeMounts: [{name: v}]}]";
        let pod = parse(&format!("spec: {{volumes: [{{{volume}}}], containers: {containers}}}"));
        let expected = error.map(|error| Refusal {
            reason: CREATING,
            message: format!("MountVolume.SetUp failed for volume \"v\" : {error}"),
        });
        assert_eq!(refusal(&pod, &with_data()), expected);
    }

    #[rstest]
    #[case("containers: [READER]", false)]
    #[case("containers: [READER, {}]", true)]
    #[case("initContainers: [{}], containers: [READER]", true)]
    #[case("initContainers: [READER], containers: [{}, {}]", false)]
    fn another_container_may_add_a_key(#[case] spec: &str, #[case] expected: bool) {
        let spec =
            spec.replace("READER", "{env: [{valueFrom: {secretKeyRef: {name: a, key: k}}}]}");
        let pod = parse(&format!("spec: {{{spec}}}"));
        assert_eq!(missing_keys(&pod, &with_data())[0].pod_may_add, expected);
    }

    const LINUX: &str = "{kubernetes.io/os: linux}";
    const WINDOWS: &str = "{kubernetes.io/os: windows}";

    #[rstest]
    #[case("containers: [{image: 'web:1'}]", LINUX, None)]
    #[case("initContainers: [{image: 'web:'}]", LINUX, Some("InvalidImageName"))]
    #[case("os: {name: windows}", LINUX, Some("PodOSNotSupported"))]
    #[case(
        "os: {name: windows}, nodeSelector: {kubernetes.io/os: linux}",
        LINUX,
        Some("PodOSNotSupported")
    )]
    #[case("os: {name: windows}", WINDOWS, None)]
    #[case(
        "os: {name: windows}",
        "{kubernetes.io/os: linux, beta.kubernetes.io/os: windows}",
        None
    )]
    #[case("os: {name: windows}, nodeSelector: {pool: win}", LINUX, None)]
    #[case("os: {name: linux}", LINUX, None)]
    fn refuses_a_spec(#[case] spec: &str, #[case] labels: &str, #[case] reason: Option<&str>) {
        let pod = parse(&format!("spec: {{{spec}}}"));
        let mut dependencies = Dependencies { node_labels: parse(labels), ..Default::default() };
        assert_eq!(refusal(&pod, &dependencies).map(|refusal| refusal.reason), reason);
        dependencies.may_be_mutated = true;
        assert_eq!(refusal(&pod, &dependencies), None);
    }

    #[rstest]
    #[case("runAsNonRoot: true", "runAsUser: 0", LINUX, true)]
    #[case("runAsUser: 0", "runAsNonRoot: true", LINUX, true)]
    #[case("runAsNonRoot: true", "runAsUser: 0", WINDOWS, false)]
    #[case("runAsNonRoot: true", "runAsUser: 0, runAsNonRoot: false", LINUX, false)]
    #[case("runAsNonRoot: true, runAsUser: 0", "runAsUser: 1000", LINUX, false)]
    #[case("runAsNonRoot: true", "", LINUX, false)]
    #[case("", "runAsUser: 0", LINUX, false)]
    fn refuses_root_where_it_is_forbidden(
        #[case] of_pod: &str,
        #[case] of_container: &str,
        #[case] labels: &str,
        #[case] is_refused: bool,
    ) {
        let container = format!("{{image: web, securityContext: {{{of_container}}}}}");
        let pod =
            parse(&format!("spec: {{securityContext: {{{of_pod}}}, containers: [{container}]}}"));
        let dependencies = Dependencies { node_labels: parse(labels), ..Default::default() };
        assert_eq!(refusal(&pod, &dependencies).is_some(), is_refused);
    }

    #[rstest]
    #[case("ReadWriteOnce", "two", "Running", true)]
    #[case("ReadWriteMany", "two", "Running", false)]
    #[case("ReadWriteOnce", "one", "Running", false)]
    #[case("ReadWriteOnce", "two", "Pending", false)]
    #[case("ReadWriteOnce", "two", "Succeeded", false)]
    fn refuses_a_volume_that_is_attached_elsewhere(
        #[case] mode: &str,
        #[case] other_node: &str,
        #[case] other_phase: &str,
        #[case] is_refused: bool,
    ) {
        let pod = |node: &str, phase: &str| -> Pod {
            let volumes = "[{persistentVolumeClaim: {claimName: data}}]";
            parse(&format!(
                "spec: {{nodeName: {node}, volumes: {volumes}}}\nstatus: {{phase: {phase}}}"
            ))
        };
        let claim = Lookup::Found(parse(&format!("status: {{accessModes: [{mode}]}}")));
        let dependencies = Dependencies {
            objects: [((CLAIMS, "data"), claim)].into(),
            pods: vec![pod(other_node, other_phase)],
            ..Default::default()
        };
        assert_eq!(refusal(&pod("one", "Pending"), &dependencies).is_some(), is_refused);
    }
}
