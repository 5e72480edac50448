//! Reads the files that a run has written in its folder.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;
use shakedown_judge::Record;
use shakedown_judge::inventory::{FILES, Object};
use shakedown_judge::tools::TOOLS;
use shakedown_model::pattern::fits;
use shakedown_project::read_text;

use crate::World;

const MOST_FILES: usize = 200;
const LONGEST_TEXT: usize = 128 << 10;
/// An object that was dumped from the server differs in all that a controller has written.
const SIGN_OF_A_DUMP: &str = "resourceVersion";

/// Also those that `control` has written, which this run may have left as they were.
pub fn written(world: &World, control: Option<&Record>) -> Result<Vec<Object>> {
    let known = control.iter().flat_map(|it| &it.inventory).flat_map(|it| &it.objects);
    let mut paths = BTreeSet::from_iter(
        known.filter(|it| it.id.resource == FILES).map(|it| it.id.name.clone()),
    );
    paths.extend(world.folder.written(MOST_FILES)?);
    paths.retain(|path| !TOOLS.own_files.iter().any(|pattern| fits(pattern, path)));
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let redactor = world.redactor();
    let read = |path: String| {
        let file = world.folder.resolve(&path).ok().filter(|it| it.is_file())?;
        let text =
            read_text(&file).filter(|it| it.len() <= LONGEST_TEXT && !it.contains(SIGN_OF_A_DUMP));
        Some(Object::outside(FILES, path, json!({"text": text.map(|it| redactor.redact(&it))})))
    };
    Ok(paths.into_iter().filter_map(read).collect())
}
