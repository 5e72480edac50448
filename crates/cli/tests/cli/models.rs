//! Our fakes of Harbor and Rancher give the responses that the real programs gave.
//!
//! Those were Harbor core 2.6.0, and the planners of Rancher 2.6.8 and 2.6.9.

use std::process::Command;

use rstest::rstest;
use serde_json::{Value, json};

use crate::gateway::run;
use crate::sandbox::{Ran, Sandbox};

const HARBOR: &str = r#"
version: 1
title: Harbor
cluster: none
requires: {tools: [crane], programs: [curl]}
registry:
  hosts:
    - {name: public.example.com, harbor: [docker.io]}
    - {name: private.example.com, harbor: [secret], login: "me:pass-word"}
  images: ["public.example.com/docker.io/rancher/installer:1"]
"#;
/// `ask` prints the status, the challenge, and the error or the first key of the body.
const ASK: &str = r#"
host=public.example.com
ask() {
  path=$1; shift
  curl -sS -o body -w '%{http_code}|%header{www-authenticate}|' "$@" "https://$host/$path"
  sed -n 's/.*"code":"\([A-Z_]*\)".*"message":"\([^"]*\)".*/\1 \2/p; s/.*"\(token\)":.*/\1/p' body | tr -d '\n'
  echo .; : >body
}
with_token() {
  name=$1 tag=$2; shift 2
  token=$(curl -sS "https://$host/service/token?scope=repository:$name:pull" | sed 's/.*"token":"\([^"]*\)".*/\1/')
  ask "v2/$name/manifests/$tag" -H "authorization: Bearer $token" "$@"
}
"#;
const BEARER: &str =
    r#"Bearer realm="https://public.example.com/service/token",service="harbor-registry""#;
const BASIC: &str = r#"Basic realm="harbor""#;

