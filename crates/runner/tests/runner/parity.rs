//! The same installers on simulated Pods and on kind. `cargo xtask test` runs these where there is Docker.

use std::num::NonZeroU8;
use std::time::Duration;

use shakedown_model::cluster::{ClusterKind, Pods};
use shakedown_model::registry::ImageSpec;
use shakedown_runner::check::{Project, Request};
use shakedown_runner::{Harness, Schedule, Verdict};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operator");

/// Checks `script` on one cluster, and returns each verdict with its reason.
async fn check(
    harness: &Harness,
    cluster: ClusterKind,
    script: &str,
    faults: &[&str],
) -> Vec<(Verdict, Option<String>)> {
    let project = Project::read(FOLDER.as_ref(), &[]).unwrap();
    let mut request = Request::new(script.split(' ').map(Into::into).collect(), project);
    (request.cluster, request.timeout) = (cluster, Duration::from_secs(600));
    request.faults = faults.iter().map(ToString::to_string).collect();
    if cluster == ClusterKind::ControlPlane {
        (request.pods, request.nodes) = (Some(Pods::Simulated), NonZeroU8::new(1));
    }
    request.registry.images.push(ImageSpec {
        name: "registry.example.com/web:1".into(),
        built: Some("web".into()),
        ..Default::default()
    });
    let checked = harness.check(&request, Schedule::default(), &()).await.unwrap();
    checked.faults.iter().map(|fault| (fault.result.verdict, fault.result.reason.clone())).collect()
}

async fn assert_both_give(script: &str, faults: &[&str], expected: &[Verdict]) {
    let harness = Harness::open().unwrap();
    for cluster in [ClusterKind::ControlPlane, ClusterKind::Kind] {
        let (verdicts, reasons): (Vec<_>, Vec<_>) =
            check(&harness, cluster, script, faults).await.into_iter().unzip();
        assert_eq!(verdicts, expected, "{cluster}: {reasons:#?}");
    }
    harness.stop().await.unwrap();
}

mod docker {
    use super::*;

    /// The script fails at the first thing that is otherwise than it says.
    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs Docker"]
    async fn the_scheduler_the_kubelet_volumes_dns_and_the_signer_act_alike() {
        assert_both_give("./surroundings.sh", &["crd-delay"], &[Verdict::Untouched]).await;
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs Docker"]
    async fn an_installer_that_waits_for_its_webhook_survives_on_both() {
        assert_both_give("./install.sh 20", &["controller-delay"], &[Verdict::Survives]).await;
    }
}

mod stress {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "takes long, and needs Docker"]
    async fn a_late_webhook_gives_the_same_verdicts() {
        let verdicts = [Verdict::Survives, Verdict::Exposed];
        assert_both_give("./install.sh 1", &["webhook-delay", "webhook-lag"], &verdicts).await;
    }
}
