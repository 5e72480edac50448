//! Renders an installed release's chart again, with the subject's own Helm, values and sandbox.

use anyhow::{Context, Result, bail, ensure};
use kube::core::TypeMeta;
use kube::discovery::{Discovery, Scope};
use serde::Deserialize;
use serde_json::Value;
use shakedown_cluster::{Api, ServedApis};
use shakedown_judge::Violation;
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::yaml;
use shakedown_process::{Command, Ending, Output};

use super::Install;

const SOURCE: &str = "---\n# Source: ";
/// What a command's output has in place of its middle, if it is huge.
const GAP: &str = " bytes of output left out]\n";

/// A run whose own steps have passed.
#[derive(Clone, Copy)]
pub struct Installed<'a> {
    /// The commands of those steps.
    pub commands: &'a [Command],
    /// An administrator's client.
    pub api: &'a Api,
    /// The request log of those steps.
    pub journal: &'a [Entry],
}

/// The release that the subject has installed last.
pub(crate) struct Release<'a> {
    pub(crate) install: Install,
    pub(crate) api: &'a Api,
    command: &'a Command,
    journal: &'a [Entry],
    discovery: Discovery,
    /// The flags that tell `helm template` of the server.
    capabilities: [String; 2],
}

pub(crate) enum Rendered {
    Manifests(Vec<Manifest>),
    /// Helm's error.
    Failed(String),
}

/// One document of a rendering.
#[derive(PartialEq, Eq)]
pub(crate) struct Manifest {
    /// The path starts with the chart's name.
    pub template: String,
    pub text: String,
}

pub(crate) struct Object {
    pub template: String,
    pub value: Value,
}

impl<'a> Release<'a> {
    pub(crate) async fn of(installed: Installed<'a>) -> Result<Self> {
        let Installed { commands, api, journal } = installed;
        let found = commands.iter().rev().find_map(|command| {
            let words = [&command.program].into_iter().chain(&command.args);
            let words: Vec<_> = words.map(|word| word.to_string_lossy().into_owned()).collect();
            Some((command, Install::parse(&words)?))
        });
        let (command, install) = found.context("no step is a `helm install` or `helm upgrade`")?;
        let ServedApis { discovery, version, api_versions } = ServedApis::read(api).await?;
        let apis = api_versions.into_iter().collect::<Vec<_>>().join(",");
        let capabilities = [format!("--kube-version={version}"), format!("--api-versions={apis}")];
        Ok(Self { install, api, command, journal, discovery, capabilities })
    }

    /// Runs a subcommand of Helm on the chart and its values, for a release of this name and namespace.
    pub(crate) async fn helm(&self, args: &[&str], name: &str, namespace: &str) -> Result<Output> {
        let mut command = self.command.clone();
        command.args.clear();
        let command = command.args(args).args(["--namespace", namespace, name]);
        let output = command.args(&self.install.source).output().await?;
        ensure!(matches!(output.ending, Ending::Exited(_)), "Helm ended early: {}", output.ending);
        Ok(output)
    }

    /// Renders with no cluster, so `lookup` finds nothing.
    pub(crate) async fn render(&self, name: &str, namespace: &str) -> Result<Rendered> {
        let [version, apis] = &self.capabilities;
        let output = self.helm(&["template", version, apis], name, namespace).await?;
        if !output.succeeded() {
            let error = output.stderr.lines().skip_while(|line| !line.starts_with("Error"));
            let error: Vec<_> = error.take_while(|line| !line.is_empty()).collect();
            return Ok(Rendered::Failed(error.join("\n")));
        }
        ensure!(!output.stdout.contains(GAP), "the chart's rendering is too large to read");
        Ok(Rendered::Manifests(Manifest::split(&output.stdout)))
    }

    /// Renders under the release's own name and namespace.
    pub(crate) async fn render_as_installed(&self) -> Result<Vec<Manifest>> {
        match self.render(&self.install.release, &self.install.namespace).await? {
            Rendered::Manifests(manifests) => Ok(manifests),
            Rendered::Failed(_) => bail!("the chart cannot be rendered without a cluster"),
        }
    }

    /// The request that creates `object` for a release in `namespace`. `None` if the server lacks its kind.
    pub(crate) fn request_for(&self, object: &Object, namespace: &str) -> Option<ApiRequest> {
        let types = TypeMeta::deserialize(&object.value).ok()?;
        let (resource, capabilities) = self.discovery.resolve_typemeta(&types)?;
        let namespace = match (capabilities.scope, object.namespace()) {
            (Scope::Cluster, _) => "",
            (Scope::Namespaced, "") => namespace,
            (Scope::Namespaced, own) => own,
        };
        Some(ApiRequest {
            group: resource.group,
            version: resource.version,
            resource: resource.plural,
            namespace: namespace.into(),
            name: object.name().into(),
            ..ApiRequest::default()
        })
    }

    /// The subject's write of the object that `request` is for.
    pub(crate) fn write_like(&self, request: &ApiRequest) -> Option<&'a ApiRequest> {
        let mut requests = self.journal.iter().filter_map(Entry::api);
        requests.find(|write| write.changed_an_object() && write.object() == request.object())
    }

    /// Attributes `violation` to an object of the installed release.
    pub(crate) fn blame(&self, object: &Object, violation: Violation) -> Violation {
        let request = self.request_for(object, &self.install.namespace);
        match request.as_ref().and_then(|request| self.write_like(request)) {
            Some(write) => violation.at(write),
            // The name of a hook that has not run, or a random one.
            None => Violation {
                object: request
                    .map(|request| ApiRequest { name: String::new(), ..request }.stable_object()),
                ..violation
            },
        }
    }
}

impl Manifest {
    pub fn split(output: &str) -> Vec<Self> {
        let parts = output.split(SOURCE).skip(1).filter_map(|part| part.split_once('\n'));
        parts
            .map(|(template, text)| Self { template: template.into(), text: text.into() })
            .collect()
    }

    /// `None` for a document that has only comments.
    pub fn object(&self) -> Option<Object> {
        let value: Value = yaml::read_like_helm(&self.text).ok()?;
        value.is_object().then(|| Object { template: self.template.clone(), value })
    }
}

impl Object {
    pub fn kind(&self) -> &str {
        self.text_at("/kind")
    }

    pub fn name(&self) -> &str {
        self.text_at("/metadata/name")
    }

    pub fn namespace(&self) -> &str {
        self.text_at("/metadata/namespace")
    }

    /// The events at which Helm creates the object. Empty unless it is a hook.
    pub fn hook(&self) -> &str {
        self.text_at("/metadata/annotations/helm.sh~1hook")
    }

    fn text_at(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }
}
