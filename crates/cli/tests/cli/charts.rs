//! `shakedown charts`, its known failures and its reports.

use std::process::Command;

use serde_json::Value;
use shakedown_model::results::Results;

use crate::sandbox::{Ran, Sandbox};

const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {word: '{{ .Values.word }}'}}";
const POD: &str = "apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  initContainers:
    - name: prepare
      image: busybox:1
  containers: [{name: web, image: '{{ .Values.global.imageRegistry }}/web:1'}]
";

fn chart(sandbox: &Sandbox, name: &str, more: &str, template: &str) {
    sandbox.write(
        &format!("charts/{name}/Chart.yaml"),
        format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}"),
    );
    sandbox.write(&format!("charts/{name}/templates/all.yaml"), template);
}

/// Shell functions that write small charts.
const FUNCTIONS: &str = r#"
chart() {
    mkdir -p $1/templates
    printf 'apiVersion: v2\nname: %s\nversion: %s\n%s\n' ${1##*/} ${VERSION:-1.0.0} "$2" >$1/Chart.yaml
    local map="{apiVersion: v1, kind: ConfigMap, metadata: {name: ${1##*/} } }"
    echo "${3-$map}" >$1/templates/a.yaml
}
library() { chart $1 "$2" ''; echo 'type: library' >>$1/Chart.yaml; }
needs() { echo "{name: common, version: ${2:-1.x}, repository: 'file://$1'}"; }
vendor() { mkdir -p web/charts; tar czf web/charts/$1-${2:-1.0.0}.tgz $1; }
object() { printf -- '---\n{apiVersion: %s, kind: %s, metadata: {name: "%s", %s}, %s}\n' "$@"; }
deploy() { object apps/v1 ${KIND:-Deployment} $1 '' "spec: {selector: {matchLabels: {a: b} }, template: {metadata: {labels: {a: b} }, spec: {containers: [{name: c, image: '${IMAGE:-web:1}', $2}]} } }"; }
crd() { object apiextensions.k8s.io/v1 CustomResourceDefinition $2.$3 '' "spec: {group: $3, scope: Namespaced, names: {kind: $1, plural: $2, $4}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object} } }]}"; }
commit() { git add -A; git commit -qm change; }
submodule() { (mkdir -p $1; cd $1; git init -q; $2 $3; commit); git submodule -q add ./$1 $1; }
"#;

/// Runs a script that may use [`FUNCTIONS`], and returns its output.
pub fn sh(sandbox: &Sandbox, script: &str) -> String {
    let mut shell = Command::new("bash");
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "test");
        shell.env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    shell.args(["-ec", &format!("{FUNCTIONS}{script}")]).current_dir(sandbox.path(""));
    Ran::of(&mut shell).exits(0).stdout
}

/// A repository whose branch `main` has what the script `before` writes, with `change` run afterwards.
pub fn repository(before: &str, change: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sh(&sandbox, &format!("git init -qb main\n{before}\ncommit\n{change}"));
    sandbox
}

pub fn distinct(ran: &Ran, field: &str) -> Vec<String> {
    let mut values = ran.each(field);
    values.sort();
    values.dedup();
    values
}

/// The ids of the findings in the JSON output, each with whether it was already there.
pub fn findings(ran: &Ran) -> Vec<(String, bool)> {
    let results: Results = serde_json::from_str(&ran.stdout).unwrap();
    results.findings.into_iter().map(|finding| (finding.id, finding.already_there)).collect()
}

