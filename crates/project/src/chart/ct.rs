//! The settings that a repository has for chart-testing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use shakedown_model::scalar::OneOrMany;
use shakedown_model::yaml;

use super::Chart;
use crate::read_text;

const USUAL_FILES: [&str; 7] = [
    "ct.yaml",
    "ct.yml",
    ".ct.yaml",
    ".ct/ct.yaml",
    ".github/ct.yaml",
    ".github/linters/ct.yaml",
    ".github/configs/ct-install.yaml",
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Ct {
    chart_dirs: Option<OneOrMany>,
    charts: Option<OneOrMany>,
    excluded_charts: Option<OneOrMany>,
    /// Each reads `NAME=URL`.
    chart_repos: Option<OneOrMany>,
    exclude_deprecated: bool,
}

fn each(list: &Option<OneOrMany>) -> impl Iterator<Item = &str> {
    list.iter().flat_map(|it| &it.0).flat_map(|it| it.split(',')).map(str::trim)
}

impl Ct {
    /// Those in `file`, or else in one of the usual files of the current folder.
    pub fn read(file: Option<&Path>) -> Result<Self> {
        let usual = USUAL_FILES.iter().map(Path::new).find(|it| it.is_file());
        let Some(file) = file.or(usual) else { return Ok(Self::default()) };
        let text =
            read_text(file).with_context(|| format!("cannot read {} as text", file.display()))?;
        let read: Result<Option<Self>, _> = yaml::read_as_go_does(&text);
        Ok(read
            .with_context(|| {
                format!("cannot read {}; mend it, or name another with --ct", file.display())
            })?
            .unwrap_or_default())
    }

    /// Where its charts are. Empty if it does not say.
    pub fn folders(&self) -> Vec<PathBuf> {
        let list =
            if each(&self.charts).next().is_some() { &self.charts } else { &self.chart_dirs };
        each(list).map(Into::into).collect()
    }

    pub fn excludes(&self, chart: &Chart) -> bool {
        each(&self.excluded_charts).any(|it| chart.dir.ends_with(it))
            || self.exclude_deprecated && chart.is_deprecated()
    }

    /// The URL that a dependency's `repository` stands for.
    pub fn url_of<'a>(&'a self, repository: &'a str) -> Option<&'a str> {
        let Some(name) = repository.strip_prefix('@').or(repository.strip_prefix("alias:")) else {
            return Some(repository).filter(|it| it.contains("://") && !it.starts_with("file://"));
        };
        each(&self.chart_repos).find_map(|it| it.strip_prefix(name)?.strip_prefix('='))
    }
}
