//! `shakedown conform` and `shakedown scoreboard`.

use std::collections::BTreeMap;

use rstest::rstest;
use serde_json::Value;
use shakedown_model::conformance::{Board, Grade, Mark};
use shakedown_model::conformance::{INSTALLER, Profiles};
use shakedown_runner::suite::Suite;
use shakedown_scenario::Overrides;
use shakedown_toolbox::Toolbox;

use crate::sandbox::{ROOT, Ran, Sandbox, bare};

/// The requirements that no pinned version fails, and the tool in `tests/broken` that does.
const BROKEN: [(&str, &[&str]); 3] = [
    ("kubectl", &["wait-established", "wait-deleted", "watch-again", "lost-answer"]),
    ("helm", &["after-sigterm", "damaged-index"]),
    (
        "crane",
        &[
            "corrupt-blob",
            "untrusted-certificate",
            "pull-by-digest",
            "registry-port",
            "repository-path",
            "follow-redirect",
            "renew-token",
            "retry-unavailable",
        ],
    ),
];

pub fn boards() -> Vec<Board> {
    let suite = Suite::read(format!("{ROOT}/scenarios").as_ref()).unwrap();
    let entries = suite.cases(&Overrides::default()).unwrap();
    shakedown_runner::conformance::boards(&entries, suite.profiles(), &Toolbox::open().unwrap())
        .unwrap()
}

/// Puts a locked tool at `path`, as if the user had built it.
fn build(sandbox: &Sandbox, path: &str, tool: &str) {
    let fetched = sandbox.run(&format!("tools fetch {tool}")).exits(0).stdout;
    std::os::unix::fs::symlink(fetched.trim(), sandbox.path(path)).unwrap();
}

pub fn column(ran: &Ran, field: &str) -> BTreeMap<String, String> {
    let card: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    let pair = |score: &Value| {
        (score["id"].as_str().unwrap().into(), score[field].as_str().unwrap().into())
    };
    card["requirements"].as_array().unwrap().iter().map(pair).collect()
}

fn only(ids: &[&str]) -> String {
    ids.iter().map(|id| format!(" --requirement {id}")).collect()
}

#[rstest]
#[case("helm@3.19.0", "crd-wait", "pass", "fail", 0)]
#[case("helm@4.2.0", "crd-wait", "fail", "fail", 1)]
#[case::a_should_does_not_decide_the_status("crane@0.21.3", "retry-throttled", "fail", "pass", 0)]
#[case("crane@0.21.6", "retry-throttled", "pass", "pass", 0)]
#[case("terraform-provider-helm@2.17.0", "refresh-keeps-state", "pass", "fail", 0)]
fn builds_that_are_given_by_path_are_told_apart(
    #[case] tool: &str,
    #[case] id: &str,
    #[case] result: &str,
    #[case] pinned: &str,
    #[case] status: i32,
) {
    let sandbox = Sandbox::new();
    let name = tool.split('@').next().unwrap();
    build(&sandbox, "built", tool);
    let ran = sandbox.run(&format!("conform --tool {name}=./built --format json{}", only(&[id])));
    let ran = ran.exits(status);
    assert_eq!([&column(&ran, "result")[id], &column(&ran, "pinned")[id]], [result, pinned]);
}

#[rstest]
fn a_broken_tool_fails_what_no_real_one_does(#[values(0, 1, 2)] index: usize) {
    let sandbox = Sandbox::new();
    let (tool, ids) = BROKEN[index];
    build(sandbox.copy("crates/cli/tests/broken"), &format!("real-{tool}"), tool);
    let ran = sandbox.run(&format!("conform --tool {tool}=./{tool} --format json{}", only(ids)));
    let results = column(&ran, "result");
    assert!(ids.iter().all(|id| results[*id] == "fail"), "{results:?}\n{}", ran.stdout);
    ran.exits(1);
}

