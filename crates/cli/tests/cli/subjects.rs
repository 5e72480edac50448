//! Subjects that behave badly are bounded and reported, and secrets stay out of what is written.

use rstest::rstest;

use crate::sandbox::{Sandbox, bare};

#[rstest]
#[case::hangs("{sh: 'test ${{ word }} = calm || sleep 600', timeout: 3s}", "exposed", "timed out")]
#[case::reads_its_input("sh: 'cat; echo ${{ word }}'", "survives", "")]
#[case::forks_a_daemon("sh: 'setsid sleep 600 & echo ${{ word }}'", "survives", "")]
#[case::floods(
    "sh: 'test ${{ word }} = calm || { head -c 1000000000 /dev/zero | tr \\\\0 x; false; }'",
    "exposed",
    "bytes of output left out"
)]
#[case::prints_invalid_utf8(
    r#"sh: 'printf "a\377b"; test ${{ word }} = calm'"#,
    "exposed",
    "a\u{fffd}b"
)]
fn a_subject_that(#[case] step: &str, #[case] verdict: &str, #[case] message: &str) {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .write("a.yaml", bare(&format!("steps: [{step}]")))
        .run("run --dir . --format json")
        .says(message);
    assert_eq!(ran.each("verdict"), [verdict]);
    assert!(ran.stdout.len() < 20_000);
    sandbox.assert_tidy();
}

#[test]
fn a_value_stays_one_argument_whatever_it_holds() {
    let value = r#"a  b; touch "$HOME/x" `id` 'c' *"#;
    let steps = "steps: [{run: 'printf <%s> ${{ word }}', show: .+}, {sh: 'printf \"<%s>\" ${{ word }}', show: .+}]";
    let scenario = bare(steps).replace("storm", &serde_json::json!(value).to_string());
    let case =
        Sandbox::new().write("a.yaml", scenario).run("run --dir . --format json").cases().remove(0);
    for step in 0..2 {
        assert_eq!(case["outcome"]["faulted"]["steps"][step]["output"], format!("<{value}>"));
    }
}

#[test]
fn no_key_token_or_password_reaches_a_snapshot_a_log_or_a_report() {
    let sandbox = Sandbox::new();
    let leak = sandbox.path("token");
    sandbox.write("fixtures/key/mine.key", "-----BEGIN PRIVATE KEY-----\nabc\n");
    sandbox.write("a.yaml", format!(
        "version: 1\ntitle: Leaks\nshare: [.]\nfixtures: {{.: key}}\nvars: {{password: hunter-two, leak: '{}'}}\nsteps:\n- sh: |\n    \
         grep -o 'token.:.[0-9a-f]*' $KUBECONFIG | tail -c 33 | tee ${{{{ leak }}}}; cat $KUBECONFIG; echo ${{{{ password }}}}\n    \
         stat -c 'mode %a' $KUBECONFIG; cat mine.key; false\n",
        leak.display()
    ));
    let ran = sandbox.run("run --dir . --output results.json").exits(1);
    let log =
        std::fs::read_to_string(sandbox.logs().join("local/a/control-plane/control.log")).unwrap();
    assert!(log.contains("mode 600\n") && log.contains("[SECRET]"), "{log}");
    let token = sandbox.read("token");
    let page = sandbox.run("report results.json --format html").stdout;
    assert_eq!(token.trim().len(), 32);
    for text in [
        log,
        page,
        ran.stdout,
        ran.stderr,
        sandbox.read("results.json"),
        sandbox.read("snapshots/a__control-plane.snap.new"),
    ] {
        assert!(
            [token.trim(), "hunter-two", "PRIVATE KEY"].iter().all(|secret| !text.contains(secret)),
            "{text}"
        );
    }
}
