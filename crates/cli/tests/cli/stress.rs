//! The long reliability jobs, for `cargo xtask stress`.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sandbox::{ROOT, Ran, Sandbox};

/// The cases of the three founding failures that need no Docker.
const LIGHT: &str = "crds-then-objects/no-wait/kubectl@1.15.4+kubernetes@1.15.4 crds-then-objects/wait-established/kubectl@1.15.4+kubernetes@1.15.4 \
    crds-then-objects/no-wait/kubectl@1.34.3+kubernetes@1.34.3 crds-then-objects/wait-established/kubectl@1.34.3+kubernetes@1.34.3 \
    default-flags/helm@3.19.0+kubernetes@1.34.3 default-flags/helm@4.2.0+kubernetes@1.34.3 \
    forms-crane-catalog/host-path/ forms-helm-login/host-path/ missing-project-prefix/crane";
const IN_LABS: &str = "no-wait/kind@0.31.0 wait-established/kind@0.31.0 no-wait/kubectl@1.33.4+minikube wait-established/kubectl@1.33.4+minikube \
    truncated-cache/start";

fn with_every_core_busy(command: &mut Command) -> Ran {
    let is_over = AtomicBool::new(false);
    let ran = std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let ran = command.output();
        is_over.store(true, Ordering::Relaxed);
        ran
    });
    Ran::from(ran.unwrap())
}

#[test]
#[ignore = "takes long"]
fn light_cases_give_fifty_identical_outcomes() {
    with_every_core_busy(
        &mut Sandbox::new().with_docker(&format!("run --strict --repeat 50 {LIGHT}")),
    )
    .exits(0);
}

#[test]
#[ignore = "takes long, and needs Docker"]
fn lab_cases_give_five_identical_outcomes() {
    with_every_core_busy(
        &mut Sandbox::new().with_docker(&format!("run --strict --repeat 5 {IN_LABS}")),
    )
    .exits(0);
}

#[test]
#[ignore = "takes long"]
fn every_known_installer_gets_its_verdict_three_times() {
    for _ in 0..3 {
        let mut nextest = Command::new(env!("CARGO"));
        nextest.args([
            "nextest",
            "run",
            "--workspace",
            "--profile",
            "default",
            "-E",
            "binary(installers)",
        ]);
        with_every_core_busy(nextest.current_dir(ROOT)).exits(0);
    }
}

#[test]
#[ignore = "takes long"]
fn a_default_check_gives_stable_findings_and_snapshots() {
    let sandbox = Sandbox::new();
    sandbox.copy("crates/cli/tests/installers/files").fixture(".", "manifests/operator");
    // It waits for its CRD and not for its webhook, and leaves a policy that would refuse its own first step.
    let script = "kubectl create configmap first
        kubectl apply -f crd.yaml -f operator.yaml
        kubectl wait --for=condition=Established crd --all --timeout=2m
        file=$(mktemp); cp widget.yaml $file; kubectl apply -f $file
        kubectl apply -f policy.yaml";
    sandbox.write("install.sh", script);
    let check = |flags: &str| {
        let line = format!("check --format json {flags} -- sh -e install.sh");
        let ran = with_every_core_busy(&mut sandbox.command(&line)).exits(1);
        let results: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
        let [finding] = &results["findings"].as_array().unwrap()[..] else { panic!("{results}") };
        assert_eq!(finding["fix-checked"], true, "{finding}");
        // The finding's message quotes the random name from mktemp.
        (
            ran.each("verdict"),
            ["id", "faults", "objects", "where"].map(|field| finding[field].clone()),
        )
    };
    let first = check("--save saved");
    for _ in 0..5 {
        assert_eq!(check(""), first);
    }
    with_every_core_busy(&mut sandbox.command("run --strict --repeat 10 --dir saved")).exits(0);
}

#[test]
#[ignore = "takes long"]
fn ten_sweeps_of_one_chart_give_the_same_findings() {
    let sandbox = Sandbox::new();
    sandbox.fixture("chart", "charts/ten-objects");
    let sweep = |flags: &str| {
        let helm = "--tool helm@3.19.0 -- helm upgrade --install app ./chart --wait";
        let faults = "--fault api-error --fault api-lost-answer --fault interrupt";
        let ran = sandbox.run(&format!("check {faults} --format json {flags} {helm}")).exits(1);
        (ran.each("reason"), crate::sweep::points(&ran))
    };
    let first = sweep("--fresh");
    for _ in 0..10 {
        assert_eq!(sweep(""), first);
    }
}

/// The image has no images of a control plane, as kicbase has none, and is named by its id, which has no tag to keep.
#[tokio::test]
#[ignore = "takes long, and needs Docker"]
async fn minikube_runs_pods_on_a_node_image_of_the_users() {
    let images = shakedown_lab::Images::new(shakedown_toolbox::Toolbox::open().unwrap());
    let archive = images.archive("node", shakedown_lab::Images::KUBERNETES).await.unwrap();
    let docker = |words: &[&str]| Ran::of(Command::new("docker").args(words)).exits(0).stdout;
    docker(&["load", "--quiet", "--input", archive.to_str().unwrap()]);
    let id = docker(&["inspect", "--format", "{{.Id}}", "shakedown/node"]);
    let line =
        format!("run pod-service-and-dns --cluster minikube --format json --node-image {id}");
    let ran = Ran::of(&mut Sandbox::new().with_docker(&line));
    docker(&["image", "rm", "shakedown/node"]);
    assert_eq!(ran.says(r#""node-image": "stock""#).each("verdict"), ["survives"]);
}
