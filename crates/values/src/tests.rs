use std::collections::{BTreeMap, BTreeSet};

use futures::executor::block_on;
use rstest::rstest;
use serde_json::{Value, json};
use shakedown_model::object::ObjectRef;
use shakedown_model::yaml;

use crate::candidates::Candidates;
use crate::problem::drop_mounts_of_invalid_volumes;
use crate::settings::Origin;
use crate::trials::Planner;
use crate::{
    Kind, Manifest, Outcome, Problem, Reading, Renderer, Rendering, Settings, Sources, search,
};

const TEMPLATE: &str = "templates/a.yaml";
const HELPERS: &str = r#"
{{- define "on" }}{{ if .Values.a }}true{{ end }}{{ end }}
{{- define "show" }}{{ if .switch }}{{ toYaml .root.Values.tolerations }}{{ end }}{{ end }}
{{- define "loop" }}{{ include "loop" . }}{{ end }}"#;

fn sources(values: &str, template: &str) -> Sources {
    let files = [("values.yaml", values), (TEMPLATE, template)];
    Sources {
        files: files.map(|(file, text)| (file.into(), text.into())).into(),
        ..Sources::default()
    }
}

/// The trials, each with its switches and choices in full and the keys of its other settings.
fn planned(sources: Sources) -> Vec<String> {
    let base: Value = yaml::read(&sources.files["values.yaml"]).unwrap();
    let reading = Reading::of(sources);
    let candidates = Candidates::new(&reading, &base, ["conf"].into());
    let batches = Planner::new(&candidates).batches(reading.uses.iter());
    let trials: BTreeSet<_> = batches.iter().flatten().map(in_short).collect();
    trials.into_iter().collect()
}

fn in_short(settings: &Settings) -> String {
    let flags = settings.flags();
    let short = |pair: &[String]| match pair[1].split_once('=') {
        Some((key, value)) if pair[0] != "--set" || value.contains('-') => key.to_owned(),
        _ => pair[1].clone(),
    };
    flags.chunks(2).map(short).collect::<Vec<_>>().join(" ")
}

#[rstest]
#[case::switch("a: false", "{{ if .Values.a }}x{{ end }}", &["a=true"])]
#[case::passed_through("s: {privileged: false}", "{{ toYaml .Values.s }}", &[])]
#[case::guard_with_another_name("{agent: false, b: false}", "{{ if .Values.agent }}{{ .Values.b }}{{ end }}", &["agent=true", "agent=true b=true"])]
#[case::otherwise("{a: true, b: false}", "{{ if .Values.a }}{{ else if .Values.b }}x{{ end }}", &["a=false", "a=false b=true"])]
#[case::with("h: {enabled: false}", "{{ with .Values.h }}{{ if .enabled }}x{{ end }}{{ end }}", &["h.enabled=true"])]
#[case::variable("h: {b: false}", r#"{{ $h := index .Values "h" }}{{ ($h | default dict).b }}"#, &["h.b=true"])]
#[case::comparison("t: A", r#"{{ if eq .Values.t "B" }}x{{ else if ne "C" .Values.t }}y{{ end }}"#, &["t=B", "t=C"])]
#[case::listed("t: A", r#"{{ if has .Values.t (list "A" "B") }}x{{ end }}"#, &["t=B"])]
#[case::helper_as_condition("{a: false, labels: {}}", r#"{{ if eq (include "on" .) "true" }}{{ toYaml .Values.labels }}{{ end }}"#, &["a=true", "a=true labels"])]
#[case::helper_with_a_dict("{b: false, tolerations: []}", r#"{{ include "show" (dict "switch" .Values.b "root" $) }}"#, &["b=true", "b=true tolerations"])]
#[case::recursion("a: false", r#"{{ include "loop" . }}"#, &[])]
#[case::comment_and_string("a: false", r#"{{/* {{ .Values.a }} */}}{{ "}} {{ .Values.a }}" }}"#, &[])]
#[case::unbalanced("a: false", "{{ if ( .Values.a }}{{ }}{{ ) | }}{{", &["a=true"])]
#[case::refused("a: false", r#"{{ if .Values.a }}{{ fail "gone" }}{{ end }}"#, &[])]
#[case::required("{a: false, key: ''}", r#"{{ if .Values.a }}{{ required "!" .Values.key }}{{ end }}"#, &["a=true key=examples"])]
#[case::name_of_an_object("{a: {name: conf}, b: {name: other}, secretName: conf}", "{{ .Values.a.name }}{{ .Values.b.name }}{{ .Values.secretName }}", &["a.name secretName"])]
#[case::ports_change_together("{port: 80, targetPort: 80, nodePort: 30000}", "{{ .Values.port }}{{ .Values.targetPort }}{{ .Values.nodePort }}", &["port targetPort"])]
#[case::name("nameOverride: ''", "{{ default .Chart.Name .Values.nameOverride }}", &["nameOverride"])]
#[case::domain("clusterDomain: cluster.local", "{{ .Values.clusterDomain }}", &["clusterDomain=cluster.example"])]
fn trials(#[case] values: &str, #[case] template: &str, #[case] expected: &[&str]) {
    let mut sources = sources(values, template);
    sources.files.insert("templates/_helpers.tpl".into(), HELPERS.into());
    assert_eq!(planned(sources), expected);
}