#[test]
fn each_values_file_of_each_chart_is_checked_and_shards_add_up() {
    let sandbox = Sandbox::new();
    chart(&sandbox, "web", "", SETTINGS);
    chart(&sandbox, "common", "type: library", "");
    chart(&sandbox, "old", "", "{{ fail }}");
    sandbox.write("ct.yaml", "\u{feff}chart-dirs: [charts]\r\nexcluded-charts: [old]\r\n");
    sandbox
        .write("charts/web/ci/a, b-values.yaml", "word: one")
        .write("charts/web/ci/c-values.yaml", "word: two");
    for shard in 1..=2 {
        let ran = sandbox
            .run(&format!("charts --shard {shard}/2 --format json -o parts/{shard}.json"))
            .exits(0);
        assert_eq!(distinct(&ran, "setting").len(), 1);
    }
    sandbox.run("report parts/1.json").exits(3).says("2/2");
    let merged = sandbox.run("report parts --format json").exits(0);
    assert_eq!(distinct(&merged, "name"), ["web"]);
    assert_eq!(distinct(&merged, "setting"), ["ci/a, b-values.yaml", "ci/c-values.yaml"]);
}

#[test]
fn only_a_new_finding_is_red_and_every_format_shows_its_line() {
    let sandbox = Sandbox::new();
    chart(&sandbox, "web", "", POD);
    sandbox.write("charts/web/values.yaml", "global: {imageRegistry: registry.example.com}");
    let line = "charts --fault air-gap --known-failures known.txt";
    sandbox.write("known.txt", "# Ours\r\n");
    sandbox.run(&format!("{line} -o a.sarif -o a.md -o a.xml -o a.html")).exits(1);
    let sarif: Value = serde_json::from_str(&sandbox.read("a.sarif")).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "charts/web/templates/all.yaml");
    assert_eq!(place["region"]["startLine"], 6);
    assert_eq!(sandbox.read("a.xml").matches("<failure").count(), 1);
    for file in ["a.sarif", "a.md", "a.xml", "a.html"] {
        let text = sandbox.read(file);
        assert!(text.contains("busybox") && text.contains("simulated"), "{file}: {text}");
    }

    sandbox.run(&format!("{line} --update-known-failures")).exits(0);
    assert_eq!(
        sandbox.read("known.txt"),
        "# Ours\r\nweb/image-not-mirrored/pods/web@chart-test/prepare\r\n"
    );
    chart(&sandbox, "web", "", &format!("{SETTINGS}\n---\n{POD}"));
    sandbox.run(line).exits(0);
    chart(&sandbox, "web", "", &POD.replace("prepare", "tidy"));
    let ran = sandbox.run(&format!("{line} --format json")).exits(1);
    let ran = ran.has("findings", "id", "web/image-not-mirrored/pods/web@chart-test/tidy");
    ran.has("notes", "cause", "known-failure-untested");
    let ran = sandbox.run(&format!("{line} --fault mirror-forms --format json")).exits(1);
    ran.has("notes", "cause", "known-failure-fixed");
}

#[test]
fn a_change_picks_its_chart_and_those_that_need_it_and_upgrades_them() {
    let sandbox = Sandbox::new();
    let fixed = SETTINGS.replace(" data:", " immutable: true, data:");
    chart(&sandbox, "base", "", &fixed);
    chart(
        &sandbox,
        "shop",
        "dependencies: [{name: base, version: 1.x, repository: 'file://../base'}]",
        "",
    );
    chart(&sandbox, "other", "", SETTINGS);
    sh(&sandbox, "git init -q; commit");
    assert!(sandbox.run("charts --since HEAD --format json").exits(0).cases().is_empty());
    sandbox.write("charts/base/values.yaml", "word: new");
    let ran = sandbox.run("charts --since HEAD --fault upgrade --format json").exits(1);
    assert_eq!(distinct(&ran, "name"), ["base", "shop"]);
    let ids = ran.listed("findings", "id");
    assert!(
        ids.iter().any(|id| id.starts_with("shop/upgrade-fails/configmaps/settings@")),
        "{ids:?}"
    );
    assert!(!sandbox.path("charts/shop/charts").exists());
}

