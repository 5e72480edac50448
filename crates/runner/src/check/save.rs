//! Writes a finding down as a scenario, with the user's files as its fixture.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shakedown_faults::Fault;
use shakedown_model::redact::Redactor;
use shakedown_model::results::CaseResult;
use shakedown_model::scalar::{OneOrMany, Values};
use shakedown_model::verdict::Verdict;
use shakedown_process::write_atomically;
use shakedown_scenario::{Case, FORMAT_VERSION, Row, Scenario};

use super::Request;
use super::fixture::{self, StandIns};
use super::request::{FAMILY, Steps};
use crate::suite::FIXTURES;

/// Where served images and charts go within the fixture.
const SERVED: &str = ".served";

/// One fault's result, and the case that shows it.
#[derive(Clone)]
pub struct Finding {
    /// What happened under the fault.
    pub result: CaseResult,
    pub(super) case: Case,
    pub(super) secrets: Redactor,
    /// Of a sweep, one point for each cause.
    pub(super) causes: Vec<Finding>,
}

/// The case holds secrets.
impl std::fmt::Debug for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Finding").field("result", &self.result).finish_non_exhaustive()
    }
}

impl Finding {
    /// What there is to [save](Self::save) of it: itself, or for a sweep, one point for each cause.
    pub fn parts(&self) -> &[Self] {
        match (&self.result.swept, &self.result.outcome) {
            (Some(_), _) => &self.causes,
            (None, Some(_)) if self.result.verdict != Verdict::Untouched => {
                std::slice::from_ref(self)
            }
            _ => &[],
        }
    }

    /// Writes `DIR/NAME.yaml` and its fixture, and returns that file. It overwrites neither.
    ///
    /// It leaves out the values of `--env` and what git ignores, and puts a stand-in for each secret.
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
        let live = request.save_live.then(|| path_between(&saved, root));
        let stand_ins = StandIns::for_all(&self.secrets);
        let left_out = [&[saved], request.project.shared()].concat();
        if !request.save_live {
            fixture::copy_project(root, &left_out, &fixture, &stand_ins)?;
        }
        let script = &self.case.script;
        let mut registry = script.registry.clone();
        let sources = registry.iter_mut().flat_map(|it| {
            it.images
                .iter_mut()
                .flat_map(|image| &mut image.from)
                .chain(it.charts.iter_mut().map(|chart| &mut chart.from))
                .chain(it.helm_repos.iter_mut().map(|chart| &mut chart.from))
                .chain(it.files.iter_mut().flat_map(|file| &mut file.from))
        });
        for (number, from) in sources.enumerate() {
            if let Ok(inside) = root.join(&*from).strip_prefix(root)
                && request.save_live
            {
                *from = Path::new(".").join(inside).display().to_string();
                continue;
            }
            let source = root.join(std::mem::replace(from, format!("{SERVED}/{number}")));
            fixture::copy_whole(&source, &fixture.join(&*from))?;
        }

        let (info, tools) = (&self.result.info, self.result.info.tools.clone());
        let Steps { command, setup, old_version, mut vars } = request.steps(&self.secrets)?;
        vars.values_mut().for_each(|secret| *secret = stand_ins.replaced(secret));
        // The steps of a fault are written anew too, since the runs have taught us more secrets.
        let mut faults = script.faults.clone();
        for fault in &mut faults {
            if let Fault::Action(steps) = fault {
                let is_repeat = *steps == script.steps;
                *steps =
                    vec![old_version.clone().filter(|_| !is_repeat).unwrap_or(command.clone())];
            }
        }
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
            faults,
            setup,
            folder: live,
            steps: vec![command],
            rerun: script.rerun,
            record: script.record.clone(),
            vars,
            confined: true,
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

/// The relative path from one real folder to another.
fn path_between(from: &Path, to: &Path) -> String {
    let common = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(common).map(|_| "..".as_ref());
    PathBuf::from_iter(up.chain(to.iter().skip(common))).display().to_string()
}
