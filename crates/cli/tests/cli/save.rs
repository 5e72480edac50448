//! What `check --save` writes may be committed, and passes when it is first run.

use rstest::rstest;

use crate::harm::session;

#[rstest]
#[case::what_is_served(
    r#"echo .env >.gitignore; printf -- '---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: CANARY-2}}\n' >s.yaml; repo
    echo K=CANARY-1 >.env; mkdir other; cd other
    quick --save ../saved --url https://example.com=.. -- kubectl apply -f https://example.com/s.yaml -f https://example.com/crd.yaml; cd .."#,
    "Left out what git ignores: ../.env."
)]
#[case::a_directory_outside_git(
    r#"printf -- '-----BEGIN PRIVATE KEY-----\nCANARY\n' >ca.pem; echo DB_PASSWORD=CANARY-1 >.env; echo CANARY >terraform.tfstate
    printf 'apiToken: CANARY-2\r\n' | iconv -t UTF-16 >prod.yaml
    quick --save saved -- sh -ec ". ./.env; test -n \"\$DB_PASSWORD\"; $CRD""#,
    "Left out keys and credentials: ca.pem."
)]
#[case::its_own_output(
    r#"quick --save earlier -o r.json -- $CRD; quick --save saved --url https://example.com=. -- kubectl apply -f https://example.com/crd.yaml
    [ "$(find saved -name backend.py -o -name r.json)" = saved/fixtures/crd-delay/backend.py ]"#,
    "Left out Shakedown's own output: earlier, r.json, saved."
)]
#[case::a_word_that_a_secret_holds(
    r#"echo "kubectl create secret generic s --from-literal=type=apply --from-literal=k=kubectl; $CRD" >install.sh
    quick --name 'my shop' --save saved -- sh -e install.sh; cmp install.sh saved/fixtures/*/install.sh"#,
    "Saved saved/my-shop-"
)]
#[case::a_sibling_a_variable_and_a_made_up_name(
    r#"mkdir deploy manifests; mv crd.yaml widget.yaml manifests; cd deploy
    quick --save ../saved --env FROM=../manifests --env TOKEN=CANARY-1 -- sh -ec \
        'test -n "$TOKEN"; kubectl apply -f $FROM/crd.yaml; copy=$(mktemp); cp $FROM/widget.yaml $copy; kubectl apply -f $copy' || [ $? = 1 ]; cd .."#,
    "Saved ../saved/crd-delay.yaml"
)]
#[case::a_sibling_and_a_link(
    r#"mkdir deploy manifests; mv crd.yaml manifests; cd deploy; ln -s ../widget.yaml .
    quick --save ../saved -- kubectl apply -f ../manifests; cd .."#,
    "Copied from outside this directory, so review them before you commit: ../manifests, ../widget.yaml."
)]
#[case::a_file_for_helm_xml_and_a_webhook(
    r#"echo CANARY-1 >pw.txt; echo '<db><password>CANARY-2</password></db>' >db.xml
    echo 'notify: https://hooks.example.com/services/CANARY-3' >alerts.yaml
    quick --save saved -- sh -ec "helm template a plain --set-file db.password=pw.txt; $CRD""#,
    "Saved saved/crd-delay.yaml"
)]
#[case::the_servers_error_and_no_output(
    r#"quick --save saved -- sh -c 'echo ZHANARY | sed s/ZH/C/ >&2; kubectl create namespace default' || [ $? = 1 ]
    grep -h 'create namespaces/default -> 409:' saved/snapshots/*"#,
    r#"namespaces "default" already exists"#
)]
fn saves_no_secret_and_replays(#[case] script: &str, #[case] message: &str) {
    let script = format!(
        r#"{script}
        "$SD" run --dir saved; ! cat $(find saved -type f) | tr -d '\0' | grep -a CANARY"#
    );
    session(&script).1.exits(0).says(message).says("1 matching");
}

#[test]
fn a_scenario_that_cannot_do_without_an_ignored_file_is_not_kept() {
    let (sandbox, ran) = session("echo crd.yaml >.gitignore; quick --save saved -- $CRD");
    ran.exits(2).says("was not saved").says("--live").says("survives");
    assert!(!sandbox.path("saved").exists());
}
