//! However a run ends, it leaves nothing behind and reports no false verdict.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rstest::rstest;

use crate::sandbox::{BINARY, Ran, Sandbox, exposed, until};

/// Waits on a control plane until the file `go` appears.
fn waiting(sandbox: &Sandbox) -> String {
    let wait = "for _ in $(seq 3000); do test -e ${{ go }} && break; sleep 0.2; done";
    format!(
        "version: 1\ntitle: Waits\nshare: [.]\nvars: {{go: '{}'}}\nsteps: [sh: '{wait}']\n",
        sandbox.path("go").display()
    )
}

pub fn start(command: &mut Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn signal(id: u32, signal: Signal) {
    kill(Pid::from_raw(id.try_into().unwrap()), signal).unwrap();
}

fn until_running(sandbox: &Sandbox, program: &str) {
    until(program, || sandbox.processes().iter().any(|(_, name)| name == program));
}

#[rstest]
fn a_signal_cleans_up_and_keeps_the_finished_results(
    #[values(Signal::SIGINT, Signal::SIGTERM)] which: Signal,
    #[values("etcd", "sleep")] phase: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", exposed()).write("b.yaml", waiting(&sandbox));
    let run = start(&mut sandbox.command("run --dir . --jobs 1 --format json"));
    until_running(&sandbox, phase);
    signal(run.id(), which);
    let ran = Ran::from(run.wait_with_output().unwrap()).exits(3);
    assert_eq!(ran.each("verdict"), ["exposed", "not-run"]);
    assert!(sandbox.path("snapshots/a__none.snap.new").exists());
    sandbox.assert_tidy();
}

#[test]
fn after_sigkill_nothing_lives_on_and_clean_spares_a_live_run() {
    let sandbox = Sandbox::new();
    let mut run = start(&mut sandbox.write("a.yaml", waiting(&sandbox)).command("run --dir ."));
    until_running(&sandbox, "sleep");
    sandbox.run("clean").exits(0).says("0 killed runs");
    assert!(sandbox.processes().iter().any(|(_, name)| name == "kube-apiserver"));
    run.kill().unwrap();
    run.wait().unwrap();
    sandbox.assert_tidy();
}

#[test]
fn the_case_server_ends_a_case_with_its_test_and_itself_with_its_input() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", waiting(&sandbox));
    let mut server = start(sandbox.command("serve-cases").stdin(Stdio::piped()));
    let socket = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let mut test = UnixStream::connect(socket).unwrap();
    let request = serde_json::json!({"dir": sandbox.path(""), "id": "local/a/control-plane"});
    writeln!(test, "{request}").unwrap();
    until_running(&sandbox, "sleep");
    drop(test);
    until("the case has ended", || sandbox.processes().is_empty());
    assert!(server.try_wait().unwrap().is_none());
    drop(server.stdin.take());
    assert!(server.wait().unwrap().success());
    sandbox.assert_tidy();
}

#[rstest]
fn a_dead_server_is_an_error_and_never_a_verdict(
    #[values("etcd", "kube-apiserver")] program: &str,
) {
    let sandbox = Sandbox::new();
    let run =
        start(&mut sandbox.write("a.yaml", waiting(&sandbox)).command("run --dir . --format json"));
    until_running(&sandbox, "sleep");
    let (id, _) = sandbox.processes().into_iter().find(|(_, name)| name == program).unwrap();
    signal(id.try_into().unwrap(), Signal::SIGKILL);
    until("it has died", || sandbox.processes().iter().all(|(other, _)| *other != id));
    sandbox.write("go", "");
    let ran = Ran::from(run.wait_with_output().unwrap())
        .exits(3)
        .says(&format!("{program} stopped (killed by signal 9)"));
    assert_eq!(ran.each("verdict"), ["error"]);
    assert!(!sandbox.path("snapshots").exists());
}

#[test]
fn a_full_disk_is_an_error_and_never_a_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.yaml",
        crate::sandbox::bare("steps: [sh: 'head -c 2000000 /dev/zero >${{ word }}']"),
    );
    // A small disk, mounted where only this run sees it.
    let script =
        r#"mount -t tmpfs -o size=1m none "$TMPDIR" && exec "$0" run --dir . --format json"#;
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script, BINARY])
        .current_dir(sandbox.path(""));
    let ran = Ran::of(
        command.env("TMPDIR", sandbox.temp()).env("SHAKEDOWN_CACHE_DIR", sandbox.path("cache")),
    );
    assert_eq!(ran.exits(3).says("No space left on device").each("verdict"), ["error"]);
}

#[test]
fn a_kept_cluster_can_be_entered_and_removed_as_printed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", "version: 1\ntitle: Fails\nmatrix: [{kubectl: 1.34.3}]\nsteps: [kubectl create configmap evidence, 'false']\n");
    let advice = sandbox.run("run --dir . --keep-failed").exits(1).stderr;
    let instructions: Vec<_> = advice.lines().filter(|line| line.starts_with("  ")).collect();
    let shell = |script: &str| Ran::of(Command::new("sh").args(["-ec", script]));
    let inspected = shell(&format!(
        "{}\nkubectl get configmap evidence",
        instructions.join("\n").replace("cd ", "export HOME=")
    ));
    shell(advice.rsplit_once("To remove it now: ").unwrap().1).exits(0);
    inspected.exits(0).says("evidence");
    sandbox.assert_tidy();
}

#[test]
fn four_runs_share_one_cold_cache() {
    let sandbox = Sandbox::new();
    let line = "run forms-crane-catalog/host-path/ --strict";
    let runs = [(); 4]
        .map(|()| start(sandbox.command(line).env("SHAKEDOWN_CACHE_DIR", sandbox.path("cold"))));
    for run in runs {
        Ran::from(run.wait_with_output().unwrap()).exits(0);
    }
}

#[test]
fn it_runs_as_an_ordinary_user_and_leaves_their_home_alone() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::new();
    sandbox.write("home/.kube/config", "mine");
    std::fs::copy(BINARY, sandbox.path("shakedown")).unwrap();
    let mut command = Command::new(sandbox.path("shakedown"));
    command
        .args(["run", "crds-then-objects/no-wait/kubectl@1.34.3+kubernetes@1.34.3", "--strict"])
        .current_dir(sandbox.path(""));
    command
        .env("HOME", sandbox.path("home"))
        .env("TMPDIR", sandbox.temp())
        .env_remove("XDG_CACHE_HOME")
        .env_remove("SHAKEDOWN_CACHE_DIR");
    if nix::unistd::geteuid().is_root() {
        Ran::of(
            Command::new("chown")
                .args(["-R", &NOBODY.to_string()])
                .args([&sandbox.path(""), sandbox.temp()]),
        )
        .exits(0);
        command.uid(NOBODY).gid(NOBODY);
    }
    Ran::of(&mut command).exits(0);
    let mut left: Vec<_> = std::fs::read_dir(sandbox.path("home"))
        .unwrap()
        .flatten()
        .map(|entry| entry.file_name())
        .collect();
    left.sort();
    assert_eq!(
        (left, sandbox.read("home/.kube/config")),
        (vec![".cache".into(), ".kube".into()], "mine".into())
    );
    sandbox.assert_tidy();
}
