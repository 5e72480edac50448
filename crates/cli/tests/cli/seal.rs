//! A subject cannot reach the user's files, services or clusters, in either kind of sandbox and as any user.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rstest::rstest;
use serde_json::{Value, json};

use crate::kernels::Kernel::{self, Container, NoNamespaces, NoSeal, Whole};
use crate::sandbox::{BINARY, Ran, Sandbox};

const NOBODY: u32 = 65534;
/// A file of this name gets root's group, where root runs the tests.
const OF_ANOTHER_GROUP: &str = "of-another-group";

#[derive(Clone, Copy, Debug, PartialEq)]
enum User {
    /// Whoever runs the tests.
    Own,
    /// Never root.
    Ordinary,
}

impl Kernel {
    fn run(self, command: &mut Command) -> Ran {
        self.within(|| Ran::of(command.env_remove("SHAKEDOWN_UNSEALED")))
    }
}

fn shell(sandbox: &Sandbox, script: &str) -> String {
    Ran::of(Command::new("sh").args(["-ec", script]).current_dir(sandbox.path(""))).exits(0).stdout
}

/// A repository with the directories `deploy` and `manifests`.
fn with_repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("repo/deploy/own", "1\n").write("repo/manifests/a.yaml", "1\n");
    shell(
        &sandbox,
        "cd repo; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm one",
    );
    sandbox
}

/// Runs `script` in `repo/deploy`, as the one step of a scenario that has these `keys` too.
fn step(sandbox: &Sandbox, (kernel, user): (Kernel, User), keys: &str, script: &str) -> Value {
    let steps = json!([{"name": "it", "sh": script, "show": ".+"}]);
    let head = "version: 1\ntitle: It\ncluster: none\nfolder: ../repo/deploy\nrequires: {programs: [curl, python3]}";
    sandbox.write("s/a.yaml", format!("{head}\nsteps: {steps}\n{keys}"));
    // An ordinary user may lack access to the binary's directory.
    let binary = File::open(BINARY).unwrap();
    let mut command = Command::new(format!("/proc/self/fd/{}", binary.as_raw_fd()));
    command.args(["run", "--dir", "s", "--format", "json"]).current_dir(sandbox.path(""));
    command.env("TMPDIR", sandbox.temp()).env("SHAKEDOWN_CACHE_DIR", sandbox.temp().join("cache"));
    if user == User::Ordinary && nix::unistd::geteuid().is_root() {
        shell(sandbox, &format!("chown -R {NOBODY}:{NOBODY} . {}", sandbox.temp().display()));
        shell(sandbox, &format!("find . -name {OF_ANOTHER_GROUP} -exec chgrp 0 {{}} +"));
        command.uid(NOBODY).gid(NOBODY);
    }
    let case = kernel.run(&mut command).cases().remove(0);
    assert_eq!(case["seal"], kernel.seal(), "{case:#}");
    case
}

#[track_caller]
fn printed(case: &Value) -> &str {
    let step = &case["outcome"]["control"]["steps"][0];
    assert!(step["ended"].is_null() && step["output"].is_string(), "{case:#}");
    step["output"].as_str().unwrap()
}

#[track_caller]
fn assert_not_run(case: &Value, parts: &[&str]) {
    let reason = case["reason"].as_str().unwrap_or_default();
    assert!(
        case["verdict"] == "not-run" && parts.iter().all(|part| reason.contains(part)),
        "{case:#}"
    );
}

/// A user's service. It accepts no connection, so a test can check whether one was attempted.
fn service() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

#[rstest]
fn files_look_ordinary_and_no_write_mode_or_time_reaches_them(
    #[values(Whole, NoNamespaces)] kernel: Kernel,
    #[values(User::Own, User::Ordinary)] user: User,
) {
    let sandbox = with_repository();
    let state = || shell(&sandbox, "find repo -printf '%p %m %T@ %s\n' | sort");
    let before = state();
    let original = sandbox.path("repo/manifests/a.yaml");
    let script = format!(
        "find ../manifests -type f; chmod +x ../manifests/*; echo 2 >>own; rm -r ../manifests; mkdir ../manifests; touch new
        git -c user.name=a -c user.email=a@example.com commit -qam two; git log --format=%s; cat own
        exec 2>/dev/null; for change in 'chmod 600' 'touch' 'tee' 'rm'; do $change '{}' || true; done",
        original.display()
    );
    let case = step(&sandbox, (kernel, user), "", &script);
    assert_eq!(printed(&case), "../manifests/a.yaml\ntwo\none\n1\n2");
    assert_eq!(state(), before);
}

