//! What the loader accepts, and how it reports the rest.

use rstest::rstest;
use shakedown_scenario::{Case, Overrides};

use crate::{CLEAN, load};

#[rstest]
#[case::crlf(CLEAN.replace('\n', "\r\n").into())]
#[case::bom(format!("\u{feff}{CLEAN}").into())]
#[case::utf16([0xff, 0xfe].into_iter().chain(CLEAN.encode_utf16().flat_map(u16::to_le_bytes)).collect())]
#[case::no_last_line_break(CLEAN.trim_end().into())]
#[case::document_marks(format!("---\n{CLEAN}...\n").into())]
#[case::comments(format!("# é\n{}", CLEAN.replace("matrix:", "matrix: # 1.30")).into())]
#[case::bare_versions(CLEAN.replace("'1.30'", "1.30").into())]
#[case::anchors(CLEAN.replacen("- kubectl", "- &apply kubectl", 1).replace("- kubectl apply -f 'my file.yaml'", "- *apply").into())]
fn encodings_and_styles_read_the_same(#[case] bytes: Vec<u8>) {
    assert_eq!(load(bytes), Ok(load(CLEAN).unwrap()));
}

#[test]
fn a_written_scenario_reads_back_and_expands_to_stable_ids() {
    let scenario = load(load(CLEAN).unwrap().to_yaml().unwrap()).unwrap();
    assert_eq!(scenario, load(CLEAN).unwrap());
    let ids: Vec<_> = Case::expand(&scenario, "a", &Overrides::default())
        .unwrap()
        .into_iter()
        .map(|case| case.id)
        .collect();
    assert_eq!(
        ids,
        [
            "local/a/kubectl@1.30+kubernetes@1.30/control-plane",
            "local/a/kubectl@1.34.3+kubernetes@1.30/control-plane"
        ]
    );
}

#[rstest]
#[case::unknown_key("title:", "titel:", "a.yaml:2:1: unknown key `titel`; did you mean `title`?")]
#[case::unknown_nested_key("crds:", "crd:", "a.yaml:6:17: unknown key `crd`; did you mean `crds`?")]
#[case::unknown_key_of_a_step(
    "- sh:",
    "- shh:",
    "a.yaml:10:5: unknown key `shh`; did you mean `sh`?"
)]
#[case::unknown_fault(
    "crd-delay",
    "crd-dely",
    "a.yaml:6:5: unknown name `crd-dely`; did you mean `crd-delay`?"
)]
#[case::duplicate_key("afterwards:", "steps:", "a.yaml:13:1: duplicate key `steps`")]
#[case::duplicate_tool("kubernetes:", "kubectl:", "a.yaml:4:33: duplicate key `kubectl`")]
#[case::newer_format(
    "version: 1",
    "version: 2\nnovel: true",
    "a.yaml:1:1: this is format version 2"
)]
#[case::unknown_variable(
    "echo one",
    "echo ${{ hoem }}",
    "a.yaml:11:12: unknown variable `hoem`; did you mean `home`?"
)]
#[case::no_break_space("version: 1", "version:\u{a0}1", "a no-break space")]
#[case::no_value("title: Café", "title:", "this key has no value")]
#[case::colon_in_a_value("Café", "Error: no", "must be in quotes")]
#[case::pipe_without_a_shell("-f 'my file.yaml'", "-f - | cat", "use `sh`")]
#[case::path_outside("steps:", "files: {../x: y}\nsteps:", "is outside the case's directory")]
#[case::fault_without_a_cluster(
    "steps:",
    "cluster: none\nsteps:",
    "`crd-delay` cannot work on `cluster: none`"
)]
#[case::check_that_cannot_fail(
    "steps:",
    "checks: [output: {}]\nsteps:",
    "this check needs `has`, `lacks` or `matches`"
)]
#[case::a_variable_of_itself(
    "steps:",
    "vars: {a: '${{ b }}', b: '${{ a }}'}\nsteps:",
    "refers to itself"
)]
#[case::gateway_fault_on_the_api(
    "- stale-discovery",
    "- gateway: {path: /apis/*, do: reset}",
    "no request to the API server passes the gateway"
)]
fn a_mistake_is_reported_with_its_position(
    #[case] right: &str,
    #[case] wrong: &str,
    #[case] message: &str,
) {
    let error = load(CLEAN.replacen(right, wrong, 1)).unwrap_err();
    assert!(error.contains(message), "{error}");
}

fn aliases() -> String {
    let levels: String = (1..12)
        .map(|level| format!(" l{level}: &l{level} [{}],", format!("*l{},", level - 1).repeat(10)))
        .collect();
    format!("checks: [object: {{l0: &l0 x,{levels}}}]")
}

#[rstest]
#[case::size(format!("# {}", "x".repeat(1 << 20)), "1 MiB at most")]
#[case::nesting(format!("checks: [object: {}{}]", "[".repeat(5000), "]".repeat(5000)), "nest 32 deep")]
#[case::aliases(aliases(), "aliases may expand")]
#[case::matrix(format!("subjects: {{a: {{matrix: [{{{}}}]}}}}", (0..40).map(|tool| format!("t{tool}: [1, 2, 3],")).collect::<String>()), "more than 1000 cases")]
fn a_file_over_a_limit_is_refused(#[case] more: String, #[case] message: &str) {
    let error = load(format!("{CLEAN}{more}\n")).unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[rstest]
#[case::too_large("0123456789", false)]
#[case::empty_and_so_only_slow("", true)]
fn variables_that_multiply(#[case] seed: &str, #[case] loads: bool) {
    let level = |level: usize| {
        format!("v{level}: '{}', ", format!("${{{{ v{} }}}}", level - 1).repeat(100))
    };
    let loaded =
        load(format!("{CLEAN}vars: {{{}v0: '{seed}'}}\n", (1..7).map(level).collect::<String>()));
    assert_eq!(
        loaded.err().map(|error| error.contains("grows too large")),
        (!loads).then_some(true)
    );
}

#[rstest]
#[case("1.34.3", "v1")]
#[case("1.30.0", "v1")]
#[case("1.15.4", "v1beta1")]
#[case("1.14.0", "v1beta1")]
fn a_chosen_server_brings_the_variables_and_the_client_of_the_nearest_row(
    #[case] server: &str,
    #[case] api: &str,
) {
    let rows = "[{kubectl: kubernetes, kubernetes: 1.15.4, vars.api: v1beta1}, {kubectl: kubernetes, kubernetes: [1.24.3, 1.34.3], vars.api: v1}]";
    let scenario =
        load(format!("{{version: 1, title: a, steps: ['true'], matrix: {rows}}}")).unwrap();
    let overrides =
        Overrides { tools: [("kubernetes".into(), server.into())].into(), cluster: None };
    let cases = Case::expand(&scenario, "a", &overrides).unwrap();
    assert_eq!(
        cases.iter().map(|case| (&*case.tools["kubectl"], &*case.vars["api"])).collect::<Vec<_>>(),
        [(server, api)]
    );
}
