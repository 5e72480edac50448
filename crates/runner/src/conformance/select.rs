//! Which cases test a tool's requirements, and what their snapshots say.

use anyhow::Result;
use indexmap::IndexMap;
use shakedown_model::cluster::{KUBERNETES, OWN};
use shakedown_model::conformance::{Board, Profiles, Requirement};
use shakedown_model::results::CaseResult;
use shakedown_model::verdict::Verdict;
use shakedown_model::version::order;
use shakedown_toolbox::Toolbox;

use crate::plan;
use crate::suite::SuiteCase;

/// Those of `entries` that test some requirement on `tool`.
fn testing<'a>(
    entries: &'a [SuiteCase],
    profiles: &'a Profiles,
    tool: &'a str,
    toolbox: &'a Toolbox,
) -> impl Iterator<Item = &'a SuiteCase> {
    entries.iter().filter(move |entry| {
        let requirement = entry.case.script.tests.as_ref().and_then(|id| profiles.find(id));
        let info = plan::info(&entry.case, toolbox);
        requirement.and_then(|requirement| requirement.tool_under_test(&info)) == Some(tool)
    })
}

/// One case of each subject that tests a requirement on `tool`.
///
/// It is the one with that `version`, then one that needs no Docker, then one whose server has that
/// version too, then the one with the newest other tools.
pub fn cases_for(
    entries: &[SuiteCase],
    profiles: &Profiles,
    (tool, version): (&str, &str),
    toolbox: &Toolbox,
) -> Vec<SuiteCase> {
    let rank = |SuiteCase { case, .. }: &SuiteCase| {
        let has_version = |tool: &str| case.tools.get(tool).is_some_and(|it| it == version);
        let mut tools: Vec<_> =
            case.tools.iter().map(|(name, it)| (name.clone(), order(it))).collect();
        tools.sort();
        (has_version(tool), !plan::needs_docker(case), has_version(KUBERNETES), tools)
    };
    let mut best = IndexMap::new();
    for entry in testing(entries, profiles, tool, toolbox) {
        let case = &entry.case;
        let known = best.entry((&case.family, &case.scenario, &case.subject)).or_insert(entry);
        if rank(entry) > rank(known) {
            *known = entry;
        }
    }
    best.into_values().cloned().collect()
}

/// What the snapshots say of one version. A subject with no snapshot of that version did not run.
pub fn recorded(
    entries: &[SuiteCase],
    profiles: &Profiles,
    (tool, version): (&str, &str),
    toolbox: &Toolbox,
) -> Result<Vec<CaseResult>> {
    let read = |entry: SuiteCase| {
        SuiteCase { case: entry.case.with_version(tool, version), ..entry }.recorded(toolbox)
    };
    cases_for(entries, profiles, (tool, version), toolbox).into_iter().map(read).collect()
}

/// A board for each tool that has a snapshot of some requirement.
pub fn boards(entries: &[SuiteCase], profiles: &Profiles, toolbox: &Toolbox) -> Result<Vec<Board>> {
    let mut boards = Vec::new();
    for tool in profiles.tools() {
        let tests: Vec<_> = testing(entries, profiles, tool, toolbox).cloned().collect();
        let named = tests.iter().filter_map(|entry| entry.case.tools.get(tool));
        let mut named: Vec<_> = named.filter(|version| *version != OWN).collect();
        named.sort_by_key(|version| order(version));
        named.dedup();
        let mut versions = Vec::new();
        for version in named {
            let cases = recorded(&tests, profiles, (tool, version), toolbox)?;
            if cases.iter().any(|case| case.verdict != Verdict::NotRun) {
                versions.push((version.clone(), cases));
            }
        }
        let is_tested = |requirement: &&Requirement| {
            tests.iter().any(|entry| entry.case.script.tests.as_ref() == Some(&requirement.id))
        };
        if !versions.is_empty() {
            let requirements = profiles.requirements().filter(is_tested).cloned().collect();
            boards.push(Board { tool: tool.into(), requirements, versions });
        }
    }
    Ok(boards)
}
