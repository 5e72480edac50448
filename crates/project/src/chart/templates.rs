//! Finds the template that an object came from, in the record that Helm keeps of a release.

use std::path::{Component, Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use shakedown_model::journal::ApiRequest;
use shakedown_model::pattern::regex;
use shakedown_model::yaml;

use crate::read_text;

/// Each rendered object, with its template's path, which begins with the chart's name.
pub struct Templates(Vec<(String, Value)>);

impl Templates {
    /// Those of the first record that each process among `requests` has stored.
    pub fn of<'a>(requests: impl Iterator<Item = &'a ApiRequest>) -> Self {
        let records =
            requests.filter(|it| it.created() && it.name.starts_with("sh.helm.release.v1."));
        let releases = records.flat_map(|it| &it.detail.secrets).filter_map(|packed| {
            let packed = BASE64_STANDARD.decode(packed).ok()?;
            let unpacked = std::io::BufReader::new(flate2::read::GzDecoder::new(&*packed));
            serde_json::from_reader::<_, Value>(unpacked).ok()
        });
        let mut found = Vec::new();
        let mut add = |path: &str, text: &str| {
            found.extend(yaml::read_as_go_does(text).map(|object| (path.to_owned(), object)));
        };
        for release in releases {
            let parts = release["manifest"].as_str().unwrap_or_default().split("---\n# Source: ");
            parts.filter_map(|it| it.split_once('\n')).for_each(|(path, text)| add(path, text));
            for hook in release["hooks"].as_array().into_iter().flatten() {
                let [path, text] =
                    ["path", "manifest"].map(|it| hook[it].as_str().unwrap_or_default());
                add(path, text);
            }
        }
        Self(found)
    }

    /// `FILE:LINE` from `root` if the chart is a folder there, and otherwise the path within the chart.
    pub fn place(&self, root: &Path, write: &ApiRequest, container: &str) -> Option<String> {
        let (path, object) = self.0.iter().find(|(_, it)| {
            let kind = it["kind"].as_str().unwrap_or("?").to_lowercase();
            let plurals = [
                format!("{kind}s"),
                format!("{kind}es"),
                format!("{}ies", kind.trim_end_matches('y')),
            ];
            it["metadata"]["name"] == *write.name && plurals.contains(&write.resource)
        })?;
        let within = path.split_once('/')?.1;
        let words = write.detail.sender.iter().flat_map(|it| &it.args);
        let mut files = words.map(|word| Path::new(word).join(within));
        let Some((file, text)) =
            files.find_map(|it| Some((it.clone(), read_text(&root.join(it))?)))
        else {
            return Some(path.clone());
        };
        let signs = [("name", container), ("kind", object["kind"].as_str()?)];
        let line = signs.into_iter().filter(|it| !it.1.is_empty()).find_map(|(key, value)| {
            let lead = if key == "name" { r"\s*- " } else { "" };
            let sign = regex(&format!(r#"^{lead}{key}: ["']?{}["']?\s*$"#, regex::escape(value)));
            text.lines().position(|line| sign.is_match(line))
        });
        let file = file.strip_prefix(root).unwrap_or(&file).components();
        let file = PathBuf::from_iter(file.filter(|it| *it != Component::CurDir));
        Some(format!("{}:{}", file.display(), line.unwrap_or_default() + 1))
    }
}
