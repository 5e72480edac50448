//! Finds the mistakes in a scenario that parses, before anything is started.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use regex::Regex;
use serde_json_path::JsonPath;
use shakedown_cluster::{Capabilities, provider};
use shakedown_faults::ScriptPart;
use shakedown_model::cluster::{ClusterKind, Pods};
use shakedown_model::conformance::Profiles;
use shakedown_model::play::Workload;
use shakedown_model::registry::{ImageSpec, RegistrySpec};
use shakedown_model::step::Place;
use shakedown_model::vars;

use crate::{Case, Check, Overrides, Scenario, Subject};

/// The share of its letters that a name must have in common with a suggestion.
const MIN_SIMILARITY: f64 = 0.6;

/// A mistake, with nearby text by which to find its position in the file.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Problem {
    pub near: String,
    pub message: String,
}

impl Problem {
    pub(crate) fn at(near: &str, message: impl Into<String>) -> Self {
        Self { near: near.into(), message: message.into() }
    }
}

pub(super) fn problems(scenario: &Scenario, profiles: &Profiles) -> Vec<Problem> {
    let mut problems = BTreeSet::new();
    for name in scenario.subjects.keys().chain(&scenario.family) {
        let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c);
        if name.is_empty() || !name.chars().all(is_allowed) {
            let message =
                format!("`{name}` is part of a case's id; use letters, digits, `.`, `_` and `-`");
            problems.insert(Problem::at(name, message));
        }
    }
    match Case::expand(scenario, "", &Overrides::default()) {
        Ok(cases) => {
            let mut subjects = BTreeSet::new();
            for case in &cases {
                let names: Vec<_> = case.vars.keys().chain(case.tools.keys()).collect();
                if subjects.insert((&case.subject, case.cluster, names)) {
                    problems.extend(structure(&case.script));
                    problems.extend(places(&case.script, case.cluster));
                    problems.extend(simulation(&case.script, case.cluster));
                    problems.extend(requirement(case, profiles));
                    problems.extend(variables(case));
                    problems.extend(patterns(&case.script));
                    problems.extend(paths(&case.script));
                }
            }
        }
        Err(message) => {
            problems.insert(Problem::at("matrix:", message));
        }
    }
    problems.into_iter().collect()
}

fn structure(script: &Subject) -> Vec<Problem> {
    let mut problems = Vec::new();
    if script.steps.is_empty() {
        problems.push(Problem::at("", "there is nothing to run; add `steps`"));
    }
    if script.rerun && script.refusal.is_some() {
        let message = "a refusal ends the run, so there is nothing to `rerun`; keep one of the two";
        problems.push(Problem::at("refusal:", message));
    }
    let mut names = BTreeSet::new();
    for name in script.all_steps().filter_map(|step| step.name.as_deref()) {
        if !names.insert(name) {
            problems.push(Problem::at(
                &format!("name: {name}"),
                format!("two steps are named `{name}`; rename one"),
            ));
        }
    }
    for check in &script.checks {
        if let Some(name) = check.step().filter(|name| !names.contains(name)) {
            let message = format!(
                "no step is named `{name}`; {}",
                hint(name, names.iter().copied(), "give one a `name`")
            );
            problems.push(Problem::at(&format!("step: {name}"), message));
        }
        let (near, keys) = match check {
            Check::Output(check)
                if check.has.0.is_empty()
                    && check.lacks.0.is_empty()
                    && check.matches.is_none() =>
            {
                ("output:", "`has`, `lacks` or `matches`")
            }
            Check::Journal(check) if check.has.0.is_empty() && check.lacks.0.is_empty() => {
                ("journal:", "`has` or `lacks`")
            }
            Check::Object(object) | Check::NoObject(object)
                if !object["apiVersion"].is_string() || !object["kind"].is_string() =>
            {
                ("object:", "`apiVersion` and `kind`")
            }
            _ => continue,
        };
        problems.push(Problem::at(near, format!("this check needs {keys}")));
    }
    let registry = script.registry.iter().flat_map(|registry| registry.problems());
    problems.extend(registry.map(|message| Problem::at("registry:", message)));
    for fault in &script.faults {
        let near = format!("{}:", fault.name());
        problems.extend(
            fault
                .problems(&script.registry.clone().unwrap_or_default())
                .into_iter()
                .map(|message| Problem::at(&near, message)),
        );
    }
    problems
}

