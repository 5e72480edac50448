//! Lays cases out as tables of scenarios against tool versions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use shakedown_model::cluster::KUBERNETES;
use shakedown_model::results::{CaseInfo, CaseResult, Comparison};
use shakedown_model::version::order;

use crate::status::is_model;
use crate::text::one_line;

/// The cases of one family in which one tool's version is what varies.
pub(crate) struct Table<'a> {
    /// Empty for cases that name no tool.
    pub tool: String,
    pub versions: Vec<String>,
    pub rows: Vec<TableRow<'a>>,
}

/// Cases that differ only in the version of the table's tool.
pub(crate) struct TableRow<'a> {
    pub name: String,
    /// The other tools, and the cluster where it runs in a lab.
    pub setting: String,
    /// One for each of the table's versions.
    pub cells: Vec<Option<&'a CaseResult>>,
}

impl TableRow<'_> {
    pub fn label(&self) -> String {
        match self.setting.as_str() {
            "" => self.name.clone(),
            setting => format!("{} ({setting})", self.name),
        }
    }
}

/// The tables of each family. Every case has exactly one cell.
pub(crate) fn families(cases: &[CaseResult]) -> BTreeMap<String, Vec<Table<'_>>> {
    let mut subjects = BTreeMap::<_, Vec<&CaseResult>>::new();
    for case in cases {
        let tools: Vec<_> = case.info.tools.keys().collect();
        subjects.entry((&case.info.family, name(&case.info), tools)).or_default().push(case);
    }
    let mut by_tool = BTreeMap::<_, Vec<&CaseResult>>::new();
    for ((family, ..), cases) in subjects {
        by_tool.entry((family, varied_tool(&cases))).or_default().extend(cases);
    }
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for ((family, tool), cases) in by_tool {
        families.entry(one_line(family)).or_default().push(table(tool, &cases));
    }
    families
}

/// A cell's text in a plain-text report.
pub(crate) fn cell_text(case: &CaseResult) -> String {
    let snapshot = match case.snapshot {
        Some(Comparison::Mismatch) => " MISMATCH",
        Some(Comparison::Missing) => " NEW",
        Some(Comparison::Fixed) => " FIXED",
        Some(Comparison::Reworded) => " REWORDED",
        Some(Comparison::Match) | None => "",
    };
    format!("{}{}{snapshot}", case.verdict, if is_model(case) { " (model)" } else { "" })
}

fn name(info: &CaseInfo) -> String {
    one_line(&match (&info.fault, info.scenario.as_str(), info.subject.as_str()) {
        (Some(fault), ..) => {
            info.name.as_ref().map_or(fault.clone(), |name| format!("{name}/{fault}"))
        }
        (None, "", _) => info.id.clone(),
        (None, scenario, "") => scenario.into(),
        (None, scenario, subject) => format!("{scenario}/{subject}"),
    })
}

/// The tool with the most versions among cases that name the same tools. In a tie, a client wins over Kubernetes.
fn varied_tool<'a>(cases: &[&'a CaseResult]) -> &'a str {
    let versions = |tool: &str| {
        cases.iter().map(|case| case.info.tools.get(tool)).collect::<BTreeSet<_>>().len()
    };
    let tools = cases[0].info.tools.keys().map(String::as_str);
    tools.min_by_key(|tool| (Reverse(versions(tool)), *tool == KUBERNETES)).unwrap_or_default()
}

fn table<'a>(tool: &str, cases: &[&'a CaseResult]) -> Table<'a> {
    let version = |case: &CaseResult| {
        case.info.tools.get(tool).map_or("verdict".into(), |version| one_line(version))
    };
    let mut versions: Vec<String> = cases.iter().map(|case| version(case)).collect();
    versions.sort_by_cached_key(|version| (order(version), version.clone()));
    versions.dedup();
    let mut rows = BTreeMap::<_, Vec<Vec<_>>>::new();
    for case in cases {
        let column = versions.iter().position(|known| *known == version(case)).unwrap_or_default();
        let alike = rows.entry((name(&case.info), setting(&case.info, tool))).or_default();
        let free = alike.iter().position(|cells| Option::is_none(&cells[column]));
        let row = free.unwrap_or_else(|| {
            alike.push(vec![None; versions.len()]);
            alike.len() - 1
        });
        alike[row][column] = Some(*case);
    }
    let rows = rows.into_iter().flat_map(|((name, setting), alike)| {
        alike.into_iter().map(move |cells| TableRow {
            name: name.clone(),
            setting: setting.clone(),
            cells,
        })
    });
    Table { tool: one_line(tool), versions, rows: rows.collect() }
}

/// Leaves out a server of the column's own version, so that matched pairs share a row.
fn setting(info: &CaseInfo, varied: &str) -> String {
    let column = info.tools.get(varied);
    let others = info.tools.iter().filter(|(tool, version)| {
        *tool != varied && (*tool != KUBERNETES || Some(*version) != column)
    });
    let mut parts: Vec<_> = others.map(|(tool, version)| format!("{tool} {version}")).collect();
    parts.extend(info.setting.clone());
    if info.cluster.needs_docker() {
        parts.push(format!("on {}", info.cluster));
    }
    one_line(&parts.join(", "))
}
