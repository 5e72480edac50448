//! One thing that a scenario does.

use std::fmt;

use indexmap::IndexMap;
use regex::Regex;
use schemars::{JsonSchema, Schema, json_schema};
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};
use serde_json_path::JsonPath;

use crate::journal::Matcher;
use crate::scalar::{Span, Values, is_default};
use crate::{document, vars};

/// How long a step may take, unless it is given a limit.
pub const DEFAULT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(120);

/// One command, script or set of files. A plain string is short for `run`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(transform = or_plain_string)]
pub struct Step {
    /// A name for checks to refer to. A script or a set of files is displayed under this name.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// A command. It is split into words as a shell would, before variables are substituted.
    #[serde(skip_serializing_if = "is_default")]
    pub run: Option<String>,
    /// A script for `sh -e`. Each `${{ name }}` expands to its literal value, whether or not it is quoted.
    #[serde(skip_serializing_if = "is_default")]
    pub sh: Option<String>,
    /// Files to write, by path.
    #[serde(skip_serializing_if = "is_default")]
    pub write: Values,
    /// Where the step runs. The default is the lab on `cluster: lab`, and otherwise the host.
    #[serde(rename = "in", skip_serializing_if = "is_default")]
    pub place: Option<Place>,
    /// Environment variables for this step.
    #[serde(skip_serializing_if = "is_default")]
    pub env: Values,
    /// Text for standard input, which is otherwise empty.
    #[serde(skip_serializing_if = "is_default")]
    pub stdin: Option<String>,
    /// Continue if the step fails. The failure is still recorded.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_failure: bool,
    /// Run the step up to this many times, until it succeeds.
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: Option<u32>,
    /// This step's time limit.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<Span>,
    /// Variables to set from standard output, for later steps and checks.
    #[serde(skip_serializing_if = "is_default")]
    pub capture: IndexMap<String, Selector>,
    /// Run in the background, once this entry appears in the request log, while the later steps continue.
    #[serde(skip_serializing_if = "is_default")]
    pub when: Option<Matcher>,
    /// A regular expression for the lines of output that the snapshot shows, pass or fail. With a group, only the group
    /// is shown. A step that failed also shows its error output, unless one of its error lines matches.
    #[serde(skip_serializing_if = "is_default")]
    pub show: Option<String>,
}

/// Where a step runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// As a process of this machine, with the case's own HOME and environment.
    Host,
    /// In the isolated lab container, as root, with access to its Docker engine.
    Lab,
    /// On the node of a `kind` or `minikube` cluster.
    Node,
}

/// `stdout` for all of it, a JSON path such as `$.digest`, or `/a regular (expression)/`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Selector(pub String);

impl Selector {
    /// The selected text. An error means that the selector itself is wrong.
    pub fn select(&self, stdout: &str) -> Result<Option<String>, String> {
        let selector = self.0.as_str();
        if selector == "stdout" {
            Ok(Some(stdout.trim().into()))
        } else if selector.starts_with('$') {
            let path =
                JsonPath::parse(selector).map_err(|error| format!("`{selector}`: {error}"))?;
            let parsed = document::parse(stdout).ok();
            Ok(parsed.and_then(|parsed| path.query(&parsed).first().map(document::plain)))
        } else if let Some(pattern) =
            selector.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'))
        {
            let regex = Regex::new(pattern).map_err(|error| error.to_string())?;
            Ok(document::first_group(&regex, stdout).map(Into::into))
        } else {
            Err(format!("cannot capture `{selector}`; write `stdout`, `$.a.path` or `/a (regex)/`"))
        }
    }
}

impl Step {
    /// A step that runs one command.
    pub fn run(command: impl Into<String>) -> Self {
        Self { run: Some(command.into()), ..Self::default() }
    }

    fn checked(self) -> Result<Self, String> {
        let kinds = [self.run.is_some(), self.sh.is_some(), !self.write.is_empty()];
        if kinds.into_iter().filter(|given| *given).count() != 1 {
            return Err("a step needs exactly one of `run`, `sh` and `write`".into());
        }
        if let Some(line) = &self.run {
            vars::split_command(line)?;
        }
        if self.attempts.is_some_and(|attempts| !(1..=100).contains(&attempts)) {
            return Err("`attempts` must be from 1 to 100".into());
        }
        if self.when.is_some() && !self.capture.is_empty() {
            return Err("a background step cannot capture: no later step waits for it".into());
        }
        for selector in self.capture.values() {
            selector.select("")?;
        }
        Ok(self)
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.run {
            Some(line) if *self == Self::run(line) => serializer.serialize_str(line),
            _ => Self::serialize(self, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StepVisitor)
    }
}

struct StepVisitor;

impl<'de> Visitor<'de> for StepVisitor {
    type Value = Step;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a command, or a map with `run`, `sh` or `write`")
    }

    fn visit_str<E: de::Error>(self, line: &str) -> Result<Step, E> {
        Step::run(line).checked().map_err(E::custom)
    }

    // `true` and `false` are commands too.
    fn visit_bool<E: de::Error>(self, command: bool) -> Result<Step, E> {
        self.visit_str(&command.to_string())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Step, A::Error> {
        let step = Step::deserialize(de::value::MapAccessDeserializer::new(map))?;
        step.checked().map_err(de::Error::custom)
    }
}

fn or_plain_string(schema: &mut Schema) {
    let description = schema.remove("description");
    *schema = json_schema!({"description": description, "anyOf": [{"type": "string"}, schema]});
}