#[test]
fn the_flags_and_ct_yaml_reach_helm() {
    let sandbox = Sandbox::new();
    let given = "list .Release.Name .Release.Namespace .Values.a .Values.b .Values.c .Values.d";
    let guard = format!(
        r#"{{{{ $given := {given} | join " " }}}}{{{{ if ne $given "app shop 1 2 3 4" }}}}{{{{ fail $given }}}}{{{{ end }}}}"#
    );
    chart(&sandbox, "web", "", &format!("{guard}\n{SETTINGS}"));
    sandbox.write("more.yaml", "{c: 3, d: overridden}").write(
        "ct.yaml",
        "release-name: app\nnamespace: overridden\nhelm-extra-args: --timeout 600s\nhelm-extra-set-args: --set=a=1 --set b=2",
    );
    let flags = "--values more.yaml --set d=4 --namespace shop";
    let ran =
        sandbox.run(&format!("charts --fault twice,uninstall {flags} --format json")).exits(0);
    assert_eq!(ran.each("verdict"), ["survives", "survives"]);
}

#[test]
fn a_chart_that_cannot_use_its_own_crd_always_fails() {
    let sandbox = Sandbox::new();
    sandbox.fixture("charts/app", "charts/crd-template");
    let ids = sandbox.run("charts --format json").exits(1).listed("findings", "id");
    assert!(ids[0].ends_with("/unknown-kind/Widget"), "{ids:?}");
}

#[test]
fn a_chart_that_did_not_run_is_reported_once_and_has_no_versions() {
    let dependency =
        "dependencies: [{name: far, version: 1.0.0, repository: 'https://charts.example.com'}]";
    let text =
        repository(&format!(r#"chart web "{dependency}""#), "").run("charts").exits(3).stdout;
    assert_eq!(text.matches("--online").count(), 1, "{text}");
    assert!(!text.contains("crd-delay") && !text.contains("kubernetes"), "{text}");
}

#[test]
fn a_chart_that_refuses_a_second_run_blames_no_object() {
    let sandbox = Sandbox::new();
    chart(
        &sandbox,
        "db",
        "",
        &format!("{{{{ if .Release.IsUpgrade }}}}{{{{ fail \"no\" }}}}{{{{ end }}}}\n{SETTINGS}"),
    );
    sandbox.run("charts --fault twice --format json").exits(1).has(
        "findings",
        "id",
        "db/second-run-fails/db/templates/all.yaml/no",
    );
}

#[test]
fn an_unknown_field_is_a_finding_at_its_template_unless_the_rule_is_skipped() {
    let sandbox = repository(r#"chart web '' "$(deploy web 'imagePullPolcy: Never')""#, "");
    let line = "charts --fault unknown-field --format json";
    for helm in ["3.19.0", "4.2.0"] {
        let ran = sandbox.run(&format!("{line} --helm {helm}")).exits(1);
        assert!(findings(&ran)[0].0.starts_with("web/unknown-field/deployments.apps/web"));
        assert!(ran.listed("findings", "where")[0].starts_with("web/templates/a.yaml:"));
    }
    let line = "charts --fault crd-delay --skip unknown-field --helm 3.19.0";
    sandbox.run(line).exits(0);
}

#[test]
fn naming_a_rule_makes_its_note_a_finding() {
    let budget = "object policy/v1 PodDisruptionBudget a '' 'spec: {minAvailable: 1, selector: {matchLabels: {a: b} } }'";
    let sandbox = repository(&format!(r#"chart web '' "$(deploy web; {budget})""#), "");
    let line = "charts --fault crd-delay --format json";
    sandbox.run(line).exits(0).has("notes", "cause", "budget-blocks-drain");
    let ran = sandbox.run(&format!("{line} --also budget-blocks-drain")).exits(1);
    assert!(findings(&ran)[0].0.starts_with("web/budget-blocks-drain/"));
}

#[test]
fn a_password_that_is_the_charts_name_hides_no_path() {
    let sandbox = Sandbox::new();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, {{ if .Values.debug }}bogus: 1, {{ end }}stringData: {password: '{{ .Values.password }}'}}";
    chart(&sandbox, "tracker", "", secret);
    sandbox.write("charts/tracker/values.yaml", "{password: tracker, debug: false}");
    let ran = sandbox.run("charts --fault values --format json").exits(1);
    let fix = ran.listed("findings", "fix").concat();
    assert!(fix.contains("./charts/tracker "), "{fix}");
}
