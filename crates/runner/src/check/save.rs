//! Writes one fault's result down as a scenario, with the user's files as its fixture.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shakedown_faults::Fault;
use shakedown_model::redact::Redactor;
use shakedown_model::registry::RegistrySpec;
use shakedown_model::scalar::{OneOrMany, Values};
use shakedown_process::write_atomically;
use shakedown_project::fixture::{self, FAMILY, Fixture, Reason};
use shakedown_project::script;
use shakedown_scenario::{FORMAT_VERSION, Row, Scenario};

use super::case::Steps;
use super::name::file_name;
use super::{FaultResult, Request};
use crate::world::SYSTEM_PATH;

/// Where images and charts from outside the directory go within the fixture.
const SERVED: &str = ".served";
/// What `mktemp` and its like make up is another name in every run.
const TEMPORARY_NAME: &str = r#"(\[ROOT\]/tmp/|/tmp/tmp\.)[^\s"'/:]+"#;
const MAX_NAMED: usize = 8;

/// A scenario that has been written, and has no snapshot yet.
#[derive(Debug)]
pub struct Saved {
    /// The scenario's file.
    pub file: PathBuf,
    /// What its fixture has from outside the directory, and what was left out and why, in sentences.
    pub notes: Vec<String>,
    fixture: PathBuf,
}

impl Saved {
    /// Removes the scenario and its fixture again, and their directories if they hold nothing else.
    pub fn discard(self) -> Result<()> {
        std::fs::remove_dir_all(&self.fixture)?;
        std::fs::remove_file(&self.file)?;
        // This fails for a directory that is not empty, as it should.
        for parent in self.fixture.ancestors().skip(1).take(2) {
            _ = std::fs::remove_dir(parent);
        }
        Ok(())
    }
}

impl FaultResult {
    /// Writes `DIR/NAME.yaml` and its fixture. It overwrites neither.
    ///
    /// It leaves out ignored files, keys, state and Shakedown's own output, and puts a placeholder for each secret.
    pub fn save(&self, request: &Request, dir: &Path) -> Result<Saved> {
        let fault = self.result.info.fault.as_deref().context("the result has no fault")?;
        let name = free_name(request.name.as_deref(), fault, dir)?;
        std::fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
        let project = request.surveyed_project();
        let real_dir = dir.canonicalize()?;
        let root = project.root();
        ensure!(
            !root.starts_with(&real_dir),
            "the files to save are inside {}; use `--save` with a directory below or beside them",
            dir.display()
        );
        let outputs = request
            .outputs
            .iter()
            .chain(&request.record)
            .chain(&request.save_records)
            .flat_map(|path| path.canonicalize());
        let mut fixture = Fixture::new(&project, outputs.chain([real_dir.clone()]).collect());
        if !request.save_live {
            fixture.add_project();
        }
        let script = &self.case.script;
        // The request has the charts' own directories, where the run had Helm's packages of them.
        let mut registry = script.registry.as_ref().map(|_| request.registry.clone());
        let mut notes = Vec::new();
        for (number, from) in registry.iter_mut().flat_map(sources).enumerate() {
            let source = root.join(&*from);
            let place = match source.strip_prefix(root) {
                Ok(inside) if request.save_live || fixture.has(&source) => {
                    Some(Path::new(".").join(inside))
                }
                _ => fixture.add_served(&source, format!("{SERVED}/{number}").into()),
            };
            if place.is_none() {
                notes.push(format!(
                    "{from} cannot be copied, so the scenario serves it from its current location."
                ));
            }
            *from = place.unwrap_or(source).display().to_string();
        }
        notes.extend(request.registry.git.iter().map(|repository| {
            format!(
                "The git repository {} is not copied. On another machine, change its `from` in the scenario.",
                repository.from
            )
        }));
        let directory = dir.join(fixture::DIR).join(&name);
        let mut secrets = Redactor::clone(&self.secrets);
        let placeholders = fixture.write(&directory, &mut secrets)?;

        let Steps { command, setup, others, play, env, mut vars } = request.steps(&secrets)?;
        for secret in vars.values_mut() {
            *secret = placeholders.replaced(secret);
        }
        // The steps of a fault are written anew too, since the runs have taught us more secrets.
        let mut faults = script.faults.clone();
        let old_steps = request.steps(&request.secrets(&request.surveyed_project()))?.others;
        for step in faults.iter_mut().flat_map(Fault::steps_mut) {
            if script.steps.contains(step) {
                *step = command.clone();
            } else if let Some(index) = old_steps.iter().position(|(_, old)| old == step) {
                *step = others[index].1.clone();
            }
        }
        let info = &self.result.info;
        let mut requires = script.requires.clone().unwrap_or_default();
        for name in &mut requires.contexts {
            *name = placeholders.replaced(name);
        }
        let mut tools = info.tools.clone();
        tools.retain(|tool, _| !info.from_path.contains(tool));
        let unpinned =
            own_programs(&request.whole_text()).filter(|program| !tools.contains_key(program));
        requires.programs =
            unpinned.chain(requires.programs).collect::<BTreeSet<_>>().into_iter().collect();
        let versions = tools.into_iter().map(|(tool, version)| (tool, OneOrMany(vec![version])));
        let scenario = Scenario {
            version: FORMAT_VERSION,
            family: Some(FAMILY.into()),
            title: format!("{} under {fault}", request.title(&secrets)),
            cause: secrets.hide_secrets(&info.story.cause),
            remedy: info.story.remedy.clone(),
            cluster: Some(info.cluster),
            matrix: vec![Row(versions.collect())],
            requires: Some(requires).filter(|requires| *requires != Default::default()),
            fixtures: Values::from([(".".into(), name.clone())]),
            start_in: fixture.start().map(|start| start.display().to_string()),
            folder: request.save_live.then(|| path_between(&real_dir, root)),
            share: project.shared().iter().map(|path| path_between(&real_dir, path)).collect(),
            share_ports: script.share_ports.clone(),
            registry,
            faults,
            play,
            job_waits: script.job_waits.clone(),
            setup,
            steps: vec![command],
            rerun: script.rerun,
            record: script.record.clone(),
            // The snapshot is to be committed, and a command may print a secret that nothing marks as one.
            hide_output: true,
            redact: Values::from([("TEMPORARY".into(), TEMPORARY_NAME.into())]),
            vars,
            env,
            checks: script.checks.clone(),
            timeout: script.timeout,
            ..Scenario::default()
        };
        let file = dir.join(format!("{name}.yaml"));
        write_atomically(&file, scenario.to_yaml()?)?;
        if !fixture.from_outside.is_empty() {
            let paths: Vec<_> =
                fixture.from_outside.iter().map(|path| path_between(root, path)).collect();
            notes.push(format!(
                "Copied from outside this directory, so review them before you commit: {}.",
                paths.join(", ")
            ));
        }
        notes.extend(fixture.left_out.iter().map(|(reason, paths)| left_out(*reason, paths, root)));
        let notes = notes.iter().map(|note| secrets.hide_secrets(note)).collect();
        Ok(Saved { file, notes, fixture: directory })
    }
}

