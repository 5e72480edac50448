//! Scenarios, from a directory or from the binary itself, and the cases that they expand to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use include_dir::Dir;
use shakedown_judge::{Conclusion, Obstacle};
use shakedown_model::conformance::{Profile, Profiles};
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseResult, Comparison};
use shakedown_model::snapshot;
use shakedown_project::fixture;
use shakedown_scenario::{Case, LoadError, MAX_FILE_SIZE, Overrides, Scenario};
use shakedown_toolbox::Toolbox;
use walkdir::WalkDir;

pub use crate::engine::script::Origin;
use crate::result_without_run;

/// Directories beside scenarios whose YAML is something else.
const NOT_SCENARIOS: [&str; 3] = [fixture::DIR, snapshot::FOLDER, "target"];

/// The file at the top of a directory of scenarios that holds the user's own requirements.
const REQUIREMENTS: &str = "shakedown-requirements.yaml";

/// A case, and where its files are.
#[derive(Clone, Debug)]
pub struct SuiteCase {
    /// The case.
    pub case: Case,
    /// Where its snapshot and fixtures are.
    pub origin: Origin,
    /// Its scenario's file.
    pub file: PathBuf,
    /// What its outcome is compared with.
    pub expected: Expected,
}

/// What the outcome of a case is compared with.
#[derive(Clone, Debug)]
pub enum Expected {
    /// Its own snapshot, which it must equal.
    Snapshot,
    /// The outcome of this pinned case, which is `None` until that has been read or run.
    Baseline(Box<Case>, Option<Box<Outcome>>),
    /// Nothing: only its verdict is wanted.
    Nothing,
    /// It cannot run, for this reason.
    NotRun(String),
}

impl SuiteCase {
    /// Another case of the same scenario.
    pub fn with(&self, case: Case, expected: Expected) -> Self {
        Self { case, origin: self.origin.clone(), file: self.file.clone(), expected }
    }

    /// The outcome that its snapshot holds, if it has one.
    pub fn snapshot(&self) -> Result<Option<String>> {
        Ok(self.origin.snapshot(&self.case.snapshot_name())?.map(|file| snapshot::body(&file)))
    }

    /// The case as its snapshot tells it. Without one, it has never run.
    pub fn recorded(&self, toolbox: &Toolbox) -> Result<CaseResult> {
        let mut info = crate::info(&self.case, toolbox);
        let Some(text) = self.snapshot()? else {
            let saw =
                self.case.script.reported.map(|verdict| format!("; the report saw `{verdict}`"));
            let missing = vec![format!("no run has been recorded{}", saw.unwrap_or_default())];
            return Ok(result_without_run(
                info,
                &Conclusion::NotRun(Obstacle::MissingInputs(missing)),
            ));
        };
        let outcome = Outcome::from_yaml(&text)
            .with_context(|| format!("cannot use the snapshot of {}", info.id))?;
        info.tools.clone_from(&outcome.tools);
        let result = CaseResult::new(info, outcome.verdict, None);
        Ok(CaseResult { snapshot: Some(Comparison::Match), outcome: Some(outcome), ..result })
    }

    /// Where its snapshot lies, with this ending. A built-in case has no such place.
    pub fn snapshot_path(&self, ending: &str) -> Option<PathBuf> {
        let Origin::Directory(directory) = &self.origin else { return None };
        Some(
            directory.join(snapshot::FOLDER).join(format!("{}{ending}", self.case.snapshot_name())),
        )
    }
}

#[derive(Debug)]
struct ScenarioFile {
    path: PathBuf,
    scenario: Scenario,
    origin: Origin,
}

/// Scenario files that have been read and checked.
#[derive(Debug, Default)]
pub struct Suite {
    files: Vec<ScenarioFile>,
    profiles: Profiles,
}

impl Suite {
    /// The scenarios at the top of each embedded directory.
    pub fn embedded(directories: &[&'static Dir<'static>]) -> Result<Self, Vec<LoadError>> {
        let files = directories.iter().flat_map(|dir| dir.files().map(move |file| (file, dir)));
        let files = files.filter(|(file, _)| is_yaml(file.path()));
        Self::parse(
            Profiles::default(),
            files.map(|(file, dir)| {
                (file.path().into(), Ok(file.contents().into()), Origin::Embedded(dir))
            }),
        )
    }

