//! Selects the requests into which a fault is injected.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_model::journal::ApiRequest;
use shakedown_model::pattern::fits_if_given;
use shakedown_model::scalar::is_default;

pub(crate) const WRITES: &[&str] = &["create", "update", "patch", "delete"];
const VERBS: [&str; 7] = ["get", "list", "watch", "create", "update", "patch", "delete"];

/// Injects a fault into the API server requests that match every given key. `*` is a wildcard.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "{F}At", bound = "F: JsonSchema + Default + Serialize")]
pub struct AtRequest<F> {
    /// As RBAC names it: `get`, `list`, `watch`, `create`, `update`, `patch` or `delete`.
    /// `write` stands for any of the last four.
    #[serde(skip_serializing_if = "is_default")]
    pub verb: Option<String>,
    /// The plural, as in `secrets` or `deployments/scale`, or else a path such as `/apis`.
    #[serde(skip_serializing_if = "is_default")]
    pub resource: Option<String>,
    /// The object's namespace.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: Option<String>,
    /// The object's name.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The number of the first matching request to inject the fault into. The default is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub count: Option<u32>,
    /// How many matching requests get the fault, starting with that one. The default is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub times: Option<u32>,
    /// The fault to inject. The default is the first choice.
    #[serde(rename = "do")]
    pub form: F,
}

impl<F> AtRequest<F> {
    /// The string that the `resource` key is matched against.
    #[doc(hidden)]
    pub fn resource_of(request: &ApiRequest) -> String {
        match (&*request.resource, &*request.subresource) {
            ("", _) => request.path.clone(),
            (resource, "") => resource.into(),
            (resource, subresource) => format!("{resource}/{subresource}"),
        }
    }

    /// Whether a request matches, ignoring `count` and `times`.
    #[doc(hidden)]
    pub fn fits(&self, request: &ApiRequest) -> bool {
        self.covers(&request.verb)
            && fits_if_given(self.namespace.as_ref(), &request.namespace)
            && fits_if_given(self.name.as_ref(), &request.name)
            && fits_if_given(self.resource.as_ref(), &Self::resource_of(request))
    }

    fn covers(&self, verb: &str) -> bool {
        match self.verb.as_deref() {
            Some("write") => WRITES.contains(&verb),
            _ => fits_if_given(self.verb.as_ref(), verb),
        }
    }

    /// Selects the same requests, with another form of failure.
    pub fn with<G>(&self, form: G) -> AtRequest<G> {
        let Self { verb, resource, namespace, name, count, times, .. } = self;
        let [verb, resource, namespace, name] = [verb, resource, namespace, name].map(Clone::clone);
        AtRequest { verb, resource, namespace, name, count: *count, times: *times, form }
    }

    /// Describes the selected requests, as in `update secrets/app in prod #2`.
    pub fn words(&self) -> String {
        let or = |part: &Option<String>, any: &str| part.clone().unwrap_or(any.into());
        let given = |part: &Option<String>| part.clone().filter(|part| !part.is_empty());
        let mut text = format!("{} {}", or(&self.verb, "any request for"), or(&self.resource, "*"));
        if let Some(name) = given(&self.name) {
            text += &format!("/{name}");
        }
        if let Some(namespace) = given(&self.namespace).filter(|namespace| namespace != "default") {
            text += &format!(" in {namespace}");
        }
        if let Some(count @ 2..) = self.count {
            text += &format!(" #{count}");
        }
        if let Some(times @ 2..) = self.times {
            text += &format!(", {times} times");
        }
        text
    }

    /// Validates the keys. `verbs` lists the verbs that the fault can act on, or is empty for all.
    pub(crate) fn problems(&self, verbs: &[&str]) -> Vec<String> {
        let verbs = if verbs.is_empty() { &VERBS } else { verbs };
        let mut problems = Vec::new();
        if !verbs.iter().any(|verb| self.covers(verb)) {
            problems
                .push(format!("this fault cannot act on that `verb`; use {}", verbs.join(", ")));
        }
        if self.count == Some(0) || self.times == Some(0) {
            problems
                .push("`count` and `times` start at 1; omit them to fail the first request".into());
        }
        let is_plural = |resource: &String| {
            resource.starts_with('/')
                || resource.contains("${{")
                || !resource.contains(|c: char| c.is_uppercase() || c == '.')
        };
        if !self.resource.iter().all(is_plural) {
            problems.push(
                "`resource` is a plural in lower case, without its group, as in `deployments`"
                    .into(),
            );
        }
        problems
    }
}

impl<F: Serialize> fmt::Display for AtRequest<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", name_of(&self.form), self.words())
    }
}

/// The name of a form, as written in a scenario.
pub(crate) fn name_of(form: &impl Serialize) -> String {
    serde_json::json!(form).as_str().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::testing::request;

    fn at(keys: &str) -> AtRequest<()> {
        shakedown_model::yaml::read(keys).unwrap()
    }

    #[rstest]
    #[case(
        "{verb: update, resource: secrets, name: 'a*'}",
        "PUT /api/v1/namespaces/n/secrets/ab",
        true
    )]
    #[case("{resource: secrets, namespace: m}", "PUT /api/v1/namespaces/n/secrets/ab", false)]
    #[case("{resource: pods}", "PUT /api/v1/namespaces/n/pods/a/status", false)]
    #[case("{resource: pods/status}", "PUT /api/v1/namespaces/n/pods/a/status", true)]
    #[case("{verb: write}", "PATCH /api/v1/namespaces/n/secrets/ab", true)]
    #[case("{verb: write}", "GET /api/v1/namespaces/n/secrets/ab", false)]
    #[case("{resource: /apis}", "GET /apis", true)]
    #[case("{name: a}", "POST /api/v1/namespaces a", true)]
    fn a_request_must_match_every_key(
        #[case] keys: &str,
        #[case] line: &str,
        #[case] matches: bool,
    ) {
        assert_eq!(at(keys).fits(&request(line)), matches);
    }

    #[rstest]
    #[case("{verb: POST}", "use create, update")]
    #[case("{verb: get}", "use create, update")]
    #[case("{count: 0}", "start at 1")]
    #[case("{resource: deployments.apps}", "without its group")]
    fn keys_that_can_never_match_are_rejected(#[case] keys: &str, #[case] message: &str) {
        assert!(at(keys).problems(WRITES).concat().contains(message));
    }
}
