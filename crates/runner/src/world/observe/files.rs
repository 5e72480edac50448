//! Reads the files that a run has written in its directory.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;
use shakedown_judge::Record;
use shakedown_judge::inventory::{FILES, Object};
use shakedown_judge::tools::TOOLS;
use shakedown_model::pattern::fits;
use shakedown_project::read_text;

use crate::World;

const MAX_FILES: usize = 200;
const MAX_TEXT_LEN: usize = 128 << 10;
/// Marks a file that holds a dumped object, whose controller-written fields vary between runs.
const OBJECT_DUMP_MARKER: &str = "resourceVersion";

/// Returns the files that this run or its `control` wrote, since this run may have left one unchanged.
pub fn written(world: &World, control: Option<&Record>) -> Result<Vec<Object>> {
    let known = control
        .iter()
        .flat_map(|control| &control.inventory)
        .flat_map(|inventory| &inventory.objects);
    let mut paths: BTreeSet<_> = known
        .filter(|object| object.id.resource == FILES)
        .map(|object| object.id.name.clone())
        .collect();
    paths.extend(world.run_dir.written(MAX_FILES)?);
    paths.retain(|path| !TOOLS.own_files.iter().any(|pattern| fits(pattern, path)));
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let redactor = world.redactor();
    let read = |path: String| {
        let file = world.run_dir.resolve(&path).ok().filter(|file| file.is_file())?;
        let text = read_text(&file)
            .filter(|text| text.len() <= MAX_TEXT_LEN && !text.contains(OBJECT_DUMP_MARKER));
        Some(Object::outside(FILES, path, json!({"text": text.map(|text| redactor.redact(&text))})))
    };
    Ok(paths.into_iter().filter_map(read).collect())
}
