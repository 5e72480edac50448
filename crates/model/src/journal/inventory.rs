//! The objects that a subject left behind, according to its request log.

use indexmap::IndexMap;

use super::{Answer, ApiRequest, Entry};

/// The pseudo-resource for manifests that were pushed to a registry.
pub const IMAGES: &str = "images";

/// Returns the last write to each object that was written and not deleted, ordered by first write.
pub fn objects(entries: &[Entry]) -> Vec<&ApiRequest> {
    let mut objects = IndexMap::new();
    for (position, request) in entries.iter().filter_map(Entry::api).enumerate() {
        if !(request.is_on_stored_object() && request.succeeded()) {
            continue;
        }
        let scope = (request.qualified_resource(), &request.namespace);
        match (request.verb.as_str(), request.name.is_empty()) {
            ("delete", true) => objects.retain(|(other, _, _), _| *other != scope),
            ("delete", false) => {
                objects.shift_remove(&(scope, &request.name, 0));
            }
            // The server generates the name, so each request creates another object.
            (_, true) => {
                objects.insert((scope, &request.name, position + 1), request);
            }
            (_, false) => {
                objects.insert((scope, &request.name, 0), request);
            }
        }
    }
    objects.into_values().collect()
}

/// Counts the [`objects`] of each resource, and the [`IMAGES`].
pub fn counts(entries: &[Entry]) -> IndexMap<String, usize> {
    let mut pushes: Vec<_> = entries.iter().filter_map(Entry::registry).collect();
    pushes.retain(|request| {
        request.method == "PUT"
            && request.path.contains("/manifests/")
            && request.answer == Answer::Status(201)
    });
    pushes.sort_by_key(|push| (&push.host, &push.path));
    pushes.dedup();
    let resources = objects(entries).into_iter().map(ApiRequest::qualified_resource);
    let mut counts = IndexMap::new();
    for resource in resources.chain(pushes.iter().map(|_| IMAGES.into())) {
        *counts.entry(resource).or_default() += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::written_twice(&[("create", "a", 201), ("patch", "a", 200)], 1)]
    #[case::refused(&[("create", "a", 404)], 0)]
    #[case::generated_names(&[("create", "", 201), ("create", "", 201)], 2)]
    #[case::deleted(&[("create", "a", 201), ("create", "b", 201), ("delete", "a", 200)], 1)]
    #[case::all_deleted(&[("create", "a", 201), ("create", "", 201), ("delete", "", 200)], 0)]
    fn counts_remaining_objects(#[case] writes: &[(&str, &str, u16)], #[case] remaining: usize) {
        let entry = |&(verb, name, status): &(&str, &str, u16)| {
            let request = ApiRequest {
                verb: verb.into(),
                name: name.into(),
                resource: "pods".into(),
                status,
                ..Default::default()
            };
            Entry::at(0, request)
        };
        let entries: Vec<_> = writes.iter().map(entry).collect();
        assert_eq!(counts(&entries).get("pods").copied().unwrap_or_default(), remaining);
    }
}
