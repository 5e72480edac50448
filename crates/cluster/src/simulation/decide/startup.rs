//! Why a kubelet would refuse to start a Pod. Each reason is a function, and one line in [`refusal`].

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::storage::is_single_node;
use crate::views::{CLAIMS, CONFIG_MAPS, Claim, Container, Pod, SECRETS, view};

/// What looking up one of a Pod's [`references`] found.
pub enum Lookup {
    Found(Value),
    /// A Secret or a ConfigMap does not exist, but another workload has started whose ServiceAccount may create it.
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
}

/// The first reason why `pod` cannot start, as a kubelet would report it.
pub fn refusal(pod: &Pod, dependencies: &Dependencies<'_>) -> Option<String> {
    missing_object(dependencies).or_else(|| volume_attached_elsewhere(pod, dependencies))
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

/// The resource and the name of each object that a Pod mounts or reads, unless it is optional.
pub fn references(pod: &Pod) -> BTreeSet<(&'static str, &str)> {
    let volumes = pod.spec.volumes.iter();
    let projected = volumes.clone().flat_map(|volume| &volume.projected.sources);
    let variables = pod.spec.all_containers().flat_map(Container::env_sources);
    let references = volumes.chain(projected).chain(variables).flat_map(|source| {
        let claim = &source.persistent_volume_claim;
        [(SECRETS, &source.secret), (CONFIG_MAPS, &source.config_map), (CLAIMS, claim)]
    });
    let required = references.filter_map(|(resource, reference)| {
        Some((resource, reference.as_ref().filter(|found| !found.optional)?.name.as_deref()?))
    });
    // A controller is about to publish this one.
    required.filter(|(_, name)| *name != "kube-root-ca.crt").collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::views::parse;

    #[rstest]
    #[case("volumes: [{secret: {secretName: a}}, {configMap: {name: b, optional: true}}]", &[(SECRETS, "a")])]
    #[case("volumes: [{persistentVolumeClaim: {claimName: a}}]", &[(CLAIMS, "a")])]
    #[case("volumes: [{projected: {sources: [{secret: {name: a}}, {configMap: {name: kube-root-ca.crt}}]}}]", &[(SECRETS, "a")])]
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
            Dependencies { objects: [((SECRETS, "a"), lookup)].into(), pods: vec![] };
        assert_eq!(refusal(&Pod::default(), &dependencies).as_deref(), expected);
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
        };
        assert_eq!(refusal(&pod("one", "Pending"), &dependencies).is_some(), is_refused);
    }
}
