//! Tells from renderings alone that a chart takes every image from a mirror, which saves two installs.

use shakedown_faults::awkward_mirror;
use shakedown_judge::Record;
use shakedown_judge::rules::{air_gap, id_of};
use shakedown_model::journal::{ApiRequest, Entry, written};

use super::manifests::Manifests;

pub(super) const MIRROR: &str = "mirror.example.com";

/// The arguments that give the mirror's name a port and a path, as `mirror-forms` does.
pub(super) fn awkward_args(args: &[String]) -> Vec<String> {
    args.iter().map(|arg| arg.replace(MIRROR, &awkward_mirror(MIRROR))).collect()
}

/// The record of an install of `plain`, unless a real one might have something to report.
/// `awkward` was rendered with [`awkward_args`].
pub(super) fn clean_record(plain: &Manifests, awkward: &Manifests) -> Option<Record> {
    record_if_mirrored(awkward, &awkward_mirror(MIRROR))?;
    record_if_mirrored(plain, MIRROR)
}

/// The request log of an install into `namespace`, had the server stored the objects that have `word` unchanged.
pub(super) fn journal_of(manifests: &Manifests, word: &str, namespace: &str) -> Vec<Entry> {
    let create = |object| {
        let id = id_of(&object, namespace)?;
        let (resource, group) = id.resource.split_once('.').unwrap_or((&id.resource, ""));
        let mut request = ApiRequest {
            verb: "create".into(),
            group: group.into(),
            resource: resource.into(),
            namespace: id.namespace.clone(),
            name: id.name.clone(),
            status: 201,
            ..ApiRequest::default()
        };
        request.detail.stored = Some(object.into());
        Some(Entry::at(0, request))
    };
    manifests.objects_with(word).filter_map(create).collect()
}

fn record_if_mirrored(manifests: &Manifests, mirror: &str) -> Option<Record> {
    let journal = journal_of(manifests, "", "");
    let images = written::workloads(&journal).into_iter().flat_map(|pod| pod.images()).count();
    let record = Record { journal, ..Record::default() };
    let found = air_gap::RULE.with(mirror).apply(&record)?;
    // The server might reject the name anywhere else, and a pull secret has it encoded.
    let is_only_in_images = manifests.count(MIRROR) == images && manifests.count(".dockerc") == 0;
    let is_clean = found.violations.is_empty() && found.notes.is_empty();
    (images > 0 && is_only_in_images && is_clean).then_some(record)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn pod(image: &str, more: &str) -> String {
        format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: c, image: '{image}', {more}}}]}}}}"
        )
    }

    #[rstest]
    #[case::mirrored(pod("REGISTRY/web:1", ""), true)]
    #[case::elsewhere(pod("quay.io/web:1", ""), false)]
    #[case::cut(pod("mirror.example.com/web:1", ""), false)]
    #[case::named_in_a_variable(
        pod("REGISTRY/web:1", "env: [{name: IMAGE, value: 'a.io/b:v1'}]"),
        false
    )]
    #[case::used_for_more(pod("REGISTRY/web:1", "workingDir: 'REGISTRY'"), false)]
    #[case::a_pull_secret(pod("REGISTRY/web:1", "") + "\n---\n{data: {.dockerconfigjson: e30=}}", false)]
    #[case::no_image("{apiVersion: v1, kind: ConfigMap}".into(), false)]
    fn only_a_plain_case_needs_no_install(#[case] template: String, #[case] is_clean: bool) {
        let [plain, awkward] = [MIRROR, &awkward_mirror(MIRROR)].map(|registry| {
            let mut manifests = Manifests::default();
            manifests.add(&template.replace("REGISTRY", registry));
            manifests
        });
        assert_eq!(clean_record(&plain, &awkward).is_some(), is_clean);
    }
}
