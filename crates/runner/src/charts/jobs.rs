//! The checks of one chart: one for each values file and each combination of versions.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Error, Result};
use shakedown_faults::Fault;
use shakedown_model::scalar::Values;
use shakedown_model::shell;
use shakedown_project::Project;
use shakedown_project::chart::Chart;
use shakedown_project::script::path_between;
use shakedown_registry::Recordings;

use super::Selection;
use super::dependencies::{Packages, Resolver};
use crate::Harness;
use crate::check::{Job, Request};

const MIRROR: &str = "mirror.example.com";
/// Where a run finds a chart as it was, and its values files.
const OLD: &str = ".shakedown-old";
const LONGEST_RELEASE_NAME: usize = 40;
const HAS_TESTS: &str = "`helm test` was not run, since a simulated Pod would pass any test. Run it with `shakedown check --cluster kind`.";

/// How to check each chart.
pub struct Plan {
    /// What all requests have in common. Its command and its tools are replaced.
    pub template: Request,
    /// Each set of tools, with the words that tell it from the others.
    pub versions: Vec<(String, Values)>,
}

/// A chart as it was at the commit of `--since`.
struct OldChart {
    chart: Chart,
    package: Arc<[u8]>,
}

/// One chart, ready to be installed.
struct Subject<'a> {
    chart: &'a Chart,
    name: String,
    project: Project,
    /// Its path from the project's folder.
    path: PathBuf,
    /// The error is why it cannot be installed.
    packages: Result<Packages, String>,
    old: Option<OldChart>,
    not_tested: Vec<String>,
}

impl Plan {
    /// The checks of every chosen chart, in a fixed order.
    pub async fn jobs(&self, selection: &Selection, harness: &Harness) -> Result<Vec<Job>> {
        let Request { online, record, project: here, .. } = &self.template;
        let recordings = match (online, record) {
            (None, None) => None,
            _ => Some(Arc::new(Recordings::open(record.as_deref(), online.as_deref())?)),
        };
        let mut resolver =
            Resolver { harness, ct: &selection.ct, recordings, pulled: HashMap::new() };
        let old_charts = selection
            .base
            .as_ref()
            .map(|it| it.charts(&selection.all))
            .transpose()?
            .unwrap_or_default();
        let mut jobs = Vec::new();
        for chart in &selection.chosen {
            let root = chart.dir.parent().filter(|_| !chart.dir.starts_with(here.root()));
            let project = root.map_or(Ok(here.clone()), |it| Project::read(it, &[]))?;
            let is_unique = selection.all.iter().filter(|it| it.name == chart.name).count() == 1;
            let mut subject = Subject {
                chart,
                name: if is_unique {
                    chart.name.clone()
                } else {
                    path_between(here.root(), &chart.dir).display().to_string()
                },
                path: Path::new(".").join(chart.dir.strip_prefix(project.root())?),
                project,
                packages: resolver
                    .missing(chart, &selection.all, 0)
                    .await
                    .map_err(|it| format!("{it:#}")),
                old: None,
                not_tested: Vec::from_iter(chart.has_tests().then(|| HAS_TESTS.into())),
            };
            let place = selection.base.as_ref().and_then(|it| it.old_place(chart));
            if let Some(old) =
                old_charts.iter().find(|it| Some(&it.dir) == place.as_ref() && !it.is_library())
            {
                match resolver.whole(old, &old_charts, 0).await {
                    Ok(package) => subject.old = Some(OldChart { chart: old.clone(), package }),
                    Err(error) => subject
                        .not_tested
                        .push(format!("No upgrade was tried, since the old {error:#}")),
                }
            }
            let files = Vec::from_iter(chart.values_files().into_iter().map(Some));
            for values in files.iter().chain(files.is_empty().then_some(&None)) {
                for versions in &self.versions {
                    jobs.extend(self.jobs_with(&subject, values.as_deref(), versions)?);
                }
            }
        }
        Ok(jobs)
    }

