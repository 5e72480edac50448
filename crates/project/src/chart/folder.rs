//! What a chart's folder says of the chart.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ignore::WalkBuilder;
use serde::Deserialize;
use serde_json::Value;
use shakedown_model::pattern::regex;
use shakedown_model::yaml;
use walkdir::WalkDir;

use crate::read_text;

const FILE: &str = "Chart.yaml";
/// The values with which charts let one registry stand in for all others.
const REGISTRY_VALUES: [&str; 7] = [
    "global.imageRegistry",
    "global.image.registry",
    "global.registry",
    "global.imageRegistryOverride",
    "global.systemDefaultRegistry",
    "global.cattle.systemDefaultRegistry",
    "global.hub",
];
/// Bitnami's charts refuse a mirror without this.
const MIRROR_CONSENT: &str = "global.security.allowInsecureImages";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Chart {
    /// Its real path.
    #[serde(skip)]
    pub dir: PathBuf,
    pub name: String,
    pub version: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    deprecated: Option<bool>,
    dependencies: Option<Vec<Dependency>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Dependency {
    pub name: String,
    /// A range.
    pub version: Option<String>,
    pub repository: Option<String>,
}

impl Chart {
    pub fn is_at(dir: &Path) -> bool {
        dir.join(FILE).is_file()
    }

    /// A Chart.yaml that cannot be read gives a chart with its folder's name: Helm says best what is wrong with it.
    pub fn read(dir: &Path) -> Result<Self> {
        let dir = dir.canonicalize().with_context(|| format!("cannot read {}", dir.display()))?;
        let mut chart: Self = document(&dir.join(FILE));
        if chart.name.is_empty() {
            chart.name = dir.file_name().unwrap_or_default().to_string_lossy().into();
        }
        // A chart of the first format lists them in a file of their own.
        chart.dependencies =
            chart.dependencies.or(document::<Self>(&dir.join("requirements.yaml")).dependencies);
        Ok(Self { dir, ..chart })
    }

    /// Those at and below `top`, but for subcharts, hidden folders and what git ignores.
    pub fn all_below(top: &Path) -> Result<Vec<Self>> {
        let top = top.canonicalize().with_context(|| format!("cannot read {}", top.display()))?;
        let mut walk = WalkBuilder::new(&top);
        walk.sort_by_file_name(Ord::cmp).follow_links(true);
        walk.filter_entry(|it| it.depth() == 0 || !it.path().parent().is_some_and(Self::is_at));
        walk.build()
            .flatten()
            .filter(|it| Self::is_at(it.path()))
            .map(|it| Self::read(it.path()))
            .collect()
    }

    pub fn is_library(&self) -> bool {
        self.kind.as_deref() == Some("library")
    }

    pub fn is_deprecated(&self) -> bool {
        self.deprecated == Some(true)
    }

    pub fn dependencies(&self) -> &[Dependency] {
        self.dependencies.as_deref().unwrap_or_default()
    }

    /// Whether its `charts` folder has `dependency`.
    pub fn vendors(&self, dependency: &Dependency) -> bool {
        let package = regex(&format!(r"^{}-v?(\d.*)\.tgz$", regex::escape(&dependency.name)));
        self.dir.join("charts").read_dir().into_iter().flatten().flatten().any(
            |entry| match package.captures(&entry.file_name().to_string_lossy()) {
                Some(found) => dependency.allows(&found[1]),
                None => {
                    Self::is_at(&entry.path())
                        && Self::read(&entry.path()).is_ok_and(|it| it.name == dependency.name)
                }
            },
        )
    }

    /// The folder that `dependency` names, or else the one of `others` that it would get once that is published.
    pub fn source_of(&self, dependency: &Dependency, others: &[Self]) -> Option<Self> {
        if let Some(path) = dependency.repository.as_ref().and_then(|it| it.strip_prefix("file://"))
        {
            return Self::read(&self.dir.join(path)).ok().filter(|it| Self::is_at(&it.dir));
        }
        let fits = |it: &&Self| {
            it.dir != self.dir && it.name == dependency.name && dependency.allows(&it.version)
        };
        others.iter().find(fits).cloned()
    }

    /// The version of `dependency` in its lock file, or else the range.
    pub fn wanted_version(&self, dependency: &Dependency) -> Option<String> {
        let locks =
            ["Chart.lock", "requirements.lock"].map(|it| document::<Self>(&self.dir.join(it)));
        let locked =
            locks.iter().flat_map(Self::dependencies).filter(|it| it.name == dependency.name);
        let mut versions = locked.filter_map(|it| it.version.clone());
        versions.find(|it| dependency.allows(it)).or(dependency.version.clone())
    }

    /// The names of its `ci/*-values.yaml`, from its folder.
    pub fn values_files(&self) -> Vec<String> {
        let entries = self.dir.join("ci").read_dir().into_iter().flatten().flatten();
        let names = entries.filter_map(|it| it.file_name().into_string().ok());
        let is_one = |it: &String| {
            !it.starts_with('.') && (it.ends_with("-values.yaml") || it.ends_with("-values.yml"))
        };
        let mut files = Vec::from_iter(names.filter(is_one).map(|it| format!("ci/{it}")));
        files.sort();
        files
    }

    /// What `--set` must be given to have every image come from `mirror`. Empty if it has no value for that.
    pub fn mirror_settings(&self, mirror: &str) -> Vec<String> {
        let values: Value = document(&self.dir.join("values.yaml"));
        let at = |key: &str| values.pointer(&format!("/{}", key.replace('.', "/")));
        let keys = REGISTRY_VALUES
            .into_iter()
            .filter(|key| at(key).is_some_and(|it| it.is_string() || it.is_null()));
        let mut settings = Vec::from_iter(keys.map(|key| format!("{key}={mirror}")));
        if !settings.is_empty() && at(MIRROR_CONSENT).is_some() {
            settings.push(format!("{MIRROR_CONSENT}=true"));
        }
        settings
    }

    /// Whether `helm test` would run something.
    pub fn has_tests(&self) -> bool {
        let hook = regex(r#"helm\.sh/hook["']?: *["']?test"#);
        let mut files = WalkDir::new(self.dir.join("templates")).into_iter().flatten();
        files.any(|it| read_text(it.path()).is_some_and(|text| hook.is_match(&text)))
    }
}

impl Dependency {
    fn allows(&self, version: &str) -> bool {
        let Some(range) = self.version.as_ref().filter(|it| *it != version) else { return true };
        let range = nodejs_semver::Range::parse(range.replace(',', " "));
        range.is_ok_and(|range| version.parse().is_ok_and(|it| range.satisfies(&it)))
    }
}

fn document<T: serde::de::DeserializeOwned + Default>(file: &Path) -> T {
    read_text(file).and_then(|text| yaml::read_as_go_does(&text).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("1.42.*", "1.42.3", true)]
    #[case("2.x.x", "2.31.4", true)]
    #[case("1.2.3", "1.2.4", false)]
    #[case(">=1.0.0, <2.0.0", "2.0.0", false)]
    #[case("~1.2 || ^3", "v3.1.0", true)]
    #[case(">=0.0.0-0", "0.1.0", true)]
    fn a_range_reads_as_in_helm(#[case] range: &str, #[case] version: &str, #[case] fits: bool) {
        let dependency = Dependency { version: Some(range.into()), ..Dependency::default() };
        assert_eq!(dependency.allows(version), fits);
    }
}
