//! The tables on the page of each family, from its snapshots.

use std::collections::{BTreeMap, BTreeSet};

use rstest::rstest;
use shakedown_model::results::CaseResult;
use shakedown_model::verdict::{Evidence, Verdict};
use shakedown_model::version::order;

use super::{ensure_parts, recorded};

const FORMS: [&str; 5] = ["host", "host-port", "host-path", "host-path-slash", "scheme"];

fn versions<'a>(cases: &[&'a CaseResult], tool: &str) -> BTreeSet<&'a String> {
    cases.iter().filter_map(|case| case.info.tools.get(tool)).collect()
}

/// Names those cases of one subject that have one of the `verdicts`, by the version that sets them apart.
fn label(subject: &[CaseResult], verdicts: [Verdict; 2]) -> Option<String> {
    let (chosen, others): (Vec<_>, Vec<_>) =
        subject.iter().partition(|case| verdicts.contains(&case.verdict));
    let first = chosen.first()?;
    let mut words = Vec::new();
    if !first.info.subject.is_empty() {
        words.push(format!("`{}`", first.info.subject));
    }
    if !others.is_empty() {
        let mut tools = first.info.tools.keys();
        let tool = tools.find(|tool| versions(&chosen, tool).is_disjoint(&versions(&others, tool)));
        let tool = tool.unwrap_or_else(|| panic!("no one tool decides {}", first.info.id));
        let mut versions: Vec<_> = versions(&chosen, tool).into_iter().cloned().collect();
        versions.sort_by_key(|version| order(version));
        words.push(format!("{tool} {}", versions.join(", ")));
    }
    if words.is_empty() {
        words.push("every case".into());
    }
    if first.verdict != verdicts[0] {
        words.push(format!("({})", first.verdict));
    }
    if first.info.evidence == Evidence::Model {
        words.push("(model)".into());
    }
    Some(words.join(" "))
}

fn scenarios(cases: &[CaseResult]) -> String {
    let row = |cases: &[CaseResult]| {
        let info = &cases[0].info;
        let report = info.story.credit().map(|(relation, url)| {
            let name = url.trim_start_matches("https://github.com/");
            let name = name.replace("/issues/", "#").replace("/pull/", "#");
            format!(". {relation} [{name}]({url})")
        });
        let cell = |verdicts| {
            if cases.iter().all(|case| case.outcome.is_none()) {
                return "*not recorded*".into();
            }
            let subjects = cases.chunk_by(|a, b| a.info.subject == b.info.subject);
            subjects.filter_map(|cases| label(cases, verdicts)).collect::<Vec<_>>().join("<br>")
        };
        format!(
            "| [{0}](../../scenarios/{1}/{0}.yaml) | {2}{3} | {4} | {5} |\n",
            info.scenario,
            info.family,
            info.story.title,
            report.unwrap_or_default(),
            cell([Verdict::Exposed, Verdict::AlwaysFails]),
            cell([Verdict::Survives, Verdict::Untouched]),
        )
    };
    let rows: String = cases.chunk_by(|a, b| a.info.scenario == b.info.scenario).map(row).collect();
    format!("| Scenario | What happens | Exposed | Survives |\n|---|---|---|---|\n{rows}")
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
    let mut parts = vec![("scenarios", scenarios(&cases))];
    if family == "registry-override" {
        parts.push(("forms", forms(&cases)));
    }
    ensure_parts(&format!("docs/families/{family}.md"), &parts);
}
