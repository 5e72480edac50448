//! A verdict depends on its fault, and the CRD hold is faithful.

use std::path::Path;
use std::sync::Arc;

use rstest::rstest;
use serde_json::{Value, json};
use shakedown_cluster::{Api, Cluster, ClusterSpec, ControlPlane, items, until};
use shakedown_model::results::Comparison;
use shakedown_runner::suite::Suite;
use shakedown_runner::{CrdDelay, Damage, Fault, FileFault, Harness, Verdict, WorldSpec};
use shakedown_scenario::Overrides;

use crate::with_widgets;

#[rstest]
#[case("crd-delay", "crds-then-objects/no-wait/kubectl@1.34.3+kubernetes@1.34.3")]
#[case("webhook-delay", "webhook-not-serving/no-wait/kubectl@1.34.3")]
#[case("service-account-delay", "default-service-account/no-wait/kubectl@1.34.3")]
#[case("namespace-stuck", "namespace-used-again/no-wait")]
#[case("apiservice-down", "api-resources/kubectl@1.24.3")]
#[case("stale-discovery", "short-name/kubectl@1.24.3")]
#[case("controller-delay", "wait-before-any-pod/by-label")]
#[case("deletion-delay", "crd-still-terminating/no-wait")]
#[case("webhook-lag", "webhook-late-after-rollout/rollout-status")]
#[case("discovery-lag", "established-and-not-listed/wait-established")]
#[case("api-error", "helm-last-write/upgrade-install/helm@4.2.0")]
#[case("api-lost-answer", "create-in-a-loop/create")]
#[case("api-conflict", "read-then-replace/replace")]
#[case("watch-cut", "watch-ends-early/get-watch")]
#[case("interrupt", "helm-killed/sigkill/helm@4.2.0")]
#[case("gateway", "throttled-once/crane/crane@0.21.3")]
#[case("file", "damaged-chart-index/emptied")]
#[case("setting", "forms-crane-catalog/host-path/")]
#[case("action", "rancher-d-hand-edit-lost/2.6.8")]
#[tokio::test]
async fn with_its_fault_switched_off_an_exposed_case_stops_matching(
    #[case] fault: &str,
    #[case] id: &str,
) {
    let suite =
        Suite::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scenarios")).unwrap();
    let mut entry = suite
        .cases(&Overrides::default())
        .unwrap()
        .into_iter()
        .find(|entry| entry.case.id.contains(id))
        .unwrap();
    let harness = Harness::open().unwrap();
    assert_eq!(entry.recorded(harness.toolbox()).unwrap().verdict, Verdict::Exposed);

    let script = Arc::make_mut(&mut entry.case.script);
    for armed in script.faults.iter_mut().filter(|armed| armed.name() == fault) {
        script.requires.get_or_insert_default().controllers |= armed.needs_controllers();
        *armed = Fault::File(FileFault { path: "no-such-file".into(), damage: Damage::Empty });
    }
    let result = harness.run_case(&entry, 1).await;
    harness.stop().await.unwrap();
    assert_eq!(
        (result.verdict, result.snapshot),
        (Verdict::Untouched, Some(Comparison::Mismatch)),
        "{:?}",
        result.reason
    );
    assert!(result.outcome.unwrap().faulted.unwrap().passed);
}

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Makes a CRD, and asks all that a client could ask while it is not Established.
async fn view_of_a_late_crd(api: &Api) -> Value {
    let file = shakedown_fixtures::files("manifests/widgets/v1")
        .into_iter()
        .find(|file| file.path == Path::new("crd.yaml"));
    api.create(
        CRDS,
        &shakedown_model::yaml::read(str::from_utf8(file.unwrap().contents).unwrap()).unwrap(),
    )
    .await
    .unwrap();
    let has_names = || async {
        Ok(api.send(http::Method::GET, "/apis/example.io/v1/widgets", None).await?.0.is_success())
    };
    until("the names to be accepted", std::time::Duration::from_secs(60), has_names).await.unwrap();
    let discovery =
        api.catalog().await.unwrap().lists_resource("example.io", "v1", "widgets").await;
    let group = api.send(http::Method::GET, "/apis/example.io/v1", None).await.unwrap().0.as_u16();
    let crd = api.get(&format!("{CRDS}/widgets.example.io")).await.unwrap().unwrap();
    let conditions: Vec<_> = items(&crd["status"]["conditions"])
        .map(|condition| {
            json!([
                condition["type"],
                condition["status"],
                condition["reason"],
                condition["message"]
            ])
        })
        .collect();
    json!({"conditions": conditions, "names": crd["status"]["acceptedNames"], "in discovery": discovery, "group": group})
}

#[tokio::test]
async fn a_client_sees_the_same_under_the_hold_as_on_the_slow_reference_server() {
    let harness = Harness::open().unwrap();
    // A server that believes it has peers waits five seconds before Established.
    let slow =
        ClusterSpec { server_flags: vec!["--apiserver-count=3".into()], ..ClusterSpec::default() };
    let mut reference = Value::Null;
    // A busy machine can miss that window, which shows as a CRD that is Established already.
    for _ in 0..3 {
        let server = ControlPlane::start(harness.toolbox(), &slow).await.unwrap();
        reference = view_of_a_late_crd(server.api()).await;
        if reference["conditions"][1][1] == "False" {
            break;
        }
    }
    assert_eq!(
        reference["conditions"][1],
        json!(["Established", "False", "Installing", "the initial names have been accepted"])
    );

    let world = with_widgets(&harness, WorldSpec::default()).await;
    world.arm(&Fault::CrdDelay(CrdDelay::default())).await.unwrap();
    assert_eq!(view_of_a_late_crd(&world.client().await.unwrap().into()).await, reference);
}
