//! `check` leaves the user's files unchanged, leaks no secret, and loses no result.

use std::process::Command;

use rstest::rstest;

use crate::sandbox::{BINARY, Ran, Sandbox};

const PRELUDE: &str = r#"set -e
    quick() { "$SD" check --pods none --fault crd-delay "$@"; }
    # For a command that sends no request.
    silent() { echo a/incomplete/no-request >"$TMPDIR/known"; quick --name a --known-failures "$TMPDIR/known" "$@"; }
    repo() { git init -qb main .; git config user.name u; git config user.email u@example.com; git add .; git commit -qm one; }
    CRD='kubectl apply -f crd.yaml' WIDGET='kubectl apply -f widget.yaml'
"#;

/// Runs a user's shell session among the installers' files.
pub fn session(script: &str) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new();
    let template = sandbox.copy("crates/cli/tests/installers/files").command("");
    let mut shell = Command::new("bash");
    shell
        .args(["-c", &format!("{PRELUDE}{script}")])
        .current_dir(sandbox.path(""))
        .env("SD", BINARY);
    let ran =
        Ran::of(shell.envs(template.get_envs().filter_map(|(name, value)| Some((name, value?)))));
    (sandbox, ran)
}

#[rstest]
#[case::a_commit_from_a_subdirectory(r#"repo; cd plain; silent -- sh -ec 'echo x >>Chart.yaml; git commit -qam two'; [ "$(git rev-list --count main)" = 1 ]"#)]
#[case::a_checkout_in_a_worktree(r#"repo; git worktree add -qb feature wt; cd wt; silent -- git checkout -q --detach; [ "$(git branch --show-current)" = feature ]"#)]
#[case::a_build_directory(
    "mkdir target; touch target/{CACHEDIR.TAG,app}; silent -- sh -c 'rm target/*'; [ -e target/app ]"
)]
#[case::a_path_through_a_link(
    r#"ln -s plain link; cd link; silent -- rm "$PWD/Chart.yaml"; [ -e Chart.yaml ]"#
)]
#[case::a_linked_directory(
    "ln -s ../hooked plain/more; cd plain; silent -- rm more/Chart.yaml; [ -e more/Chart.yaml ]"
)]
#[case::what_is_shared(
    "cd plain; silent --share ../hooked -- touch ../hooked/mark; [ -e ../hooked/mark ]"
)]
#[case::braces(r#"silent --env 'A=${{ a }}' -- sh -c 'test "$0 $A" = "$(printf "$%s" "{{ b }} " "{{ a }}")"' '${{ b }}'"#)]
#[case::two_checks_merge(r#"quick -o a.json -- kubectl get ns; quick -o b.json -- kubectl get sa; [ "$("$SD" report a.json b.json --format json | grep -c '"id"')" = 2 ]"#)]
#[case::a_named_check(r#"quick --name shop --format json -- true | grep '"name": "shop"'; [ -s "$SHAKEDOWN_CACHE_DIR/logs/check/shop/control.log" ]"#)]
#[case::a_full_disk(r#"! "$SD" list --format json >/dev/full"#)]
#[case::output_through_a_link(
    "touch real; ln -s real link; silent -o link -- true; [ -L link ] && [ -s real ]"
)]
fn files_and_results_are_preserved(#[case] script: &str) {
    session(script).1.exits(0);
}