#[test]
fn every_requirement_can_fail_and_has_a_snapshot_of_the_newest_version() {
    let boards = boards();
    let toolbox = Toolbox::open().unwrap();
    for requirement in Profiles::default().requirements() {
        let mut versions = boards.iter().flat_map(|board| &board.versions);
        let fails = versions.any(|(_, cases)| Mark::of(requirement, cases).grade == Grade::Fail);
        assert!(
            fails || BROKEN.iter().any(|(_, ids)| ids.contains(&&*requirement.id)),
            "{}",
            requirement.id
        );
    }
    for board in &boards {
        let (version, cases) = board.versions.last().unwrap();
        assert_eq!(toolbox.versions(&board.tool).unwrap().last(), Some(version));
        for requirement in &board.requirements {
            assert_ne!(
                Mark::of(requirement, cases).grade,
                Grade::NotTested,
                "{}: {}",
                board.tool,
                requirement.id
            );
        }
    }
}

/// A suite in which crane fails one MUST and passes another.
fn with_small_suite() -> Sandbox {
    let sandbox = Sandbox::new();
    let case = |id: &str, step: &str| {
        bare(&format!(
            "tests: {id}\nmatrix: [{{crane: 0.21.6}}]\nsteps: ['{step}']\nchecks: [exit: {{is: 0}}]"
        ))
    };
    sandbox.write("suite/bad.yaml", case("corrupt-blob", "test ${{ word }} = calm"));
    sandbox.write("suite/good.yaml", case("registry-port", "crane version --platform ${{ word }}"));
    sandbox
}

#[test]
fn a_known_failure_is_accepted_and_one_that_passes_is_reported() {
    let sandbox = with_small_suite();
    let line = "conform --dir suite --tool crane@0.21.6";
    sandbox
        .run(line)
        .exits(1)
        .says("Failed MUST: corrupt-blob.")
        .says("1 pass, 1 fail, 9 not tested");
    sandbox.write("known", "\u{feff}# why\r\n  corrupt-blob  # a note\r\n\r\nregistry-port");
    let ran = sandbox.run(&format!("{line} --known-failures known -o card.json")).exits(0);
    ran.says("fail (known)").says("remove them from the file: registry-port.");
    sandbox.run("report card.json").exits(0);
    sandbox.write("known", "\ncorupt-blob\n");
    let ran = sandbox.run(&format!("{line} --known-failures known")).exits(2);
    ran.says("known:2: there is no requirement `corupt-blob`; did you mean `corrupt-blob`?");
}

#[test]
fn every_format_shows_the_failure_and_nothing_is_written_beside_the_scenarios() {
    let sandbox = with_small_suite();
    sandbox.run("conform --dir suite --tool crane -o a.json -o a.xml -o a.md -o a.html").exits(1);
    assert!(
        sandbox.read("a.xml").contains(r#"tests="11" skipped="9" failures="1""#),
        "{}",
        sandbox.read("a.xml")
    );
    assert!(sandbox.read("a.md").contains("| MUST | **fail** | not tested |"));
    assert!(
        sandbox.read("a.html").contains(r##"<a class="chip failed" href="#corrupt-blob">fail"##)
    );
    let report = sandbox.run("report a.json --format json").exits(1);
    assert_eq!(report.each("verdict"), ["exposed", "survives"]);
    assert!(!sandbox.path("suite/snapshots").exists());
}

#[test]
fn a_build_that_never_works_is_not_tested_and_never_passes() {
    let sandbox = Sandbox::new();
    sandbox.write("crane", "#!/bin/sh\nexit 1\n");
    let ran = sandbox.run("conform --tool crane=./crane --requirement corrupt-blob").exits(3);
    ran.says("the tool fails even without the fault").says("0 pass, 0 fail, 1 not tested");
}

#[rstest]
fn a_tool_that_does_nothing_passes_nothing(
    #[values(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)] index: usize,
) {
    let profiles = Profiles::default();
    let tools: Vec<_> = profiles.tools().into_iter().filter(|tool| *tool != INSTALLER).collect();
    assert_eq!(tools.len(), 11);
    let sandbox = Sandbox::new();
    sandbox.write("idle", "#!/bin/sh\n");
    let ran = Ran::of(
        &mut sandbox.with_docker(&format!("conform --tool {}=./idle --format json", tools[index])),
    );
    let results = column(&ran, "result");
    assert!(!results.is_empty() && results.values().all(|result| result != "pass"), "{results:?}");
}

#[test]
fn a_scenario_may_name_a_requirement_that_its_tool_is_not_scored_on() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.yaml", bare("tests: crd-with-object\nmatrix: [{helm: 4.2.0}]\nsteps: ['true']"));
    sandbox.run("lint a.yaml").exits(0);
}

#[test]
fn a_pass_needs_an_effect() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "suite/a.yaml",
        bare("tests: registry-port\nmatrix: [{crane: 0.21.6}]\nsteps: ['echo ${{ word }}']"),
    );
    sandbox
        .run("conform --dir suite --tool crane")
        .exits(3)
        .says("the tool had no observable effect");
}

