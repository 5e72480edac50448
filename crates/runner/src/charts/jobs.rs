//! The checks of one chart: one for each values file and each combination of versions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Error, Result};
use shakedown_faults::Fault;
use shakedown_judge::Obstacle;
use shakedown_model::pattern::regex;
use shakedown_model::scalar::Values;
use shakedown_model::shell;
use shakedown_project::Project;
use shakedown_project::chart::{Chart, Ct};
use shakedown_project::script::path_between;
use shakedown_registry::Recordings;

use super::dependencies::Builder;
use super::helm::Files;
use super::life::Life;
use super::mirror::MIRROR;
use super::prerequisites::{self, Prerequisites};
use super::upgrade::{self, OldChart};
use super::values::{Base, Search, VALUES};
use super::{Release, Selection};
use crate::check::name::ChartNames;
use crate::check::{Job, Request};
use crate::{Harness, WorldSpec};

/// Outside the project, which may be the chart's own directory.
pub(super) const OLD_CHART: &str = "~/old-chart";
/// Where a check of the merge base has its chart, in a run's own copy of the project.
const BASE_CHART: &str = "./.shakedown-base";
const WITH_OLD_VALUES: &str = "as at the merge base";
const HAS_TESTS: &str = "`helm test` was not run, since a simulated Pod would pass any test. Run it with `--cluster kind`.";

/// How to check each chart.
pub struct Plan {
    /// What all requests have in common. Its command and its tools are replaced.
    pub template: Request,
    /// Each set of tools, with its label. The first set builds the dependencies.
    pub versions: Vec<(String, Values)>,
    pub install: InstallOptions,
}

/// The flags that are passed on to Helm.
pub struct InstallOptions {
    pub set: Vec<String>,
    /// Real paths.
    pub values: Vec<PathBuf>,
    pub namespace: Option<String>,
}

#[derive(Default)]
pub struct Planned {
    /// The checks of every chosen chart, in a fixed order.
    pub jobs: Vec<Job>,
    /// What was not tested of the charts that have no check to report it.
    pub notes: Vec<String>,
}

/// One chart, ready to be installed.
struct Subject<'a> {
    plan: &'a Plan,
    ct: &'a Ct,
    chart: &'a Chart,
    name: String,
    project: Project,
    /// The chart's directory, relative to the project.
    path: PathBuf,
    release: Release,
    dependencies: Result<Files, String>,
    mirror_settings: Vec<String>,
    /// The chart to upgrade from.
    old: Option<OldChart>,
    /// The search of its values, but for the bases.
    search: Option<Search>,
    /// Whether two values files that render the same objects would be checked in the same way.
    is_known_by_rendering: bool,
    not_tested: Vec<String>,
}

impl Plan {
    /// The paths outside the charts that every check reads.
    pub(super) fn shared_inputs(&self, selection: &Selection) -> Vec<PathBuf> {
        let args = [selection.ct.helm_args(), selection.ct.set_args()].concat();
        let words = args
            .iter()
            .chain(&self.template.setup)
            .flat_map(|arg| arg.split([' ', '\n', '=', ',', ';']));
        let words = words.map(|word| word.trim_matches(['"', '\'']));
        let named = words.filter(|word| word.contains('/') || Path::new(word).is_file());

        let mut paths = self.install.values.clone();
        paths.extend(named.map(PathBuf::from));
        paths.push(shakedown_toolbox::LOCK_FILE.into());
        paths.extend(selection.ct.file.clone());
        if self.template.setup.is_some() {
            paths.extend(self.served_inputs());
        }
        paths
    }

    /// The paths that the gateway serves, from which a chart's dependencies may come.
    pub(super) fn served_inputs(&self) -> Vec<PathBuf> {
        let registry = &self.template.registry;
        let charts = registry.charts.iter().map(|chart| &chart.from);
        let repositories = registry.helm_repos.iter().map(|chart| &chart.from);
        let files = registry.files.iter().flat_map(|file| &file.from);
        charts.chain(repositories).chain(files).map(PathBuf::from).collect()
    }