    /// One with the chart's own images, and one with a mirror if it has a value for that.
    fn jobs_with(
        &self,
        subject: &Subject<'_>,
        values: Option<&str>,
        (versions, tools): &(String, Values),
    ) -> Result<Vec<Job>> {
        let setting = |more: &str| {
            let parts = [values.unwrap_or("its defaults"), versions, more];
            Some(Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join(", "))
        };
        let probes = Fault::probes();
        let flag_of =
            |name: &String| probes.iter().find(|it| it.name == name).and_then(|it| it.flag);
        let has = |flag| {
            self.template.faults.is_empty()
                || self.template.faults.iter().any(|it| flag_of(it) == Some(flag))
        };

        let mut plain =
            subject.job(self.template.clone(), values, tools, self.template.project.root());
        let mut mirrored = plain.clone();
        let request = &mut plain.request;
        request.setting = setting("");
        request.twice = request.faults.is_empty();
        request.uninstall = has("--uninstall")
            .then(|| shell::join(["helm", "uninstall", &subject.release(), "--wait"]));
        if let Some(old) = subject.old.as_ref().filter(|_| has("--upgrade-from")) {
            subject.add_upgrade(request, old, values)?;
        }
        let can_be_tried = |name: &String| match flag_of(name) {
            Some("--mirror") => false,
            Some("--upgrade-from") => subject.old.is_some(),
            _ => true,
        };
        request.faults.retain(can_be_tried);
        request.also.retain(can_be_tried);
        let mut jobs =
            Vec::from_iter((request.twice || !request.faults.is_empty()).then_some(plain));

        let settings = subject.chart.mirror_settings(MIRROR);
        if has("--mirror") && !settings.is_empty() && subject.packages.is_ok() {
            let request = &mut mirrored.request;
            request.command.extend(settings.into_iter().flat_map(|it| ["--set".into(), it]));
            request.mirror = Some(MIRROR.parse().map_err(Error::msg)?);
            request.setting = setting("with a mirror");
            request.also.clear();
            request.faults.retain(|it| flag_of(it) == Some("--mirror"));
            if request.faults.is_empty() {
                let of_mirror = probes.iter().filter(|it| it.flag == Some("--mirror"));
                request.faults = of_mirror.map(|it| it.name.into()).collect();
            }
            mirrored.lists_images = false;
            jobs.push(mirrored);
        }
        Ok(jobs)
    }
}

impl Subject<'_> {
    fn release(&self) -> String {
        let plain =
            self.chart.name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        plain[..plain.len().min(LONGEST_RELEASE_NAME)].trim_matches('-').into()
    }

    fn install(&self, chart: &Path, values: Option<PathBuf>) -> Vec<String> {
        let mut words = Vec::from(["helm", "upgrade", "--install", "--wait"].map(String::from));
        // Helm reads this flag as a line of CSV.
        let quoted = |it: String| {
            if it.contains([',', '"']) { format!("\"{}\"", it.replace('"', "\"\"")) } else { it }
        };
        words.extend(
            values.into_iter().flat_map(|it| ["-f".into(), quoted(it.display().to_string())]),
        );
        words.extend([self.release(), chart.display().to_string()]);
        words
    }

    /// `here` is where the results are read.
    fn job(&self, mut request: Request, values: Option<&str>, tools: &Values, here: &Path) -> Job {
        request.command = self.install(&self.path, values.map(|it| self.path.join(it)));
        request.project = self.project.clone();
        request.tools = tools.clone();
        request.name = Some(self.name.clone());
        match &self.packages {
            Ok(packages) => {
                let placed = |(path, bytes): &(String, Arc<[u8]>)| {
                    (self.path.join(path).display().to_string(), bytes.clone())
                };
                request.files = packages.iter().map(placed).collect();
            }
            Err(obstacle) => request.obstacle = Some(obstacle.clone()),
        }
        let origin = path_between(here, &self.chart.dir).join(values.unwrap_or("Chart.yaml"));
        let mut job = Job::new(request, format!("{}:1", origin.display()));
        job.dir = path_between(here, self.project.root());
        job.id_ending = values.map(|it| it.replace(|c: char| c.is_whitespace() || c == '#', "-"));
        job.not_tested.clone_from(&self.not_tested);
        job
    }

    /// The old chart gets its own values file of that name, or else the likeliest.
    fn add_upgrade(
        &self,
        request: &mut Request,
        old: &OldChart,
        values: Option<&str>,
    ) -> Result<()> {
        let files = old.chart.values_files();
        let file = files.iter().find(|it| Some(it.as_str()) == values);
        let file = file.or(files.iter().find(|it| it.contains("default"))).or(files.first());
        let (package, values) = (format!("./{OLD}/chart.tgz"), format!("./{OLD}/values.yaml"));
        request.upgrade_from =
            Some(shell::join(self.install(package.as_ref(), file.map(|_| values.clone().into()))));
        request.files.push((package, old.package.clone()));
        if let Some(file) = file {
            request.files.push((values, std::fs::read(old.chart.dir.join(file))?.into()));
        }
        Ok(())
    }
}
