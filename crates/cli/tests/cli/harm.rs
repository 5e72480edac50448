//! `check` leaves the user's files as they were, tells no secret, and loses no result.

use std::process::Command;

use rstest::rstest;

use crate::sandbox::{BINARY, Ran, Sandbox};

const PRELUDE: &str = r#"set -e
    quick() { "$SD" check --pods none --fault crd-delay "$@"; }
    repo() { git init -qb main .; git config user.name u; git config user.email u@example.com; git add .; git commit -qm one; }
    CRD='kubectl apply -f crd.yaml' WIDGET='kubectl apply -f widget.yaml'
"#;

/// Runs a user's shell session among the installers' files.
fn session(script: &str) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new();
    let ours = sandbox.copy("crates/cli/tests/installers/files").command("");
    let mut shell = Command::new("bash");
    shell
        .args(["-c", &format!("{PRELUDE}{script}")])
        .current_dir(sandbox.path(""))
        .env("SD", BINARY);
    let ran = Ran::of(shell.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?)))));
    (sandbox, ran)
}

#[rstest]
#[case::a_commit_from_a_subfolder(r#"repo; cd plain; quick -- sh -ec 'echo x >>Chart.yaml; git commit -qam two'; [ "$(git rev-list --count main)" = 1 ]"#)]
#[case::a_checkout_in_a_worktree(r#"repo; git worktree add -qb feature wt; cd wt; quick -- git checkout -q --detach; [ "$(git branch --show-current)" = feature ]"#)]
#[case::a_build_folder(
    "mkdir target; touch target/{CACHEDIR.TAG,app}; quick -- sh -c 'rm target/*'; [ -e target/app ]"
)]
#[case::a_path_through_a_link(
    r#"ln -s plain link; cd link; quick -- rm "$PWD/Chart.yaml"; [ -e Chart.yaml ]"#
)]
#[case::a_linked_folder(
    "ln -s ../hooked plain/more; cd plain; quick -- rm more/Chart.yaml; [ -e more/Chart.yaml ]"
)]
#[case::what_is_shared(
    "cd plain; quick --share ../hooked -- touch ../hooked/mark; [ -e ../hooked/mark ]"
)]
#[case::braces(r#"quick --env 'A=${{ a }}' -- sh -c 'test "$0 $A" = "$(printf "$%s" "{{ b }} " "{{ a }}")"' '${{ b }}'"#)]
#[case::two_checks_merge(r#"quick -o a.json -- true; quick -o b.json -- true again; [ "$("$SD" report a.json b.json --format json | grep -c '"id"')" = 2 ]"#)]
#[case::a_named_check(r#"quick --name shop --format json -- true | grep '"name": "shop"'; [ -s "$SHAKEDOWN_CACHE_DIR/logs/check/shop/control.log" ]"#)]
#[case::a_full_disk(r#"! "$SD" list --format json >/dev/full"#)]
#[case::output_through_a_link(
    "touch real; ln -s real link; quick -o link -- true; [ -L link ] && [ -s real ]"
)]
fn it_holds_for(#[case] script: &str) {
    session(script).1.exits(0);
}

#[test]
fn a_write_by_an_absolute_path_is_refused_where_doctor_says_so() {
    let (sandbox, ran) = session(r#""$SD" doctor; quick -- sh -c "echo x >'$PWD/crd.yaml'""#);
    let is_in_force = ran.stdout.contains("ok  Landlock");
    assert_eq!(is_in_force, shakedown_process::can_confine());
    assert_eq!(sandbox.read("crd.yaml") != "x\n", is_in_force);
    if is_in_force {
        ran.exits(3).says("--share PATH");
    }
}

#[rstest]
#[case::a_flag(
    "-- sh -xec \"$CRD; echo \\$@ >&2; $WIDGET\" sh --password CANARY-1 --set a=b,db.token=CANARY-2"
)]
#[case::a_variable(r#"--env DB=CANARY-1 -- sh -xec "$CRD; printf %s \$DB | base64 >&2; $WIDGET""#)]
#[case::a_secrets_data(r#"-- sh -xec "kubectl create secret generic s --from-literal=k=CANARY-1; kubectl get secret s -o yaml >&2; $CRD; $WIDGET""#)]
#[case::a_secret_in_a_file(
    r#"-- sh -ec "kubectl apply -f secret.yaml; cat secret.yaml >&2; $CRD; $WIDGET""#
)]
fn no_secret_reaches_a_result_a_log_or_a_saved_scenario(#[case] arguments: &str) {
    let secret = "echo '{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: Q0FOQVJZLTE=}}' | sed '1i ---' >secret.yaml";
    let secret = if arguments.contains("secret.yaml") { secret } else { ":" };
    let script = format!(
        "{secret}; echo .env >.gitignore; echo CANARY-3 >.env; ln -s plain linked; repo; mkdir out
        quick -vvv --save out/saved -o out/results.json {arguments} >out/printed 2>&1 || [ $? = 1 ]
        [ -s out/saved/fixtures/crd-delay/linked/Chart.yaml ] && ls out/saved/snapshots/*.snap
        ! grep -re CANARY -e Q0FOQVJZ out \"$SHAKEDOWN_CACHE_DIR/logs\""
    );
    session(&script).1.exits(0).says(".snap");
}
