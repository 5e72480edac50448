use rstest::rstest;

use super::*;

const APPLY: &str = "/bin/kubectl apply -f cr.yaml";

fn sender(id: i32, line: &str) -> Sender {
    Sender { id, args: line.split(' ').map(Into::into).collect(), parents: Vec::new() }
}

fn scripts(command: &str, file: &str, text: &str, shared: &[PathBuf]) -> Scripts {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(file), text).unwrap();
    let command = shlex::split(command).unwrap();
    Scripts::of(&command, &Project::read(dir.path(), shared).unwrap().used_by(&command))
}

fn patch(scripts: &Scripts, line: &str, change: Change) -> Option<Patch> {
    scripts.patch(&[Edit { sender: sender(1, line).into(), change }], &[])
}

#[rstest]
#[case::its_own_line("a\n  kubectl apply -f cr.yaml\n", "a\n  W\n  kubectl apply -f cr.yaml\n")]
#[case::after_a_semicolon("a; kubectl apply -f cr.yaml\n", "a; W; kubectl apply -f cr.yaml\n")]
#[case::in_a_chain("a &&\n kubectl apply -f cr.yaml\n", "a &&\n W && kubectl apply -f cr.yaml\n")]
#[case::in_a_chain_with_a_here_document(
    "a && cat <<E | kubectl apply -f cr.yaml\nk\nE\n",
    "a && W && cat <<E | kubectl apply -f cr.yaml\nk\nE\n"
)]
#[case::in_a_chain_with_its_own_here_document(
    "a && kubectl apply -f cr.yaml <<E\nk\nE\n",
    "a && W && kubectl apply -f cr.yaml <<E\nk\nE\n"
)]
#[case::in_a_chain_with_a_pipe(
    "a && b | kubectl apply -f cr.yaml\n",
    "a && W && b | kubectl apply -f cr.yaml\n"
)]
#[case::in_a_chain_with_a_redirection(
    "a && b 2>f | kubectl apply -f cr.yaml >g\n",
    "a && W && b 2>f | kubectl apply -f cr.yaml >g\n"
)]
#[case::in_a_chain_of_here_documents(
    "a <<E && kubectl apply -f cr.yaml\nk\nE\n",
    "a <<E && W && kubectl apply -f cr.yaml\nk\nE\n"
)]
#[case::in_a_loop_that_reads(
    "b | while read x; do\n kubectl apply -f cr.yaml\ndone\n",
    "b | while read x; do\n W\n kubectl apply -f cr.yaml\ndone\n"
)]
#[case::not_into_a_pipe(
    "(a; kubectl apply -f cr.yaml) | tee f\n",
    "W\n(a; kubectl apply -f cr.yaml) | tee f\n"
)]
#[case::as_a_fallback("a || kubectl apply -f cr.yaml\n", "W\na || kubectl apply -f cr.yaml\n")]
#[case::as_a_condition(
    "if kubectl apply -f cr.yaml; then a; fi\n",
    "W\nif kubectl apply -f cr.yaml; then a; fi\n"
)]
#[case::in_a_substitution("x=$(kubectl apply -f cr.yaml)\n", "W\nx=$(kubectl apply -f cr.yaml)\n")]
#[case::with_variables(
    "$K apply -f a.yaml\n$K apply -f \"$F\"\n",
    "$K apply -f a.yaml\nW\n$K apply -f \"$F\"\n"
)]
#[case::through_a_function(
    "k() { kubectl \"$@\"; }\nk apply -f cr.yaml\n",
    "k() { kubectl \"$@\"; }\nW\nk apply -f cr.yaml\n"
)]
#[case::behind_a_wrapper(
    "timeout 9 kubectl apply -f cr.yaml\n",
    "W\ntimeout 9 kubectl apply -f cr.yaml\n"
)]
#[case::not_in_a_comment(
    "# kubectl apply -f cr.yaml\nkubectl apply \\\n -f cr.yaml\n",
    "# kubectl apply -f cr.yaml\nW\nkubectl apply \\\n -f cr.yaml\n"
)]
fn a_wait_goes_before_the_line(#[case] text: &str, #[case] expected: &str) {
    let patch = patch(&scripts("sh a.sh", "a.sh", text, &[]), APPLY, Change::RunBefore("W".into()))
        .unwrap();
    assert_eq!(patch.files, [("a.sh".into(), expected.into())]);
    assert!(patch.shown.starts_with("--- a/a.sh\n+++ b/a.sh\n"));
}

#[test]
fn a_here_document_stays_whole() {
    let scripts = scripts("sh a.sh", "a.sh", "a\ncat <<END | kubectl apply -f -\nk: v\nEND\n", &[]);
    let line = "kubectl apply -f -";
    let patched = patch(&scripts, line, Change::RunBefore("W".into())).unwrap();
    assert_eq!(patched.files[0].1, "a\nW\ncat <<END | kubectl apply -f -\nk: v\nEND\n");
    assert_eq!(patch(&scripts, line, Change::Retry), None);
}

