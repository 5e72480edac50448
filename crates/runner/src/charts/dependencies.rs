//! Has `helm dependency build` fill the `charts` directory of a chart's copy.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use serde_json::json;
use shakedown_model::registry::RegistrySpec;
use shakedown_model::scalar::Values;
use shakedown_process::write_atomically;
use shakedown_project::chart::{Chart, Ct, Dependency, Vendored};

use super::helm::{self, Files, Helm};
use crate::{Harness, WorldSpec};

const IGNORE_FILE: &str = ".helmignore";

pub(super) struct Builder<'a> {
    pub harness: &'a Harness,
    pub ct: &'a Ct,
    pub tools: &'a Values,
    /// What the gateway serves, and where it finds the rest.
    pub gateway: WorldSpec,
}

impl Builder<'_> {
    /// The files to lay over the chart's directory, so that it has the dependencies that Helm built.
    pub async fn build(&self, chart: &Chart) -> Result<Files> {
        let is_complete = |dependency: &Dependency| {
            chart.source_of(dependency).is_none() && chart.vendored(dependency) == Vendored::Yes
        };
        if self.ct.skip_helm_dependencies
            || chart.dependencies().iter().all(is_complete) && local_charts(chart).is_empty()
        {
            return Ok(Files::new());
        }
        for dependency in chart.dependencies() {
            if chart.vendored(dependency) == Vendored::No {
                self.ensure_reachable(chart, dependency)?;
            }
        }
        let helm = Helm::start(self.harness, self.tools, self.gateway.clone()).await?;
        let built = self.build_copy(&helm, chart, &mut HashSet::new()).await;
        let files = built.and_then(|()| overlay(&chart.dir, &helm.copy_of(&chart.dir)));
        helm.stop(self.harness).await?;
        files
    }

    /// Helm does not recurse, so this builds the charts that go into `chart` first.
    async fn build_copy(
        &self,
        helm: &Helm,
        chart: &Chart,
        seen: &mut HashSet<PathBuf>,
    ) -> Result<()> {
        if !seen.insert(chart.dir.clone()) {
            return Ok(());
        }
        let copy = helm.copy_of(&chart.dir);
        helm::copy(&chart.dir, &copy)?;
        for (path, inner) in local_charts(chart) {
            Box::pin(self.build_copy(helm, &inner, seen)).await?;
            // The path is a link, so the built chart must appear in both places.
            if path != inner.dir {
                let target = helm.copy_of(&path);
                if target.exists() {
                    fs::remove_dir_all(&target)?;
                }
                helm::copy(&helm.copy_of(&inner.dir), &target)?;
            }
        }

        let missing = missing(helm, chart).await?;
        for dependency in &missing {
            self.ensure_reachable(chart, dependency)?;
        }
        let (local, vendored): (Vec<_>, Vec<_>) = (chart.dependencies().iter())
            .partition(|dependency| chart.source_of(dependency).is_some());
        let built = if missing.is_empty() && local.is_empty() {
            Ok(())
        } else if missing.is_empty()
            && vendored.iter().any(|other| other.remote_repository().is_some())
        {
            build_local(helm, chart, &local).await
        } else {
            self.build_all(helm, chart).await
        };
        built.map_err(|error| {
            let is_download = missing.iter().any(|missing| missing.remote_repository().is_some());
            let next = if is_download && self.gateway.recordings.is_none() {
                "Add --online to fetch them, or run `helm dependency build` first."
            } else {
                "Run `helm dependency update` on the chart, and fix what it reports."
            };
            anyhow!("the dependencies of {} cannot be built: {error:#}\n{next}", chart.name)
        })
    }

    async fn build_all(&self, helm: &Helm, chart: &Chart) -> Result<()> {
        // With a lock file, Helm uses only repositories that have been added.
        let repositories: BTreeSet<_> =
            chart.dependencies().iter().filter_map(Dependency::remote_repository).collect();
        for (index, repository) in repositories.into_iter().enumerate() {
            let unnamed = format!("{}-{index}", chart.name);
            let (name, url) = self.ct.repository(repository).unwrap_or((&unnamed, repository));
            if url.starts_with("http") {
                let mut args = self.ct.repository_args(name);
                args.extend(["--force-update", "--", name, url]);
                helm.run(&["repo", "add"], &args).await?;
            }
        }
        let mut args = self.ct.dependency_args();
        args.extend(["--skip-refresh".into(), helm.copy_of(&chart.dir).display().to_string()]);
        helm.run(&["dependency", "build"], &args).await?;
        Ok(())
    }

    /// Fails without starting Helm if `dependency` has to be downloaded and cannot be.
    fn ensure_reachable(&self, chart: &Chart, dependency: &Dependency) -> Result<()> {
        let Some(repository) = dependency.remote_repository() else { return Ok(()) };
        let WorldSpec { recordings, registry, .. } = &self.gateway;
        let next = if !repository.contains("://") && self.ct.repository(repository).is_none() {
            "List its repository under `chart-repos` in ct.yaml"
        } else if recordings.is_none() && *registry == RegistrySpec::default() {
            "Add --online to fetch it, serve it with --helm-repo or --chart"
        } else {
            return Ok(());
        };
        bail!(
            "{} depends on {} {}, which is not in its `charts` directory. {next}, or run `helm dependency build` first.",
            chart.name,
            dependency.name,
            dependency.version.as_deref().unwrap_or_default()
        )
    }
}

