//! Which charts `shakedown charts` checks. No test here starts a cluster.

use rstest::rstest;

use crate::charts::{distinct, repository, sh};

/// A chart that lacks a dependency is `not-run` at once, so the results show what was selected.
const IDLE: &str = "idle() { chart $1 \"dependencies: [{name: far, version: 1.0.0, repository: 'https://charts.example.com'}, $2]\"; }
    idle charts/other";

#[rstest]
#[case::library_moved(
    "idle charts/web \"$(needs ../common)\"; library charts/common",
    "git mv charts/common charts/lib"
)]
#[case::library_of_a_library(
    "idle charts/web \"$(needs ../../common)\"; library common \"dependencies: [$(needs ../base)]\"; library base",
    "touch base/values.yaml"
)]
#[case::library_of_a_subchart(
    "idle charts/web; library common; chart charts/web/charts/sub \"dependencies: [$(needs ../../../../common)]\"",
    "touch common/values.yaml"
)]
#[case::linked_template(
    "idle charts/web; touch a; ln -s a b; ln -s ../../../b charts/web/templates",
    "echo >a"
)]
#[case::deleted_link_target(
    "idle charts/web; touch a; ln -s ../../../a charts/web/templates",
    "rm a"
)]
#[case::linked_subchart(
    "idle charts/web; library sub; mkdir charts/web/charts; ln -s ../../../sub charts/web/charts",
    "touch sub/values.yaml"
)]
#[case::new_link_to_a_chart("idle .vendor/web", "ln -s ../.vendor/web charts")]
#[case::edit_in_the_second_of_the_commit(
    "idle charts/web; git config core.trustctime false; echo a >charts/web/a; touch -d @1000 charts/web/a",
    "echo b >charts/web/a; touch -d @1000 charts/web/a .git/index"
)]
#[case::generated_chart("echo charts/web >.gitignore", "idle charts/web")]
#[case::generated_template(
    "idle charts/web; echo generated.yaml >.gitignore",
    "touch charts/web/templates/generated.yaml"
)]
#[case::tracked_but_ignored(
    "idle charts/web; git add .; echo web >.gitignore",
    "echo >>charts/web/Chart.yaml"
)]
#[case::beside_a_submodule(
    "idle charts/web; submodule charts/a idle db",
    "touch charts/web/values.yaml"
)]
#[case::submodule_bump(
    "submodule charts/up idle web",
    "cd charts/up; git commit -qm more --allow-empty"
)]
#[case::library_in_a_submodule(
    "idle charts/web \"$(needs ../../up/common)\"; submodule up library common",
    "touch up/common/values.yaml"
)]
fn since_selects_a_chart_that_may_have_changed(#[case] before: &str, #[case] change: &str) {
    let sandbox = repository(&format!("{IDLE}; {before}"), &format!("{IDLE}; {change}"));
    let ran = sandbox.run("charts charts --since main --format json -v").exits(3);
    assert_eq!(distinct(&ran, "name"), ["web"]);
    ran.says("charts/other: its files");
}

#[test]
fn since_ignores_built_dependencies_and_selects_all_for_a_shared_file() {
    let sandbox = repository(
        &format!("{IDLE}; touch ct.yaml common.yaml; echo '*.tgz' >.gitignore"),
        "mkdir charts/other/charts; touch charts/other/charts/a-1.0.0.tgz",
    );
    let line = "charts --since main --values common.yaml";
    sandbox.run(line).exits(0);
    for file in ["ct.yaml", "common.yaml"] {
        sh(&sandbox, &format!("git checkout -q .; echo >>{file}"));
        sandbox.run(line).exits(3);
    }
}

#[test]
fn since_works_from_a_git_hook() {
    let sandbox = repository(&format!("{IDLE}; idle charts/web"), "touch charts/web/values.yaml");
    let mut command = sandbox.command("charts --since main --format json");
    let ran = crate::sandbox::Ran::of(command.env("GIT_DIR", sandbox.path(".git")));
    assert_eq!(distinct(&ran, "name"), ["web"]);
}

#[test]
fn since_needs_a_merge_base() {
    let sandbox = repository(IDLE, "git checkout -q --orphan alone; git commit -qm alone");
    sandbox.run("charts --since main").exits(2).says("fetch-depth");
}

#[rstest]
#[case::empty_exclusion("excluded-charts: other,", &["web"])]
#[case::default_directory("remote: origin", &["other", "web"])]
#[case::directories("chart-dirs: [tests]", &["broken"])]
fn ct_yaml_chooses_the_charts(#[case] config: &str, #[case] expected: &[&str]) {
    let sandbox = repository(&format!("{IDLE}; idle charts/web; idle tests/data/broken"), "");
    let ran = sandbox.write("ct.yaml", config).run("charts --format json").exits(3);
    assert_eq!(distinct(&ran, "name"), expected);
}

#[test]
fn nothing_in_ct_yaml_is_dropped_in_silence() {
    let sandbox = repository(IDLE, "");
    sandbox.write("ct.yaml", "chart-dirs: [charts, incubatr]");
    sandbox.run("charts").exits(2).says("incubatr");
    sandbox.write("ct.yaml", "target-branch: main\nnamespace: shop\nexclude-charts: [a]");
    sandbox.run("charts").exits(3).says(": exclude-charts, target-branch.");
}
