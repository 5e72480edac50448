//! Contents for a list or a map that is not well-known. Only their shape is taken from the templates.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::expr::ANY_ENTRY;
use crate::reading::{How, Reading};
use crate::settings::{child, is_empty};

impl Reading {
    /// Two entries in place of `current`. `name` starts each word that is made up.
    pub(crate) fn placeholder(&self, path: &str, current: &Value, name: &str) -> Option<Value> {
        let is_read = |how| self.is_read(path, &how);
        let names = ["a", "b"].map(|end| format!("{name}{end}"));
        let is_opaque = self.reads_below(path).next().is_none();
        let entries = if is_read(How::Indented) {
            return None;
        } else if is_read(How::Dumped) || is_read(How::Printed) {
            // A list that is printed without `toYaml` works until it has a second word.
            let is_one_word =
                matches!(current.as_array().map(Vec::as_slice), Some([Value::String(_)]));
            if !is_opaque || !is_empty(current) && (is_read(How::Dumped) || !is_one_word) {
                return None;
            }
            names.clone().map(Value::from)
        } else if is_read(How::Ranged) && is_empty(current) {
            let [a, b] = names.each_ref().map(|name| self.shape(&child(path, ANY_ENTRY), name));
            [a?, b?]
        } else {
            return None;
        };
        match current {
            Value::Array(_) => Some(entries.into_iter().collect()),
            Value::Object(_) => Some(names.into_iter().zip(entries).collect()),
            _ => None,
        }
    }

    /// A value with the fields that the templates print. `None` if it needs contents that we cannot guess.
    fn shape(&self, path: &str, name: &str) -> Option<Value> {
        let keys: BTreeSet<_> =
            self.reads_below(path).flat_map(|below| below.split('/').next()).collect();
        let is_dumped = self.is_read(path, &How::Dumped);
        let needs_contents = keys.iter().any(|key| {
            let field = format!("{path}/{key}");
            self.is_read(&field, &How::Dumped) && !self.is_read(&field, &How::Tested)
        });
        if self.is_read(path, &How::Indented) || is_dumped && !keys.is_empty() || needs_contents {
            None
        } else if is_dumped {
            Some(json!({name: "a"}))
        } else if keys.contains(ANY_ENTRY) {
            // Entries with no fields may be those of a map.
            let entry = child(path, ANY_ENTRY);
            self.reads_below(&entry).next()?;
            self.shape(&entry, name).map(|entry| json!([entry]))
        } else if keys.is_empty() && self.is_read(path, &How::Printed) {
            let is_number = path.to_lowercase().ends_with("port");
            Some(if is_number { json!(8080) } else { name.into() })
        } else {
            let field = |key: &str| {
                let below = format!("{path}/{key}");
                let shape = self.shape(&below, name).filter(|shape| !is_empty(shape));
                Some((key.to_owned(), shape.filter(|_| !self.is_read(&below, &How::Dumped))?))
            };
            Some(keys.into_iter().filter_map(field).collect::<Map<_, _>>().into())
        }
    }
}
