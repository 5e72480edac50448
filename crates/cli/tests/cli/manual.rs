//! The generated parts of the manual are current, and its links lead somewhere.

mod catalogue;
mod families;
mod reference;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use shakedown_model::conformance::{Board, Grade, Level, Mark, Profile, Profiles, Requirement};
use shakedown_model::pattern::regex;
use shakedown_model::results::CaseResult;
use shakedown_model::verdict::Evidence;
use shakedown_report::GLOSSARY;
use shakedown_runner::suite::{Suite, SuiteCase};
use shakedown_scenario::Overrides;
use shakedown_toolbox::Toolbox;

use crate::conform::boards;
use crate::sandbox::ROOT;

/// Every page of the manual, from the repository's root.
pub fn pages() -> Vec<String> {
    let files = walkdir::WalkDir::new(format!("{ROOT}/docs")).into_iter().map(Result::unwrap);
    let files = files.map(|file| file.path().strip_prefix(ROOT).unwrap().display().to_string());
    let others = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "examples/README.md"];
    files.filter(|file| file.ends_with(".md")).chain(others.map(String::from)).collect()
}

pub fn is_updating() -> bool {
    std::env::var_os("SHAKEDOWN_UPDATE_DOCS").is_some()
}

pub fn read(page: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{page}")).unwrap_or_default()
}

#[track_caller]
pub fn ensure_file(page: &str, wanted: &str) {
    if is_updating() {
        shakedown_process::write_atomically(format!("{ROOT}/{page}").as_ref(), wanted).unwrap();
    }
    assert!(read(page) == wanted, "{page} is out of date; run `cargo xtask docs`");
}

/// The text between `<!-- NAME -->` and `<!-- /NAME -->` must be the one given for that name.
#[track_caller]
fn ensure_parts(page: &str, parts: &[(&str, String)]) {
    let mut text = read(page);
    for (name, wanted) in parts {
        let open = format!("<!-- {name} -->\n");
        let close = format!("<!-- /{name} -->");
        let start = text.find(&open).unwrap_or_else(|| panic!("{page} lacks {open}")) + open.len();
        text.replace_range(start..text.find(&close).unwrap(), wanted);
    }
    ensure_file(page, &text);
}

fn cases_in(directory: &str) -> Vec<SuiteCase> {
    let suite = Suite::read(format!("{ROOT}/{directory}").as_ref()).unwrap();
    suite.cases(&Overrides::default()).unwrap()
}

fn recorded(family: &str) -> Vec<CaseResult> {
    let toolbox = Toolbox::open().unwrap();
    let cases = cases_in(&format!("scenarios/{family}"));
    cases.iter().map(|case| case.recorded(&toolbox).unwrap()).collect()
}

fn fenced(language: &str, text: &str) -> String {
    format!("```{language}\n{}\n```\n", text.trim_end())
}

#[test]
fn the_readme_counts_reports_requirements_and_defects() {
    let cases = recorded("");
    let ran = || {
        cases.iter().filter(|case| case.outcome.is_some() && case.info.evidence == Evidence::Real)
    };
    let reports: BTreeSet<_> = ran().flat_map(|case| &case.info.story.source).collect();
    let tested: BTreeSet<_> = ran().flat_map(|case| &case.info.story.requirement).collect();
    let is_defect = |board: &Board, requirement: &Requirement| {
        requirement.level == Level::Must
            && Mark::of(requirement, &board.versions.last().unwrap().1).grade == Grade::Fail
    };
    let boards = boards();
    let defects = boards.iter().flat_map(|board| {
        board.requirements.iter().filter(|requirement| is_defect(board, requirement))
    });
    let words = format!(
        "The suite replays {} public bug reports on the real tools, and tests {} requirements. It shows {} defects, where\n\
         a defect is a MUST that the newest pinned version of a tool fails.\n",
        reports.len(),
        tested.len(),
        defects.count()
    );
    ensure_parts("README.md", &[("count", words)]);
}

#[test]
fn the_page_on_conformance_follows_its_files() {
    let boards = boards();
    let row = |requirement: &Requirement| {
        let newest = boards.iter().filter_map(|board| {
            let (version, cases) = board.versions.last()?;
            let grade = Mark::of(requirement, cases).grade;
            let bold = if grade == Grade::Fail { "**" } else { "" };
            let defence =
                if grade == Grade::Fail { requirement.defence(&board.tool, version) } else { None };
            let remark = defence.map(|defence| format!(" ({defence})")).unwrap_or_default();
            let tool = board.tool.trim_start_matches("terraform-");
            if grade == Grade::NotTested {
                return None;
            }
            Some(format!("{tool} {version}: {bold}{grade}{bold}{remark}"))
        });
        let newest = newest.collect::<Vec<_>>().join("<br>");
        format!(
            "| [{}]({}) | {} | {} | {newest} |\n",
            requirement.id, requirement.ground, requirement.level, requirement.says
        )
    };
    let table = |profile: &Profile| {
        format!(
            "### {}\n\n| Id | Level | Requirement | Newest pinned version |\n|---|---|---|---|\n{}",
            profile.name,
            profile.requirements.iter().map(row).collect::<String>()
        )
    };
    let tables = Profiles::default().all().iter().map(table).collect::<Vec<_>>().join("\n");
    let installer = fenced("yaml", &read("examples/installers/helmfile.yaml"));
    ensure_parts("docs/conformance.md", &[("installer", installer), ("requirements", tables)]);
}

#[test]
fn the_listings_are_their_files() {
    let scenario = read("scenarios/readiness/pod-from-local-registry.yaml");
    ensure_parts("docs/clusters.md", &[("real-pod", fenced("yaml", &scenario))]);

    let id = "crd-race/helm-crds-folder/default-flags/helm@4.2.0+kubernetes@1.34.3/control-plane";
    let cases = cases_in("scenarios/crd-race");
    let snapshot = cases.iter().find(|entry| entry.case.id == id).unwrap().snapshot().unwrap();
    ensure_parts("docs/snapshots.md", &[("snapshot", fenced("yaml", &snapshot.unwrap()))]);

    let library = read("crates/runner/tests/library.rs");
    let test = regex(r"(?s)#\[tokio::test\].*?\n}").find(&library).unwrap().as_str();
    ensure_parts("docs/library.md", &[("library", fenced("rust", test))]);
}

#[test]
fn the_table_of_verdicts_is_the_glossary() {
    let rows = GLOSSARY["verdict"].iter().map(|(name, text)| format!("| `{name}` | {text} |\n"));
    let table = format!("| Verdict | Meaning |\n|---|---|\n{}", rows.collect::<String>());
    ensure_parts("docs/verdicts.md", &[("verdicts", table)]);
}

#[test]
fn every_link_has_its_file_and_its_heading() {
    // Other tests are rewriting the pages.
    if is_updating() {
        return;
    }
    let link = regex(r"\]\(([^):#]*)(?:#([^)]+))?\)");
    let punctuation = regex(r"[^\w -]");
    let mut broken = Vec::new();
    for page in pages() {
        for found in link.captures_iter(&read(&page)) {
            let file = match &found[1] {
                "" => Path::new(ROOT).join(&page),
                path => Path::new(ROOT).join(&page).with_file_name(path),
            };
            let has_heading = |anchor: &str| {
                let text = fs::read_to_string(&file).unwrap_or_default().to_lowercase();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                headings.any(|line| {
                    punctuation.replace_all(line, "").trim().replace(' ', "-") == anchor
                })
            };
            if !file.exists() || !found.get(2).is_none_or(|anchor| has_heading(anchor.as_str())) {
                broken.push(format!("{page}: {}", &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
