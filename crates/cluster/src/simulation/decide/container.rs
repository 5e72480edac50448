//! What a Pod gives its played container: environment variables and files.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::startup::required_data;
use crate::views::{
    CONFIG_MAPS, Container, FieldRef, Item, Labels, Pod, Reference, SECRETS, Source, VolumeMount,
};

pub const ACCOUNT_DIR: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// File contents, by the paths at which the container sees them.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;
/// The decoded entries of a Secret or a ConfigMap.
pub type Entries = BTreeMap<String, Vec<u8>>;
/// The Secrets and ConfigMaps that exist, by [`object_of`].
pub type Objects<'a> = BTreeMap<(&'static str, &'a str), Entries>;

pub struct PlayedContainer<'a> {
    pub pod: &'a Pod,
    pub spec: &'a Container,
}

impl<'a> PlayedContainer<'a> {
    /// The container that kubectl would pick. The server accepts no Pod that has none.
    pub fn of(pod: &'a Pod) -> Self {
        let default = pod.metadata.annotations.get("kubectl.kubernetes.io/default-container");
        let named = pod.spec.containers.iter().find(|container| Some(&container.name) == default);
        Self { pod, spec: named.unwrap_or(&pod.spec.containers[0]) }
    }

    pub fn variables(&self, objects: &Objects<'a>) -> Labels {
        let mut variables = Labels::new();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        for source in &self.spec.env_from {
            for (key, value) in entries(source, objects).into_iter().flatten() {
                variables.insert(format!("{}{key}", source.prefix), text(value));
            }
        }
        for variable in &self.spec.env {
            let value = match &variable.value_from {
                None => Some(expand(&variable.value, &variables)),
                Some(from) if let Some(Reference { key: Some(key), .. }) = reference(from) => {
                    entries(from, objects).and_then(|data| Some(text(data.get(key)?)))
                }
                Some(from) => Some(self.field(&from.field_ref, &from.resource_field_ref)),
            };
            if let Some(value) = value {
                variables.insert(variable.name.clone(), value);
            }
        }
        variables
    }