    pub async fn jobs(&self, selection: &Selection, harness: &Harness) -> Result<Planned> {
        let Request { online, record, registry, .. } = &self.template;
        let recordings = match (online, record) {
            (None, None) => None,
            _ => Some(Arc::new(Recordings::open(record.as_deref(), online.as_deref())?)),
        };
        let gateway = WorldSpec { recordings, registry: registry.clone(), ..WorldSpec::default() };
        let builder = Builder { harness, ct: &selection.ct, tools: &self.versions[0].1, gateway };
        let names = ChartNames::new(&self.template.project, &selection.all);
        let mut planned = Planned::default();
        for chart in &selection.chosen {
            let mut subject = self.subject(chart, names.of(chart), selection, &builder).await?;
            let mut base_jobs = Vec::new();
            if let Some(changes) = &selection.changes {
                let old = OldChart::of(chart, changes, &builder).await?;
                subject.plan_upgrade(old.clone());
                if let Some(search) = &mut subject.search {
                    search.changed = changes.changed_lines(chart);
                    search.old_files = old.iter().flat_map(|old| old.files.clone()).collect();
                }
                if let Ok(old) = &old {
                    base_jobs = subject.at_merge_base(old).jobs()?;
                    let inputs =
                        changes.old_files(&self.shared_inputs(selection), subject.project.root());
                    for job in &mut base_jobs {
                        job.request.files.extend(inputs.iter().cloned());
                    }
                }
            }
            let mut jobs = subject.jobs()?;
            pair_with_base(&mut jobs, base_jobs);
            if jobs.is_empty() {
                let notes = subject.not_tested.iter().filter(|note| *note != HAS_TESTS);
                planned.notes.extend(notes.map(|note| format!("{}: {note}", subject.name)));
            }
            planned.jobs.extend(jobs);
        }
        Ok(planned)
    }

    async fn subject<'a>(
        &'a self,
        chart: &'a Chart,
        name: String,
        selection: &'a Selection,
        builder: &Builder<'_>,
    ) -> Result<Subject<'a>> {
        let here = &self.template.project;
        let project = match chart.dir.parent() {
            Some(parent) if !chart.dir.starts_with(here.root()) => Project::read(parent, &[])?,
            _ => here.clone(),
        };
        let mut subject = Subject {
            plan: self,
            ct: &selection.ct,
            chart,
            name,
            path: Path::new(".").join(chart.dir.strip_prefix(project.root())?),
            project,
            release: Release::of(chart, &selection.ct, self.install.namespace.as_deref()),
            dependencies: builder.build(chart).await.map_err(|error| format!("{error:#}")),
            mirror_settings: Vec::new(),
            old: None,
            search: None,
            is_known_by_rendering: !self.template.cluster.has_node() && !may_vary(chart),
            not_tested: Vec::new(),
        };
        if Search::is_wanted(&self.template) {
            subject.search = Some(Search {
                chart: chart.clone(),
                path: subject.path.clone(),
                namespace: subject.release.namespace.clone(),
                dependencies: subject.dependencies.clone().unwrap_or_default(),
                ..Search::default()
            });
        }
        if chart.has_tests() && !self.template.cluster.has_node() {
            subject.not_tested.push(HAS_TESTS.into());
        }
        if self.wants("--mirror") && subject.dependencies.is_ok() {
            match chart.mirror_settings(MIRROR) {
                Ok(settings) => subject.mirror_settings = settings,
                Err(error) => subject.not_tested.push(format!(
                    "No mirror was tried, since values.yaml cannot be read: {error:#}."
                )),
            }
        }
        Ok(subject)
    }

    /// Whether to try any of the faults for which `check` needs `flag`.
    fn wants(&self, flag: &str) -> bool {
        let Request { faults, also, skip, .. } = &self.template;
        Fault::probes().iter().filter(|probe| probe.flag == Some(flag)).any(|probe| {
            let name = probe.name.to_owned();
            !skip.contains(&name)
                && (faults.is_empty() && !probe.is_optional
                    || faults.contains(&name)
                    || also.contains(&name))
        })
    }
}

