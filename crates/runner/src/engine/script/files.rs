//! Fills the work directory before the first step.

use anyhow::Result;
use shakedown_model::vars::Vars;
use shakedown_scenario::Subject;

use super::Origin;
use crate::world::Folder;

pub(super) fn lay_out(origin: &Origin, script: &Subject, folder: &mut Folder) -> Result<()> {
    for (target, name) in &script.fixtures {
        for (path, contents) in origin.fixture(name)? {
            folder.write(&format!("{target}/{}", path.display()), &contents)?;
        }
    }
    if let Some(start) = &script.start_in {
        std::fs::create_dir_all(folder.resolve(start)?)?;
        folder.work = folder.work.join(start).components().collect();
    }
    Ok(())
}

pub(super) fn write(folder: &Folder, vars: &Vars, path: &str, text: &str) -> Result<()> {
    folder.write(&vars.fill(path)?, vars.fill(text)?.as_bytes())
}
