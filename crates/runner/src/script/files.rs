//! Fills the work folder before the first step.

use anyhow::Result;
use shakedown_model::vars::Vars;
use shakedown_scenario::Subject;

use crate::project::Project;
use crate::suite::Origin;
use crate::world::Folder;

/// Where a run's files come from.
#[derive(Clone, Copy)]
pub(crate) enum Files<'a> {
    /// The fixtures that its scenario names.
    Fixtures(&'a Origin),
    /// A copy of the user's folder.
    Project(&'a Project),
}

impl Files<'_> {
    pub(super) fn lay_out(self, script: &Subject, folder: &mut Folder) -> Result<()> {
        if script.confined {
            folder.confine(if let Self::Project(project) = self { project.shared() } else { &[] });
        }
        match self {
            Self::Project(project) => folder.work = project.copy_below(&folder.work)?,
            Self::Fixtures(origin) => {
                if let Some(live) = &script.folder {
                    folder.work =
                        Project::read(&origin.path_of(live)?, &[])?.copy_below(&folder.work)?;
                }
                for (target, name) in &script.fixtures {
                    for (path, contents) in origin.fixture(name)? {
                        folder.write(&format!("{target}/{}", path.display()), &contents)?;
                    }
                }
            }
        }
        Ok(())
    }
}

pub(super) fn write(folder: &Folder, vars: &Vars, path: &str, text: &str) -> Result<()> {
    folder.write(&vars.fill(path)?, vars.fill(text)?.as_bytes())
}