    /// One scenario file, or all that are in and below a directory.
    pub fn read(path: &Path) -> Result<Self, Vec<LoadError>> {
        let fail = |message: String| vec![LoadError::new(path, message)];
        let profiles = read_profiles(&if path.is_dir() {
            path.join(REQUIREMENTS)
        } else {
            path.with_file_name(REQUIREMENTS)
        })?;
        let mut paths = Vec::new();
        for entry in WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_searched)
        {
            let entry = entry.map_err(|error| {
                let path = error.path().unwrap_or(path).display();
                let cause =
                    error.io_error().map_or("its links form a loop".into(), ToString::to_string);
                fail(format!("cannot read {path} ({cause}); check the path"))
            })?;
            paths.extend(
                (entry.file_type().is_file() && is_yaml(entry.path())).then(|| entry.into_path()),
            );
        }
        if paths.is_empty() {
            return Err(fail(
                "it contains no .yaml or .yml file; create one with `shakedown new NAME --dir DIR`"
                    .into(),
            ));
        }
        Self::parse(
            profiles,
            paths.into_iter().map(|path| {
                let directory = std::path::absolute(&path).unwrap_or_default().with_file_name("");
                (path.clone(), read_bounded(&path), Origin::Directory(Arc::from(directory)))
            }),
        )
    }

    fn parse(
        profiles: Profiles,
        found: impl Iterator<Item = (PathBuf, std::io::Result<Vec<u8>>, Origin)>,
    ) -> Result<Self, Vec<LoadError>> {
        let mut files = Vec::new();
        let mut errors = Vec::new();
        for (path, bytes, origin) in found {
            let bytes = bytes
                .map_err(|error| vec![LoadError::new(&path, format!("cannot read it: {error}"))]);
            match bytes.and_then(|bytes| Scenario::parse(&path, &bytes, &profiles)) {
                Ok(scenario) => {
                    let subjects = scenario.subjects.values().map(|subject| &subject.fixtures);
                    let names =
                        subjects.chain([&scenario.fixtures]).flat_map(|fixtures| fixtures.values());
                    errors.extend(
                        names
                            .filter_map(|name| origin.lacks(name))
                            .map(|message| LoadError::new(&path, message)),
                    );
                    files.push(ScenarioFile { path, scenario, origin });
                }
                Err(found) => errors.extend(found),
            }
        }
        if errors.is_empty() { Ok(Self { files, profiles }) } else { Err(errors) }
    }

    /// The requirements that its scenarios may test.
    #[doc(hidden)]
    pub fn profiles(&self) -> &Profiles {
        &self.profiles
    }

    /// How many scenarios it has.
    pub fn size(&self) -> usize {
        self.files.len()
    }

    /// Every case, in the order of the files.
    pub fn cases(&self, overrides: &Overrides) -> Result<Vec<SuiteCase>, Vec<LoadError>> {
        let mut entries = Vec::new();
        let mut owners = HashMap::new();
        for ScenarioFile { path, scenario, origin } in &self.files {
            let fail = |message| vec![LoadError::new(path, message)];
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            if let Some(other) = owners.insert((&scenario.family, name.clone()), path) {
                return Err(fail(format!(
                    "{} has the same name and family; rename one",
                    other.display()
                )));
            }
            let cases = Case::expand(scenario, &name, overrides).map_err(fail)?;
            entries.extend(cases.into_iter().map(|case| SuiteCase {
                case,
                origin: origin.clone(),
                file: path.clone(),
                expected: Expected::Snapshot,
            }));
        }
        Ok(entries)
    }
}

/// Whether a search for scenarios looks at this file or directory.
#[doc(hidden)]
pub fn is_searched(entry: &walkdir::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0
        || !(name.starts_with('.') || NOT_SCENARIOS.contains(&&*name) || name == REQUIREMENTS)
}

/// The built-in profiles, and the one in `file` if that exists.
fn read_profiles(file: &Path) -> Result<Profiles, Vec<LoadError>> {
    let mut profiles = Profiles::default();
    if file.exists() {
        let (profile, _) =
            shakedown_scenario::read_file::<Profile>(file).map_err(|error| vec![error])?;
        profiles.add(profile).map_err(|message| vec![LoadError::new(file, message)])?;
    }
    Ok(profiles)
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml")
    })
}

/// Reads just enough of a file for the loader to refuse one that is too large.
fn read_bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    use std::io::Read;
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
