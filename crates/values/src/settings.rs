//! Values that the search sets, and how Helm is given them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// The place of a value, as a JSON pointer.
pub type Path = String;

/// Why a value was chosen, which decides what a failure with it proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Switch,
    /// An entry of an enum, or what a template compares the value with.
    Choice,
    /// Two entries for a well-known list or map.
    Entries,
    /// Another name or port for something that the chart itself creates.
    Renamed,
    /// A name or port of something that the user may have to supply.
    Reference,
    Domain,
    /// The chart may expect something quite different.
    Guess,
    /// Entries for a list or a map that is not well-known. Only their shape is likely to be right.
    Placeholder,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Settings(pub(crate) BTreeMap<Path, (Value, Origin)>);

impl Settings {
    /// The contents of a values file.
    pub fn to_values(&self) -> Value {
        let mut values = json!({});
        for (path, (value, _)) in &self.0 {
            let mut place = &mut values;
            for key in keys(path) {
                if !place.is_object() {
                    *place = json!({});
                }
                place = &mut place[key];
            }
            *place = value.clone();
        }
        values
    }

    /// Helm's flags. A number needs `--set-json` to have the type that a values file gives it.
    pub fn flags(&self) -> Vec<String> {
        let flag = |(path, (value, _)): (&Path, &(Value, Origin))| {
            let is_word = value.as_str().is_some_and(|word| {
                word.starts_with(char::is_alphabetic)
                    && !["true", "false", "null"].contains(&&*word.to_lowercase())
                    && !word.contains([',', '\\'])
            });
            if is_word || value.is_boolean() {
                ["--set".into(), format!("{}={}", dotted(path), text(value))]
            } else {
                ["--set-json".into(), format!("{}={value}", dotted(path))]
            }
        };
        self.0.iter().flat_map(flag).collect()
    }

    /// The keys, as `--set` takes them.
    pub fn names(&self) -> Vec<String> {
        self.0.keys().map(|path| dotted(path)).collect()
    }

    /// Whether every object that the rendering refers to should be among those that it creates.
    pub fn is_self_contained(&self) -> bool {
        !self.turns_off() && !self.has(Origin::Reference) && !self.is_guessed()
    }

    pub(crate) fn is_guessed(&self) -> bool {
        self.has(Origin::Guess) || self.has(Origin::Placeholder)
    }

    pub(crate) fn has(&self, wanted: Origin) -> bool {
        self.0.values().any(|(_, origin)| *origin == wanted)
    }

    pub(crate) fn without(&self, unwanted: Origin) -> Self {
        Self(self.0.clone().into_iter().filter(|(_, (_, origin))| *origin != unwanted).collect())
    }

    pub(crate) fn turns_off(&self) -> bool {
        self.0.values().any(|(value, _)| *value == false)
    }

    pub(crate) fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|(path, (value, _))| self.0.get(path).is_some_and(|own| own.0 == *value))
    }

    /// Whether these set a field of the map at `path`, so that a template takes the map for true.
    pub(crate) fn has_field_of(&self, path: &str) -> bool {
        self.0.keys().any(|own| own.strip_prefix(path).is_some_and(|rest| rest.starts_with('/')))
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    /// The value at `path`, with these settings on top of `base`.
    pub(crate) fn value_at<'a>(&'a self, base: &'a Value, path: &str) -> &'a Value {
        let own = self.0.get(path).map(|(value, _)| value);
        own.or_else(|| base.pointer(path)).unwrap_or(&Value::Null)
    }
}

/// Lays a values file over `values`.
pub fn merge(values: &mut Value, file: Value) {
    match (values, file) {
        (Value::Object(values), Value::Object(file)) => {
            for (key, value) in file {
                merge(values.entry(key).or_insert(Value::Null), value);
            }
        }
        (values, file) => *values = file,
    }
}

pub fn child(path: &str, key: &str) -> Path {
    format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"))
}

pub fn keys(path: &str) -> impl Iterator<Item = String> {
    path.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

pub fn last_key(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub fn dotted(path: &str) -> String {
    keys(path).map(|key| key.replace('.', r"\.")).collect::<Vec<_>>().join(".")
}

pub fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(value) => *value,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
    }
}

pub fn is_empty(value: &Value) -> bool {
    !is_truthy(value) && !value.is_boolean() && !value.is_number()
}

/// A value as a template prints it.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
