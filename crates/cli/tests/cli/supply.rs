//! `check` supplies what an installer assumes from its author's machine, and names what it cannot supply.

use rstest::rstest;

use crate::harm::session;

/// `module SOURCE VERSION` writes one that uses the provider `external`. `lock VERSION` locks that.
const TERRAFORM: &str = r#"
    module() {
      printf 'terraform {\n  required_providers {\n    x = { source = "%s", version = "%s" }\n  }\n}\n' "$1" "$2" >main.tf
      printf 'data "external" "a" {\n  provider = x\n  program = ["echo", "{}"]\n}\n' >>main.tf
    }
    lock() {
      printf 'provider "registry.opentofu.org/hashicorp/external" {\n  version = "%s"\n  hashes = ["h1:%s="]\n}\n' "$1" "$(printf %043d 0)" >.terraform.lock.hcl
    }
    mkdir infra; cd infra; APPLY='tofu init && tofu apply -auto-approve'
"#;

#[rstest]
#[case::a_makefile(r"printf 'deploy:\n\tkustomize version\n\thelm version\n' >Makefile; silent --format json -- make deploy")]
#[case::a_nested_script_that_looks_first(
    "echo 'sh inner' >outer; echo 'command -v kustomize || exit 1; kustomize version 2>&- || true' >inner; silent --format json -- sh outer"
)]
#[case::a_variable_with_a_default("silent --format json -- sh -c '${K:-kustomize} version'")]
fn a_pinned_tool_is_supplied_from(#[case] script: &str) {
    // Otherwise the user's own tools would be found on PATH.
    let case = session(&format!("PATH=/usr/bin:/bin; {script}")).1.exits(0).cases().remove(0);
    assert!(case["tools"]["kustomize"].is_string() && case["tools"]["crane"].is_null(), "{case:#}");
}

#[test]
fn the_words_of_a_manifest_name_no_tool() {
    let case = session("sed -i 's/^kind:/kind :/' crd.yaml; quick --format json -- $CRD")
        .1
        .exits(0)
        .cases()
        .remove(0);
    assert!(case["tools"]["kind"].is_null(), "{case:#}");
}

#[test]
fn a_script_keeps_a_tool_of_its_own_at_the_end_of_its_path() {
    let script = r"mkdir bin; printf '#!/bin/sh\necho own\n' >bin/crane; chmod +x bin/crane
        silent -- sh -c 'PATH=$PATH:$PWD/bin; test $(${C:-crane}) = own'";
    session(script).1.exits(0);
}

#[test]
fn a_tool_that_only_a_faulted_run_wants_is_no_finding() {
    let script =
        r#"PATH=/usr/bin:/bin; quick -- sh -ec "$CRD; $WIDGET || \${K:-kustomize} version""#;
    session(script).1.exits(3).says("--tool kustomize");
}

#[test]
fn an_installed_helm_plugin_works_in_a_saved_scenario_too_and_cannot_be_removed() {
    let script = r#"export HELM_PLUGINS=$TMPDIR/plugins; mkdir -p $HELM_PLUGINS/hello
        printf 'name: hello\nversion: 1.0.0\ncommand: echo hello\n' >$HELM_PLUGINS/hello/plugin.yaml
        quick --save saved -- sh -ec "helm hello; helm plugin uninstall hello; $CRD"
        "$SD" run --dir saved; ls $HELM_PLUGINS/hello/plugin.yaml"#;
    session(script).1.exits(0);
}

#[rstest]
#[case::as_written("kubectl config use-context kind-dev >/dev/null 2>&1")]
#[case::worked_out(r"kubectl --context kind-\$((1 + 1)) get ns")]
#[case::by_helm(r"helm --kube-context \$(echo arn:a/b) list")]
fn any_context_leads_to_the_cluster(#[case] line: &str) {
    let script = format!(r#"quick --save saved --format json -- sh -ec "{line}; $CRD; $WIDGET""#);
    session(&script).1.exits(1).has_verdict("exposed").says("saved/crd-delay.yaml");
}

#[rstest]
#[case::by_its_requirement(r#"module hashicorp/external '>= 2'; silent -- sh -c "$APPLY""#)]
#[case::unasked_for_from_a_makefile(
    r#"printf 'data "external" "a" {\n  program = ["echo", "{}"]\n}\n' >main.tf
    printf 'all:\n\t%s\n' "$APPLY" >Makefile; silent -- make"#
)]
#[case::with_a_lock_file(
    r#"module hashicorp/external '~> 2.0'; lock 2.3.1; cp .terraform.lock.hcl before
    silent -- sh -c 'tofu init -lockfile=readonly && tofu apply -auto-approve' | grep 'hashicorp/external 2.3.1'
    cmp before .terraform.lock.hcl"#
)]
#[case::with_a_lock_file_in_a_sibling_directory_and_saved(
    r#"module hashicorp/external '~> 2.0'; lock 2.4.0; cp .terraform.lock.hcl ../before; mkdir ../deploy; cd ../deploy; cp ../crd.yaml .
    quick --save saved -- sh -ec "$CRD; cd ../infra; $APPLY"; cmp ../before ../infra/.terraform.lock.hcl"#
)]
#[case::in_another_namespace(
    r#"module example.com/team/external '~> 7.1.0'; "$SD" tools fetch terraform-provider-external
    cp "$(find "$SHAKEDOWN_CACHE_DIR/tools-v1/" -type f -name 'terraform-provider-external*' -perm -u+x | head -1)" own
    silent --tool terraform-provider-external=own -- sh -c "$APPLY""#
)]
fn a_provider_is_supplied(#[case] script: &str) {
    session(&format!("{TERRAFORM}{script}")).1.exits(0);
}

