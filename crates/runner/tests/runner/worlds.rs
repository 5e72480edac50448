//! A cluster that is used again is as good as new, and no other user can drive one.

use std::net::TcpListener;

use rstest::rstest;
use shakedown_runner::{ClusterKind, Command, CrdDelay, Fault, Harness, Pods, World, WorldSpec};

use crate::{shell, with_widgets};

const IDENTITY: &str = "kubectl get namespace kube-system -o jsonpath={.metadata.uid}";
const CONTENTS: &str = "kubectl api-resources -o name | sort; kubectl get crd,cm,secret,sa,pc,validatingwebhookconfigurations -A -o name; kubectl get ns -o yaml | grep -v resourceVersion";

#[rstest]
#[case::inert_objects(
    "kubectl apply -f v1/release.yaml; kubectl create ns a; kubectl -n a create sa b"
)]
#[case::an_object_it_did_not_make("kubectl label namespace default spoilt=yes")]
#[case::an_object_that_acts("kubectl create priorityclass all --global-default")]
#[case::a_deletion("kubectl delete namespace kube-node-lease --wait=false")]
#[tokio::test]
async fn a_control_plane_is_rewound_whatever_was_done_to_it(#[case] script: &str) {
    let harness = Harness::open().unwrap();
    let first = with_widgets(&harness, WorldSpec::default()).await;
    let (identity, contents) = (shell(&first, IDENTITY).await, shell(&first, CONTENTS).await);
    first.arm(&Fault::CrdDelay(CrdDelay::default())).await.unwrap();
    assert!(shell(&first, script).await.ends_with("exit 0"));
    first.stop(&harness).await.unwrap();

    let second = with_widgets(&harness, WorldSpec::default()).await;
    assert_eq!(shell(&second, IDENTITY).await, identity);
    // The server makes its own ConfigMaps in the first moments, so the second look may show more of those.
    let lines = |text: &str| {
        text.lines()
            .filter(|line| !line.contains("apiserver"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    assert_eq!(lines(&shell(&second, CONTENTS).await), lines(&contents));
}

#[tokio::test]
async fn a_crd_is_too_old_for_the_servers_pause_when_its_first_object_is_made() {
    let (harness, mut spec) = (Harness::open().unwrap(), WorldSpec::default());
    spec.pods = Pods::Simulated;
    let world = with_widgets(&harness, spec).await;
    let script = r#"kubectl apply -f v1/crd.yaml && kubectl create -f widget.yaml &&
        made=$(kubectl get -f widget.yaml -o 'jsonpath={.metadata.creationTimestamp}') &&
        since=$(kubectl get crd -o 'jsonpath={..conditions[?(@.type=="Established")].lastTransitionTime}') &&
        [ $(($(date -d "$made" +%s) - $(date -d "$since" +%s))) -ge 3 ]"#;
    let output = shell(&world, script).await;
    assert!(output.ends_with("exit 0"), "{output}");
}

#[tokio::test]
async fn without_our_credentials_nothing_answers_and_etcd_has_no_port() {
    let harness = Harness::open().unwrap();
    let world = with_widgets(&harness, WorldSpec::default()).await;
    assert!(shell(&world, "kubectl get --raw /api").await.ends_with("exit 0"));
    assert!(shell(&world, "kubectl --token wrong get --raw /api").await.contains("Unauthorized"));
    assert!(
        shell(
            &world,
            "kubectl config unset users; kubectl --username a --password b get --raw /api"
        )
        .await
        .contains("Unauthorized")
    );
    assert_eq!(world.journal().count(), 1, "strangers must not reach the journal");
    assert!(shell(&world, "ls ../../plane-*").await.contains("No such file"));
    let modes = "stat -c '%F' plane-*/client:0; stat -c %a . plane-*/*.key";
    let outside = Command::new("/bin/sh").args(["-c", modes]).dir(world.work_dir().join("../.."));
    assert_eq!(outside.checked().await.unwrap().stdout, "socket\n700\n600\n600\n600\n");
}

#[tokio::test]
async fn an_old_scheduler_does_not_open_its_port_for_health_checks() {
    let (harness, mut spec) =
        (Harness::open().unwrap(), WorldSpec::default().tool("kubernetes", "1.22.4"));
    spec.pods = Pods::Simulated;
    let _world = World::start(&harness, &spec).await.unwrap();
    TcpListener::bind("127.0.0.1:10251").unwrap();
}

#[tokio::test]
async fn a_command_reaches_a_port_of_the_tests_only_if_that_is_shared() {
    let (harness, service) = (Harness::open().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = service.local_addr().unwrap().port();
    let spec = WorldSpec::default().on(ClusterKind::None);
    let connect = async |world: &World| {
        let script = format!("echo >/dev/tcp/127.0.0.1/{port}");
        world.command("bash").args(["-c", &script]).checked().await.map(drop)
    };
    let error = harness.judge(&spec, &[], connect).await.unwrap_err();
    assert!(error.to_string().contains(&format!("127.0.0.1:{port}")), "{error}");
    let outcome = harness.judge(&spec.share_port(port), &[], connect).await.unwrap();
    assert!(outcome.control.passed);
}
