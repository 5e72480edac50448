//! Finds the template that an object came from, in the record that Helm keeps of a release.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use shakedown_model::journal::ApiRequest;
use shakedown_model::pattern::regex;
use shakedown_model::views::{AnyObject, view, views};
use shakedown_model::yaml;
use walkdir::WalkDir;

use super::Chart;
use crate::read_text;
use crate::script::path_between;

/// The keys whose values name something else.
const REFERENCE: &str = r"\b(?:key|\w*[pP]ort|\w+Name)";

views! {
    struct Release { manifest: String, hooks: Vec<Hook> }
    struct Hook { path: String, manifest: String }
}

/// Each rendered object, with the path of its template, which starts with the chart's name.
pub struct Templates(Vec<(String, AnyObject)>);

impl Templates {
    /// Reads the templates of the release records that `requests` created.
    pub fn of<'a>(requests: impl Iterator<Item = &'a ApiRequest>) -> Self {
        let records = requests
            .filter(|request| request.created() && request.name.starts_with("sh.helm.release.v1."));
        let releases = records.flat_map(|request| &request.detail.secrets).filter_map(|packed| {
            let packed = BASE64_STANDARD.decode(packed).ok()?;
            let unpacked = std::io::BufReader::new(flate2::read::GzDecoder::new(&*packed));
            Some(view::<Release>(&serde_json::from_reader(unpacked).ok()?))
        });
        let mut found = Vec::new();
        let mut add = |path: &str, text: &str| {
            found.extend(yaml::read_like_helm(text).map(|object| (path.to_owned(), view(&object))));
        };
        for release in releases {
            let parts = release.manifest.split("---\n# Source: ");
            for (path, text) in parts.filter_map(|part| part.split_once('\n')) {
                add(path, text);
            }
            for hook in &release.hooks {
                add(&hook.path, &hook.manifest);
            }
        }
        Self(found)
    }

    /// `FILE:LINE` relative to `root` if the chart is a directory there, and otherwise the path within the chart.
    ///
    /// The line is the one that has `detail` as a value, or else the container's, or else the object's `kind`.
    pub fn place(
        &self,
        root: &Path,
        write: &ApiRequest,
        container: &str,
        detail: &str,
    ) -> Option<String> {
        let index = self.0.iter().position(|(_, object)| {
            let kind = object.kind.as_deref().unwrap_or("?").to_lowercase();
            let plurals = [
                format!("{kind}s"),
                format!("{kind}es"),
                format!("{}ies", kind.trim_end_matches('y')),
                kind,
            ];
            object.metadata.name == write.name && plurals.contains(&write.resource)
        })?;
        let (path, object) = &self.0[index];
        let args = write.detail.sender.iter().flat_map(|sender| &sender.args);
        let Some(file) = TemplateFiles::new(root, args).find(path) else {
            return Some(path.clone());
        };
        let text = read_text(&root.join(&file)).unwrap_or_default();

        // A template may have several objects of one kind, and Helm keeps their order.
        let kinds = lines_with(&text, "^kind", object.kind.as_ref()?);
        let is_alike =
            |other: &&(String, AnyObject)| other.0 == *path && other.1.kind == object.kind;
        let earlier = self.0[..index].iter().filter(is_alike).count();
        let start = kinds.get(earlier).or(kinds.first()).copied().unwrap_or(1);
        let detail = detail.rsplit('/').next().unwrap_or_default();
        let candidates =
            [(REFERENCE, detail), ("name", detail), ("- name", container), (REFERENCE, container)];
        let named = candidates.into_iter().filter(|(_, value)| !value.is_empty());
        let mut lines = named.flat_map(|(key, value)| lines_with(&text, key, value));
        Some(format!("{}:{}", file.display(), lines.find(|line| *line > start).unwrap_or(start)))
    }
}

