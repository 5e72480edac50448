//! Mistakes that parse: found before anything is started.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use regex::Regex;
use serde_json_path::JsonPath;

use super::{Check, ClusterKind, Fault, Place, Scenario, Subject, nearest};
use crate::case::{Case, Overrides};
use crate::vars;

/// A mistake, and some text of the file that it is near.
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

pub(super) fn problems(scenario: &Scenario) -> Vec<Problem> {
    let mut problems = BTreeSet::new();
    for name in scenario.subjects.keys().chain(&scenario.family) {
        let plain = |c: char| c.is_alphanumeric() || "._-".contains(c);
        if name.is_empty() || !name.chars().all(plain) {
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
                    problems.extend(variables(case));
                    problems.extend(patterns(&case.script));
                    problems.extend(paths(&case.script));
                }
            }
        }
        Err(message) => drop(problems.insert(Problem::at("matrix:", message))),
    }
    problems.into_iter().collect()
}

fn structure(script: &Subject) -> Vec<Problem> {
    let mut problems = Vec::new();
    if script.steps.is_empty() {
        problems.push(Problem::at("", "there is nothing to run; add `steps`"));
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
        let asserts_nothing = match check {
            Check::Output(it) => {
                (it.has.0.is_empty() && it.lacks.0.is_empty() && it.matches.is_none())
                    .then_some(("output:", "`has`, `lacks` or `matches`"))
            }
            Check::Journal(it) => (it.has.0.is_empty() && it.lacks.0.is_empty())
                .then_some(("journal:", "`has` or `lacks`")),
            Check::Object(it) | Check::NoObject(it) => (!it["apiVersion"].is_string()
                || !it["kind"].is_string())
            .then_some(("object:", "`apiVersion` and `kind`")),
            _ => None,
        };
        problems.extend(
            asserts_nothing
                .map(|(near, keys)| Problem::at(near, format!("this check needs {keys}"))),
        );
    }
    let registry = script.registry.iter().flat_map(|registry| registry.problems());
    problems.extend(registry.map(|message| Problem::at("registry:", message)));
    for fault in &script.faults {
        if let Fault::Gateway(fault) = fault {
            problems.extend(
                fault.problems().into_iter().map(|message| Problem::at("gateway:", message)),
            );
        }
    }
    problems
}

fn places(script: &Subject, cluster: ClusterKind) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut need = |needed: bool, offered: bool, near: &str, remedy: &str| {
        if needed && !offered {
            let message = format!("`{near}` cannot work on `cluster: {cluster}`; use {remedy}");
            problems.push(Problem::at(near, message));
        }
    };
    let runs_in = |place| script.all_steps().any(|step| step.place == Some(place));
    need(runs_in(Place::Lab), cluster.needs_docker(), "in: lab", "`lab`, `kind` or `minikube`");
    need(runs_in(Place::Node), cluster.has_node(), "in: node", "`kind` or `minikube`");
    let with_server = "`control-plane`, `kind` or `minikube`";
    let reads_objects = script
        .checks
        .iter()
        .any(|check| matches!(check, Check::Object(_) | Check::NoObject(_) | Check::Unchanged(_)));
    need(reads_objects, cluster.has_api_server(), "object", with_server);
    for fault in &script.faults {
        need(fault.needs_api_server(), cluster.has_api_server(), fault.name(), with_server);
    }
    let requires = script.requires.clone().unwrap_or_default();
    need(
        !requires.packages.is_empty(),
        cluster.needs_docker(),
        "packages",
        "`lab`, `kind` or `minikube`",
    );
    problems
}

fn variables(case: &Case) -> Vec<Problem> {
    let script = &*case.script;
    let mut known: BTreeSet<String> = vars::BUILT_IN.map(String::from).into();
    known.extend(case.vars.keys().chain(script.vars.keys()).cloned());
    known.extend(script.all_steps().flat_map(|step| step.capture.keys().cloned()));
    known.extend(case.wanted_tools().keys().map(|tool| format!("{tool}.version")));
    known.extend(script.registry.iter().flat_map(|registry| registry.variables()));
    known.extend(
        script.requires.iter().flat_map(|it| &it.images).map(|name| format!("image.{name}")),
    );
    let mut problems = Vec::new();
    for fault in &script.faults {
        if let Fault::Setting(values) = fault {
            for name in values.keys().filter(|name| !script.vars.contains_key(*name)) {
                let message = format!("`{name}` has no value for the control; add it to `vars`");
                problems.push(Problem::at("setting:", message));
            }
        }
    }
    let text = serde_json::to_string(script).unwrap_or_default();
    for (written, name) in vars::references(&text) {
        if !known.contains(name) {
            let hint = hint(name, known.iter().map(String::as_str), "add it to `vars`");
            problems.push(Problem::at(written, format!("unknown variable `{name}`; {hint}")));
        }
    }
    problems
}

fn patterns(script: &Subject) -> Vec<Problem> {
    let mut regexes: Vec<_> = script.all_steps().filter_map(|step| step.show.as_ref()).collect();
    regexes.extend(script.redact.values());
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
                format!("mend this regular expression: {}", Regex::new(regex).err()?),
            ))
        },
    ));
    problems
}

fn paths(script: &Subject) -> Vec<Problem> {
    let written = script.all_steps().flat_map(|step| step.write.keys());
    let damaged = script.faults.iter().filter_map(|fault| match fault {
        Fault::File(fault) => Some(&fault.path),
        _ => None,
    });
    let all = script.files.keys().chain(script.fixtures.keys()).chain(written).chain(damaged);
    let leaves = |path: &&String| {
        Path::new(path)
            .components()
            .any(|part| matches!(part, Component::RootDir | Component::ParentDir))
    };
    let problem = |path: &String| {
        Problem::at(
            path,
            format!("`{path}` is outside the case's folder; use a relative path, or `~/`"),
        )
    };
    all.filter(leaves).map(problem).collect()
}

fn hint<'a>(name: &str, known: impl Iterator<Item = &'a str>, otherwise: &str) -> String {
    match nearest(name, known).filter(|near| strsim::jaro_winkler(name, near) > 0.7) {
        Some(near) => format!("did you mean `{near}`?"),
        None => otherwise.into(),
    }
}
