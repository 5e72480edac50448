//! Finds the values of values.yaml that no template can read.

use serde_json::Value;
use shakedown_model::pattern::regex;
use shakedown_model::yaml;

use crate::reading::{How, Reading, is_helper, is_template};
use crate::settings::{Path, child, dotted};

impl Reading {
    /// The topmost keys, as `--set` takes them. In doubt, a value counts as read.
    pub fn unread_values(&self) -> Vec<String> {
        let Some(text) = self.sources.files.get("values.yaml") else { return Vec::new() };
        let pointer = |dotted: &str| dotted.replace('.', "/");
        let mut whole: Vec<_> =
            self.sources.foreign_keys.iter().map(|key| format!("/{}", pointer(key))).collect();
        let is_whole = |how: &How| matches!(how, How::Printed | How::Dumped | How::Ranged);
        let reads = self.reads.iter().filter(|(_, ways)| ways.iter().any(is_whole));
        whole.extend(reads.map(|(path, _)| path.clone()));
        // `tpl` can render any file or value, and call any helper.
        let reference = regex(r"\.Values((?:\.\w+)*)");
        for (file, text) in &self.sources.files {
            if is_helper(file) || !is_template(file) {
                whole.extend(reference.captures_iter(text).map(|found| pointer(&found[1])));
            }
        }

        let mut unread = Vec::new();
        let values: Value = yaml::read_like_helm(text).unwrap_or_default();
        let mut pending = vec![(Path::new(), &values)];
        while let Some((path, value)) = pending.pop() {
            let prefix = format!("{path}/");
            let is_read = path.is_empty()
                || self.reads.contains_key(&path)
                || self.reads_below(&path).next().is_some()
                || whole.iter().any(|other| other.starts_with(&prefix));
            if whole.contains(&path) {
                continue;
            } else if !is_read {
                unread.push(dotted(&path));
                continue;
            }
            // Other values may be copies of an anchor.
            let entries = value.as_object().into_iter().flatten().rev();
            let entries = entries.filter(|(key, _)| !text.contains(&format!("{key}: &")));
            pending.extend(entries.map(|(key, value)| (child(&path, key), value)));
        }
        unread
    }
}