#[rstest]
#[case::well_known(
    "labels: {}",
    "{{ toYaml .Values.labels }}",
    Origin::Entries,
    r#"{"a": "a", "b": "true"}"#
)]
#[case::list_or_map(
    "env: {}",
    "{{ range .Values.env }}{{ . }}{{ end }}{{ toYaml .Values.env }}",
    Origin::Entries,
    r#"{"a": "a", "b": "true"}"#
)]
#[case::lookalike(
    "pvc: {resources: {}}",
    "{{ toYaml .Values.pvc.resources }}",
    Origin::Placeholder,
    r#"{"a": "a", "b": "b"}"#
)]
#[case::another_type(
    "tolerations: {}",
    "{{ toYaml .Values.tolerations }}",
    Origin::Placeholder,
    r#"{"a": "a", "b": "b"}"#
)]
#[case::own_form(
    "volumes: []",
    "{{ range .Values.volumes }}{{ .claim.name }}{{ if .more }}{{ toYaml .more }}{{ end }}{{ end }}",
    Origin::Placeholder,
    r#"[{"claim": {"name": "a"}}, {"claim": {"name": "b"}}]"#
)]
#[case::printed_list("modes: [Once]", "{{ .Values.modes }}", Origin::Placeholder, r#"["a", "b"]"#)]
fn entries(
    #[case] values: &str,
    #[case] template: &str,
    #[case] origin: Origin,
    #[case] expected: &str,
) {
    let base: Value = yaml::read(values).unwrap();
    let reading = Reading::of(sources(values, template));
    let candidates = Candidates::new(&reading, &base, BTreeSet::new());
    let (value, found) = &candidates.of(reading.reads.keys().next().unwrap())[0];
    let value = value.to_string().replace("example-0", "");
    assert_eq!(
        (*found, yaml::read::<Value>(&value).unwrap()),
        (origin, yaml::read(expected).unwrap())
    );
}