fn free_name(check: Option<&str>, fault: &str, dir: &Path) -> Result<String> {
    let first = check.map_or(fault.into(), |check| format!("{}-{fault}", file_name(check)));
    let is_free = |name: &String| {
        !dir.join(format!("{name}.yaml")).exists() && !dir.join(fixture::DIR).join(name).exists()
    };
    let numbered = (2..1000).map(|number| format!("{first}-{number}"));
    let found = std::iter::once(first.clone()).chain(numbered).find(is_free);
    found.context("the directory has too many scenarios with this name; choose another")
}

/// The paths of all that the gateway serves.
fn sources(registry: &mut RegistrySpec) -> impl Iterator<Item = &mut String> {
    let images = registry.images.iter_mut().flat_map(|image| &mut image.from);
    images
        .chain(registry.charts.iter_mut().map(|chart| &mut chart.from))
        .chain(registry.helm_repos.iter_mut().map(|chart| &mut chart.from))
        .chain(registry.files.iter_mut().flat_map(|file| &mut file.from))
}

/// The programs in `text` that are on the user's PATH, and not on the one that a scenario has.
fn own_programs(text: &str) -> impl Iterator<Item = String> + use<> {
    let is_own = |word: &&str| {
        !word.contains('/')
            && which::which(word).is_ok()
            && which::which_in(word, Some(SYSTEM_PATH), "/").is_err()
    };
    script::mentioned_names(text)
        .into_iter()
        .filter(is_own)
        .map(String::from)
        .collect::<Vec<_>>()
        .into_iter()
}

fn left_out(reason: Reason, paths: &BTreeSet<PathBuf>, root: &Path) -> String {
    let paths = paths.iter().map(|path| path_between(root, path));
    format!("Left out {reason}: {}.", shakedown_model::text::listed(paths, MAX_NAMED))
}

fn path_between(from: &Path, to: &Path) -> String {
    script::path_between(from, to).display().to_string()
}
