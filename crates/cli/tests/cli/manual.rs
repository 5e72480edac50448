//! The generated parts of the manual are current.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rstest::rstest;
use serde_json::Value;
use shakedown_faults::Fault;
use shakedown_judge::Diagnosis;
use shakedown_judge::rules::{RULES, Rule};
use shakedown_model::conformance::{Board, Grade, Level, Mark, Profile, Profiles, Requirement};
use shakedown_model::results::CaseResult;
use shakedown_model::verdict::Evidence;
use shakedown_report::GLOSSARY;
use shakedown_runner::suite::Suite;
use shakedown_scenario::Overrides;

use crate::conform::boards;
use crate::sandbox::{ROOT, Sandbox};

const FORMS: [&str; 5] = ["host", "host-port", "host-path", "host-path-slash", "scheme"];

fn read(page: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{page}")).unwrap_or_default()
}

#[track_caller]
fn ensure_file(page: &str, wanted: &str) {
    if std::env::var_os("SHAKEDOWN_UPDATE_DOCS").is_some() {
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

fn recorded(family: &str) -> Vec<CaseResult> {
    let toolbox = shakedown_toolbox::Toolbox::open().unwrap();
    let suite = Suite::read(format!("{ROOT}/scenarios/{family}").as_ref()).unwrap();
    suite
        .cases(&Overrides::default())
        .unwrap()
        .iter()
        .map(|entry| entry.recorded(&toolbox).unwrap())
        .collect()
}

fn scenarios(cases: &[CaseResult]) -> String {
    let row = |cases: &[CaseResult]| {
        let info = &cases[0].info;
        let link = info.story.credit().map(|(relation, url)| {
            let name = url.trim_start_matches("https://github.com/");
            format!("{relation} [{}]({url})", name.replace("/issues/", "#").replace("/pull/", "#"))
        });
        format!(
            "| [{0}](../../scenarios/{1}/{0}.yaml) | {2} | {3} |\n",
            info.scenario,
            info.family,
            info.story.title,
            link.unwrap_or_default()
        )
    };
    let rows: String = cases.chunk_by(|a, b| a.info.scenario == b.info.scenario).map(row).collect();
    format!("| Scenario | What happens | Report |\n|---|---|---|\n{rows}")
}

/// A row for each tool and a column for each form, with what was asked for first.
fn forms(cases: &[CaseResult]) -> String {
    let mut rows = BTreeMap::<_, BTreeMap<_, _>>::new();
    for case in cases {
        let (Some(name), Some(outcome)) =
            (case.info.scenario.strip_prefix("forms-"), &case.outcome)
        else {
            continue;
        };
        let cell = |run: &shakedown_model::outcome::RunRecord| {
            let requested =
                run.steps.iter().flat_map(|step| &step.requests).find_map(|line| {
                    line.split(' ').nth(1).filter(|url| url.contains("example.com"))
                });
            let requested = requested.map(|url| {
                url.split("/manifests/")
                    .next()
                    .unwrap_or(url)
                    .replace("registry.example.com", "HOST")
            });
            match (run.passed, requested) {
                (true, _) if run.steps.iter().any(|step| step.ended.is_some()) => "refused".into(),
                (true, requested) => format!("works: `{}`", requested.unwrap_or_default()),
                (false, Some(requested)) => format!("**misses**: `{requested}`"),
                (false, None) if run.checks.is_empty() => "**refused**".into(),
                (false, None) => "**never asks**".into(),
            }
        };
        let version = case.info.tools.iter().find(|(tool, _)| tool.starts_with(&name[..4]));
        let row = rows.entry(format!("{name} {}", version.unwrap().1)).or_default();
        row.insert(
            case.info.subject.as_str(),
            cell(outcome.faulted.as_ref().unwrap_or(&outcome.control)),
        );
        // The one form that is no subject is the control's.
        if case.info.subject == "host-port" {
            row.insert("", cell(&outcome.control));
        }
    }
    let line = |(tool, cells): (String, BTreeMap<&str, String>)| {
        format!(
            "| {tool} | {} |\n",
            FORMS.map(|form| cells.get(form).unwrap_or(&cells[""]).as_str()).join(" | ")
        )
    };
    format!(
        "| | {} |\n|---|{}\n{}",
        FORMS.join(" | "),
        "---|".repeat(FORMS.len()),
        rows.into_iter().map(line).collect::<String>()
    )
}

#[rstest]
fn the_page_of_a_family_shows_its_snapshots(
    #[values(
        "conditions",
        "crd-race",
        "image-drift",
        "readiness",
        "recovery",
        "registry-override"
    )]
    family: &str,
) {
    let cases = recorded(family);
    let mut parts = vec![
        ("scenarios", scenarios(&cases)),
        ("matrix", shakedown_report::markdown::tables(&cases)),
    ];
    if family == "registry-override" {
        parts.push(("forms", forms(&cases)));
    }
    ensure_parts(&format!("docs/families/{family}.md"), &parts);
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
fn the_example_of_a_real_pod_is_its_scenario() {
    let scenario = read("scenarios/readiness/pod-from-local-registry.yaml");
    ensure_parts("docs/clusters.md", &[("real-pod", format!("```yaml\n{scenario}```\n"))]);
}

#[test]
fn the_tables_of_requirements_are_the_data() {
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
    ensure_parts("docs/conformance.md", &[("requirements", tables)]);
}

#[test]
fn the_tables_of_faults_are_the_catalogue() {
    let pages = Fault::pages().into_iter().map(|page| {
        format!("| `{}` | {} | {} | {} |\n", page.name, page.how, page.fires_when, page.applies_if)
    });
    let table = format!(
        "| Fault | How it is done | It fires when | `check` tries it if the command |\n|---|---|---|---|\n{}",
        pages.collect::<String>()
    );
    ensure_parts("docs/faults.md", &[("faults", table)]);
}

/// A rule's causes, and its first bad example with what is reported for that.
fn rule_section(rule: &Rule) -> Option<String> {
    let level = format!("{:?}", rule.level?).to_lowercase();
    let directory = format!("crates/judge/{}", rule.directory());
    let bad = read(&format!("{directory}/bad.yaml"));
    let (_, found) = &rule.apply_to_examples(&bad).unwrap()[0];
    let violation = &found.violations[0];
    let case = bad.lines().skip(1).take_while(|line| line.starts_with(' '));
    let objects: Option<String> =
        case.skip(1).map(|line| Some(format!("{}\n", line.strip_prefix("    ")?))).collect();
    // The example of a rule that reads more than objects would tell a user nothing.
    let example = objects.map(|objects| format!("```yaml\n{objects}```\n\n")).unwrap_or_default();
    let causes: String =
        rule.causes.iter().map(|(cause, meaning)| format!("- `{cause}`: {meaning}\n")).collect();
    Some(format!(
        "## {}\n\nLevel: {level}. Examples: [bad](../{directory}/bad.yaml), [good](../{directory}/good.yaml).\n\n\
         {causes}\n{example}```text\n{}\n```\n\nFix: {}\n",
        rule.id, violation.message, violation.fix
    ))
}

#[test]
fn the_page_of_rules_follows_their_files() {
    let sections: Vec<_> = RULES.iter().copied().filter_map(rule_section).collect();
    ensure_parts("docs/rules.md", &[("rules", sections.join("\n"))]);
}

#[test]
fn the_tables_of_verdicts_and_causes_are_the_glossary() {
    let table = |heading: &str, rows: Vec<(&str, String)>| {
        let rows = rows.iter().map(|(name, meaning)| format!("| `{name}` | {meaning} |\n"));
        format!("| {heading} | Meaning |\n|---|---|\n{}", rows.collect::<String>())
    };
    let verdicts =
        GLOSSARY["verdict"].iter().map(|(name, meaning)| (name.as_str(), meaning.clone()));
    ensure_parts("docs/verdicts.md", &[("verdicts", table("Verdict", verdicts.collect()))]);
    let causes = Diagnosis::all().into_iter().map(|diagnosis| (diagnosis.name, diagnosis.cause));
    ensure_parts("docs/conditions.md", &[("causes", table("Cause", causes.collect()))]);
}

#[test]
fn the_schema_of_the_config_file_follows_the_flags() {
    ensure_file("docs/config.schema.json", &Sandbox::new().run("schema --config").exits(0).stdout);
}

#[test]
fn the_command_reference_is_the_help() {
    let sandbox = Sandbox::new();
    let help = |command: &str| sandbox.run(&format!("{command} --help")).exits(0).stdout;
    let top = help("");
    let commands = top
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.is_empty())
        // A description that wraps is indented further.
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let sections: String = commands
        .filter(|name| *name != "help")
        .map(|name| format!("\n## {name}\n\n```text\n{}```\n", help(name)))
        .collect();
    ensure_parts("docs/commands.md", &[("help", format!("```text\n{top}```\n{sections}"))]);
}