#[test]
fn a_file_of_another_group_can_be_changed_as_well() {
    let sandbox = with_repository();
    let file = format!("repo/deploy/{OF_ANOTHER_GROUP}");
    let script = format!("echo 2 >>{OF_ANOTHER_GROUP}; cat {OF_ANOTHER_GROUP}");
    sandbox.write(&file, "1\n");
    assert_eq!(printed(&step(&sandbox, (Whole, User::Ordinary), "", &script)), "1\n2");
    assert_eq!(sandbox.read(&file), "1\n");
}

#[rstest]
fn each_run_has_its_own_tmp(#[values(User::Own, User::Ordinary)] user: User) {
    let sandbox = with_repository();
    let mine = tempfile::tempdir_in("/tmp").unwrap();
    let script = format!("mkdir {0}; touch {0}/${{{{ word }}}}; ls {0}", mine.path().display());
    let keys = "vars: {word: calm}\nfaults: [setting: {word: storm}]";
    let case = step(&sandbox, (Whole, user), keys, &script);
    assert_eq!(case["outcome"]["faulted"]["steps"][0]["output"], "storm", "{case:#}");
    assert_eq!(std::fs::read_dir(&mine).unwrap().count(), 0);
}

#[test]
fn a_file_that_its_own_tmp_hides_is_named_with_the_flag_that_shares_it() {
    let sandbox = with_repository();
    let file = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let path = file.path().display();
    let script = format!("cat {path}; echo written | tee {path}");
    assert_not_run(&step(&sandbox, (Whole, User::Own), "", &script), &[&format!("--share {path}")]);
    printed(&step(&sandbox, (Whole, User::Own), &format!("share: [{path}]"), &script));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "written\n");
}

#[test]
fn the_harness_itself_writes_and_reads_through_the_overlay() {
    let sandbox = with_repository();
    std::os::unix::fs::symlink(sandbox.path("repo/manifests"), sandbox.path("repo/deploy/link"))
        .unwrap();
    let keys = "files: {link/a.yaml: two}\nfaults: [file: {path: own, damage: empty}]\nchecks: [file: {path: made, has: two}]";
    let case =
        step(&sandbox, (Whole, User::Own), keys, "tee made <../manifests/a.yaml; test -s own");
    assert_eq!(case["verdict"], "exposed", "{case:#}");
    assert_eq!(shell(&sandbox, "git -C repo status --short"), "?? deploy/link\n");
}

#[test]
fn in_a_copy_the_harness_follows_no_link_to_an_original() {
    let sandbox = with_repository();
    let keys = "afterwards: [write: {link/a.yaml: two}]";
    let script = format!("ln -s '{}' link", sandbox.path("repo/manifests").display());
    let case = step(&sandbox, (NoNamespaces, User::Own), keys, &script);
    assert_eq!(case["verdict"], "error", "{case:#}");
    assert_eq!(sandbox.read("repo/manifests/a.yaml"), "1\n");
}

#[test]
fn root_cannot_undo_the_sandbox() {
    let script = "exec 2>/dev/null; umount /tmp || echo a; mount -o remount,rw /sys || echo b; test -w /proc/sys/kernel/hostname || echo c";
    assert_eq!(printed(&step(&with_repository(), (Whole, User::Own), "", script)), "a\nb\nc");
}

#[rstest]
fn the_users_port_and_socket_are_out_of_reach_and_named(
    #[values(Whole, NoNamespaces, Container)] kernel: Kernel,
    #[values(User::Own, User::Ordinary)] user: User,
) {
    let sandbox = with_repository();
    let (service, port) = service();
    let path = sandbox.path("docker.sock");
    let socket = UnixListener::bind(&path).unwrap();
    socket.set_nonblocking(true).unwrap();
    let script = format!(
        "curl -m 9 127.0.0.1:{port} || curl -m 9 --noproxy '*' --unix-socket '{}' localhost || true",
        path.display()
    );
    let case = step(&sandbox, (kernel, user), "", &script);
    let of_port = [&*format!("127.0.0.1:{port}"), &format!("--share-port {port}")];
    assert_not_run(&case, &[of_port[0], of_port[1], "docker.sock", "--cluster lab"]);
    assert!(service.accept().is_err() && socket.accept().is_err());
}

