//! Fills the work folder before the first step.

use anyhow::Result;
use shakedown_model::step::Place;
use shakedown_model::vars::Vars;
use shakedown_scenario::Case;

use crate::project::Project;
use crate::suite::Origin;
use crate::world::{Access, Folder};

/// Where a run's files come from.
#[derive(Clone, Copy)]
pub(crate) enum Files<'a> {
    /// The fixtures and the folder that its scenario names.
    Fixtures(&'a Origin),
    /// The user's folder.
    Project(&'a Project),
}

impl Files<'_> {
    /// What a run of `case` may use of the user's.
    pub(super) fn access(self, case: &Case) -> Result<Access> {
        let script = &case.script;
        let (project, shared) = match self {
            Self::Project(project) => (Some(project.clone()), project.shared().to_vec()),
            Self::Fixtures(origin) => {
                let shared = script.share.iter().map(|path| origin.path_of("share", path));
                let shared = shared.collect::<Result<Vec<_>>>()?;
                let lines = Vec::from_iter(script.command_lines().cloned());
                let read = |folder| Project::read(&origin.path_of("folder", folder)?, &shared);
                let project = script.folder.as_deref().map(read).transpose()?;
                (project.map(|project| project.used_by(&lines)), shared)
            }
        };
        let shared_ports = script.share_ports.iter().map(|port| port.get()).collect();
        Ok(Access { project, needs_copy: case.has_steps_in(Place::Lab), shared, shared_ports })
    }

    pub(super) fn lay_out(self, case: &Case, folder: &mut Folder) -> Result<()> {
        let Self::Fixtures(origin) = self else { return Ok(()) };
        for (target, name) in &case.script.fixtures {
            for (path, contents) in origin.fixture(name)? {
                folder.write(&format!("{target}/{}", path.display()), &contents)?;
            }
        }
        if let Some(start) = &case.script.start_in {
            std::fs::create_dir_all(folder.resolve(start)?)?;
            folder.work = folder.work.join(start).components().collect();
        }
        Ok(())
    }
}

pub(super) fn write(folder: &Folder, vars: &Vars, path: &str, text: &str) -> Result<()> {
    folder.write(&vars.fill(path)?, vars.fill(text)?.as_bytes())
}
