//! The text of a chart's files, and of the helpers that its subcharts define.

use std::collections::BTreeMap;
use std::io::read_to_string;
use std::path::Path;
use std::sync::Arc;

use flate2::read::GzDecoder;
use walkdir::WalkDir;

use super::Chart;

impl Chart {
    /// Each text by its path in the chart. `built` are files that are laid over its directory.
    pub fn texts(&self, built: &[(String, Arc<[u8]>)]) -> BTreeMap<String, String> {
        let mut texts = BTreeMap::new();
        let walk = WalkDir::new(&self.dir).follow_links(true).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| entry.file_name() != ".git").flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            let Ok(path) = entry.path().strip_prefix(&self.dir) else { continue };
            let is_own = !path.starts_with("charts");
            if is_own && !has_extension(path, "md") || is_helper(path) {
                let text = std::fs::read_to_string(entry.path()).ok();
                texts.extend(text.map(|text| (path.display().to_string(), text)));
            } else if !is_own && has_extension(path, "tgz") {
                texts.extend(helpers_in(&std::fs::read(entry.path()).unwrap_or_default()));
            }
        }
        texts.extend(built.iter().flat_map(|(_, package)| helpers_in(package)));
        texts
    }

    /// The keys of values that Helm itself or a subchart reads.
    pub fn foreign_keys(&self) -> Vec<String> {
        let mut keys = vec!["global".to_owned(), "tags".to_owned(), "exports".to_owned()];
        keys.extend(Self::children_of(&self.dir.join("charts")).map(|(_, chart)| chart.name));
        for dependency in self.dependencies() {
            let conditions = dependency.condition.iter().flat_map(|list| list.split(','));
            keys.extend(conditions.map(|key| key.trim().to_owned()));
            keys.push(dependency.alias.as_ref().unwrap_or(&dependency.name).clone());
        }
        // A package need not be listed as a dependency.
        let packages = self.dir.join("charts").read_dir().into_iter().flatten().flatten();
        keys.extend(packages.filter_map(|entry| {
            Some(entry.file_name().to_str()?.strip_suffix(".tgz")?.rsplit_once('-')?.0.to_owned())
        }));
        keys
    }
}

fn helpers_in(package: &[u8]) -> Vec<(String, String)> {
    let mut archive = tar::Archive::new(GzDecoder::new(package));
    let entries = archive.entries().into_iter().flatten().map_while(Result::ok);
    let helpers = entries.filter_map(|entry| {
        let path = entry.path().ok().filter(|path| is_helper(path))?;
        Some((format!("charts/{}", path.display()), read_to_string(entry).ok()?))
    });
    helpers.collect()
}

fn is_helper(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"_"))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}