#[rstest]
fn a_shared_port_its_own_server_and_the_gateway_by_any_name_are_in_reach(
    #[values(Whole, NoNamespaces, Container)] kernel: Kernel,
    #[values(User::Own, User::Ordinary)] user: User,
) {
    let sandbox = with_repository();
    let (service, port) = service();
    service.set_nonblocking(false).unwrap();
    std::thread::spawn(move || {
        let (mut client, _) = service.accept().unwrap();
        assert!(client.read(&mut [0; 1024]).unwrap() > 0);
        client.write_all(b"HTTP/1.0 200 OK\r\n\r\nshared\n").unwrap();
    });
    let keys = format!(
        "share-ports: [{port}]\nregistry: {{files: [{{url: 'https://example.com/a', text: \"named\\n\"}}, {{url: 'http://example.org:8080/a', text: \"ported\\n\"}}]}}"
    );
    let script = format!(
        "get() {{ curl -sSf --noproxy '*' \"$@\"; }}; get localhost:{port} https://example.com/a http://example.org:8080/a
        mkfifo banner; python3 -um http.server -b 127.0.0.1 0 >banner 2>log &
        exec 3<banner; read -r serving <&3
        get \"$(echo \"$serving\" | grep -o 'http://[0-9.:]*')/own\""
    );
    assert_eq!(
        printed(&step(&sandbox, (kernel, user), &keys, &script)),
        "shared\nnamed\nported\n1"
    );
}

#[rstest]
#[case::exported("export KUBECONFIG=../real; kubectl delete namespace prod; true")]
#[case::by_a_flag("kubectl --kubeconfig=../real delete namespace prod")]
#[case::in_terraform("tofu init && tofu apply -auto-approve")]
fn a_real_cluster_is_not_reached_and_its_kubeconfig_is_named(
    #[case] script: &str,
    #[values(Whole, NoNamespaces)] kernel: Kernel,
) {
    let sandbox = Sandbox::new();
    let (cluster, port) = service();
    let config = json!({
        "current-context": "real",
        "clusters": [{"name": "real", "cluster": {"server": format!("http://127.0.0.1:{port}")}}],
        "contexts": [{"name": "real", "context": {"cluster": "real"}}],
    });
    let code = "provider \"kubernetes\" {\n  config_path = \"../real\"\n}\nresource \"kubernetes_namespace_v1\" \"a\" {\n  metadata {\n    name = \"a\"\n  }\n}\n";
    sandbox.write("real", config.to_string()).write("deploy/main.tf", code);
    let flags = "--pods none --fault crd-delay --tool terraform-provider-kubernetes --format json";
    let mut check = sandbox.command(&format!("check {flags} -- sh -c '{script}'"));
    let case = kernel.run(check.current_dir(sandbox.path("deploy"))).exits(3).cases().remove(0);
    assert_not_run(&case, &[&format!("127.0.0.1:{port}"), "kubeconfig ../real", "$KUBECONFIG"]);
    assert!(cluster.accept().is_err());
}

#[test]
fn a_cluster_behind_a_host_name_is_named_with_its_kubeconfig() {
    let sandbox = Sandbox::new();
    sandbox.write("real", "current-context: a\nclusters: [{name: a, cluster: {server: 'https://prod.example.com:6443'}}]\ncontexts: [{name: a, context: {cluster: a, user: a}}]\nusers: [{name: a, user: {token: b}}]");
    let line = "check --pods none --fault crd-delay --format json -- sh -c 'kubectl --kubeconfig real get ns; true'";
    let case = sandbox.run(line).exits(3).cases().remove(0);
    assert_not_run(&case, &["prod.example.com:6443", "kubeconfig real"]);
}

#[test]
fn the_api_server_cannot_be_sent_to_a_service_of_the_users() {
    let sandbox = Sandbox::new();
    let (service, port) = service();
    let webhook = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "a"},
        "webhooks": [{
            "name": "a.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"url": format!("https://127.0.0.1:{port}/")},
            "rules": [{"operations": ["*"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}],
        }],
    });
    sandbox.write("a.json", webhook.to_string());
    let line = "check --pods none --fault crd-delay --format json -- sh -c 'kubectl apply -f a.json; kubectl create configmap a'";
    assert_not_run(&sandbox.run(line).exits(3).cases()[0], &[&format!("--share-port {port}")]);
    assert!(service.accept().is_err());
}