impl Subject<'_> {
    /// The error in `old` says why the merge base has no chart to install.
    fn plan_upgrade(&mut self, old: Result<OldChart, String>) {
        if !self.plan.wants("--upgrade-from") {
            return;
        }
        let Request { faults, also, .. } = &self.plan.template;
        let is_named = faults.iter().chain(also).any(|name| needs(name, "--upgrade-from"));
        let old = if self.ct.upgrade == Some(false) && !is_named {
            Err("ct.yaml has `upgrade: false`".into())
        } else {
            old.and_then(|old| old.if_compatible_with(self.chart))
        };
        match old {
            Ok(old) => {
                self.is_known_by_rendering &= !may_vary(&old.chart);
                self.old = Some(old);
            }
            Err(reason) => self.not_tested.push(upgrade::skipped(&reason)),
        }
    }

    /// The old chart under the same names. It is upgraded from itself, which shows what is wrong with any upgrade.
    fn at_merge_base<'a>(&'a self, old: &'a OldChart) -> Subject<'a> {
        Subject {
            plan: self.plan,
            ct: self.ct,
            chart: &old.chart,
            name: self.name.clone(),
            project: self.project.clone(),
            path: BASE_CHART.into(),
            release: self.release.clone(),
            dependencies: Ok(old.files.clone()),
            mirror_settings: if self.mirror_settings.is_empty() {
                Vec::new()
            } else {
                old.chart.mirror_settings(MIRROR).unwrap_or_default()
            },
            old: self.old.clone(),
            search: None,
            is_known_by_rendering: false,
            not_tested: Vec::new(),
        }
    }

    fn jobs(&self) -> Result<Vec<Job>> {
        let files = self.chart.values_files();
        let values_files: Vec<_> = if files.is_empty() {
            vec![None]
        } else {
            files.iter().map(|file| Some(file.as_str())).collect()
        };
        // Each upgrade has an old values file on both sides, as a user's release would.
        let mut old_values: Vec<_> = match &self.old {
            Some(old) if old.values.is_empty() => vec![None],
            Some(old) => old.values.iter().map(Some).collect(),
            None => Vec::new(),
        };
        let mut jobs = Vec::new();
        for values in values_files {
            let unchanged = old_values.iter().position(|old| match old {
                Some((file, old)) => {
                    let new = std::fs::read(self.chart.dir.join(file));
                    values == Some(file) && new.is_ok_and(|new| *new == **old)
                }
                None => values.is_none(),
            });
            let upgrades = unchanged.map(|index| old_values.remove(index)).is_some();
            for versions in &self.plan.versions {
                let install = self.install_job(values, versions, upgrades);
                let follows_install = install.is_some();
                jobs.extend(install);
                jobs.extend(
                    self.mirror_job(values, versions)?.map(|job| Job { follows_install, ..job }),
                );
            }
        }
        for values in old_values {
            if self.ct.skip_missing_values && values.is_some_and(|(file, _)| !files.contains(file))
            {
                continue;
            }
            jobs.extend(
                self.plan.versions.iter().map(|versions| self.upgrade_job(values, versions)),
            );
        }
        Ok(jobs)
    }

    /// Tries every fault but those of a mirror. `None` if `--fault` leaves none.
    fn install_job(
        &self,
        values: Option<&str>,
        versions: &(String, Values),
        upgrades: bool,
    ) -> Option<Job> {
        let mut job = self.job(values, versions, "");
        if upgrades {
            self.add_upgrade(&mut job, values);
        }
        let request = &mut job.request;
        request.twice = request.faults.is_empty();
        if self.plan.wants("--uninstall") {
            request.uninstall = Some(self.uninstall_command());
        }
        request.values = self.search(values, &versions.0).map(Arc::new);
        let has_search = request.values.is_some();
        let applies = |name: &String| {
            !needs(name, "--mirror")
                && (upgrades || !needs(name, "--upgrade-from"))
                && (has_search || name != VALUES)
        };
        request.also.retain(applies);
        request.faults.retain(applies);
        if let Some(life) = self.life() {
            life.add_to_install(request);
        }
        // Under `--reuse-values` the values matter, and not only what they render.
        job.is_known_by_rendering =
            self.is_known_by_rendering && request.also.iter().all(|name| name != "reuse-values");
        if !request.twice && request.faults.is_empty() {
            request.faults = std::mem::take(&mut request.also);
        }
        (request.twice || !request.faults.is_empty()).then_some(job)
    }

    /// One search starts from all values files, so it belongs to the job of the first.
    fn search(&self, values: Option<&str>, versions: &str) -> Option<Search> {
        let files = self.chart.values_files();
        let search = self.search.clone().filter(|_| values == files.first().map(String::as_str))?;
        let base = |values: Option<&str>| {
            let setting = format!("{}, {versions}", values.unwrap_or("its defaults"));
            let args = self.install_command(values).into_iter().skip_while(|word| word != "--wait");
            Base { setting: setting.trim_end_matches(", ").into(), args: args.skip(1).collect() }
        };
        let bases = [None].into_iter().chain(files.iter().map(|file| Some(file.as_str())));
        Some(Search { bases: bases.map(base).collect(), ..search })
    }

    /// `None` unless the chart has a value for the registry of its images.
    fn mirror_job(&self, values: Option<&str>, versions: &(String, Values)) -> Result<Option<Job>> {
        if self.mirror_settings.is_empty() {
            return Ok(None);
        }
        let mut job = self.job(values, versions, "with a mirror");
        let command = &mut job.request.command;
        let chart = command.pop();
        command.extend(self.mirror_settings.iter().flat_map(|setting| words(&["--set", setting])));
        command.extend(chart);
        job.request.mirror = Some(MIRROR.parse().map_err(Error::msg)?);
        keep_faults_of(&mut job.request, "--mirror");
        job.lists_images = false;
        Ok(Some(job))
    }

    /// Tries only the upgrade, with values of the merge base that have since been changed or removed.
    fn upgrade_job(&self, old: Option<&(String, Arc<[u8]>)>, versions: &(String, Values)) -> Job {
        let values = old.map(|(file, _)| file.as_str());
        let mut job = self.job(values, versions, WITH_OLD_VALUES);
        job.request.files.extend(old.map(|file| in_dir(&self.path, file)));
        self.add_upgrade(&mut job, values);
        keep_faults_of(&mut job.request, "--upgrade-from");
        if let Some(life) = self.life() {
            life.add_to_upgrade(&mut job.request);
        }
        // The control installs the new chart with the old values. That may fail only if they worked before.
        let install_old = job.request.upgrade_from.clone().unwrap_or_default();
        extend_setup(&mut job.request, &format!("{install_old}\n{}", self.uninstall_command()));
        job.request.excused.push(Obstacle::SetupFailed);
        job.origin = self.origin(None);
        job.lists_images = false;
        job
    }

    fn job(&self, values: Option<&str>, (label, tools): &(String, Values), remark: &str) -> Job {
        let mut request = self.plan.template.clone();
        request.command = self.install_command(values);
        request.command.push(self.path.display().to_string());
        request.project = self.project.clone();
        request.tools = tools.clone();
        request.name = Some(self.name.clone());
        let mut setting = vec![values.unwrap_or("its defaults"), label, remark];
        setting.retain(|part| !part.is_empty());
        request.setting = Some(setting.join(", "));
        request.is_chart = true;
        request.files = Prerequisites::default().files(&self.release.namespace);
        extend_setup(&mut request, prerequisites::SETUP);
        match &self.dependencies {
            Ok(files) => request.files.extend(files.iter().map(|file| in_dir(&self.path, file))),
            Err(obstacle) => request.obstacle = Some(obstacle.clone()),
        }
        let mut job = Job::new(request, self.origin(values));
        job.dir = path_between(self.plan.template.project.root(), self.project.root());
        job.id_ending =
            values.map(|file| file.replace(|c: char| c.is_whitespace() || c == '#', "-"));
        job.release = Some(self.release.clone());
        job.not_tested.clone_from(&self.not_tested);
        job
    }

    /// `None` if `--fault` has chosen what to try.
    fn life(&self) -> Option<Life<'_>> {
        let dependencies = self.dependencies.as_deref().unwrap_or_default();
        let life = Life { chart: self.chart, dependencies, old: self.old.as_ref() };
        self.plan.template.faults.is_empty().then_some(life)
    }

    fn add_upgrade(&self, job: &mut Job, values: Option<&str>) {
        let command = shell::join(self.install_command(values));
        job.request.upgrade_from = Some(format!("{command} {OLD_CHART}"));
        let files = self.old.iter().flat_map(|old| &old.files);
        job.request.files.extend(files.map(|file| in_dir(OLD_CHART.as_ref(), file)));
        job.request.excused.push(Obstacle::OldVersionFailed);
    }

    /// All but the last argument, which is the chart.
    fn install_command(&self, values: Option<&str>) -> Vec<String> {
        let options = &self.plan.install;
        let mut command = words(&["helm", "upgrade", "--install", "--wait"]);
        let given = options.values.iter().map(|file| path_between(self.project.root(), file));
        for file in values.map(|file| self.path.join(file)).into_iter().chain(given) {
            command.extend(["-f".into(), csv_field(file.display().to_string())]);
        }
        command.extend(self.common_args());
        command.extend(self.ct.set_args());
        for setting in &options.set {
            command.extend(words(&["--set", setting]));
        }
        command.push(self.release.name.clone());
        command
    }

    fn uninstall_command(&self) -> String {
        let mut command = words(&["helm", "uninstall", &self.release.name, "--wait"]);
        command.extend(self.common_args());
        shell::join(command)
    }

    /// The arguments of both installing and uninstalling.
    fn common_args(&self) -> Vec<String> {
        let mut args = self.ct.helm_args();
        args.extend(words(&["--namespace", &self.release.namespace]));
        args
    }

    fn origin(&self, values: Option<&str>) -> String {
        let dir = path_between(self.plan.template.project.root(), &self.chart.dir);
        format!("{}:1", dir.join(values.unwrap_or("Chart.yaml")).display())
    }
}

