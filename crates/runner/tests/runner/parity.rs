//! The same installers on simulated Pods and on kind. `cargo xtask test` runs these where there is Docker.

use std::num::NonZeroU8;
use std::time::Duration;

use shakedown_model::cluster::{ClusterKind, Pods};
use shakedown_model::registry::{HostSpec, ImageName, ImageSpec};
use shakedown_runner::check::{Project, Request};
use shakedown_runner::{Harness, Schedule, Verdict};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operator");

const PRIVATE_IMAGE: &str = "eu.private.example.com/team/web:1";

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
    for name in ["registry.example.com/web:1", PRIVATE_IMAGE] {
        let image =
            ImageSpec { name: name.into(), built: Some("web".into()), ..Default::default() };
        request.registry.images.push(image);
    }
    request.registry.hosts.push(HostSpec {
        name: "eu.private.example.com".into(),
        login: Some("user:example-password".into()),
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

    /// The script fails unless the kubelet pulls with just those keys that the rule `pull-secret` accepts.
    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs Docker"]
    async fn a_real_kubelet_uses_the_logins_that_we_say() {
        let keys = [
            "eu.private.example.com",
            "https://eu.private.example.com/v1/",
            "eu.private.example.com/v2/team",
            "eu.private.example.com/te",
            "eu.private.example.com/other",
            "eu.private.example.com:443",
            "e*.*.example.com",
            "*.example.com",
            "e?.private.example.com",
        ];
        let image = ImageName::parse(PRIVATE_IMAGE).unwrap();
        let pairs = keys.map(|key| format!("{key} {}", image.is_covered_by(key)));
        let script = format!("./logins.sh {}", pairs.join(" "));
        let harness = Harness::open().unwrap();
        let results = check(&harness, ClusterKind::Kind, &script, &["crd-delay"]).await;
        harness.stop().await.unwrap();
        assert_eq!(results[0].0, Verdict::Untouched, "{results:#?}");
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