#[test]
fn runs_that_share_a_directory_take_turns() {
    let sandbox = Sandbox::new();
    sandbox.copy("crates/cli/tests/installers/files").write("shared/.keep", "");
    let script = "mkdir shared/lock; kubectl apply -f crd.yaml; sleep 2; rmdir shared/lock";
    let flags =
        "--pods none --share shared --fault crd-delay --fault stale-discovery --format json";
    let ran = sandbox.run(&format!("check {flags} -- sh -ec '{script}'"));
    assert_eq!(ran.each("verdict"), ["survives", "survives"]);
}

#[rstest]
#[case(Whole, "ok  Sandbox  namespaces")]
#[case(NoNamespaces, "ok  Sandbox  Landlock")]
#[case(NoSeal, "no  Sandbox  This machine has no sandbox")]
fn doctor_reports_the_kind_of_sandbox(#[case] kernel: Kernel, #[case] message: &str) {
    kernel.run(&mut Sandbox::new().command("doctor")).exits(0).says(message);
}

#[test]
fn without_a_sandbox_only_built_in_cases_run_by_default() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", crate::sandbox::exposed());
    let run = |line: &str| NoSeal.run(&mut sandbox.command(line));
    let check = "check --pods none --fault crd-delay";
    run(&format!("{check} -- true")).exits(3).says("--unsealed").says("apparmor_restrict");
    run("run --dir .").exits(3).says("--unsealed");
    run(&format!("{check} --unsealed -- true"))
        .exits(3)
        .says("Sandbox: none.")
        .says("another cluster");
    run("run --strict forms-crane-catalog/host-path/").exits(0).says("Sandbox: none.");
}

#[test]
fn a_snap_is_passed_over_for_the_pinned_tool() {
    let sandbox = Sandbox::new();
    sandbox.write("snap/bin/helm", "#!/bin/sh\nexit 1\n");
    let path = format!("{}:{}", sandbox.path("snap/bin").display(), std::env::var("PATH").unwrap());
    for command in ["helm list", "sh -c '${HELM:-helm} list'"] {
        let mut check =
            sandbox.command(&format!("check --pods none --fault crd-delay -- {command}"));
        Ran::of(check.env("PATH", &path)).exits(0);
    }
}

#[rstest]
fn a_played_container_has_its_files_and_its_port_under_either_seal(
    #[values(Whole, NoNamespaces)] kernel: Kernel,
) {
    let sandbox = Sandbox::new();
    sandbox
        .copy("crates/cli/tests/installers/files")
        .fixture(".", "manifests/widgets/v1")
        .fixture(".", "manifests/widgets");
    // Under Landlock the port is the machine's.
    let port = service().1.to_string();
    sandbox
        .write("played/operator.yaml", sandbox.read("played/operator.yaml").replace("9443", &port));
    let script = ". played/op.sh; kubectl apply -f crd.yaml; kubectl wait crd --all --for condition=Established
        rights; op; kubectl rollout status deployment/op; kubectl apply -f widget.yaml
        kubectl wait -f widget.yaml --for jsonpath={.metadata.finalizers}; test ! -e /certs/tls.key";
    let flag = if kernel == Whole { "" } else { "--no-mounts" };
    let play = format!("deployment/op=python3 played/widgets.py {flag} a");
    let line = format!(
        "check --fault crd-delay --save saved --format json --play '{play}' -- sh -ec '{script}'"
    );
    kernel.run(&mut sandbox.command(&line)).exits(0).has_verdict("survives");
    assert!(sandbox.read("saved/crd-delay.yaml").contains("deployment/op: python3"));
}

#[test]
fn the_api_server_cannot_reach_a_service_of_the_users_through_a_played_pod() {
    let sandbox = Sandbox::new();
    let (service, port) = service();
    let script = format!(
        "kubectl run op --image op:1; kubectl wait pod/op --for condition=Ready; ! kubectl get --raw /api/v1/namespaces/default/pods/op:{port}/proxy/"
    );
    let line = format!("check --fault crd-delay --play pod/op=true -- sh -ec '{script}'");
    NoNamespaces.run(&mut sandbox.command(&line)).exits(0);
    assert!(service.accept().is_err());
}