fn requirement(case: &Case, profiles: &Profiles) -> Option<Problem> {
    let id = case.script.tests.as_ref()?;
    let message = match profiles.find(id).map(|requirement| &requirement.profile_tools) {
        Some(tools) if tools.iter().any(|tool| case.tools.contains_key(tool)) => return None,
        Some(tools) => {
            format!("`{id}` is a requirement for {}; put one in the matrix", tools.join(", "))
        }
        None => {
            let ids = profiles.requirements().map(|requirement| requirement.id.as_str());
            let hint = hint(id, ids, "docs/conformance.md lists them");
            format!("there is no requirement `{id}`; {hint}")
        }
    };
    Some(Problem::at(&format!("tests: {id}"), message))
}

fn places(script: &Subject, cluster: ClusterKind) -> Vec<Problem> {
    let runs_in = |place| script.all_steps().any(|step| step.place == Some(place));
    let has_packages = script.requires.iter().any(|requires| !requires.packages.is_empty());
    let needs = [
        (runs_in(Place::Lab), "in: lab", Capabilities::DOCKER),
        (runs_in(Place::Node), "in: node", Capabilities::PODS),
        (script.checks.iter().any(Check::reads_objects), "object", Capabilities::API_SERVER),
        (has_packages, "packages", Capabilities::DOCKER),
    ];
    let of_faults = script.faults.iter().map(|fault| (true, fault.name(), fault.needs()));
    let problem = |(is_used, near, needed): (bool, &str, Capabilities)| {
        let suits = |kind: &ClusterKind| provider(*kind).capabilities().covers(needed);
        if !is_used || suits(&cluster) {
            return None;
        }
        let mut others: Vec<_> =
            ClusterKind::ALL.into_iter().filter(suits).map(|kind| format!("`{kind}`")).collect();
        let last = others.pop()?;
        let others = others.join(", ");
        Some(Problem::at(
            near,
            format!("`{near}` cannot work on `cluster: {cluster}`; use {others} or {last}"),
        ))
    };
    needs.into_iter().chain(of_faults).filter_map(problem).collect()
}

fn simulation(script: &Subject, cluster: ClusterKind) -> Vec<Problem> {
    let requires = script.requires.clone().unwrap_or_default();
    let is_simulated = cluster == ClusterKind::ControlPlane && requires.pods == Pods::Simulated;
    let mut problems = Vec::new();
    if !script.play.is_empty() && !is_simulated {
        let message =
            "`play` needs simulated Pods; use `control-plane` with `requires: {pods: simulated}`";
        problems.push(Problem::at("play:", message));
    }
    if !is_simulated
        && let Some(nodes) = requires.nodes
        && let Err(message) = provider(cluster).ensure_can_have(nodes)
    {
        problems.push(Problem::at("nodes:", message.to_string()));
    }
    for name in requires.pod_images.iter().flat_map(|images| images.keys()) {
        let image = ImageSpec { name: name.clone(), ..ImageSpec::default() };
        let registry = RegistrySpec { images: vec![image], ..RegistrySpec::default() };
        problems.extend(registry.problems().into_iter().map(|message| Problem::at(name, message)));
    }
    for name in script.play.keys() {
        problems.extend(name.parse::<Workload>().err().map(|message| Problem::at(name, message)));
    }
    problems
}

fn variables(case: &Case) -> Vec<Problem> {
    let script = &*case.script;
    let mut known: BTreeSet<String> = vars::BUILT_IN.map(String::from).into();
    known.insert(vars::DOLLAR.into());
    known.extend(case.vars.keys().chain(script.vars.keys()).cloned());
    known.extend(script.all_steps().flat_map(|step| step.capture.keys().cloned()));
    known.extend(case.wanted_tools().keys().map(|tool| format!("{tool}.version")));
    known.extend(script.registry.iter().flat_map(|registry| registry.variables()));
    known.extend(
        script
            .requires
            .iter()
            .flat_map(|requires| &requires.images)
            .map(|name| format!("image.{name}")),
    );
    let mut problems = Vec::new();
    for fault in &script.faults {
        if let ScriptPart::Variables(values) = fault.script_part() {
            for name in values.keys().filter(|name| !script.vars.contains_key(*name)) {
                let message = format!("`{name}` has no value for the control; add it to `vars`");
                problems.push(Problem::at(&format!("{}:", fault.name()), message));
            }
        }
    }
    problems.extend(circular_variable(case, &known));
    let text = serde_json::to_string(script).unwrap_or_default();
    for (written, name) in vars::references(&text) {
        if !known.contains(name) {
            let hint = hint(name, known.iter().map(String::as_str), "add it to `vars`");
            problems.push(Problem::at(written, format!("unknown variable `{name}`; {hint}")));
        }
    }
    problems
}

