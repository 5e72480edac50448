//! Finds the packages that a chart's `charts` folder lacks, as `helm dependency build` would.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use shakedown_model::cluster::ClusterKind;
use shakedown_project::chart::{Chart, Ct, Dependency};
use shakedown_registry::{Recordings, package_with};

use crate::engine::script::excerpt;
use crate::{Harness, World, WorldSpec};

const DEEPEST: usize = 8;

/// Each by its path from the chart's folder.
pub(super) type Packages = Vec<(String, Arc<[u8]>)>;

pub(super) struct Resolver<'a> {
    pub harness: &'a Harness,
    pub ct: &'a Ct,
    pub recordings: Option<Arc<Recordings>>,
    /// By the arguments of the `helm pull` that fetched them.
    pub pulled: HashMap<Vec<String>, Arc<[u8]>>,
}

impl Resolver<'_> {
    /// `others` are the charts of its repository.
    pub async fn missing(
        &mut self,
        chart: &Chart,
        others: &[Chart],
        depth: usize,
    ) -> Result<Packages> {
        ensure!(
            depth < DEEPEST,
            "the dependencies of {} lead back to it; break the circle",
            chart.name
        );
        let mut packages = Packages::new();
        for dependency in chart.dependencies().iter().filter(|it| !chart.vendors(it)) {
            let (version, package) = match chart.source_of(dependency, others) {
                Some(source) => (
                    source.version.clone(),
                    Box::pin(self.whole(&source, others, depth + 1)).await?,
                ),
                None => (
                    dependency.version.clone().unwrap_or_default(),
                    self.pull(chart, dependency).await?,
                ),
            };
            let name = format!("{}-{version}", dependency.name)
                .replace(|c: char| !c.is_alphanumeric() && c != '.', "-");
            packages.push((format!("charts/{name}.tgz"), package));
        }
        Ok(packages)
    }

    /// `chart` as a package, with its dependencies.
    pub async fn whole(
        &mut self,
        chart: &Chart,
        others: &[Chart],
        depth: usize,
    ) -> Result<Arc<[u8]>> {
        let missing = self.missing(chart, others, depth).await?;
        Ok(package_with(&chart.dir, &missing)?.into())
    }

    async fn pull(&mut self, chart: &Chart, dependency: &Dependency) -> Result<Arc<[u8]>> {
        let (name, version) =
            (&dependency.name, chart.wanted_version(dependency).unwrap_or_default());
        let lack = format!(
            "{} depends on {name} {version}, which is neither in its `charts` folder nor beside it",
            chart.name
        );
        let Some(url) = dependency.repository.as_deref().and_then(|it| self.ct.url_of(it)) else {
            bail!(
                "{lack}. Run `helm dependency build` first, or list its repository under `chart-repos` in ct.yaml."
            );
        };
        ensure!(
            self.recordings.is_some(),
            "{lack}. Add --online to fetch it, or run `helm dependency build` first."
        );
        let mut args = vec![format!("--version={version}")];
        match url.starts_with("oci://") {
            true => args.push(format!("{}/{name}", url.trim_end_matches('/'))),
            false => args.extend([format!("--repo={url}"), "--".into(), name.clone()]),
        }
        if !self.pulled.contains_key(&args) {
            let package = self
                .run_helm(&args)
                .await
                .with_context(|| format!("{lack}, and cannot be fetched"))?;
            self.pulled.insert(args.clone(), package.into());
        }
        Ok(self.pulled[&args].clone())
    }

    async fn run_helm(&self, args: &[String]) -> Result<Vec<u8>> {
        let version = self.harness.toolbox().resolve("helm", None)?;
        let spec = WorldSpec { recordings: self.recordings.clone(), ..WorldSpec::default() };
        let world =
            World::start(self.harness, &spec.on(ClusterKind::None).tool("helm", &version)).await?;
        let output = world.command("helm").arg("pull").args(args).output().await?;
        let file = world.work_dir().read_dir()?.flatten().next().filter(|_| output.succeeded());
        let package = file.map(|it| std::fs::read(it.path())).transpose()?;
        let error = excerpt(&output.stderr, &world.redactor());
        world.stop(self.harness).await?;
        package.context(error)
    }
}
