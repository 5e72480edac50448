//! Spells the objects in a message as kubectl prints them: `deployment.apps/web`.
//!
//! Records, ids and snapshots name an object by its resource, `deployments.apps/web`, which must stay as it is.

use std::collections::HashMap;

use shakedown_model::object::ObjectRef;
use shakedown_model::pattern::regex;

use crate::Record;

/// The kind of each resource that some runs have seen, in lower case and with its group.
#[derive(Default)]
pub struct Spelling(HashMap<String, String>);

impl Spelling {
    pub fn of<'a>(runs: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut kinds = HashMap::new();
        for run in runs {
            for object in run.requests().map(|request| request.object()) {
                let guess = || with_group(&guess_kind(object.plural()), &object);
                kinds.entry(object.resource.clone()).or_insert_with(guess);
            }
            let of_phases = run.phases.iter().flat_map(|phase| &phase.inventory);
            for object in
                run.inventory.iter().chain(of_phases).flat_map(|inventory| &inventory.objects)
            {
                let kind = object.kind.to_lowercase();
                // An inventory may list something that is no object of the API, such as a Helm release.
                if !kind.is_empty() && object.id.plural().starts_with(kind.trim_end_matches('y')) {
                    kinds.insert(object.id.resource.clone(), with_group(&kind, &object.id));
                }
            }
        }
        Self(kinds)
    }

    /// Changes the first line of `message` and each line of a failed check, apart from the commands that they quote.
    ///
    /// The other lines may be a tool's output, so there only an object that starts a line is changed.
    pub fn apply(&self, message: &str) -> String {
        let object = regex(r"`[^`]*`|(^|[ (])([a-z][a-z0-9.-]*)/");
        let respell = |found: &regex::Captures<'_>| match found
            .get(2)
            .and_then(|resource| self.0.get(resource.as_str()))
        {
            Some(kind) => format!("{}{kind}/", &found[1]),
            None => found[0].to_owned(),
        };
        let line = |(index, line): (usize, &str)| {
            let is_ours = index == 0 || line.starts_with("Expected: ");
            let end = if is_ours { line.len() } else { line.find(' ').unwrap_or(0) };
            format!("{}{}", object.replace_all(&line[..end], respell), &line[end..])
        };
        message.split('\n').enumerate().map(line).collect::<Vec<_>>().join("\n")
    }
}

fn with_group(kind: &str, object: &ObjectRef) -> String {
    format!("{kind}{}", &object.resource[object.plural().len()..])
}

/// For a resource of which no object was stored. An ambiguous plural stays, since kubectl accepts that too.
fn guess_kind(plural: &str) -> String {
    if let Some(stem) = plural.strip_suffix("ies") {
        format!("{stem}y")
    } else if let Some(stem) = plural.strip_suffix("sses") {
        format!("{stem}ss")
    } else if regex(r"^endpoints$|(?:[sxzo]|[cs]h)es$|[ius]s$").is_match(plural) {
        plural.into()
    } else {
        plural.strip_suffix('s').unwrap_or(plural).into()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("At deployments.apps/web in shop (pods/a).", "At deployment.apps/web in shop (pod/a).")]
    #[case("`kubectl get pods/a` reads pods/a.", "`kubectl get pods/a` reads pod/a.")]
    #[case("It pulls images.example.com/pods/a.", "It pulls images.example.com/pods/a.")]
    #[case(
        "A.\npods/a is missing\ntimed out on pods/a",
        "A.\npod/a is missing\ntimed out on pods/a"
    )]
    #[case("A.\nExpected: b. Found: pods/a is missing", "A.\nExpected: b. Found: pod/a is missing")]
    fn only_our_own_names_of_objects_change(#[case] message: &str, #[case] expected: &str) {
        let kinds = [("deployments.apps", "deployment.apps"), ("pods", "pod")];
        let spelling =
            Spelling(kinds.map(|(resource, kind)| (resource.into(), kind.into())).into());
        assert_eq!(spelling.apply(message), expected);
    }

    #[rstest]
    #[case("services", "service")]
    #[case("networkpolicies", "networkpolicy")]
    #[case("ingresses", "ingress")]
    #[case("endpoints", "endpoints")]
    #[case("prometheuses", "prometheuses")]
    #[case("redis", "redis")]
    fn a_guess_is_a_name_that_kubectl_accepts(#[case] plural: &str, #[case] expected: &str) {
        assert_eq!(guess_kind(plural), expected);
    }
}