#[rstest]
#[case::default_true("a: true", "{{ .Values.a | default true }}", &["a=false"])]
#[case::default_false("a: true", "{{ .Values.a | default false }}", &[])]
#[case::global_switch("{a: null, all: true}", "{{ default .Values.all .Values.a }}", &["a=false"])]
#[case::checked_first("a: true", r#"{{ if kindIs "bool" .Values.a }}{{ else }}{{ default true .Values.a }}{{ end }}"#, &[])]
#[case::no_replicas("{replicas: 2, timeout: 2}", "{{ default 1 .Values.replicas }}{{ default 1 .Values.timeout }}", &["replicas"])]
#[case::wrong_guard("{labels: {}, podLabels: {}}", "{{ toYaml .Values.labels }}{{ if .Values.labels }}{{ toYaml .Values.podLabels }}{{ end }}", &["podLabels"])]
#[case::either("{labels: {}, podLabels: {}}", "{{ toYaml .Values.labels }}{{ if or .Values.labels .Values.podLabels }}{{ toYaml .Values.podLabels }}{{ end }}", &[])]
#[case::prerequisite("{volumes: [], volumeMounts: []}", "{{ toYaml .Values.volumes }}{{ if .Values.volumes }}{{ toYaml .Values.volumeMounts }}{{ end }}", &[])]
fn a_suspect_is_reported_only_if_the_output_stays(
    #[case] values: &str,
    #[case] template: &str,
    #[case] expected: &[&str],
    #[values(true, false)] has_effect: bool,
) {
    struct Echo(Value, bool);
    impl Renderer for Echo {
        async fn render(&mut self, _: usize, settings: &Settings) -> anyhow::Result<Rendering> {
            let object = if self.1 { settings.to_values() } else { json!({}) }.into();
            let id = ObjectRef::new("configmaps", "", "a");
            let manifests = vec![Manifest { file: TEMPLATE.into(), id, object }];
            Ok(Rendering { values: Some(self.0.clone()), manifests, ..Rendering::default() })
        }
    }
    let mut echo = Echo(yaml::read(values).unwrap(), has_effect);
    let reading = Reading::of(sources(values, template));
    let found = defects(&block_on(search(&reading, &mut echo, &[], 20)).unwrap());
    let notes = expected.iter().filter(|_| !has_effect).map(|&settings| (settings.into(), false));
    assert_eq!(found, notes.collect::<Vec<_>>());
}

