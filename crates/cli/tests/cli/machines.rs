//! Differently configured machines, as far as they can be tested without Docker.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use crate::sandbox::{ROOT, Ran, Sandbox};

#[test]
fn a_corporate_proxy_is_no_part_of_a_run() {
    let sandbox = Sandbox::new();
    sandbox.run("tools fetch kubectl kube-apiserver etcd").exits(0);
    let mut check =
        sandbox.command("check --pods none --fault crd-delay -- kubectl create configmap a");
    let proxy = r"http://CORP\me:pw@127.0.0.1:1";
    Ran::of(check.envs(["HTTPS_PROXY", "https_proxy", "HTTP_PROXY"].map(|name| (name, proxy))))
        .exits(0);
}

#[test]
fn a_client_that_ignores_no_proxy_reaches_the_cluster() {
    let sandbox = Sandbox::new();
    sandbox.copy("crates/cli/tests/installers/files");
    let client = "env -u NO_PROXY -u no_proxy python3 client.py poll";
    let ran =
        sandbox.run(&format!("check --pods none --fault crd-delay --format json -- {client}"));
    assert_eq!(ran.each("verdict"), ["survives"]);
}

#[test]
fn the_engine_is_that_of_the_docker_context() {
    let sandbox = Sandbox::new();
    let meta = serde_json::json!({"Endpoints": {"docker": {"Host": format!("unix://{}/mine.sock", sandbox.temp().display())}}});
    let hash = Ran::of(Command::new("sh").args(["-c", "printf mine | sha256sum"])).stdout;
    sandbox
        .write("docker/config.json", r#"{"currentContext": "mine"}"#)
        .write(&format!("docker/contexts/meta/{}/meta.json", &hash[..64]), meta.to_string());
    let doctor = |context: &str| {
        let mut doctor = sandbox.command("doctor --docker");
        doctor.env_remove("DOCKER_HOST").env("DOCKER_CONFIG", sandbox.path("docker"));
        Ran::of(doctor.env("DOCKER_CONTEXT", context)).exits(3)
    };
    doctor("").says("mine.sock");
    doctor("gone").says("the Docker context `gone` cannot be read");
}

#[test]
fn a_lab_that_finds_no_lock_held_clears_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("run/lease", "").write("run/work", "mine");
    for lock in ["run/lease", "run/missing"] {
        let mut init = Command::new(format!("{ROOT}/fixtures/images/lab/bin/lab-init"));
        assert_ne!(Ran::of(init.arg(sandbox.path(lock))).status, 0);
        assert_eq!(sandbox.read("run/work"), "mine");
    }
}

#[test]
fn a_version_that_the_nodes_etcd_cannot_serve_is_refused_at_once() {
    let line = "check --cluster kind --kubernetes 1.34.3 --fault crd-delay -- true";
    Sandbox::new().run(line).exits(3).says("needs etcd 3.6");
}

#[test]
fn a_tool_that_only_upstream_publishes_takes_one_command() {
    const PROGRAM: &str = "#!/bin/sh\necho fetched\n";
    let sandbox = Sandbox::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("http://{}/v{{version}}", listener.local_addr().unwrap());
    sandbox.write("program", PROGRAM).write(
        "shakedown.lock",
        format!("version: 1\ntools:\n  rke2: {{release: {{url: '{base}/rke2', checksums: '{{url}}.sha256'}}}}"),
    );
    let hash = Ran::of(Command::new("sha256sum").arg(sandbox.path("program"))).stdout;
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(2) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body = if head[0].contains("/v1.2.3%2Brke2r1/rke2.sha256") {
                &hash[..64]
            } else {
                PROGRAM
            };
            write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    sandbox.write("a.yaml", "version: 1\ntitle: It\ncluster: none\nmatrix: [{rke2: own}]\nsteps: [{run: rke2, show: .+}]");
    let mut run = sandbox.command("run --dir . --tool rke2@v1.2.3+rke2r1 --format json");
    Ran::of(run.env("SHAKEDOWN_CACHE_DIR", sandbox.path(".cache")).env("NO_PROXY", "127.0.0.1"))
        .says(r#""output": "fetched""#);
}
