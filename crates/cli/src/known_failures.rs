//! The file that `conform --known-failures` reads, and the ids of requirements in general.

use std::path::Path;

use anyhow::{Context, Result};
use shakedown_model::conformance::Requirement;
use shakedown_scenario::nearest;

/// The ids in a file: one on each line, with comments after `#`.
pub fn read(file: &Path) -> Result<Vec<String>> {
    let name = file.display();
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {name}"))?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let ids =
        lines.map(|(line, number)| (line.split('#').next().unwrap_or_default().trim(), number));
    let checked = |(id, number): (&str, usize)| {
        requirement_id(id).map_err(|problem| anyhow::anyhow!("{name}:{number}: {problem}"))
    };
    ids.filter(|(id, _)| !id.is_empty()).map(checked).collect()
}

pub fn requirement_id(id: &str) -> Result<String, String> {
    Requirement::find(id).map(|_| id.into()).ok_or_else(|| {
        let near = nearest(id, Requirement::all().map(|it| it.id.as_str())).unwrap_or_default();
        format!("there is no requirement `{id}`; did you mean `{near}`?")
    })
}