#[test]
fn the_schema_adds_and_forbids_choices() {
    let mut sources = sources("t: A", r#"{{ if eq .Values.t "B" }}x{{ end }}"#);
    let schema =
        json!({"properties": {"t": {"$ref": "#/$defs/t"}}, "$defs": {"t": {"enum": ["A", "C"]}}});
    sources.files.insert("values.schema.json".into(), schema.to_string());
    assert_eq!(planned(sources), ["t=C"]);
}

#[rstest]
#[case::topmost("{a: {b: 1, c: 2}, d: {e: 3}}", "{{ with .Values.a }}{{ .b }}{{ end }}", &["a.c", "d"])]
#[case::passed_through("a: {b: 1}", "{{ toYaml .Values.a }}", &[])]
#[case::ranged("a: {b: {c: 1}}", "{{ range .Values.a }}x{{ end }}", &[])]
#[case::computed_key("{a: 1, b: 2}", "{{ index .Values .Release.Name }}", &[])]
#[case::root_escapes("a: 1", "{{ toJson . }}", &[])]
#[case::read_by_a_value("{a: '{{ .Values.b }}', b: 1, c: 2}", "{{ tpl .Values.a $ }}", &["c"])]
#[case::anchor("a: &x 1\nb: *x", "{{ .Values.b }}", &[])]
#[case::reassigned("a: {b: 1}", "{{ $x := 1 }}{{ $x = .Values.a }}", &[])]
fn unread_values(#[case] values: &str, #[case] template: &str, #[case] expected: &[&str]) {
    assert_eq!(Reading::of(sources(values, template)).unread_values(), expected);
}

/// A chart whose problem is a function of the values that are set.
struct Fake<F>(Vec<Value>, F);

impl<F: Fn(&Value) -> Option<Problem>> Renderer for Fake<F> {
    async fn render(&mut self, base: usize, settings: &Settings) -> anyhow::Result<Rendering> {
        let problem = self.1(&settings.to_values());
        let values = Some(self.0[base].clone()).filter(|values| !values.is_null());
        let problems = problem.into_iter().collect();
        Ok(Rendering { values, problems, ..Rendering::default() })
    }
}

fn searched(
    sources: Sources,
    budget: usize,
    problem: impl Fn(&Value) -> Option<Problem>,
) -> Outcome {
    let mut fake = Fake(vec![yaml::read(&sources.files["values.yaml"]).unwrap()], problem);
    block_on(search(&Reading::of(sources), &mut fake, &[], budget)).unwrap()
}

/// Each defect's settings, and whether it is a finding.
fn defects(outcome: &Outcome) -> Vec<(String, bool)> {
    outcome
        .defects
        .iter()
        .map(|defect| (in_short(&defect.settings), defect.is_unavoidable))
        .collect()
}

fn problem(kind: Kind) -> Problem {
    Problem::new(kind, TEMPLATE, "", "")
}

fn switches(count: usize) -> Sources {
    let lines = |line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    sources(&lines(|n| format!("s{n}: false\n")), &lines(|n| format!("{{{{ .Values.s{n} }}}}\n")))
}

#[test]
fn one_bad_switch_in_a_thousand_takes_few_renderings() {
    let sound = searched(switches(1000), 100, |_| None);
    assert_eq!((sound.renderings, sound.tried.len()), (2, 1000));
    let broken =
        searched(switches(1000), 100, |set| (set["s777"] == true).then(|| problem(Kind::Crash)));
    assert_eq!(defects(&broken), [("s777=true".into(), true)]);
    assert_eq!(broken.defects[0].place, (TEMPLATE.into(), 778));
    assert_eq!(broken.tried.len(), 1000);
    assert!(broken.renderings < 20, "{}", broken.renderings);
}

#[test]
fn switches_that_only_clash_are_no_defect() {
    let clash =
        |set: &Value| (set["s1"] == true && set["s4"] == true).then(|| problem(Kind::Crash));
    let outcome = searched(switches(8), 100, clash);
    assert_eq!((defects(&outcome), outcome.tried.len()), (vec![], 8));
}

#[test]
fn a_list_must_fit_beside_a_part_that_is_turned_off() {
    let template = "{{ toYaml .Values.volumes }}{{ if .Values.disk }}a{{ else }}b{{ end }}";
    let clash = |set: &Value| {
        (set["disk"] == false && set["volumes"].is_array()).then(|| problem(Kind::Crash))
    };
    let outcome = searched(sources("{disk: true, volumes: []}", template), 100, clash);
    assert_eq!(defects(&outcome), [("disk=false volumes".into(), true)]);
}

#[test]
fn a_new_name_must_fit_beside_a_switch() {
    let template = "{{ .Values.nameOverride }}{{ if .Values.a }}x{{ end }}";
    let clash = |set: &Value| {
        (set["a"] == true && set["nameOverride"].is_string()).then(|| problem(Kind::Violation))
    };
    let outcome = searched(sources("{a: false, nameOverride: ''}", template), 100, clash);
    assert_eq!(defects(&outcome), [("a=true nameOverride".into(), true)]);
}

#[rstest]
#[case::old_namespace("{{ .Release.Namespace }}", Kind::Violation, 3)]
#[case::no_namespace("", Kind::Violation, 1)]
#[case::no_reference("{{ .Release.Namespace }}", Kind::Malformed, 2)]
fn a_reference_breaks_where_the_new_namespace_is_not_used(
    #[case] last: &str,
    #[case] kind: Kind,
    #[case] line: usize,
) {
    let template = ["a", "{{ default .Release.Namespace .Values.namespaceOverride }}", last];
    let fails = |set: &Value| set["namespaceOverride"].is_string().then(|| problem(kind));
    let outcome = searched(sources("namespaceOverride: ''", &template.join("\n")), 20, fails);
    assert_eq!(outcome.defects[0].place, (TEMPLATE.into(), line));
}

#[rstest]
#[case(Kind::Scope, Some(true))]
#[case(Kind::Malformed, Some(false))]
#[case(Kind::Crash, None)]
#[case(Kind::Invalid, None)]
fn a_placeholder_proves_little(#[case] kind: Kind, #[case] level: Option<bool>) {
    let sources = sources("rules: []", "{{ range .Values.rules }}{{ .name }}{{ end }}");
    let outcome = searched(sources, 20, |set| set["rules"].is_array().then(|| problem(kind)));
    assert_eq!(defects(&outcome), level.map(|level| ("rules".into(), level)).as_slice());
    assert_eq!(outcome.renderings, 2);
}

#[rstest]
#[case::list("env", "{}", 0)]
#[case::map("labels", "[]", 0)]
#[case::not_well_known("rules", "[]", 1)]
fn a_default_of_the_wrong_type_explains_invalid_yaml(
    #[case] key: &str,
    #[case] empty: &str,
    #[case] notes: usize,
) {
    let sources = sources(&format!("{key}: {empty}"), &format!("{{{{ toYaml .Values.{key} }}}}"));
    let outcome = searched(sources, 20, |set| set.get(key).map(|_| problem(Kind::Malformed)));
    assert_eq!((outcome.tried.len(), outcome.defects.len()), (1, notes));
}

#[test]
fn a_key_that_the_defaults_drop_needs_no_setting() {
    let sources = sources("a: false", "env: [b]\n{{ .Values.a }}\nenv: [c]");
    let outcome =
        searched(sources, 20, |_| Some(Problem::new(Kind::DroppedKey, TEMPLATE, "spec.env", "")));
    assert_eq!(defects(&outcome), [(String::new(), true)]);
    assert_eq!(outcome.defects[0].place.1, 3);
}

#[test]
fn a_values_file_that_reaches_nothing_new_is_not_rendered() {
    let mut sources = sources("{a: false, b: false}", "{{ if .Values.a }}{{ .Values.b }}{{ end }}");
    sources.files.insert("ci/a.yaml".into(), "a: true".into());
    let mut fake = Fake(vec![json!({"a": false, "b": false})], |_: &Value| None);
    let files = ["ci/a.yaml".into()];
    let outcome = block_on(search(&Reading::of(sources), &mut fake, &files, 20)).unwrap();
    assert_eq!((outcome.renderings, outcome.tried.len()), (2, 2));
}

#[rstest]
#[case("port: %!d(float64=80)", true)]
#[case("modes: [example-1a example-1b]", true)]
#[case("limits: map[example-1a:a]", true)]
#[case("modes: [example-1a, example-1b]", false)]
#[case("host: %!s(<nil>)", false)]
fn formats_of_go(#[case] line: &str, #[case] expected: bool) {
    assert_eq!(Problem::of_formatting(TEMPLATE, line).is_some(), expected);
}

#[test]
fn changed_lines_come_before_the_renderings_run_out() {
    let mut sources = switches(50);
    sources.changed = BTreeMap::from([(TEMPLATE.into(), [41].into())]);
    let outcome = searched(sources, 2, |set| (set != &json!({})).then(|| problem(Kind::Crash)));
    assert_eq!(defects(&outcome), [("s40=true".into(), true)]);
    assert!(outcome.is_cut_short);
}

#[test]
fn a_values_file_reaches_what_the_defaults_cannot() {
    let sources = sources("", "{{ if .Values.rules }}{{ .Values.a }}{{ end }}");
    let bases =
        vec![Value::Null, json!({"rules": [], "a": false}), json!({"rules": [1], "a": false})];
    let mut fake = Fake(bases, |set: &Value| (set["a"] == true).then(|| problem(Kind::Crash)));
    let files = ["a", "b"].map(String::from);
    let outcome = block_on(search(&Reading::of(sources), &mut fake, &files, 20)).unwrap();
    assert_eq!(outcome.defects.iter().map(|defect| defect.base).collect::<Vec<_>>(), [2]);
}

/// With `a` on, the chart has a problem of the `kind` unless `key` is set too.
#[rstest]
#[case::nothing_to_fill("a: false", "", Kind::Crash, Some(true))]
#[case::companion("{a: false, key: null}", "{{ .Values.key }}", Kind::Crash, None)]
#[case::undocumented_companion("a: false", "{{ .Values.key }}", Kind::Crash, Some(false))]
#[case::useless_companion("{a: false, other: ''}", "{{ .Values.other }}", Kind::Crash, Some(true))]
#[case::refusal("a: false", "", Kind::Refusal, None)]
#[case::empty_list(
    "{a: false, hosts: []}",
    "{{ range .Values.hosts }}x{{ end }}",
    Kind::Missing,
    None
)]
#[case::well_known_map(
    "{a: false, labels: {}}",
    "{{ toYaml .Values.labels }}",
    Kind::Missing,
    Some(true)
)]
#[case::mount_with_no_volume("a: false", "", Kind::Dangling, Some(true))]
#[case::conflict_of_fields("a: false", "", Kind::Invalid, Some(false))]
fn blame(
    #[case] values: &str,
    #[case] body: &str,
    #[case] kind: Kind,
    #[case] level: Option<bool>,
) {
    let template = format!("{{{{ if .Values.a }}}}x{body}{{{{ end }}}}");
    let fails = |set: &Value| (set["a"] == true && set["key"].is_null()).then(|| problem(kind));
    let outcome = searched(sources(values, &template), 20, fails);
    let expected: Vec<_> = level.map(|level| ("a=true".into(), level)).into_iter().collect();
    assert_eq!(defects(&outcome), expected);
}