/// The numbers of the lines on which a key that matches the pattern `key` has `value`.
fn lines_with(text: &str, key: &str, value: &str) -> Vec<usize> {
    let pattern = regex(&format!(r#"{key}: ["']?{}["']?\s*(?:$|[,}}#])"#, regex::escape(value)));
    text.lines()
        .zip(1..)
        .filter(|(line, _)| pattern.is_match(line))
        .map(|(_, number)| number)
        .collect()
}

/// The template files of the charts that a command names.
pub struct TemplateFiles<'a> {
    root: &'a Path,
    charts: Vec<Chart>,
}

impl<'a> TemplateFiles<'a> {
    /// Those of `paths` that lead from `root` to a chart count, and the rest are ignored.
    pub fn new(root: &'a Path, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let dirs = paths.into_iter().map(|path| root.join(path)).filter(|dir| Chart::is_at(dir));
        Self { root, charts: dirs.flat_map(|dir| Chart::read(&dir)).collect() }
    }

    /// The file, relative to the root, of a template as Helm names it: `web/charts/db/templates/a.yaml`.
    pub fn find(&self, template: &str) -> Option<PathBuf> {
        let (names, file) = template.split_once("/templates/")?;
        let mut names = names.split("/charts/");
        let top = names.next()?;
        let mut chart = self.charts.iter().find(|chart| chart.name == top)?.clone();
        for name in names {
            chart = subchart(&chart, name)?;
        }
        let file = chart.dir.join("templates").join(file);
        file.is_file().then(|| path_between(self.root, &file))
    }

    /// `FILE:LINE` of the first object of this kind, for a chart of which Helm has kept no record.
    pub fn place_of_kind(&self, kind: &str) -> Option<String> {
        let entries =
            self.charts.iter().flat_map(|chart| WalkDir::new(&chart.dir).sort_by_file_name());
        entries.flatten().find_map(|entry| {
            let file = path_between(self.root, entry.path());
            let text =
                file.iter().any(|part| part == "templates").then(|| read_text(entry.path()))??;
            let line = *lines_with(&text, r"(?:^|^\{.*\b)kind", kind).first()?;
            Some(format!("{}:{line}", file.display()))
        })
    }
}

/// The directory of the subchart that Helm calls `name`, which may be an alias.
fn subchart(parent: &Chart, name: &str) -> Option<Chart> {
    let dependency = parent
        .dependencies()
        .iter()
        .find(|dependency| dependency.alias.as_ref().unwrap_or(&dependency.name) == name);
    let name = dependency.map_or(name, |dependency| &dependency.name);
    let mut unpacked = Chart::children_of(&parent.dir.join("charts")).map(|(_, chart)| chart);
    unpacked
        .find(|chart| chart.name == name)
        .or_else(|| Chart::read(&parent.source_of(dependency?)?).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::its_own("web/templates/a.yaml", Some("site/templates/a.yaml"))]
    #[case::an_alias(
        "web/charts/cache/templates/a.yaml",
        Some("site/charts/store/templates/a.yaml")
    )]
    #[case::a_neighbour("web/charts/common/templates/a.yaml", Some("lib/templates/a.yaml"))]
    #[case::a_package("web/charts/far/templates/a.yaml", None)]
    #[case::another_chart("shop/templates/a.yaml", None)]
    fn a_template_is_traced_to_its_file(#[case] template: &str, #[case] file: Option<&str>) {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let web = "web\ndependencies: [{name: db, alias: cache}, {name: common, repository: 'file://../lib'}]";
        for (dir, name) in [("site", web), ("site/charts/store", "db"), ("lib", "common")] {
            std::fs::create_dir_all(root.join(dir).join("templates")).unwrap();
            std::fs::write(root.join(dir).join("templates/a.yaml"), "").unwrap();
            std::fs::write(root.join(dir).join("Chart.yaml"), format!("name: {name}")).unwrap();
        }
        let found = TemplateFiles::new(&root, ["install", "./site"]).find(template);
        assert_eq!(found, file.map(PathBuf::from));
    }
}