#[rstest]
#[case("kubectl apply -f - <<E\nk\nE\n", "kubectl apply -f - X <<E\nk\nE\n")]
#[case("kubectl apply -f - \\\n <<-'E'\nk\nE\n", "kubectl apply -f - X \\\n <<-'E'\nk\nE\n")]
#[case("kubectl apply <<E -f -\nk\nE\n", "kubectl apply <<E -f - X\nk\nE\n")]
#[case("a | kubectl apply -f - 2>&1\n", "a | kubectl apply -f - X 2>&1\n")]
#[case("kubectl 2>f apply -f -\n", "kubectl 2>f apply -f - X\n")]
fn a_redirection_hides_no_word(#[case] text: &str, #[case] expected: &str) {
    let scripts = scripts("sh a.sh", "a.sh", text, &[]);
    let patched = patch(&scripts, "kubectl apply -f -", Change::Add("X".into())).unwrap();
    assert_eq!(patched.files[0].1, expected);
}

#[test]
fn a_recipe_keeps_its_tab_and_doubles_its_dollars() {
    let scripts = scripts("make", "Makefile", "K = kubectl\nall:\n\t@$(K) apply -f cr.yaml\n", &[]);
    assert_eq!(scripts.place_of(&sender(1, APPLY), &[]).as_deref(), Some("Makefile:3"));
    let patched = patch(&scripts, APPLY, Change::RunBefore("W $x".into())).unwrap();
    assert_eq!(patched.files[0].1, "K = kubectl\nall:\n\t@W $$x\n\t@$(K) apply -f cr.yaml\n");
}

#[rstest]
#[case("helm install a .", Change::Add("--wait".into()), "helm install a . --wait")]
#[case("helm install a .", Change::Replace("install".into(), "upgrade --install".into()), "helm upgrade --install a .")]
#[case("helm install a .", Change::Replace(".".into(), String::new()), "helm install a")]
#[case("helm install a .", Change::RunBefore("W".into()), "sh -ec 'W; helm install a .'")]
#[case("bash -c 'a; helm install a . >f'", Change::Add("--wait".into()), "bash -c 'a; helm install a . --wait >f'")]
fn the_command_itself_can_change(
    #[case] command: &str,
    #[case] change: Change,
    #[case] shown: &str,
) {
    let patch = patch(&scripts(command, "unused", "", &[]), "helm install a .", change).unwrap();
    assert_eq!((&*patch.shown, patch.command), (shown, shlex::split(shown).unwrap()));
}

#[test]
fn similar_lines_are_told_apart_by_their_order() {
    let scripts = scripts(
        "sh a.sh",
        "a.sh",
        "kubectl apply -f \"$A\"\nkubectl get ns\nkubectl apply -f \"$B\"\n",
        &[],
    );
    let run =
        [sender(1, "kubectl apply -f crd.yaml"), sender(2, "kubectl get ns"), sender(3, APPLY)];
    assert_eq!(scripts.place_of(&run[2], &[run.iter().collect()]).as_deref(), Some("a.sh:3"));
}

#[test]
fn a_script_that_is_shared_is_never_patched() {
    let scripts = scripts("sh a.sh", "a.sh", "kubectl apply -f cr.yaml\n", &[".".into()]);
    assert!(scripts.place_of(&sender(1, APPLY), &[]).is_some());
    assert_eq!(patch(&scripts, APPLY, Change::Retry), None);
}

#[test]
fn a_vendored_script_is_not_patched() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("vendor")).unwrap();
    std::fs::write(dir.path().join("vendor/up.sh"), "kubectl apply -f cr.yaml\n").unwrap();
    std::fs::write(dir.path().join("install.sh"), "a\n./vendor/up.sh\n").unwrap();
    let command = ["./install.sh".to_owned()];
    let scripts = Scripts::of(&command, &Project::read(dir.path(), &[]).unwrap().used_by(&command));
    let parents = vec![(PathBuf::new(), sender(2, "/bin/sh ./vendor/up.sh").args)];
    let patched = |change| {
        let sender = Sender { parents: parents.clone(), ..sender(1, APPLY) }.into();
        scripts.patch(&[Edit { sender, change }], &[]).map(|patch| patch.files)
    };
    let expected = vec![("install.sh".into(), "a\nW\n./vendor/up.sh\n".into())];
    assert_eq!(patched(Change::RunBefore("W".into())), Some(expected));
    assert_eq!(patched(Change::Retry), None);
}

#[rstest]
#[case::dash("./a.sh: 2: cd: can't cd to x", Some("a.sh:2"))]
#[case::bash("a.sh: line 2: cd: x: No such file or directory", Some("a.sh:2"))]
#[case::another_script("b.sh: 2: cd: can't cd to x", None)]
fn a_shell_names_its_own_line(#[case] output: &str, #[case] place: Option<&str>) {
    let scripts = scripts("sh a.sh", "a.sh", "true\ncd x\n", &[]);
    assert_eq!(scripts.place_of_shell_error(output).as_deref(), place);
}

#[rstest]
#[case("sh a.sh", "true\r\n", true)]
#[case("sh a.sh", "true\n", false)]
fn crlf_is_noticed(#[case] command: &str, #[case] text: &str, #[case] expected: bool) {
    assert_eq!(scripts(command, "a.sh", text, &[]).with_crlf().is_some(), expected);
}