#[rstest]
#[case::needs_another_field("{{ .Values.service.port }}", &[])]
#[case::nothing_to_fill("", &["service.annotations"])]
fn a_field_turns_on_an_empty_map(#[case] body: &str, #[case] expected: &[&str]) {
    let start = "{{ if .Values.service }}{{ toYaml .Values.service.annotations }}";
    let template = [start, body, "{{ end }}"].concat();
    let fails = |set: &Value| {
        let service = &set["service"];
        (service.is_object() && service["port"].is_null()).then(|| problem(Kind::Invalid))
    };
    let found = defects(&searched(sources("service: {}", &template), 20, fails));
    let expected: Vec<_> = expected.iter().map(|&settings| (settings.to_owned(), true)).collect();
    assert_eq!(found, expected);
}

#[rstest]
#[case("execution error at (a/templates/a.yaml:1:2): gone", Kind::Refusal)]
#[case("values don't meet the specifications of the schema(s)", Kind::Refusal)]
#[case("at <.Values.image.tag>: nil pointer evaluating interface {}.tag", Kind::Crash)]
#[case("at <.Values.image.tag>: nil pointer evaluating interface {}.image", Kind::Scope)]
#[case("at <.Values.image>: can't evaluate field Values in type string", Kind::Scope)]
#[case(
    r#"error calling include: template: no template "a.b" associated with template"#,
    Kind::Scope
)]
fn errors_of_helm(#[case] error: &str, #[case] kind: Kind) {
    assert_eq!(Problem::of_helm(error, TEMPLATE, None).kind, kind);
}