    /// Each volume that is mounted.
    pub fn mounts(&self) -> impl Iterator<Item = (&'a VolumeMount, &'a Source)> + use<'a> {
        let volumes = &self.pod.spec.volumes;
        let volume = |mount: &VolumeMount| volumes.iter().find(|volume| volume.name == mount.name);
        self.spec.volume_mounts.iter().filter_map(move |mount| Some((mount, volume(mount)?)))
    }

    /// A volume that starts empty is left out if the host has a directory at its mount point.
    pub fn mount_points(&self, exists_on_host: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let needed = self.mounts().filter(|(mount, volume)| {
            sources(volume).next().is_some() || !exists_on_host(&mount_point(mount))
        });
        let mut points: Vec<_> = needed.map(|(mount, _)| mount_point(mount)).collect();
        points.sort();
        points
    }

    /// The sources of [`Self::files`], each with its mount.
    pub fn file_sources(&self) -> Vec<(&'a VolumeMount, &'a Source)> {
        let mounts = self.mounts().filter(|(mount, _)| mount.mount_path != ACCOUNT_DIR);
        mounts.flat_map(|(mount, volume)| sources(volume).map(move |part| (mount, part))).collect()
    }

    pub fn files(&self, objects: &Objects<'a>) -> Files {
        let mut files = Files::new();
        for (mount, source) in self.file_sources() {
            for (name, contents) in self.files_of(source, objects) {
                let Ok(relative) = Path::new(&name).strip_prefix(&mount.sub_path) else { continue };
                files.insert(mount_point(mount).join(relative).components().collect(), contents);
            }
        }
        files
    }

    /// The mount points of required Secrets that do not exist, since a simulated Pod was to create them.
    pub fn missing_secrets(&self, objects: &Objects<'a>) -> Vec<PathBuf> {
        let missing = self.mounts().filter(|(_, volume)| {
            let is_required = volume.secret.as_ref().is_some_and(|secret| !secret.optional);
            is_required && entries(volume, objects).is_none()
        });
        missing.map(|(mount, _)| mount_point(mount)).collect()
    }

    /// The required objects and keys that the container goes without, since a simulated Pod or webhook might have supplied them.
    pub fn missing(&self, objects: &Objects<'a>) -> Vec<String> {
        let files = self.file_sources().into_iter().map(|(_, source)| source);
        // A volume of one Secret, which has a name, gets a certificate in its place.
        let files = files.filter(|source| {
            source.name.is_empty() || source.secret.is_none() || entries(source, objects).is_some()
        });
        let mut missing = Vec::new();
        for (object, reference) in files.chain(self.spec.env_sources()).flat_map(required_data) {
            let label = format!("{}/{}", object.0, object.1);
            let Some(data) = objects.get(&object) else {
                missing.push(label);
                continue;
            };
            let keys = reference.key.iter().chain(reference.items.iter().map(|item| &item.key));
            let keys = keys.filter(|key| !data.contains_key(*key));
            missing.extend(keys.map(|key| format!("the key {key} of {label}")));
        }
        missing.dedup();
        missing
    }

    /// The port to probe for readiness. Without an `httpGet` probe, a container port that has no name comes first.
    pub fn probe_port(&self) -> Option<u16> {
        let number = |port: &Value| {
            let named = self.spec.ports.iter().find(|declared| declared.name == *port);
            named.map_or(port, |declared| &declared.container_port).as_u64()?.try_into().ok()
        };
        let probe = &self.spec.readiness_probe;
        let ports = [&probe.http_get.port, &probe.tcp_socket.port, &probe.grpc.port];
        ports.into_iter().filter(|port| !port.is_null()).find_map(number)
    }

    fn files_of(&self, source: &'a Source, objects: &Objects<'a>) -> Entries {
        let Some(data) = entries(source, objects) else {
            let items = source.downward_api.iter().flat_map(|downward| &downward.items);
            let value = |item: &Item| self.field(&item.field_ref, &item.resource_field_ref);
            return items.map(|item| (item.path.clone(), value(item).into())).collect();
        };
        let items = reference(source).map_or(&[][..], |reference| &reference.items);
        let entry = |item: &Item| Some((item.path.clone(), data.get(&item.key)?.clone()));
        if items.is_empty() { data.clone() } else { items.iter().filter_map(entry).collect() }
    }

    /// A value of the downward API.
    fn field(&self, field: &FieldRef, resource: &FieldRef) -> String {
        let Pod { metadata, spec, .. } = self.pod;
        let path = &*field.field_path;
        let (path, key) = path.trim_end_matches("']").split_once("['").unwrap_or((path, ""));
        let select = |map: &Labels| match key {
            "" => map.iter().map(|(key, value)| format!("{key}={}\n", json!(value))).collect(),
            key => map.get(key).cloned().unwrap_or_default(),
        };
        match path {
            // A share of the node's resources, which programs read to size their pools.
            "" if resource.resource.ends_with("cpu") => "1".into(),
            "" => (1 << 30).to_string(),
            // The process listens on the run's loopback.
            "status.podIP" | "status.podIPs" | "status.hostIP" => "127.0.0.1".into(),
            "metadata.name" => metadata.name.clone(),
            "metadata.namespace" => metadata.namespace.clone(),
            "metadata.uid" => metadata.uid.clone(),
            "metadata.labels" => select(&metadata.labels),
            "metadata.annotations" => select(&metadata.annotations),
            "spec.nodeName" => spec.node_name.clone().unwrap_or_default(),
            "spec.serviceAccountName" => spec.service_account_name.clone(),
            _ => String::new(),
        }
    }
}

fn reference(source: &Source) -> Option<&Reference> {
    source.secret.as_ref().or(source.config_map.as_ref())
}

/// The resource and the name of the Secret or ConfigMap that `source` reads.
pub fn object_of(source: &Source) -> Option<(&'static str, &str)> {
    let resource = if source.secret.is_some() { SECRETS } else { CONFIG_MAPS };
    Some((resource, reference(source)?.name.as_deref()?))
}

