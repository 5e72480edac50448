//! Simulated Pods against real ones, for `cargo xtask stress`.

use std::time::Duration;

use shakedown_model::cluster::ClusterKind;
use shakedown_model::registry::ImageSpec;
use shakedown_runner::check::{Project, Request};
use shakedown_runner::{Harness, Schedule, Verdict};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes long, and needs Docker"]
async fn an_operator_gets_the_same_verdicts_on_simulated_pods_and_on_kind() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operator");
    let harness = Harness::open().unwrap();
    for cluster in [ClusterKind::ControlPlane, ClusterKind::Kind] {
        let project = Project::read(folder.as_ref(), &[]).unwrap();
        let mut request = Request::new(vec!["./install.sh".into()], project);
        (request.cluster, request.timeout) = (cluster, Duration::from_secs(300));
        request.faults =
            ["webhook-delay", "controller-delay", "webhook-lag"].map(Into::into).into();
        let image = ImageSpec {
            name: "registry.example.com/web:1".into(),
            built: Some("web".into()),
            ..Default::default()
        };
        request.registry.images.push(image);
        let findings = harness.check(&request, Schedule::default(), &()).await.unwrap();
        let verdicts = Vec::from_iter(findings.iter().map(|it| it.result.verdict));
        let reasons = Vec::from_iter(findings.iter().map(|it| &it.result.reason));
        assert_eq!(
            verdicts,
            [Verdict::Survives, Verdict::Survives, Verdict::Exposed],
            "{cluster}: {reasons:#?}"
        );
    }
    harness.stop().await.unwrap();
}
