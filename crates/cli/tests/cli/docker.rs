//! Labs are isolated, and leave nothing in the user's engine.

use std::net::TcpListener;
use std::process::Command;

use nix::sys::signal::Signal;
use rstest::rstest;

use crate::mess::{signal, start};
use crate::sandbox::{Ran, Sandbox, until};

fn docker(line: &str) -> String {
    Ran::of(Command::new("docker").args(shlex::split(line).unwrap())).exits(0).stdout
}

/// The ids of the containers, and the names of the volumes, of this sandbox's runs.
fn docker_objects(sandbox: &Sandbox) -> Vec<String> {
    let all = docker("ps --all --format '{{.ID}} {{.Labels}}'")
        + &docker("volume ls --format '{{.Name}} {{.Labels}}'");
    let lines = all.lines().filter(|line| line.contains(sandbox.temp().to_str().unwrap()));
    lines.map(|line| line.split(' ').next().unwrap().into()).collect()
}

fn in_a_lab(sandbox: &Sandbox, script: &str) {
    let registry = "registry: {images: ['docker.io/library/stock:1']}";
    sandbox.write("a.yaml", format!("version: 1\ntitle: A lab\ncluster: lab\n{registry}\nsteps:\n- sh: |\n    {script}\n  show: .+\n"));
}

/// The lab's container, once its step has begun.
fn wait_for_step(sandbox: &Sandbox) -> String {
    let is_running_step = |id: &String| {
        Ran::of(Command::new("docker").args(["top", id])).stdout.contains("sleep 600")
    };
    until("the step has begun", || docker_objects(sandbox).iter().any(is_running_step));
    docker_objects(sandbox).into_iter().find(is_running_step).unwrap()
}

#[test]
#[ignore = "needs Docker"]
fn a_listener_outside_a_lab_cannot_be_reached_and_its_images_stay_inside() {
    let sandbox = Sandbox::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let probe = format!(
        "for host in 127.0.0.1 example.com; do socat -u /dev/null TCP:$host:{port} 2>/dev/null || echo $host is shut; done"
    );
    in_a_lab(
        &sandbox,
        &format!(
            "docker pull -q stock:1; {probe}; echo ways out: $(ip route show default | wc -l) $(ls /sys/class/net | grep -c eth)"
        ),
    );
    let ran = Ran::of(&mut sandbox.with_docker("run --dir . --format json")).exits(1);
    ran.says("docker.io/library/stock:1")
        .says("127.0.0.1 is shut")
        .says("example.com is shut")
        .says("ways out: 0 0");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
    assert_eq!((docker("images --quiet stock").as_str(), docker_objects(&sandbox)), ("", vec![]));
    sandbox.assert_tidy();
}

#[rstest]
#[ignore = "needs Docker"]
fn a_lab_ends_with_its_run(#[values(Signal::SIGINT, Signal::SIGKILL)] which: Signal) {
    let sandbox = Sandbox::new();
    in_a_lab(&sandbox, "sleep 600");
    let mut run = start(&mut sandbox.with_docker("run --dir ."));
    let lab = wait_for_step(&sandbox);
    Ran::of(&mut sandbox.with_docker("clean")).exits(0);
    assert!(docker_objects(&sandbox).contains(&lab));
    signal(run.id(), which);
    run.wait().unwrap();
    until("the engine is clean", || docker_objects(&sandbox).is_empty());
    sandbox.assert_tidy();
}

#[test]
#[ignore = "needs Docker"]
fn a_dead_engine_is_an_error_and_never_a_verdict() {
    let sandbox = Sandbox::new();
    in_a_lab(&sandbox, "engine=$(cat /run/docker.pid); kill $engine; lab-wait $engine false");
    let ran = Ran::of(&mut sandbox.with_docker("run --dir . --format json"))
        .exits(3)
        .says("the lab's engine has stopped");
    assert_eq!(ran.each("verdict"), ["error"]);
}

#[test]
#[ignore = "needs Docker"]
fn a_node_image_that_is_missing_says_how_to_get_it() {
    let line =
        "check --cluster kind --fault crd-delay --node-image shakedown/no-such-node:1 -- true";
    Ran::of(&mut Sandbox::new().with_docker(line))
        .exits(3)
        .says("docker pull shakedown/no-such-node:1");
}

#[test]
#[ignore = "needs Docker"]
fn a_command_that_needs_docker_is_sent_to_a_lab_and_has_an_engine_there() {
    let sandbox = Sandbox::new();
    let rest = "--fault crd-delay --twice -- sh -ec 'docker volume create shakedown-in-a-lab'";
    sandbox.run(&format!("check --pods none {rest}")).exits(3).says("--cluster lab");
    Ran::of(&mut sandbox.with_docker(&format!("check --cluster lab --format json {rest}")))
        .exits(0)
        .has_verdict("survives");
    assert_eq!(docker("volume ls --quiet --filter name=shakedown-in-a-lab"), "");
}

/// `cargo xtask parity` replays every scenario. The other two families have no control-plane case.
#[rstest]
#[ignore = "needs Docker"]
fn a_sample_of_each_family_has_its_verdict_on_a_real_cluster(
    #[values("kind", "minikube")] cluster: &str,
) {
    let sample = [
        "conditions/hooks-outlive-uninstall/",
        "crd-race/helm-crds-folder/wait/helm@4.2.0",
        "readiness/namespace-used-again/",
        "recovery/helm-leader-changed/",
    ];
    let line = format!("run --on {cluster} --sample --strict --format json {}", sample.join(" "));
    let ran = Ran::of(&mut Sandbox::new().with_docker(&line)).exits(0);
    assert_eq!(ran.each("cluster"), [cluster; 7]);
    for case in ran.cases() {
        assert_eq!(case["verdict"], case["baseline"]["verdict"]);
        assert_eq!(case["baseline"]["cluster"], "control-plane");
    }
}