/// The `file://` dependencies that exist, and the subcharts that have such dependencies. Each comes with the path by which Helm finds it.
fn local_charts(chart: &Chart) -> Vec<(PathBuf, Chart)> {
    fn sources(chart: &Chart) -> impl Iterator<Item = (PathBuf, Chart)> {
        let paths =
            chart.dependencies().iter().filter_map(|dependency| chart.source_of(dependency));
        let paths = paths.filter(|path| Chart::is_at(path));
        paths.filter_map(|path| Chart::read(&path).ok().map(|source| (path, source)))
    }
    let subcharts = Chart::children_of(&chart.dir.join("charts"));
    sources(chart).chain(subcharts.filter(|(_, sub)| sources(sub).next().is_some())).collect()
}

/// The dependencies that are neither `file://` nor vendored in a version that fits.
async fn missing<'a>(helm: &Helm, chart: &'a Chart) -> Result<Vec<&'a Dependency>> {
    let mut missing = Vec::new();
    let mut table = None;
    for (row, dependency) in chart.dependencies().iter().enumerate() {
        if chart.source_of(dependency).is_some() {
            continue;
        }
        let vendored = chart.vendored(dependency);
        if vendored == Vendored::Maybe && table.is_none() {
            table = Some(helm.run(&["dependency", "list"], &[helm.copy_of(&chart.dir)]).await?);
        }
        let line = table.as_ref().and_then(|table| table.lines().nth(row + 1));
        let status = line.and_then(|line| line.split_whitespace().last());
        match (vendored, status) {
            (Vendored::Yes, _) | (Vendored::Maybe, Some("ok" | "unpacked")) => {}
            _ => missing.push(dependency),
        }
    }
    Ok(missing)
}

/// Builds only the `local` dependencies, in a stub chart, since Helm would download the vendored ones again.
async fn build_local(helm: &Helm, chart: &Chart, local: &[&Dependency]) -> Result<()> {
    let copy = Chart::read(&helm.copy_of(&chart.dir))?;
    let mut dependencies = Vec::new();
    for &dependency in local {
        for (stale, _) in copy.packages_of(dependency) {
            fs::remove_file(stale)?;
        }
        let source = chart.source_of(dependency).map(|source| helm.copy_of(&source));
        let repository = source.map(|source| format!("file://{}", source.display()));
        // Helm refuses a name twice, and the stub has no aliases to tell them apart.
        dependencies.retain(|other: &Dependency| other.name != dependency.name);
        dependencies.push(Dependency { repository, ..dependency.clone() });
    }
    let stub = tempfile::tempdir_in(helm.scratch(""))?;
    let metadata = json!({"apiVersion": "v2", "name": "stub", "version": "1.0.0", "dependencies": dependencies});
    write_atomically(&stub.path().join("Chart.yaml"), metadata.to_string())?;
    helm.run(&["dependency", "build"], &[stub.path()]).await?;
    helm::copy(&stub.path().join("charts"), &copy.dir.join("charts"))
}

/// The packages that differ in `built`, and a `.helmignore` that hides those that Helm has deleted.
fn overlay(original: &Path, built: &Path) -> Result<Files> {
    let is_package = |file: &String| file.starts_with("charts/") && file.ends_with(".tgz");
    let mut files = Files::new();
    for file in helm::files_in(built)?.into_iter().filter(is_package) {
        let (file, bytes) = helm::read(built, file)?;
        if !fs::read(original.join(&file)).is_ok_and(|old| *old == *bytes) {
            files.push((file, bytes));
        }
    }
    let packages = helm::files_in(original)?.into_iter().filter(is_package);
    let deleted: Vec<_> = packages.filter(|file| !built.join(file).exists()).collect();
    if !deleted.is_empty() {
        let mut rules = fs::read(original.join(IGNORE_FILE)).unwrap_or_default();
        rules.extend(format!("\n{}\n", deleted.join("\n")).bytes());
        files.push((IGNORE_FILE.into(), rules.into()));
    }
    Ok(files)
}
