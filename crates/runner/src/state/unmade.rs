//! Finds what a run sent and never made, though it reported success.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use anyhow::Result;
use indexmap::IndexSet;
use kube::core::GroupVersion;
use regex::Regex;
use shakedown_cluster::Api;
use shakedown_model::journal::{ApiRequest, Entry};

/// How clients built on Kubernetes' own libraries say that they could not even send an object.
static NO_MATCH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:for name: "([^"]*)".*)?no matches for kind "(\w+)" in version "([\w./-]+)""#)
        .expect("a valid pattern")
});

/// One line for each such object.
pub async fn unmade(api: &Api, journal: &[Entry], output: &str) -> Result<Vec<String>> {
    let requests: Vec<_> = journal.iter().filter_map(Entry::api).collect();
    let mut lines = refused(&requests);
    let named = NO_MATCH
        .captures_iter(output)
        .map(|it| [1, 2, 3].map(|group| it.get(group).map_or("", |it| it.as_str())));
    for [name, kind, version] in named.collect::<IndexSet<_>>() {
        let served = api.resource_of(&version.parse::<GroupVersion>()?.with_kind(kind)).await?;
        let is_it = |request: &ApiRequest| match &served {
            Some(served) => request.resource == served.plural,
            // It may have been sent again in a version that is served.
            None => request.resource.starts_with(kind.to_lowercase().trim_end_matches('y')),
        };
        let is_made = requests
            .iter()
            .any(|it| it.changed_an_object() && is_it(it) && [&*it.name, ""].contains(&name));
        if !is_made && (served.is_some() || !may_only_look(&requests)) {
            lines.insert(format!(
                "{kind}{}: no matches for kind",
                if name.is_empty() { name.into() } else { format!(" {name}") }
            ));
        }
    }
    Ok(lines.into_iter().collect())
}

fn refused(requests: &[&ApiRequest]) -> IndexSet<String> {
    // Without the group, since a client may fall back to an older one.
    let object = |it: &ApiRequest| (it.resource.clone(), it.namespace.clone(), it.name.clone());
    let is_there = |it: &&&ApiRequest| it.succeeded() || it.status == 409;
    let known: HashSet<_> = requests
        .iter()
        .filter(is_there)
        .filter(|it| it.verb == "get" || it.is_write())
        .map(|it| object(it))
        .collect();
    let makes = |it: &ApiRequest| {
        (it.verb == "create" || it.detail.is_server_side_apply) && it.subresource.is_empty()
    };
    let refused = requests
        .iter()
        .filter(|it| it.is_on_stored_object() && makes(it) && !known.contains(&object(it)));
    refused.map(|it| it.to_string()).collect()
}

/// Whether the complaint may come from a command that makes nothing, such as a clean-up of an old kind.
fn may_only_look(requests: &[&ApiRequest]) -> bool {
    let processes = |test: fn(&ApiRequest) -> bool| {
        BTreeSet::from_iter(requests.iter().filter(|it| test(it)).map(|it| &it.detail.process))
    };
    let found_its_kind = processes(|it| !it.resource.is_empty());
    requests.iter().filter(|it| it.path == "/apis").any(|it| {
        match it.detail.command.split(' ').nth(1) {
            Some("delete") => true,
            None | Some("apply" | "create" | "replace" | "api-resources" | "api-versions") => false,
            Some(_) => !found_its_kind.contains(&it.detail.process),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::swallowed(&[("create", 403)], 1)]
    #[case::there_already(&[("create", 409)], 0)]
    #[case::made_later(&[("create", 500), ("create", 201)], 0)]
    #[case::an_optional_patch(&[("patch", 404)], 0)]
    fn refusals(#[case] sent: &[(&str, u16)], #[case] count: usize) {
        let request = |&(verb, status): &(&str, u16)| ApiRequest {
            verb: verb.into(),
            status,
            resource: "pods".into(),
            name: "a".into(),
            ..Default::default()
        };
        let requests: Vec<_> = sent.iter().map(request).collect();
        assert_eq!(refused(&Vec::from_iter(&requests)).len(), count);
    }
}
