//! Pairs each case of the user's own build with a case of a pinned version, its baseline.

use std::collections::{BTreeSet, HashMap};

use shakedown_model::cluster::{KUBERNETES, OWN};
use shakedown_model::scalar::Values;
use shakedown_model::version::{nearest, order};
use shakedown_runner::conformance::release_of_own;
use shakedown_runner::suite::{Expected, Suite, SuiteCase};
use shakedown_runner::{Harness, Settings, program_for};
use shakedown_scenario::{Case, Overrides};
use shakedown_toolbox::Toolbox;

use super::recorded;
use crate::exit::{Failure, OrUsage, Result};

/// The builds under test, each with its baseline.
pub struct Builds {
    builds: Vec<Build>,
    /// Has the user's binaries, and knows their releases.
    pub toolbox: Toolbox,
    /// Has the pinned binaries in their place.
    pub pinned: Toolbox,
}

struct Build {
    /// Its key in a matrix.
    tool: String,
    /// `own`, or a pinned version that `--baseline` is to be compared with.
    version: String,
    /// The release that an own build reports.
    release: Option<String>,
    baseline: String,
    /// Whether `--baseline` chose the baseline.
    is_explicit: bool,
    /// Whether scenarios ask for the tool by name. If not, it is a cluster component, such as etcd.
    is_named: bool,
}

impl Builds {
    /// Takes the tools that have a baseline out of `tools`, since their cases start from the pinned matrix.
    pub async fn find(
        harness: &Harness,
        suite: &Suite,
        tools: &mut Values,
        flags: &[String],
    ) -> Result<Self> {
        let toolbox = harness.toolbox();
        let mut explicit = parse_baselines(flags, tools, &toolbox.locked())?;
        let mut this =
            Self { builds: Vec::new(), toolbox: toolbox.clone(), pinned: toolbox.clone() };
        for (name, version) in tools.clone() {
            let program = program_for(&name);
            let explicit = explicit.shift_remove(program);
            let is_pinned = toolbox.versions(program).is_ok_and(|versions| !versions.is_empty());
            if !is_pinned || (version != OWN && explicit.is_none()) {
                continue;
            }
            tools.shift_remove(&name);
            this.pinned = this.pinned.with_pinned(program);
            let tool = if program == program_for(KUBERNETES) { KUBERNETES } else { program };
            let entries = suite.cases(&Overrides::default())?;
            let mut build = Build {
                tool: tool.into(),
                release: if version == OWN {
                    release_of_own(harness, suite.profiles(), program).await
                } else {
                    None
                },
                version,
                baseline: String::new(),
                is_explicit: explicit.is_some(),
                is_named: entries.iter().any(|entry| entry.case.wanted_tools().contains_key(tool)),
            };
            build.baseline = match explicit {
                Some(version) => version,
                None => this.default_baseline(&build, &entries)?,
            };
            let release = build.release.as_ref().unwrap_or(&build.baseline);
            this.toolbox = this.toolbox.with_own_release(program, release);
            this.builds.push(build);
        }
        Ok(this)
    }

    /// The version nearest to the build's, among those with snapshots or else among those that cases use.
    fn default_baseline(&self, build: &Build, entries: &[SuiteCase]) -> Result<String> {
        let mut used = BTreeSet::new();
        let mut recorded = BTreeSet::new();
        for entry in entries {
            let version = self.version_in(&entry.case, build);
            if entry.snapshot()?.is_some() {
                recorded.extend(version.clone());
            }
            used.extend(version);
        }
        let versions = if recorded.is_empty() { used } else { recorded };
        let newest = || versions.iter().max_by_key(|version| order(version));
        match build.release.as_ref().map_or_else(newest, |release| nearest(release, &versions)) {
            Some(version) => Ok(version.clone()),
            None => self.pinned.resolve(program_for(&build.tool), None).or_usage(),
        }
    }

    /// The pinned version that `case` would run in place of `build`.
    fn version_in(&self, case: &Case, build: &Build) -> Option<String> {
        if build.is_named && !case.wanted_tools().contains_key(&build.tool) {
            return None;
        }
        let programs = Harness::new(self.pinned.clone(), Settings::default()).programs_for(case);
        let found = programs.into_iter().find(|(name, _)| name == program_for(&build.tool));
        found.map(|(_, version)| version)
    }

