//! Finds charts, and reads their metadata.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ignore::WalkBuilder;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shakedown_model::pattern::regex;
use shakedown_model::yaml;
use walkdir::WalkDir;

use crate::paths::normalize;
use crate::{git, read_text};

pub(super) const METADATA: &str = "Chart.yaml";
pub(super) const LOCK_FILES: [&str; 2] = ["Chart.lock", "requirements.lock"];
/// The values with which charts override the registry of every image.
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
    /// The real path of the chart's directory.
    #[serde(skip)]
    pub dir: PathBuf,
    pub name: String,
    pub version: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    deprecated: Option<bool>,
    dependencies: Option<Vec<Dependency>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Dependency {
    pub name: String,
    /// A version or a range.
    pub version: Option<String>,
    pub repository: Option<String>,
    /// The key of its values, if that is not its name.
    #[serde(skip_serializing)]
    pub alias: Option<String>,
    /// The values that turn it on, with commas between them.
    #[serde(skip_serializing)]
    pub condition: Option<String>,
}

/// Whether a chart's `charts` directory has a dependency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendored {
    Yes,
    No,
    /// It has some version, and only Helm can tell whether that satisfies the range.
    Maybe,
}

impl Chart {
    pub fn is_at(dir: &Path) -> bool {
        dir.join(METADATA).is_file()
    }

    /// If Chart.yaml is invalid, the chart is named after its directory, and Helm reports the error later.
    pub fn read(dir: &Path) -> Result<Self> {
        let dir = dir.canonicalize().with_context(|| format!("cannot read {}", dir.display()))?;
        let mut chart = metadata(&dir.join(METADATA));
        if chart.name.is_empty() {
            chart.name = dir.file_name().unwrap_or_default().to_string_lossy().into();
        }
        // A chart with `apiVersion: v1` lists its dependencies in a separate file.
        chart.dependencies =
            chart.dependencies.or_else(|| metadata(&dir.join("requirements.yaml")).dependencies);
        Ok(Self { dir, ..chart })
    }

    /// The charts at and below `top`, without subcharts and hidden directories.
    ///
    /// A chart that git ignores counts only if it is tracked, or is a direct child of `top`.
    pub fn all_below(top: &Path) -> Result<Vec<Self>> {
        let top = top.canonicalize().with_context(|| format!("cannot read {}", top.display()))?;
        if Self::is_at(&top) {
            return Ok(vec![Self::read(&top)?]);
        }
        let mut walk = WalkBuilder::new(&top);
        walk.follow_links(true);
        walk.filter_entry(|entry| !entry.path().parent().is_some_and(Self::is_at));
        let mut dirs: BTreeSet<_> = walk.build().flatten().map(|entry| entry.into_path()).collect();
        dirs.extend(children(&top));
        let tracked = git::tracked(&top, &format!("*/{METADATA}"));
        dirs.extend(tracked.iter().filter_map(|file| Some(file.parent()?.into())));
        let is_excluded = |dir: &Path| {
            dir.ancestors().take_while(|ancestor| *ancestor != top).any(|ancestor| {
                ancestor.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
                    || ancestor.parent().is_some_and(Self::is_at)
            })
        };
        let charts = dirs.iter().filter(|dir| Self::is_at(dir) && !is_excluded(dir));
        charts.map(|dir| Self::read(dir)).collect()
    }