/// A variable that refers to itself or grows too large, in the control or under the faults.
fn circular_variable(case: &Case, known: &BTreeSet<String>) -> Option<Problem> {
    let mut vars = vars::Vars::default();
    for name in known {
        vars.define(name, "x");
    }
    let of_faults = case.script.faults.iter().filter_map(|fault| match fault.script_part() {
        ScriptPart::Variables(values) => Some(values),
        _ => None,
    });
    let all: String = known.iter().map(|name| format!("${{{{{name}}}}}")).collect();
    [&case.script.vars, &case.vars].into_iter().chain(of_faults).find_map(|values| {
        for (name, template) in values {
            vars.define(name, template);
        }
        match vars.fill(&all) {
            Err(ref error @ vars::VarError::Circular(ref name)) => {
                Some(Problem::at(&format!("{name}:"), error.to_string()))
            }
            _ => None,
        }
    })
}

fn patterns(script: &Subject) -> Vec<Problem> {
    let mut regexes: Vec<_> = script.all_steps().filter_map(|step| step.show.as_ref()).collect();
    regexes.extend(script.redact.values());
    regexes.extend(script.refusal.iter().flat_map(|refusal| &refusal.says));
    let mut problems = Vec::new();
    for check in &script.checks {
        match check {
            Check::Output(check) => regexes.extend(&check.matches),
            Check::File(check) => {
                let path = check.at.iter().filter(|path| !path.contains("${{"));
                problems.extend(path.filter_map(|path| {
                    let error = JsonPath::parse(path).err()?;
                    Some(Problem::at(
                        path,
                        format!("`{path}` is not a JSON path like `$.spec.image`: {error}"),
                    ))
                }));
            }
            _ => {}
        }
    }
    problems.extend(regexes.into_iter().filter(|regex| !regex.contains("${{")).filter_map(
        |regex| {
            Some(Problem::at(
                regex,
                format!("fix this regular expression: {}", Regex::new(regex).err()?),
            ))
        },
    ));
    problems
}

fn paths(script: &Subject) -> Vec<Problem> {
    let written = script.all_steps().flat_map(|step| step.write.keys());
    let damaged = script.faults.iter().filter_map(|fault| match fault.script_part() {
        ScriptPart::Path(path) => Some(path),
        _ => None,
    });
    let all = script.files.keys().chain(script.fixtures.keys()).chain(written).chain(damaged);
    let all = all.chain(&script.start_in);
    let is_outside = |path: &&String| {
        Path::new(path)
            .components()
            .any(|part| matches!(part, Component::RootDir | Component::ParentDir))
    };
    let problem = |path: &String| {
        Problem::at(
            path,
            format!("`{path}` is outside the case's directory; use a relative path, or `~/`"),
        )
    };
    all.filter(is_outside).map(problem).collect()
}

/// Suggests the most similar of `known`, if `name` could be a typo for it. Returns `otherwise` if none is close.
pub fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>, otherwise: &str) -> String {
    let similarity = |other: &str| match strsim::normalized_damerau_levenshtein(name, other) {
        similarity
            if name.len() > 2
                && (other.contains(name) || other.len() > 2 && name.contains(other)) =>
        {
            similarity.max(MIN_SIMILARITY)
        }
        similarity => similarity,
    };
    let near = known.into_iter().filter(|other| similarity(other) >= MIN_SIMILARITY);
    match near.max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(near) => format!("did you mean `{near}`?"),
        None => otherwise.into(),
    }
}
