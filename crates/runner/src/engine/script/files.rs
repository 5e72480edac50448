//! Fills the work directory before the first step.

use anyhow::Result;
use shakedown_model::vars::Vars;
use shakedown_scenario::Subject;

use super::Origin;
use crate::world::RunDir;

pub(super) fn lay_out(origin: &Origin, script: &Subject, run_dir: &mut RunDir) -> Result<()> {
    for (target, name) in &script.fixtures {
        for (path, contents) in origin.fixture(name)? {
            run_dir.write(&format!("{target}/{}", path.display()), &contents)?;
        }
    }
    if let Some(start) = &script.start_in {
        std::fs::create_dir_all(run_dir.resolve(start)?)?;
        run_dir.work = run_dir.work.join(start).components().collect();
    }
    Ok(())
}

pub(super) fn write(run_dir: &RunDir, vars: &Vars, path: &str, text: &str) -> Result<()> {
    run_dir.write(&vars.fill(path)?, vars.fill(text)?.as_bytes())
}
