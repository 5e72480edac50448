//! The JSON Schema of `shakedown.yaml`, which follows from the flags.

use clap::ArgAction;
use serde_json::{Value, json};
use shakedown_runner::check::all_names;

use super::{VERSION, flags};

pub fn schema() -> Value {
    let scalar = json!({"type": ["string", "number"]});
    let one_or_many = |item: &Value| json!({"anyOf": [item, {"type": "array", "items": item}]});
    let mut keys = json!({
        "run": {"description": "The installer, as a shell command line or a list of arguments", "type": ["string", "array"]},
        "dir": {"description": "The directory in which the installer runs", "type": "string"},
        "matrix": {
            "description": "Tools or flags, each with a list of values. Every combination is checked",
            "type": "object",
            "additionalProperties": one_or_many(&scalar),
        },
    });
    for argument in flags::arguments() {
        let key = argument.get_long().unwrap_or_default();
        let mut value = match key {
            "fault" | "also" | "skip" => one_or_many(&json!({"enum": all_names()})),
            _ if flags::BY_NAME.contains(&key) => json!({"type": ["string", "array", "object"]}),
            _ if flags::is_switch(&argument) => json!({"type": "boolean"}),
            _ if flags::can_be_bare(&argument) => json!({"type": ["boolean", "string", "array"]}),
            _ if matches!(argument.get_action(), ArgAction::Append) => one_or_many(&scalar),
            _ => scalar.clone(),
        };
        value["description"] = argument.get_help().map(ToString::to_string).into();
        keys[key] = value;
    }
    let check = json!({"type": "object", "required": ["name", "run"], "additionalProperties": false, "properties": keys});
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "shakedown.yaml",
        "type": "object",
        "required": ["version", "checks"],
        "additionalProperties": false,
        "properties": {"version": {"const": VERSION}, "checks": {"type": "array", "minItems": 1, "items": check}},
    })
}