#[rstest]
#[case::our_name_is_too_long(r#""web-renamed-5": must be no more than 63 characters"#, None)]
#[case::own_name_is_too_long(r#""web": must be no more than 63 characters"#, Some(Kind::Invalid))]
#[case::other_fault(
    r#""renamed-5-": a DNS-1035 label must end with a letter"#,
    Some(Kind::Invalid)
)]
fn invalid_names(#[case] message: &str, #[case] kind: Option<Kind>) {
    let found = Problem::of_validation(TEMPLATE, "FieldValueInvalid", "metadata.name", message);
    assert_eq!(found.map(|problem| problem.kind), kind);
}

#[rstest]
#[case::invalid_volume(TEMPLATE, "spec.volumes[0].secret.secretName", &[Kind::Missing])]
#[case::other_field(TEMPLATE, "spec.containers[0].image", &[Kind::Missing, Kind::Dangling])]
#[case::other_file("templates/b.yaml", "spec.volumes[0].name", &[Kind::Missing, Kind::Dangling])]
fn mounts(#[case] file: &str, #[case] field: &str, #[case] expected: &[Kind]) {
    let mut problems = vec![
        Problem::new(Kind::Missing, file, field, ""),
        Problem::new(Kind::Dangling, TEMPLATE, "spec.containers[0].volumeMounts[2].name", ""),
    ];
    drop_mounts_of_invalid_volumes(&mut problems);
    assert_eq!(problems.iter().map(|problem| problem.kind).collect::<Vec<_>>(), expected);
}
