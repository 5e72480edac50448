//! The bad conditions that a scenario can ask for.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OneOrMany, Span, Step, Values, is_default};
use crate::registry::GatewayFault;

/// A bad condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// New CRDs are not Established until the subject waits for them.
    CrdDelay(CrdDelay),
    /// New namespaces get no default ServiceAccount until the subject waits for it.
    ServiceAccountDelay(Delay),
    /// New fail-closed webhooks refuse connections until the subject waits or tries again.
    WebhookDelay(Delay),
    /// Deleted namespaces stay Terminating until the subject waits for them to go.
    NamespaceStuck(Delay),
    /// The cluster has an APIService with no backend.
    ApiserviceDown(ApiServiceDown),
    /// The discovery cache in HOME is full, and knows nothing that is added after `setup`.
    StaleDiscovery,
    /// The gateway mistreats some requests.
    Gateway(GatewayFault),
    /// A file that `setup` left is damaged.
    File(FileFault),
    /// Variables take these awkward values, from the start of the run. It fires when one is used.
    Setting(Values),
    /// Steps that only the faulted run takes, after `setup`.
    Action(Vec<Step>),
}

impl Fault {
    /// The key that asks for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::CrdDelay(_) => "crd-delay",
            Self::ServiceAccountDelay(_) => "service-account-delay",
            Self::WebhookDelay(_) => "webhook-delay",
            Self::NamespaceStuck(_) => "namespace-stuck",
            Self::ApiserviceDown(_) => "apiservice-down",
            Self::StaleDiscovery => "stale-discovery",
            Self::Gateway(_) => "gateway",
            Self::File(_) => "file",
            Self::Setting(_) => "setting",
            Self::Action(_) => "action",
        }
    }

    /// Its name, and what it does in words.
    pub fn describe(&self) -> String {
        format!("{} - {self}", self.name())
    }

    /// Whether it acts on what the controller manager does.
    pub fn needs_controllers(&self) -> bool {
        matches!(self, Self::ServiceAccountDelay(_) | Self::NamespaceStuck(_))
    }

    /// Whether it acts on an API server.
    pub fn needs_api_server(&self) -> bool {
        !matches!(self, Self::Gateway(_) | Self::File(_) | Self::Setting(_) | Self::Action(_))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CrdDelay(delay) => delay.fmt(f),
            Self::ServiceAccountDelay(delay) => {
                delay.describe(f, "each new namespace", "has no default ServiceAccount")
            }
            Self::WebhookDelay(delay) => delay.describe(f, "each new webhook", "is not serving"),
            Self::NamespaceStuck(delay) => {
                delay.describe(f, "each deleted namespace", "stays Terminating")
            }
            Self::ApiserviceDown(ApiServiceDown { name }) => write!(f, "{name} has no backend"),
            Self::StaleDiscovery => f.write_str("the discovery cache is from before the steps"),
            Self::Gateway(fault) => fault.fmt(f),
            Self::File(FileFault { path, damage }) => write!(f, "{path} is {damage}"),
            Self::Setting(values) => {
                let values: Vec<_> =
                    values.iter().map(|(name, value)| format!("{name} is `{value}`")).collect();
                f.write_str(&values.join(", "))
            }
            Self::Action(_) => f.write_str("steps that the control does not take"),
        }
    }
}

/// Which CRDs are late, and what ends the delay.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct CrdDelay {
    /// Names of CRDs, in which `*` stands for anything. The default is all.
    #[serde(skip_serializing_if = "is_default")]
    pub crds: OneOrMany,
    /// Which conditions are held back.
    #[serde(skip_serializing_if = "is_default")]
    pub conditions: Conditions,
    /// What counts as waiting.
    #[serde(skip_serializing_if = "is_default")]
    pub release: Release,
}

impl fmt::Display for CrdDelay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let which =
            if self.crds.0.is_empty() { "each new CRD".into() } else { self.crds.0.join(", ") };
        let lacks = match self.conditions {
            Conditions::Established => "is not Established",
            Conditions::All => "has no conditions",
        };
        let Release { watch, reads, discoveries } = self.release;
        write!(
            f,
            "{which} {lacks} until a watch of {watch}, {reads} reads or {discoveries} discoveries"
        )
    }
}

/// Which objects are late, and what ends the delay.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Delay {
    /// Names of namespaces or webhook configurations, in which `*` stands for anything. The default is all.
    #[serde(skip_serializing_if = "is_default")]
    pub names: OneOrMany,
    /// What counts as waiting.
    #[serde(skip_serializing_if = "is_default")]
    pub release: Release,
}

impl Delay {
    fn describe(&self, f: &mut fmt::Formatter<'_>, all: &str, state: &str) -> fmt::Result {
        let which = if self.names.0.is_empty() { all.into() } else { self.names.0.join(", ") };
        let Release { watch, reads, .. } = self.release;
        write!(f, "{which} {state} until a watch of {watch}, or {reads} reads or tries")
    }
}

/// Which APIService is down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ApiServiceDown {
    /// `VERSION.GROUP`. The default is `v1beta1.metrics.k8s.io`.
    pub name: String,
}

impl Default for ApiServiceDown {
    fn default() -> Self {
        Self { name: "v1beta1.metrics.k8s.io".into() }
    }
}

/// Which of a CRD's conditions are held back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Conditions {
    /// Its names are accepted, but it is not Established: what a slow server shows.
    #[default]
    Established,
    /// It has no conditions at all, as in the first moments of every CRD.
    All,
}

/// What counts as waiting. The first rule that is met ends the hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Release {
    /// A watch that is still open after this long. The default is `1s`.
    pub watch: Span,
    /// This many reads of the held object, or tries of a write that it blocks. The default is 3.
    pub reads: u32,
    /// This many requests for the list of API groups, or of all such objects. The default is 4.
    pub discoveries: u32,
}

impl Default for Release {
    fn default() -> Self {
        Self { watch: Span(Duration::from_secs(1)), reads: 3, discoveries: 4 }
    }
}

/// A file and what happens to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct FileFault {
    /// In the work folder, or below `~/`. `*` stands for anything. With no such file, it never fires.
    pub path: String,
    /// What happens to it.
    pub damage: Damage,
}

/// What happens to a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Damage {
    /// It loses its second half.
    Truncate,
    /// It loses everything.
    Empty,
    /// It holds this text instead.
    Replace(String),
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Truncate => "cut in half",
            Self::Empty => "emptied",
            Self::Replace(_) => "replaced",
        })
    }
}