#[rstest]
#[case::another_version("hashicorp/external '~> 1.0'")]
#[case::another_publisher("team/external '>= 2'")]
fn a_provider_that_we_lack_is_named(#[case] required: &str) {
    let script = format!(r#"{TERRAFORM}module {required}; quick -- sh -c "$APPLY""#);
    session(&script).1.exits(3).says("--tool terraform-provider-external=PATH");
}

#[test]
fn a_shared_lock_file_is_never_changed() {
    let script = format!(
        r#"{TERRAFORM}module hashicorp/external '~> 2.0'; lock 2.4.0; cp .terraform.lock.hcl before
        quick --share . -- sh -c "$APPLY" || cmp before .terraform.lock.hcl"#
    );
    session(&script).1.exits(0).says("lock file rejects");
}

#[test]
fn one_run_names_all_that_is_missing() {
    let script = r#"cat >install.sh <<'END'
set -eu
NAME=shop
kubectl create configmap $NAME --from-literal=domain=$DOMAIN --from-literal=zone=$ZONE
helm install app team/web
kubectl apply -f https://releases.example.io/a.yaml
END
        quick -- sh install.sh"#;
    let ran = session(script).1.exits(3).says("--env DOMAIN").says("--env ZONE");
    let ran = ran.says("helm repo add team URL").says("releases.example.io");
    assert!(!ran.stdout.contains("--env NAME"), "{}", ran.stdout);
}

#[rstest]
#[case::exported(r#"SITE=a quick -- sh -c 'test -n "$SITE"'"#, 3)]
#[case::asked_for(r#"quick -- sh -c 'test -n "$SITE" || ! echo set SITE first'"#, 3)]
#[case::given(r#"SITE=a quick --env SITE -- sh -c 'test -z "$SITE"'"#, 1)]
#[case::beside_the_point(r#"quick -- sh -c 'echo $SITE; false'"#, 1)]
#[case::two_clusters(
    "quick -- sh -ec 'for it in hub spoke; do kubectl --context $it create namespace a; done'",
    3
)]
fn a_failure_is_ours_only_if_something_was_withheld(#[case] script: &str, #[case] status: i32) {
    session(script).1.exits(status);
}

#[rstest]
#[case::too_old("1.31.4", "1.34.3", None)]
#[case::supported("1.33.4", "1.33.4", Some("kubectl"))]
fn a_kubectl_on_path_is_used_only_if_the_server_supports_it(
    #[case] on_path: &str,
    #[case] used: &str,
    #[case] from_path: Option<&str>,
) {
    let script = format!(
        r#"mkdir bin; ln -s "$("$SD" tools fetch kubectl@{on_path})" bin; PATH=$PWD/bin:$PATH
        quick --format json -- sh -ec "$CRD"'; test -z "$(kubectl version 2>&1 >/dev/null)"'"#
    );
    let case = session(&script).1.exits(0).cases().remove(0);
    assert_eq!(case["tools"]["kubectl"], used);
    assert_eq!(case["from-path"][0].as_str(), from_path);
}

/// Makes the repository `$SHOP`, whose tag `v1` has a kustomize base.
const SHOP: &str = r#"
    SHOP=$PWD/shop; mkdir -p shop/base; cp crd.yaml shop/base; echo 'resources: [crd.yaml]' >shop/base/kustomization.yaml
    (cd shop; repo; git tag v1; git rm -qr base; git commit -qm two)
    served() { quick --git "https://git.example.com/team/shop=$SHOP" "$@"; }
"#;

#[test]
fn a_local_git_repository_is_served_in_a_saved_scenario_too() {
    let script = format!(
        r#"{SHOP}
        served --save saved -- sh -ec "kubectl apply -k 'https://git.example.com/team/shop//base?ref=v1'
            git -c protocol.version=0 clone -q git@git.example.com:team/shop.git a
            git -C a fetch -q origin $(git -C shop rev-parse v1)"
        test -s saved/crd-delay.yaml"#
    );
    session(&script).1.exits(0);
}

#[rstest]
#[case::an_unknown_host("quick -- git clone https://git.example.com/team/shop a", 3)]
#[case::over_ssh("quick -- git clone git@git.example.com:team/shop.git a", 3)]
#[case::another_repository("served -- git clone https://git.example.com/team/other a", 3)]
#[case::a_push("served -- git -C shop push https://git.example.com/team/shop main:new", 3)]
#[case::no_repository("quick --git https://git.example.com/a=plain -- true", 2)]
fn a_git_remote_that_is_not_served_is_no_finding(#[case] line: &str, #[case] status: i32) {
    let (sandbox, ran) = session(&format!("{SHOP}{line}"));
    ran.exits(status).says("--git");
    assert!(!sandbox.path("shop/.git/refs/heads/new").exists());
}
