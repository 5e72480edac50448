//! How one registry host behaves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shorthand::{allow_name, name_or_map};
use super::{Host, has_variable, problem_as};

/// A host that the gateway serves. A bare name stands for an open, empty registry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "HostSpec", transform = allow_name)]
pub struct HostSpec {
    /// The host, with its port unless that is 443 or 80.
    pub name: String,
    /// Simulate Harbor with these projects: every pull needs a token, and any other project returns 401.
    #[serde(default)]
    pub harbor: Vec<String>,
    /// Require this `USER:PASSWORD`.
    pub login: Option<String>,
    /// Require a bearer token, as Docker Hub does. Anyone gets one, unless `login` is set.
    #[serde(default)]
    pub tokens: bool,
    /// Serve plain HTTP instead of TLS.
    #[serde(default)]
    pub plain_http: bool,
}
name_or_map!(HostSpec);

impl HostSpec {
    pub(super) fn problems(&self) -> Vec<String> {
        let name = &self.name;
        let mut problems: Vec<_> = problem_as::<Host>(name).into_iter().collect();
        if self.login.as_ref().is_some_and(|login| !login.contains(':') && !has_variable(login)) {
            problems.push(format!("the `login` of `{name}` must read USER:PASSWORD"));
        }
        for project in
            self.harbor.iter().filter(|project| project.is_empty() || project.contains('/'))
        {
            problems.push(format!(
                "`{project}` is not a valid project of `{name}`: give one part of a path, without `/`"
            ));
        }
        problems
    }
}
