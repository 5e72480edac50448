//! Picks out the requests that a fault is to spoil.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_model::journal::ApiRequest;
use shakedown_model::pattern::fits_if_given;
use shakedown_model::scalar::is_default;

pub(crate) const WRITES: &[&str] = &["create", "update", "patch", "delete"];
const VERBS: [&str; 7] = ["get", "list", "watch", "create", "update", "patch", "delete"];

/// Spoils requests to the API server that fit every key given, where `*` stands for anything.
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
    /// Which of the fitting requests is the first to be spoiled. The default is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub count: Option<u32>,
    /// How many are spoiled, from that one on. The default is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub times: Option<u32>,
    /// What happens to them. The default is the first choice.
    #[serde(rename = "do")]
    pub form: F,
}

impl<F> AtRequest<F> {
    /// What the key `resource` is held against.
    #[doc(hidden)]
    pub fn resource_of(request: &ApiRequest) -> String {
        match (&*request.resource, &*request.subresource) {
            ("", _) => request.path.clone(),
            (resource, "") => resource.into(),
            (resource, subresource) => format!("{resource}/{subresource}"),
        }
    }

    /// Whether a request fits, whatever its count.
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

    /// The same requests, spoiled in another way.
    pub fn with<G>(&self, form: G) -> AtRequest<G> {
        let Self { verb, resource, namespace, name, count, times, .. } = self;
        let [verb, resource, namespace, name] = [verb, resource, namespace, name].map(Clone::clone);
        AtRequest { verb, resource, namespace, name, count: *count, times: *times, form }
    }

    /// The requests in words, such as `update secrets/app in prod #2`.
    pub fn words(&self) -> String {
        let or = |part: &Option<String>, any: &str| part.clone().unwrap_or(any.into());
        let mut words =
            format!("{} {}", or(&self.verb, "any request for"), or(&self.resource, "*"));
        let given = |part: &Option<String>| part.clone().filter(|it| !it.is_empty());
        words.extend(given(&self.name).map(|name| format!("/{name}")));
        let namespace = given(&self.namespace).filter(|it| it != "default");
        words.extend(namespace.map(|namespace| format!(" in {namespace}")));
        words.extend(self.count.filter(|it| *it > 1).map(|count| format!(" #{count}")));
        words.extend(self.times.filter(|it| *it > 1).map(|times| format!(", {times} times")));
        words
    }

    /// `verbs` are those that the fault can act on. Empty means all.
    pub(crate) fn problems(&self, verbs: &[&str]) -> Vec<String> {
        let verbs = if verbs.is_empty() { &VERBS } else { verbs };
        let mut problems = Vec::new();
        if !verbs.iter().any(|verb| self.covers(verb)) {
            problems
                .push(format!("this fault cannot act on that `verb`; use {}", verbs.join(", ")));
        }
        if self.count == Some(0) || self.times == Some(0) {
            problems.push(
                "`count` and `times` start at 1; leave them out to spoil the first request".into(),
            );
        }
        let is_plural = |it: &String| {
            it.starts_with('/')
                || it.contains("${{")
                || !it.contains(|c: char| c.is_uppercase() || c == '.')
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

/// A form as a scenario writes it.
pub(crate) fn name_of(form: &impl Serialize) -> String {
    serde_json::json!(form).as_str().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::made_up::request;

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
    fn a_request_must_fit_every_key(#[case] keys: &str, #[case] line: &str, #[case] fits: bool) {
        assert_eq!(at(keys).fits(&request(line)), fits);
    }

    #[rstest]
    #[case("{verb: POST}", "use create, update")]
    #[case("{verb: get}", "use create, update")]
    #[case("{count: 0}", "start at 1")]
    #[case("{resource: deployments.apps}", "without its group")]
    fn keys_that_nothing_could_fit_are_refused(#[case] keys: &str, #[case] words: &str) {
        assert!(at(keys).problems(WRITES).concat().contains(words));
    }
}
