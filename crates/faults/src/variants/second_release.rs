//! Renders the same release for another namespace, and looks for objects that both would own.

use anyhow::Result;
use shakedown_cluster::Capabilities;
use shakedown_judge::{Examination, Violation};
use shakedown_model::journal::{ApiRequest, CRDS};
use shakedown_model::step::Step;
use shakedown_model::text::listed;

use crate::helm::{Manifest, Release, Rendered};
use crate::kind::FaultKind;
use crate::phase::Phase;
use crate::probe::Probe;

const CAUSE: &str = "second-release-conflicts";
const NAMESPACE: &str = "second-release";
const MAX_NAMED: usize = 3;

pub(crate) struct SecondRelease;

impl FaultKind for SecondRelease {
    type Settings = ();
    const NAME: &str = "second-release";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "The chart is rendered under the same release name for another namespace. It must have no object that the first release owns. Helm's own dry run confirms a conflict";
    const FIRES_WHEN: &str = "the chart is rendered";
    const CAUSES: &[(&str, &str)] = &[(
        CAUSE,
        "A release of the same name cannot be installed in another namespace, since both would own the same object.",
    )];

    fn describe((): &()) -> String {
        "the chart is installed in another namespace too".into()
    }

    fn probes() -> Vec<Probe<()>> {
        vec![Probe::of_chart(Self::NAME, "The chart must fit into a second namespace too")]
    }

    fn phases<'a>((): &'a (), _: &'a [Step]) -> Vec<Phase<'a>> {
        vec![Phase::inspecting(Self::NAME, |release| Box::pin(examine(release)))]
    }
}

async fn examine(release: &Release<'_>) -> Result<Examination> {
    let mut found = Examination::new("a second release shares no object with the first");
    let name = &release.install.release;
    let Rendered::Manifests(manifests) = release.render(name, NAMESPACE).await? else {
        // If it renders in its own namespace, the chart has refused the other on purpose.
        return release.render_as_installed().await.map(|_| found);
    };
    // Helm checks no hook for its owner.
    let objects =
        manifests.iter().filter_map(Manifest::object).filter(|object| object.hook().is_empty());
    let mut shared: Vec<_> = objects
        .filter_map(|object| release.write_like(&release.request_for(&object, NAMESPACE)?))
        .collect();
    shared.sort_by_cached_key(|write| write.label());
    // With a cluster, `lookup` may leave those objects out.
    if !shared.is_empty()
        && !release.helm(&["install", "--dry-run=server"], name, NAMESPACE).await?.succeeded()
    {
        found.violations = violations(&shared);
    }
    Ok(found)
}

fn violations(shared: &[&ApiRequest]) -> Vec<Violation> {
    let violation = |write: &ApiRequest, objects: String, fix| {
        let message = format!(
            "A second release of the same name cannot be installed in another namespace, since the first owns {objects}."
        );
        Violation::new(CAUSE, message, fix).at(write)
    };
    // The name of such an object is that of its API, so the chart is a singleton whatever else it has.
    if let Some(api) = shared.iter().find(|write| [CRDS, "apiservices"].contains(&&*write.resource))
    {
        let labels = listed(shared.iter().map(|write| write.label()), MAX_NAMED);
        let fix = "If a cluster needs only one release, nothing needs to change. Otherwise offer a value that leaves the shared objects out of the later releases. Do not rename a CRD or drop it from the first release, since Helm would delete it with all its objects.";
        return vec![violation(api, labels, fix)];
    }
    let fix = "If a cluster may have several releases, put the release's namespace into the names of objects outside that namespace, such as a ClusterRole and its binding. An upgrade replaces a renamed object, so keep the name of one that holds data or that others refer to, such as a StorageClass.";
    shared.iter().map(|write| violation(write, write.label(), fix)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(&["clusterrolebindings", "clusterroles"], &["clusterrolebindings", "clusterroles"])]
    #[case(&["clusterroles", CRDS, CRDS], &[CRDS])]
    fn a_singleton_is_reported_once(#[case] shared: &[&str], #[case] expected: &[&str]) {
        let write =
            |resource: &&str| ApiRequest { resource: resource.to_string(), ..Default::default() };
        let writes: Vec<_> = shared.iter().map(write).collect();
        let found = violations(&writes.iter().collect::<Vec<_>>());
        let objects = found.into_iter().filter_map(|violation| violation.object);
        assert_eq!(objects.map(|object| object.resource).collect::<Vec<_>>(), expected);
    }
}
