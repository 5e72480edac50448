//! The configuration of chart-testing, `ct.yaml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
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
/// chart-testing's default for `chart-dirs`.
const DEFAULT_DIR: &str = "charts";

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Ct {
    #[serde(skip)]
    pub file: Option<PathBuf>,
    chart_dirs: Option<OneOrMany>,
    charts: Option<OneOrMany>,
    excluded_charts: Option<OneOrMany>,
    exclude_deprecated: bool,
    /// Each entry is `NAME=URL`.
    chart_repos: Option<OneOrMany>,
    /// Each entry is `NAME=ARGUMENTS`.
    helm_repo_extra_args: Option<OneOrMany>,
    helm_dependency_extra_args: Option<OneOrMany>,
    helm_extra_args: Option<OneOrMany>,
    helm_extra_set_args: Option<OneOrMany>,
    namespace: Option<String>,
    release_name: Option<String>,
    pub upgrade: Option<bool>,
    pub skip_missing_values: bool,
    pub skip_helm_dependencies: bool,
    #[serde(flatten)]
    unused: BTreeMap<String, IgnoredAny>,
}

impl Ct {
    /// Reads `file`, or else the first of the usual files in the current directory.
    pub fn read(file: Option<&Path>) -> Result<Self> {
        let usual = USUAL_FILES.iter().map(Path::new).find(|file| file.is_file());
        let Some(file) = file.or(usual) else { return Ok(Self::default()) };
        let text =
            read_text(file).with_context(|| format!("cannot read {} as text", file.display()))?;
        let ct: Option<Self> = yaml::read_like_helm(&text).with_context(|| {
            format!("cannot read {}; fix it, or name another with --ct", file.display())
        })?;
        Ok(Self { file: Some(file.into()), ..ct.unwrap_or_default() })
    }

    /// The directories that hold the charts. Empty if there is no file to say so.
    pub fn directories(&self) -> Vec<PathBuf> {
        for list in [&self.charts, &self.chart_dirs] {
            if items(list).next().is_some() {
                return items(list).map(Into::into).collect();
            }
        }
        let has_default = Path::new(DEFAULT_DIR).is_dir() && !Chart::is_at(".".as_ref());
        if self.file.is_some() && has_default { vec![DEFAULT_DIR.into()] } else { Vec::new() }
    }

    pub fn excludes(&self, chart: &Chart) -> bool {
        items(&self.excluded_charts).any(|name| chart.dir.ends_with(name))
            || self.exclude_deprecated && chart.is_deprecated()
    }

    /// The name and the URL of the entry of `chart-repos` that a dependency's `repository` refers to.
    pub fn repository(&self, repository: &str) -> Option<(&str, &str)> {
        let alias = repository.strip_prefix('@').or(repository.strip_prefix("alias:"));
        pairs(&self.chart_repos).find(|(name, url)| {
            alias == Some(name) || url.trim_end_matches('/') == repository.trim_end_matches('/')
        })
    }

    /// More arguments for `helm repo add NAME`.
    pub fn repository_args(&self, name: &str) -> Vec<&str> {
        let entries = pairs(&self.helm_repo_extra_args).filter(|(other, _)| *other == name);
        entries.flat_map(|(_, args)| args.split_whitespace()).collect()
    }

    /// More arguments for `helm dependency build`.
    pub fn dependency_args(&self) -> Vec<String> {
        words(&self.helm_dependency_extra_args)
    }

    /// More arguments for installing, upgrading and uninstalling.
    pub fn helm_args(&self) -> Vec<String> {
        words(&self.helm_extra_args)
    }

    /// More arguments for installing and upgrading.
    pub fn set_args(&self) -> Vec<String> {
        words(&self.helm_extra_set_args)
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|namespace| !namespace.is_empty())
    }

    pub fn release_name(&self) -> Option<&str> {
        self.release_name.as_deref().filter(|name| !name.is_empty())
    }

    /// The keys of the file that have no effect here.
    pub fn unused_keys(&self) -> impl Iterator<Item = &str> {
        self.unused.keys().map(String::as_str)
    }
}

fn items(list: &Option<OneOrMany>) -> impl Iterator<Item = &str> {
    let items = list.iter().flat_map(|list| &list.0).flat_map(|item| item.split(','));
    items.map(str::trim).filter(|item| !item.is_empty())
}

fn pairs(list: &Option<OneOrMany>) -> impl Iterator<Item = (&str, &str)> {
    items(list).filter_map(|item| item.split_once('='))
}

/// chart-testing splits arguments at white space, and knows no quotes.
fn words(list: &Option<OneOrMany>) -> Vec<String> {
    let lines = list.iter().flat_map(|list| &list.0);
    lines.flat_map(|line| line.split_whitespace()).map(String::from).collect()
}