    /// The charts that are direct children of `dir`, each with its path there, which may be a link.
    pub fn children_of(dir: &Path) -> impl Iterator<Item = (PathBuf, Self)> + use<> {
        let dirs = children(dir).filter(|dir| Self::is_at(dir));
        dirs.filter_map(|dir| Self::read(&dir).ok().map(|chart| (dir, chart)))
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

    /// The directory that a `file://` dependency names, unless that is one of the chart's own subcharts.
    pub fn source_of(&self, dependency: &Dependency) -> Option<PathBuf> {
        let path = dependency.repository.as_ref()?.strip_prefix("file://")?;
        let source = normalize(&self.dir.join(path));
        (source.parent() != Some(&self.dir.join("charts"))).then_some(source)
    }

    /// The packages of `dependency` in the `charts` directory, each with its version.
    pub fn packages_of(&self, dependency: &Dependency) -> Vec<(PathBuf, String)> {
        let name = regex(&format!(r"^{}-(v?\d+(?:\..*)?)\.tgz$", regex::escape(&dependency.name)));
        let package = |path: PathBuf| {
            let version = name.captures(path.file_name()?.to_str()?)?[1].to_owned();
            Some((path, version))
        };
        children(&self.dir.join("charts")).filter_map(package).collect()
    }

    pub fn vendored(&self, dependency: &Dependency) -> Vendored {
        let subcharts = Self::children_of(&self.dir.join("charts")).map(|(_, chart)| chart);
        let versions: Vec<_> = (subcharts.filter(|chart| chart.name == dependency.name))
            .map(|chart| chart.version)
            .chain(self.packages_of(dependency).into_iter().map(|(_, version)| version))
            .collect();
        let has = |wanted: &Dependency| {
            let wanted = wanted.version.as_deref().unwrap_or_default().trim_start_matches('v');
            let is_wanted = |version: &String| version.trim_start_matches('v') == wanted;
            wanted.is_empty() || versions.iter().any(is_wanted)
        };
        let locks = LOCK_FILES.map(|name| metadata(&self.dir.join(name)));
        // Helm locks a dependency that has no repository to its range, and not to a version.
        let mut locked = locks.iter().flat_map(Self::dependencies).filter(|locked| {
            locked.name == dependency.name && locked.remote_repository().is_some()
        });
        if versions.is_empty() || !locked.all(has) {
            Vendored::No
        } else if has(dependency) {
            Vendored::Yes
        } else {
            Vendored::Maybe
        }
    }

    /// The chart's `ci/*-values.yaml`, relative to its directory.
    pub fn values_files(&self) -> Vec<String> {
        let is_values_file = |name: &&str| {
            !name.starts_with('.')
                && (name.ends_with("-values.yaml") || name.ends_with("-values.yml"))
        };
        let relative = |path: PathBuf| {
            Some(format!("ci/{}", path.file_name()?.to_str().filter(is_values_file)?))
        };
        children(&self.dir.join("ci")).filter_map(relative).collect()
    }

    /// The `--set` values that make every image come from `mirror`. Empty if the chart has none.
    pub fn mirror_settings(&self, mirror: &str) -> Result<Vec<String>> {
        let Ok(bytes) = std::fs::read(self.dir.join("values.yaml")) else { return Ok(Vec::new()) };
        let values: Value = yaml::read_like_helm(&encoding_rs::UTF_8.decode(&bytes).0)?;
        let value = |key: &str| values.pointer(&format!("/{}", key.replace('.', "/")));
        let keys = REGISTRY_VALUES
            .into_iter()
            .filter(|key| value(key).is_some_and(|value| value.is_string() || value.is_null()));
        let mut settings: Vec<_> = keys.map(|key| format!("{key}={mirror}")).collect();
        if !settings.is_empty() && value(MIRROR_CONSENT).is_some() {
            settings.push(format!("{MIRROR_CONSENT}=true"));
        }
        Ok(settings)
    }

    /// Whether `helm test` would run something.
    pub fn has_tests(&self) -> bool {
        let hook = regex(r#"helm\.sh/hook["']?:[ "'\w,-]*\btest"#);
        let mut files = WalkDir::new(self.dir.join("templates")).into_iter().flatten();
        files.any(|file| read_text(file.path()).is_some_and(|text| hook.is_match(&text)))
    }
}

impl Dependency {
    /// The URL or the alias of its repository, if it has to be downloaded.
    pub fn remote_repository(&self) -> Option<&str> {
        self.repository.as_deref().filter(|url| !url.is_empty() && !url.starts_with("file://"))
    }
}

/// The entries of `dir`, sorted.
fn children(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = dir.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect::<BTreeSet<_>>().into_iter()
}

fn metadata(file: &Path) -> Chart {
    read_text(file).and_then(|text| yaml::read_like_helm(&text).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn chart_with(files: &[(&str, &str)]) -> (tempfile::TempDir, Chart) {
        let dir = tempfile::tempdir().unwrap();
        for (path, text) in files {
            shakedown_process::write_atomically(&dir.path().join(path), text).unwrap();
        }
        let chart = Chart::read(dir.path()).unwrap();
        (dir, chart)
    }

    #[rstest]
    #[case::exact("1.2.0", "", "charts/db-1.2.0.tgz", Vendored::Yes)]
    #[case::unpacked("1.2.0", "", "charts/any/Chart.yaml", Vendored::Yes)]
    #[case::range("1.x", "1.2.0", "charts/db-1.2.0.tgz", Vendored::Maybe)]
    #[case::not_the_locked_version("1.x", "1.3.0", "charts/db-1.2.0.tgz", Vendored::No)]
    #[case::another_chart("1.2.0", "", "charts/db-2fa-1.2.0.tgz", Vendored::No)]
    fn vendored(
        #[case] wanted: &str,
        #[case] locked: &str,
        #[case] file: &str,
        #[case] expected: Vendored,
    ) {
        let list = |version| {
            format!("dependencies: [{{name: db, version: '{version}', repository: 'oci://a'}}]")
        };
        let (_dir, chart) = chart_with(&[
            (METADATA, &list(wanted)),
            ("Chart.lock", &list(locked)),
            (file, "{name: db, version: 1.2.0}"),
        ]);
        assert_eq!(chart.vendored(&chart.dependencies()[0]), expected);
    }

    #[rstest]
    #[case::many_aliases((0..150).map(|n| format!("s{n}: *base\n")).collect())]
    #[case::large(format!("text: {}", "x".repeat(2 << 20)))]
    #[case::deep(format!("deep: {}1{}", "{a: ".repeat(70), "}".repeat(70)))]
    #[case::tag_like_a_number("tag: 12e4567".into())]
    fn the_mirror_value_is_found_in_any_file_that_helm_reads(#[case] rest: String) {
        let values = format!("global: {{imageRegistry: ''}}\nbase: &base {{cpu: 1}}\n{rest}");
        let (_dir, chart) = chart_with(&[("values.yaml", &values)]);
        assert_eq!(chart.mirror_settings("m").unwrap(), ["global.imageRegistry=m"]);
    }

    #[rstest]
    #[case("helm.sh/hook: test", true)]
    #[case(r#""helm.sh/hook": "post-install, test""#, true)]
    #[case("helm.sh/hook: post-install # not a test", false)]
    fn test_hooks_are_found(#[case] annotation: &str, #[case] expected: bool) {
        let (_dir, chart) = chart_with(&[("templates/a.yaml", annotation)]);
        assert_eq!(chart.has_tests(), expected);
    }
}