/// Gives each job the one of the merge base with its setting. One with a new setting gets those whose settings are gone, since its values file may have been renamed.
fn pair_with_base(jobs: &mut [Job], base_jobs: Vec<Job>) {
    let setting = |job: &Job| {
        let setting = job.request.setting.as_deref().unwrap_or_default();
        setting.trim_end_matches(WITH_OLD_VALUES).trim_end_matches(", ").to_owned()
    };
    let mut gone: Vec<_> = base_jobs.into_iter().map(Arc::new).collect();
    for job in jobs.iter_mut() {
        job.base = gone.iter().filter(|base| setting(base) == setting(job)).cloned().collect();
    }
    gone.retain(|base| jobs.iter().all(|job| job.request.setting != base.request.setting));
    for job in jobs.iter_mut().filter(|job| job.base.is_empty()) {
        job.base.clone_from(&gone);
    }
}

/// Whether an install or an upgrade of the chart may give other objects than a rendering with no cluster.
fn may_vary(chart: &Chart) -> bool {
    let varying = regex(r"\blookup\b|APIVersions|\.Is(Install|Upgrade)|\.Revision");
    !chart.dependencies().is_empty()
        || chart.dir.join("charts").read_dir().is_ok_and(|mut files| files.next().is_some())
        || chart.texts(&[]).values().any(|text| varying.is_match(text))
}