#[test]
fn a_failure_that_upstream_intends_is_marked_by_design() {
    let ran = Sandbox::new()
        .run("conform --tool helm@4.2.0 --requirement login-with-path --requirement retry-quota")
        .exits(0);
    ran.says("fail (by design)").says("fail (fixed in 4.2.4)").says("`v4.2.0");
}

#[rstest]
#[case("conform", "there are requirements for helm, kubectl")]
#[case("conform --tool tofu", "the first --tool must name what to score")]
#[case("conform --tool helm=./nothing", "cannot use")]
#[case("conform --tool crane --requirement crd-wait", "no case tests crane")]
#[case("conform --tool helm --requirement crd-wiat", "did you mean `crd-wait`?")]
#[case("conform --tool helm --known-failures nothing", "cannot read nothing")]
fn bad_usage_names_the_cause(#[case] line: &str, #[case] message: &str) {
    Sandbox::new().run(line).exits(2).says(message);
}

#[rstest]
#[case("tests: crd-wiat", "did you mean `crd-wait`?")]
#[case("tests: crd-wait", "a requirement for helm, kubectl")]
fn lint_refuses_a_requirement_that_the_scenario_cannot_test(
    #[case] key: &str,
    #[case] message: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", bare(&format!("{key}\nsteps: ['true']")));
    sandbox.run("lint a.yaml").exits(2).says(message);
}

#[rstest]
#[case("{}", "exit 1", "survives")]
#[case("{}", "exit 0", "survives")]
#[case("{required: true}", "exit 0", "exposed")]
#[case("{says: bad digest}", "{ echo bad digest; exit 1; }", "survives")]
#[case("{says: bad digest}", "{ echo not found; exit 1; }", "exposed")]
#[case::a_crash("{}", "kill -9 $$", "exposed")]
fn a_refusal_can_be_the_correct_result(
    #[case] refusal: &str,
    #[case] act: &str,
    #[case] verdict: &str,
) {
    let sandbox = Sandbox::new();
    let rest = format!("refusal: {refusal}\nsteps: [sh: 'test ${{{{ word }}}} = calm || {act}']");
    sandbox.write("a.yaml", bare(&rest));
    assert_eq!(sandbox.run("run --dir . --format json").each("verdict"), [verdict]);
}

#[test]
fn each_cell_of_the_scoreboard_leads_to_a_story_and_a_command_that_finds_its_case() {
    let sandbox = Sandbox::new();
    let page = sandbox.run("scoreboard").exits(0).stdout;
    let found = |pattern: &str| {
        let regex = regex::Regex::new(pattern).unwrap();
        regex.captures_iter(&page).map(|captures| captures[1].to_owned()).collect::<Vec<_>>()
    };
    let cells = found(r##"class="chip [a-z-]+" href="#([^"]+)""##);
    assert!(cells.contains(&"helm-4.2.0-crd-wait".into()));
    assert_eq!(cells, found(r#"<aside id="([^"]+)""#));
    for words in found("shakedown run ([^<]+)").iter().step_by(16) {
        sandbox.run(&format!("list {words}")).exits(0).says("1 real case\n");
    }
}

#[test]
fn two_suites_in_one_process_keep_their_own_requirements() {
    for tool in ["helm", "kubectl"] {
        let sandbox = Sandbox::new();
        let requirement = "{id: ours, level: MUST, says: It works.}";
        sandbox.write("a.yaml", crate::sandbox::exposed()).write(
            "shakedown-requirements.yaml",
            format!("{{name: Ours, tools: [{tool}], requirements: [{requirement}]}}"),
        );
        let suite = Suite::read(&sandbox.path("")).unwrap();
        assert_eq!(suite.profiles().find("ours").unwrap().tools(), [tool]);
    }
}