#[test]
fn the_harbor_profile_responds_as_harbor_did() {
    let refusal =
        |challenge: &str, words: &str| format!("401|{challenge}|UNAUTHORIZED {words}: {words}.");
    let no_token = |name: &str| {
        let challenge = format!(r#"{BEARER},scope="repository:{name}:pull""#);
        refusal(&challenge, "authorize header needed to send HEAD to repository")
    };
    let scope = "service/token?scope=repository:rancher/installer:pull";
    let exchanges = [
        ("ask v2/".into(), refusal(BEARER, "unauthorized")),
        ("ask v2/docker.io/rancher/installer/manifests/1".into(), no_token("docker.io/rancher/installer")),
        ("with_token docker.io/rancher/installer 1".into(), "200||.".into()),
        ("ask v2/rancher/installer/manifests/1".into(), no_token("rancher/installer")),
        (format!("ask {scope}"), "200||token.".into()),
        ("with_token rancher/installer 1".into(), refusal("", "project rancher not found")),
        ("with_token rancher/installer 1 --head".into(), "401||.".into()),
        ("with_token installer 1".into(), "400||BAD_REQUEST bad request: invalid repository name: installer.".into()),
        ("with_token docker.io/rancher/installer 9".into(), "404||NOT_FOUND resource not found: repo docker.io/rancher/installer, tag 9 not found.".into()),
        ("ask service/token".into(), "401||.".into()),
        ("ask v2/docker.io/rancher/installer/manifests/1 -H 'authorization: Bearer bad'".into(), "200||.".into()),
        ("ask v2/_catalog".into(), refusal(BASIC, "unauthorized to list catalog")),
        ("crane pull $host/docker.io/rancher/installer:1 a.tar; echo pulled".into(), "pulled".into()),
        (
            "crane pull $host/rancher/installer:1 b.tar 2>&1 | grep Error".into(),
            "Error: GET https://public.example.com/v2/rancher/installer/manifests/1: UNAUTHORIZED: project rancher not found: project rancher not found".into(),
        ),
        (
            "crane auth login $host -u me -p any 2>/dev/null; crane push a.tar $host/docker.io/x/y:1 2>&1 | grep -o 'DENIED.*' | tail -n 1".into(),
            "DENIED: denied: can not push artifact to a proxy project: docker.io".into(),
        ),
        ("host=private.example.com; with_token secret/app 1".into(), refusal(BASIC, "unauthorized to access repository: secret/app, action: pull")),
        (format!("ask {scope} -u me:wrong"), "200||token.".into()),
        ("ask service/token -u me:wrong".into(), "401||.".into()),
    ];
    // An outcome keeps only so many lines of a step, and each only once.
    for chunk in exchanges.chunks(6) {
        let (commands, wanted): (Vec<String>, Vec<String>) = chunk
            .iter()
            .zip(1..)
            .map(|((command, response), number)| {
                (format!("printf '{number} '; {command}"), format!("{number} {response}"))
            })
            .unzip();
        let output = run(&Sandbox::new(), HARBOR, &format!("{ASK}{}", commands.join("\n")));
        assert_eq!(output.lines().collect::<Vec<_>>(), wanted);
    }
}

const GLOBAL: &str = "registry.example.com/docker.io";
const OWN: &str = "registry.example.com";
const KEY: &str = "system-default-registry";

/// `values` are what 2.6.8 and 2.6.9 give a server. `installer` is the prefix of the installer's image.
#[rstest]
#[case::no_own_value(json!({}), GLOBAL, GLOBAL, [GLOBAL, GLOBAL])]
#[case::own_empty(json!({"machineGlobalConfig": {KEY: ""}}), GLOBAL, "", [GLOBAL, ""])]
#[case::no_global(json!({"machineGlobalConfig": {KEY: OWN}}), "", OWN, [OWN, OWN])]
#[case::own_and_global(json!({"machineGlobalConfig": {KEY: OWN}}), GLOBAL, OWN, [GLOBAL, OWN])]
#[case::selector(json!({"machineSelectorConfig": [{"config": {KEY: OWN}}]}), GLOBAL, OWN, [GLOBAL, OWN])]
#[case::empty_registries(json!({"machineGlobalConfig": {KEY: OWN}, "registries": {}}), GLOBAL, OWN, [GLOBAL, OWN])]
#[case::rewrite(
    json!({"machineGlobalConfig": {KEY: OWN}, "registries": {"mirrors": {OWN: {"rewrite": {"^(.*)": "docker.io/$1"}}}}}),
    GLOBAL, OWN, [GLOBAL, OWN]
)]
fn the_rancher_model_plans_as_rancher_did(
    #[case] cluster: Value,
    #[case] global: &str,
    #[case] installer: &str,
    #[case] values: [&str; 2],
) {
    for (version, value) in ["2.6.8", "2.6.9"].into_iter().zip(values) {
        for (role, value) in [("server", value), ("worker", "")] {
            let sandbox = Sandbox::new();
            sandbox
                .fixture(".", "scripts/rancher-model")
                .write("cluster.json", cluster.to_string())
                .write("global.txt", global);
            let model = |action: &str| {
                let mut command = Command::new(sandbox.path("rancher.py"));
                command
                    .args([action, "--version", version, "--role", role])
                    .current_dir(sandbox.path(""));
                Ran::of(&mut command).exits(0).stdout.trim().to_owned()
            };
            // With no file on the node yet, this is the name in the plan.
            assert_eq!(
                model("installer-image"),
                format!("{installer}/rancher/installer:1").trim_start_matches('/')
            );
            model("reconcile");
            assert_eq!(model("node-value"), value, "{version}, {role}");
            let wanted = cluster
                .get("registries")
                .map(|registries| json!({"configs": {}, "mirrors": registries["mirrors"]}));
            let config = sandbox.read("node/rke2/config.yaml.d/50-rancher.yaml");
            assert_eq!(config.contains("private-registry"), wanted.is_some());
            for file in ["node/agent/registries.yaml", "node/rke2/registries.yaml"] {
                let written = std::fs::read(sandbox.path(file)).ok();
                assert_eq!(
                    written.map(|bytes| serde_json::from_slice::<Value>(&bytes).unwrap()),
                    wanted
                );
            }
        }
    }
}