/// The keys or the choices of one type of the schema, as rows.
fn rows(schema: &Value) -> String {
    let words = |schema: &Value| {
        schema["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
    };
    let target = |schema: &Value| {
        let text = schema.to_string();
        let name = text.split("#/$defs/").nth(1)?.split('"').next()?.to_string();
        Some(format!("[{name}](#{})", name.to_lowercase()))
    };
    let mut text = String::new();
    for (key, value) in schema["properties"].as_object().into_iter().flatten() {
        let meaning = if value["description"].is_null() { words(schema) } else { words(value) };
        text += &format!("| `{key}` | {meaning} | {} |\n", target(value).unwrap_or_default());
    }
    text.extend(
        schema["const"].as_str().map(|name| format!("| `{name}` | {} | |\n", words(schema))),
    );
    text + &["oneOf", "anyOf"]
        .iter()
        .flat_map(|key| schema[key].as_array())
        .flatten()
        .map(rows)
        .collect::<String>()
}

#[test]
fn the_schema_and_the_reference_follow_the_types() {
    let text = Sandbox::new().run("schema").exits(0).stdout;
    ensure_file("docs/scenario.schema.json", &text);
    let schema: Value = serde_json::from_str(&text).unwrap();
    let types: BTreeMap<_, _> = schema["$defs"].as_object().unwrap().iter().collect();
    let section = |(name, schema): (&str, &Value)| {
        let rows = match name {
            "Subject" => "| `about` | What sets this subject apart, in one line. | |\n| the rest | Every key of a scenario from `evidence` on. | |\n".into(),
            _ => rows(schema),
        };
        let table = if rows.is_empty() {
            rows
        } else {
            format!("\n| Key | Meaning | Type |\n|---|---|---|\n{rows}")
        };
        format!("## {name}\n\n{}\n{table}", schema["description"].as_str().unwrap_or_default())
    };
    let all = std::iter::once(("Scenario", &schema))
        .chain(types.into_iter().map(|(name, schema)| (name.as_str(), schema)));
    ensure_parts(
        "docs/reference.md",
        &[("types", all.map(section).collect::<Vec<_>>().join("\n"))],
    );
}
