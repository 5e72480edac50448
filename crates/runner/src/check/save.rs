//! Writes a finding down as a scenario, with the user's files as its fixture.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shakedown_model::results::CaseResult;
use shakedown_model::scalar::{OneOrMany, Values};
use shakedown_process::write_atomically;
use shakedown_scenario::{Case, FORMAT_VERSION, Row, Scenario};

use super::Request;
use super::request::FAMILY;
use crate::suite::FIXTURES;

/// Where served images and charts go within the fixture.
const SERVED: &str = ".served";

/// One fault's result, and the case that shows it.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What happened under the fault.
    pub result: CaseResult,
    pub(super) case: Case,
}

impl Finding {
    /// Writes `DIR/NAME.yaml` and its fixture, and returns that file. It overwrites neither.
    ///
    /// The values of `--env` are left out, since they may be secret.
    pub fn save(&self, request: &Request, dir: &Path) -> Result<PathBuf> {
        let fault = self.result.info.fault.as_deref().context("the finding has no fault")?;
        let is_free = |name: &String| {
            !dir.join(format!("{name}.yaml")).exists() && !dir.join(FIXTURES).join(name).exists()
        };
        let names = std::iter::once(fault.into())
            .chain((2..1000).map(|number| format!("{fault}-{number}")));
        let name = names
            .into_iter()
            .find(is_free)
            .context("the folder is full of such findings; choose another")?;
        std::fs::create_dir_all(dir).with_context(|| format!("cannot make {}", dir.display()))?;
        let (root, saved, fixture) =
            (request.project.root(), dir.canonicalize()?, dir.join(FIXTURES).join(&name));
        ensure!(
            !root.starts_with(&saved),
            "the files to save lie in {}; use `--save` with a folder below or beside them",
            dir.display()
        );
        for path in request
            .project
            .files()
            .filter(|path| !path.starts_with(".git") && !root.join(path).starts_with(&saved))
        {
            copy(&root.join(path), &fixture.join(path))?;
        }
        let script = &self.case.script;
        let mut registry = script.registry.clone();
        let sources = registry.iter_mut().flat_map(|it| {
            it.images
                .iter_mut()
                .flat_map(|image| &mut image.from)
                .chain(it.charts.iter_mut().map(|chart| &mut chart.from))
        });
        for (number, from) in sources.enumerate() {
            let source = root.join(std::mem::replace(from, format!("{SERVED}/{number}")));
            for file in walkdir::WalkDir::new(&source)
                .follow_links(true)
                .into_iter()
                .flatten()
                .filter(|it| it.file_type().is_file())
            {
                let target: PathBuf = fixture
                    .join(&*from)
                    .join(file.path().strip_prefix(&source)?)
                    .components()
                    .collect();
                copy(file.path(), &target)?;
            }
        }

        let (info, tools) = (&self.result.info, self.result.info.tools.clone());
        let scenario = Scenario {
            version: FORMAT_VERSION,
            family: Some(FAMILY.into()),
            title: format!("{} under {fault}", info.story.title),
            cause: info.story.cause.clone(),
            remedy: info.story.remedy.clone(),
            cluster: Some(info.cluster),
            matrix: vec![Row(tools
                .into_iter()
                .map(|(tool, version)| (tool, OneOrMany(vec![version])))
                .collect())],
            requires: script.requires.clone().filter(|requires| *requires != Default::default()),
            fixtures: Values::from([(".".into(), name.clone())]),
            registry,
            faults: script.faults.clone(),
            steps: script.steps.clone(),
            checks: script.checks.clone(),
            timeout: script.timeout,
            ..Scenario::default()
        };
        // The fixture must not be empty, or git would drop it.
        write_atomically(&fixture.join(".keep"), "")?;
        let file = dir.join(format!("{name}.yaml"));
        write_atomically(&file, scenario.to_yaml()?).map(|()| file)
    }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let copied =
        std::fs::create_dir_all(to.with_file_name("")).and_then(|()| std::fs::copy(from, to));
    copied.map(drop).with_context(|| format!("cannot copy {}", from.display()))
}
