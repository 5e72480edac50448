//! Reads a Chart.yaml as `helm package` does, which accepts far more than Helm accepts in an index.

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use shakedown_model::yaml;

/// What Helm turns a field into.
#[derive(Clone, Copy)]
enum Field {
    /// A string, or a list or a map of strings.
    Text,
    AsWritten,
    Records(&'static [(&'static str, Field)]),
}

use Field::{AsWritten, Records, Text};

const MAINTAINER: [(&str, Field); 3] = [("name", Text), ("email", Text), ("url", Text)];
const DEPENDENCY: [(&str, Field); 8] = [
    ("name", Text),
    ("version", Text),
    ("repository", Text),
    ("condition", Text),
    ("tags", Text),
    ("enabled", AsWritten),
    ("import-values", AsWritten),
    ("alias", Text),
];
const CHART: [(&str, Field); 17] = [
    ("apiVersion", Text),
    ("name", Text),
    ("version", Text),
    ("appVersion", Text),
    ("kubeVersion", Text),
    ("description", Text),
    ("type", Text),
    ("home", Text),
    ("icon", Text),
    ("sources", Text),
    ("keywords", Text),
    ("condition", Text),
    ("tags", Text),
    ("annotations", Text),
    ("deprecated", AsWritten),
    ("maintainers", Records(&MAINTAINER)),
    ("dependencies", Records(&DEPENDENCY)),
];

/// The fields that Helm knows, each with the type that Helm gives it.
pub fn read(bytes: &[u8]) -> Result<Value> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let written = yaml::read_like_helm(&text).context("Chart.yaml is not valid YAML")?;
    let mut chart = record(written, &CHART);
    chart.entry("apiVersion").or_insert("v1".into());
    Ok(chart.into())
}

fn record(written: Value, fields: &[(&str, Field)]) -> Map<String, Value> {
    let mut kept = Map::new();
    let Value::Object(written) = written else { return kept };
    for (key, value) in written.into_iter().filter(|(_, value)| !value.is_null()) {
        let Some((name, field)) = fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(&key))
        else {
            continue;
        };
        let value = match (field, value) {
            (Text, value) => as_text(value),
            (Records(fields), Value::Array(list)) => {
                list.into_iter().map(|item| record(item, fields)).collect()
            }
            (_, value) => value,
        };
        kept.insert((*name).into(), value);
    }
    kept
}

fn as_text(value: Value) -> Value {
    match value {
        // So `1.10` becomes "1.1", as it does in Helm.
        Value::Number(number) if number.is_f64() => {
            (number.as_f64().unwrap_or_default() as f32).to_string().into()
        }
        Value::Number(_) | Value::Bool(_) => value.to_string().into(),
        Value::Array(list) => list.into_iter().map(as_text).collect(),
        Value::Object(map) => map.into_iter().map(|(key, value)| (key, as_text(value))).collect(),
        Value::Null => "".into(),
        Value::String(_) => value,
    }
}
