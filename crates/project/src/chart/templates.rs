//! Finds the template that an object came from, in the record that Helm keeps of a release.

use std::path::{Component, Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use shakedown_model::journal::ApiRequest;
use shakedown_model::pattern::regex;
use shakedown_model::yaml;

use crate::read_text;

/// Each rendered object, with the path of its template, which starts with the chart's name.
pub struct Templates(Vec<(String, Value)>);

impl Templates {
    /// Reads the templates of the release records that `requests` created.
    pub fn of<'a>(requests: impl Iterator<Item = &'a ApiRequest>) -> Self {
        let records = requests
            .filter(|request| request.created() && request.name.starts_with("sh.helm.release.v1."));
        let releases = records.flat_map(|request| &request.detail.secrets).filter_map(|packed| {
            let packed = BASE64_STANDARD.decode(packed).ok()?;
            let unpacked = std::io::BufReader::new(flate2::read::GzDecoder::new(&*packed));
            serde_json::from_reader::<_, Value>(unpacked).ok()
        });
        let mut found = Vec::new();
        let mut add = |path: &str, text: &str| {
            found.extend(yaml::read_like_helm(text).map(|object| (path.to_owned(), object)));
        };
        for release in releases {
            let parts = release["manifest"].as_str().unwrap_or_default().split("---\n# Source: ");
            for (path, text) in parts.filter_map(|part| part.split_once('\n')) {
                add(path, text);
            }
            for hook in release["hooks"].as_array().into_iter().flatten() {
                let [path, text] =
                    ["path", "manifest"].map(|key| hook[key].as_str().unwrap_or_default());
                add(path, text);
            }
        }
        Self(found)
    }

    /// `FILE:LINE` relative to `root` if the chart is a directory there, and otherwise the path within the chart.
    pub fn place(&self, root: &Path, write: &ApiRequest, container: &str) -> Option<String> {
        let (path, object) = self.0.iter().find(|(_, object)| {
            let kind = object["kind"].as_str().unwrap_or("?").to_lowercase();
            let plurals = [
                format!("{kind}s"),
                format!("{kind}es"),
                format!("{}ies", kind.trim_end_matches('y')),
            ];
            object["metadata"]["name"] == *write.name && plurals.contains(&write.resource)
        })?;
        let relative = path.split_once('/')?.1;
        let args = write.detail.sender.iter().flat_map(|sender| &sender.args);
        let mut files = args.map(|arg| Path::new(arg).join(relative));
        let Some((file, text)) =
            files.find_map(|file| Some((file.clone(), read_text(&root.join(file))?)))
        else {
            return Some(path.clone());
        };
        let fields = [("name", container), ("kind", object["kind"].as_str()?)];
        let line =
            fields.into_iter().filter(|(_, value)| !value.is_empty()).find_map(|(key, value)| {
                let prefix = if key == "name" { r"\s*- " } else { "" };
                let pattern =
                    regex(&format!(r#"^{prefix}{key}: ["']?{}["']?\s*$"#, regex::escape(value)));
                text.lines().position(|line| pattern.is_match(line))
            });
        let file = file.strip_prefix(root).unwrap_or(&file).components();
        let file = file.filter(|component| *component != Component::CurDir).collect::<PathBuf>();
        Some(format!("{}:{}", file.display(), line.unwrap_or_default() + 1))
    }
}