#[rstest]
#[case::a_flag(
    "-- sh -xec \"$CRD; echo \\$@ >&2; $WIDGET\" sh --password CANARY-1 --set a=b,db.token=CANARY-2"
)]
#[case::a_variable(
    r#"--env DB=CANARY-1 -- sh -xec "$CRD; printf %s \$DB >db; base64 db >&2; $WIDGET""#
)]
#[case::a_secrets_data(r#"-- sh -xec "kubectl create secret generic s --from-literal=k=CANARY-1; kubectl get secret s -o yaml >&2; $CRD; $WIDGET""#)]
#[case::urls(
    r#"--env GIT_REPO=https://CANARY-1@example.com/a --url 'https://me:CANARY-2@example.com/a?token=CANARY-4=crd.yaml' -- sh -xec "echo \$GIT_REPO \$0 >&2; $CRD; $WIDGET" url=redis://:CANARY-5@cache"#
)]
#[case::deep_keys(
    r#"-- sh -xec "echo \$@ >&2; $CRD; $WIDGET" sh --set secrets.stripe=CANARY-1,auth.password.value=CANARY-2 --set 'api.tokens[0]=CANARY-4'"#
)]
#[case::values_and_tfvars(r#"-- sh -ec "cat prod.yaml *.tfvars >&2; $CRD; $WIDGET""#)]
#[case::a_secret_in_a_file(
    r#"-- sh -ec "kubectl apply -f secret.yaml; cat secret.yaml >&2; $CRD; $WIDGET""#
)]
#[case::a_shell_default(r#"-- sh -xec "$CRD; DB_PASSWORD=\${DB_PASSWORD:-CANARY-1} $WIDGET""#)]
#[case::a_quote_in_a_trace(
    r#"--env "TOKEN=it's-CANARY-1" -- bash -xec ": \$TOKEN; $CRD; $WIDGET""#
)]
fn no_secret_reaches_a_result_a_log_or_a_saved_scenario(#[case] arguments: &str) {
    let secret = "echo '{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: Q0FOQVJZLTE=}}' | sed '1i ---' >secret.yaml";
    let secret = if arguments.contains("secret.yaml") { secret } else { ":" };
    let script = format!(
        "echo 'db: {{passwords: [CANARY-6]}}' >prod.yaml; echo 'api_token = \"CANARY-7\"' >a.tfvars
        {secret}; echo .env >.gitignore; echo CANARY-3 >.env; ln -s plain linked; repo; mkdir out
        quick -vvv --save out/saved --save-records out/records -o out/results.json {arguments} >out/printed 2>&1 ||
            [ $? = 1 ] || {{ tail -n 40 out/printed; exit 1; }}
        [ -s out/saved/fixtures/crd-delay/linked/Chart.yaml ] && ls out/saved/snapshots/*.snap
        gunzip out/records/*.json.gz || exit 1
        ! grep -re CANARY -e Q0FOQVJZ out \"$SHAKEDOWN_CACHE_DIR/logs\""
    );
    session(&script).1.exits(0).says(".snap");
}

#[test]
fn a_common_word_and_an_image_are_no_secret() {
    let script = r#"quick --env APP=example.com/team/app:1.2 --env DB_PASSWORD=postgres -- sh -c \
        'kubectl create secret generic s --from-literal=type=helm >/dev/null; echo helm $APP $DB_PASSWORD >&2; false'"#;
    session(script).1.exits(1).says("helm example.com/team/app:1.2 postgres");
}

#[test]
fn a_secret_is_kept_out_of_a_replay_command_and_of_an_error() {
    let script = r#"set +e; "$SD" check --pods none --fault api-lost-answer --env REPO=https://CANARY-1@example.com/a \
        --url 'https://example.com/a?private_token=CANARY-2=crd.yaml' -- kubectl create configmap c
        quick --url https://me:CANARY-3@example.com=missing --env A=b --tool 'helm@token=CANARY-4' -- true"#;
    let ran = session(script).1.exits(2).says("private_token=[SECRET]=crd.yaml");
    assert!(!(ran.stdout + &ran.stderr).contains("CANARY"));
}

#[test]
fn two_checks_of_one_name_keep_their_logs_apart() {
    let script = r#"quick --name shop -- echo first & quick --name shop -- echo second || [ $? = 3 ]; wait
        cd "$SHAKEDOWN_CACHE_DIR/logs/check"; grep -lx -e first -e second shop~*/control.log | wc -l"#;
    assert_eq!(session(script).1.exits(0).stdout.lines().last(), Some("2"));
}

#[rstest]
fn a_signal_keeps_the_points_of_a_sweep(#[values("INT", "TERM")] signal: &str) {
    let script = format!(
        r#""$SD" check --pods none --sweep --format json -- sh -ec 'for n in a b c d; do kubectl create sa $n; kubectl create configmap $n; done' 2>progress &
        until grep -qE '^sweeping: [1-9]' progress; do kill -0 $!; sleep 0.2; done; kill -{signal} $!; wait $!"#
    );
    let cases = session(&script).1.exits(3).cases();
    let points = cases.iter().filter_map(|case| case["points"].as_array()).flatten();
    assert!(points.count() > 0, "{cases:?}");
    assert!(cases.iter().any(|case| case["over-budget"].as_u64() > Some(0)), "{cases:?}");
}
