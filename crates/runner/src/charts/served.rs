//! Has Helm package and index the charts of `--chart` and `--helm-repo`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use shakedown_model::registry::{FileSpec, RegistrySpec};
use shakedown_model::scalar::Values;
use shakedown_model::yaml;
use shakedown_process::Lease;
use shakedown_project::chart::Chart;
use tempfile::TempDir;

use super::helm::{self, Helm};
use crate::{Harness, WorldSpec};

/// Replaces the charts in `registry` with Helm's packages and indexes, which last as long as the returned directory.
pub async fn package_served_charts(
    harness: &Harness,
    tools: &Values,
    registry: &mut RegistrySpec,
) -> Result<Option<TempDir>> {
    let has_directory = registry.charts.iter().any(|chart| Path::new(&chart.from).is_dir());
    if !has_directory && registry.helm_repos.is_empty() {
        return Ok(None);
    }
    let output = Lease::current()?.scratch("charts")?;
    let helm = Helm::start(harness, tools, WorldSpec::default().share(output.path())).await?;
    let packaged = package_all(&helm, registry, output.path()).await;
    helm.stop(harness).await?;
    packaged.map(|()| Some(output))
}

async fn package_all(helm: &Helm, registry: &mut RegistrySpec, output: &Path) -> Result<()> {
    for (index, chart) in registry.charts.iter_mut().enumerate() {
        let package = package(helm, &chart.from, &output.join(format!("chart-{index}"))).await?;
        chart.from = package.display().to_string();
    }
    let mut repositories = IndexMap::<_, Vec<_>>::new();
    for chart in std::mem::take(&mut registry.helm_repos) {
        let url = format!("{}/", chart.url.trim_end_matches('/'));
        repositories.entry(url).or_default().push(chart.from);
    }
    for (index, (url, sources)) in repositories.into_iter().enumerate() {
        let dir = output.join(format!("repository-{index}"));
        let mut packages = BTreeSet::new();
        for source in sources {
            ensure!(
                packages.insert(package(helm, &source, &dir).await?),
                "`{url}` is given the chart in {source} twice; remove one"
            );
        }
        helm.run(&["repo", "index"], &[&dir]).await?;
        let from = Some(dir.display().to_string());
        registry.files.push(FileSpec { url, from, ..FileSpec::default() });
    }
    Ok(())
}

/// Writes the package of a chart's directory or archive to `dir`, under the name that Helm gives it.
async fn package(helm: &Helm, source: &str, dir: &Path) -> Result<PathBuf> {
    let package = async {
        fs::create_dir_all(dir)?;
        let scratch = tempfile::tempdir_in(helm.scratch(""))?;
        let copy = scratch.path().join("chart");
        if Path::new(source).is_dir() {
            helm::copy(source.as_ref(), &copy)?;
        } else {
            fs::copy(source, &copy)?;
        }
        // `helm repo index` would skip an invalid archive in silence.
        let metadata = helm.run(&["show", "chart"], &[&copy]).await?;
        let chart: Chart = yaml::read_like_helm(&metadata)?;
        let package = dir.join(format!("{}-{}.tgz", chart.name, chart.version).replace('/', "-"));
        if copy.is_dir() {
            helm.run(&["package"], &[&copy, Path::new("--destination"), dir]).await?;
        } else {
            fs::copy(&copy, &package)?;
        }
        anyhow::Ok(package)
    };
    package.await.with_context(|| format!("cannot serve the chart `{source}`"))
}