/// Whether `check` needs `flag` to try the fault.
fn needs(fault: &str, flag: &str) -> bool {
    Fault::probes().iter().any(|probe| probe.name == fault && probe.flag == Some(flag))
}

/// Narrows a request to its faults that need `flag`.
fn keep_faults_of(request: &mut Request, flag: &str) {
    if request.faults.is_empty() {
        let mut probes = Fault::probes();
        probes.retain(|probe| {
            !probe.is_optional || request.also.iter().any(|name| name == probe.name)
        });
        request.faults = probes.iter().map(|probe| probe.name.into()).collect();
        request.implied = request.faults.clone();
        request.implied.retain(|name| !request.also.contains(name));
        request.also.clear();
    }
    request.faults.append(&mut request.also);
    request.faults.retain(|name| needs(name, flag) && !request.skip.contains(name));
}

fn extend_setup(request: &mut Request, script: &str) {
    request.setup = Some(match &request.setup {
        Some(setup) => format!("{setup}\n{script}"),
        None => script.into(),
    });
}

fn in_dir(dir: &Path, (file, bytes): &(String, Arc<[u8]>)) -> (String, Arc<[u8]>) {
    (dir.join(file).display().to_string(), bytes.clone())
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().copied().map(String::from).collect()
}

/// Helm reads the value of `-f` as a line of CSV.
fn csv_field(text: String) -> String {
    if text.contains([',', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}