fn entries<'a, 'b>(source: &'a Source, objects: &'b Objects<'a>) -> Option<&'b Entries> {
    objects.get(&object_of(source)?)
}

/// The parts of a volume that come from the cluster.
fn sources(volume: &Source) -> impl Iterator<Item = &Source> {
    volume.projected.sources.iter().chain([volume]).filter(|part| {
        reference(part).is_some()
            || part.downward_api.is_some()
            || part.service_account_token.is_some()
    })
}

/// Drops `..`, which the server allows, because files are written to this path.
fn mount_point(mount: &VolumeMount) -> PathBuf {
    let parts = Path::new(&mount.mount_path).components();
    let relative: PathBuf = parts.filter(|part| matches!(part, Component::Normal(_))).collect();
    Path::new("/").join(relative)
}

/// Expands each `$(NAME)` that is defined, as a kubelet does.
pub fn expand(text: &str, variables: &Labels) -> String {
    let replace =
        |text: String, (name, value): (_, &String)| text.replace(&format!("$({name})"), value);
    let parts = text.split("$$").map(|part| variables.iter().fold(part.to_owned(), replace));
    parts.collect::<Vec<_>>().join("$")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::views::parse;

    fn pod(container: &str, volume: &str) -> Pod {
        parse(&format!(
            "metadata: {{name: web, labels: {{a.io/b: c}}}}\nspec: {{containers: [{container}], volumes: [{volume}]}}"
        ))
    }

    fn objects() -> Objects<'static> {
        let entries = Entries::from([("a".into(), b"1".into()), ("b".into(), b"2".into())]);
        [((SECRETS, "s"), entries.clone()), ((CONFIG_MAPS, "c"), entries)].into()
    }

    #[rstest]
    #[case(
        "{envFrom: [{secretRef: {name: s}, prefix: X_}, {configMapRef: {name: gone}}]}",
        "{X_a: '1', X_b: '2'}"
    )]
    #[case(
        "{env: [{name: A, valueFrom: {configMapKeyRef: {name: c, key: b}}}, {name: B, value: $(A)!}]}",
        "{A: '2', B: 2!}"
    )]
    #[case(
        "{env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: gone}}}, {name: B}]}",
        "{B: ''}"
    )]
    #[case("{env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}", "{A: web}")]
    #[case(
        r#"{env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a.io/b']"}}}]}"#,
        "{A: c}"
    )]
    #[case("{env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}", "{A: '1'}")]
    fn resolves_variables(#[case] container: &str, #[case] expected: &str) {
        let pod = pod(container, "");
        let expected: Labels = shakedown_model::yaml::read(expected).unwrap();
        assert_eq!(PlayedContainer::of(&pod).variables(&objects()), expected);
    }

    #[rstest]
    #[case("", "secret: {secretName: s}", &[("/m/a", "1"), ("/m/b", "2")])]
    #[case("b", "secret: {secretName: s}", &[("/m", "2")])]
    #[case("", "projected: {sources: [{configMap: {name: c, items: [{key: a, path: x}]}}]}", &[("/m/x", "1")])]
    #[case("", "downwardAPI: {items: [{path: x, fieldRef: {fieldPath: metadata.labels}}]}", &[("/m/x", "a.io/b=\"c\"\n")])]
    #[case("", "secret: {secretName: s, optional: true, items: [{key: gone, path: x}]}", &[])]
    #[case("", "emptyDir: {}", &[])]
    fn resolves_files(
        #[case] sub_path: &str,
        #[case] volume: &str,
        #[case] expected: &[(&str, &str)],
    ) {
        let container =
            format!("{{volumeMounts: [{{name: v, mountPath: /m, subPath: '{sub_path}'}}]}}");
        let pod = pod(&container, &format!("{{name: v, {volume}}}"));
        let expected: Files =
            expected.iter().map(|&(path, text)| (path.into(), text.into())).collect();
        assert_eq!(PlayedContainer::of(&pod).files(&objects()), expected);
    }

    #[rstest]
    #[case("{readinessProbe: {httpGet: {port: 81}}, ports: [{containerPort: 80}]}", Some(81))]
    #[case(
        "{readinessProbe: {tcpSocket: {port: web}}, ports: [{name: web, containerPort: 80}]}",
        Some(80)
    )]
    #[case("{ports: [{name: web, containerPort: 80}]}", None)]
    #[case("{ports: [{containerPort: 80}]}", None)]
    fn finds_the_port_to_probe(#[case] container: &str, #[case] expected: Option<u16>) {
        assert_eq!(PlayedContainer::of(&pod(container, "")).probe_port(), expected);
    }

    #[rstest]
    #[case("env: [{valueFrom: {secretKeyRef: {name: s, key: k}}}]", "", &["the key k of secrets/s"])]
    #[case("env: [{valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]", "", &[])]
    #[case("envFrom: [{secretRef: {name: s}}, {secretRef: {name: gone}}]", "", &["secrets/gone"])]
    #[case("", "configMap: {name: c, items: [{key: a}, {key: k}]}", &["the key k of configmaps/c"])]
    #[case("", "secret: {secretName: gone}", &[])]
    fn names_what_it_goes_without(
        #[case] env: &str,
        #[case] volume: &str,
        #[case] expected: &[&str],
    ) {
        let pod = pod(
            &format!("{{volumeMounts: [{{name: v}}], {env}}}"),
            &format!("{{name: v, {volume}}}"),
        );
        assert_eq!(PlayedContainer::of(&pod).missing(&objects()), expected);
    }

    #[test]
    fn only_a_known_variable_is_expanded() {
        let variables = [("A".into(), "1".into())].into();
        assert_eq!(expand("$(A) $(B) $$(A)", &variables), "1 $(B) $(A)");
    }

    #[test]
    fn no_mount_escapes_the_pod_directory() {
        assert_eq!(mount_point(&parse("mountPath: ../../etc/a")), Path::new("/etc/a"));
    }
}