    /// Turns cases of the pinned matrix into cases of the builds.
    pub fn compare(&self, mut entries: Vec<SuiteCase>) -> Result<Vec<SuiteCase>> {
        for build in &self.builds {
            self.retain_nearest(&mut entries, build);
        }
        let mut ids = BTreeSet::new();
        let mut compared = Vec::new();
        for entry in entries {
            let entry = self.with_baseline(entry)?;
            if ids.insert(entry.case.id.clone()) {
                compared.push(entry);
            }
        }
        Ok(compared)
    }

    /// A row's variables and other tools were written for its version, so each subject keeps its nearest rows.
    fn retain_nearest(&self, entries: &mut Vec<SuiteCase>, build: &Build) {
        let mut versions = HashMap::<_, Vec<_>>::new();
        for SuiteCase { case, .. } in entries.iter() {
            let key = (case.subject_id(), case.cluster);
            versions.entry(key).or_default().extend(self.version_in(case, build));
        }
        entries.retain(|SuiteCase { case, .. }| {
            let nearest = nearest(&build.baseline, &versions[&(case.subject_id(), case.cluster)]);
            self.version_in(case, build).is_none_or(|version| Some(&version) == nearest)
        });
    }

    fn with_baseline(&self, entry: SuiteCase) -> Result<SuiteCase> {
        let mut case = entry.case.clone();
        let mut baseline = entry.case.clone();
        let mut used = Vec::new();
        for build in &self.builds {
            let is_in_matrix = entry.case.tools.contains_key(&build.tool);
            let Some(version) = self.version_in(&entry.case, build) else { continue };
            if is_in_matrix {
                case = case.with_version(&build.tool, &build.version);
            } else if build.version != OWN {
                continue;
            }
            if build.is_named && version != build.baseline {
                baseline = baseline.with_version(&build.tool, &build.baseline);
            }
            used.push(build);
        }
        let is_renamed = case.id != entry.case.id;
        let own = entry.with(case, Expected::Snapshot);
        // A snapshot that the user accepted for their own build takes precedence over the default baseline.
        let has_own_snapshot = is_renamed && own.snapshot()?.is_some();
        if used.is_empty() || (has_own_snapshot && !used.iter().any(|build| build.is_explicit)) {
            return Ok(own);
        }
        Ok(SuiteCase { expected: Expected::Baseline(baseline.into(), None), ..own })
    }

    /// Drops the cases that run none of the builds.
    pub fn drop_unrelated(&self, entries: &mut Vec<SuiteCase>) -> Result<()> {
        let Some(first) = self.builds.first() else { return Ok(()) };
        entries.retain(|entry| {
            let case = recorded(entry).case;
            case.tools.values().any(|version| version == OWN)
                && self.builds.iter().any(|build| case.tools.contains_key(&build.tool))
                || self.builds.iter().any(|build| self.version_in(&case, build).is_some())
        });
        if entries.is_empty() {
            let tool = &first.tool;
            return Err(Failure::usage(format!(
                "none of these cases runs {tool}; `shakedown list --tool {tool}` shows those that do"
            )));
        }
        Ok(())
    }

    /// Says which baseline each build has, and why.
    pub fn notes(&self) -> Vec<String> {
        let note = |Build { tool, version, release, baseline, is_explicit, .. }: &Build| {
            let compared = format!("is compared with {tool} {baseline}");
            match release {
                _ if version != OWN => format!("{tool} {version} {compared}."),
                Some(release) => format!("Your {tool}, version {release}, {compared}."),
                None if *is_explicit => format!("Your {tool} {compared}."),
                None => format!(
                    "Your {tool} reports no version, so it {compared}. To choose another, add --baseline {tool}@VERSION."
                ),
            }
        };
        self.builds.iter().map(note).collect()
    }
}

/// The exact version of each `--baseline`, by program.
fn parse_baselines(flags: &[String], tools: &Values, locked: &Toolbox) -> Result<Values> {
    let mut baselines = Values::new();
    for flag in flags {
        let Some((name, version)) = flag.split_once('@') else {
            return Err(Failure::usage(format!(
                "--baseline takes NAME@VERSION, such as helm@4.2.0, not `{flag}`"
            )));
        };
        let program = program_for(name);
        let version = locked.resolve(program, Some(version)).or_usage()?;
        if !tools.keys().any(|tool| program_for(tool) == program) {
            return Err(Failure::usage(format!(
                "--baseline {flag} needs a build to compare with it; add --tool {name}=PATH"
            )));
        }
        if baselines.insert(program.into(), version).is_some() {
            return Err(Failure::usage(format!("{name} has two baselines; keep one")));
        }
    }
    Ok(baselines)
}
