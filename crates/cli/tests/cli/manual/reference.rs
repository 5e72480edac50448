//! The references for commands and for scenario keys, and the schemas.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use shakedown_model::pattern::regex;

use super::{ensure_file, ensure_parts, fenced};
use crate::sandbox::Sandbox;

/// The help of `command` and of its subcommands. `shown` has the command that first showed each flag.
fn help(sandbox: &Sandbox, command: &str, shown: &mut HashMap<String, String>) -> String {
    let text = sandbox.run(&format!("{command} --help")).exits(0).stdout;
    let mut shared = BTreeMap::<_, Vec<_>>::new();
    // A description that wraps is indented further than its flag.
    let flag = regex(r"(?m)^  (?:-\w, |    )(--[\w-]+).*\n(?: {7}.*\n)*");
    let own = flag.replace_all(&text, |entry: &regex::Captures| {
        let words = entry[0].split_whitespace().collect::<Vec<_>>().join(" ");
        let first = shown.entry(words).or_insert(command.into());
        if first == command {
            return entry[0].to_owned();
        }
        if !first.is_empty() {
            shared.entry(first.clone()).or_default().push(format!("`{}`", &entry[1]));
        }
        String::new()
    });
    let own = regex(r"(?m)^\S.*:\n(\n|\z)").replace_all(&own, "");
    let mut page = fenced("text", &own);
    for (first, flags) in shared {
        let anchor = first.replace(' ', "-");
        page += &format!("\nAs for [`{first}`](#{anchor}): {}.\n", flags.join(", "));
    }

    let list = text.split_once("Commands:\n").map_or("", |(_, rest)| rest);
    let list = list.lines().take_while(|line| !line.is_empty());
    let names = list.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        let subcommand = format!("{command} {name}");
        let subcommand = subcommand.trim();
        page += &format!("\n## {subcommand}\n\n{}", help(sandbox, subcommand, shown));
    }
    page
}

#[test]
fn the_command_reference_is_the_help() {
    ensure_parts("docs/commands.md", &[("help", help(&Sandbox::new(), "", &mut HashMap::new()))]);
}

#[test]
fn the_schema_of_the_config_file_follows_the_flags() {
    ensure_file("docs/config.schema.json", &Sandbox::new().run("schema --config").exits(0).stdout);
}

fn link(name: &str) -> String {
    format!("[{name}](#{})", name.to_lowercase())
}

/// The keys or the choices of one type of the schema.
fn rows(schema: &Value) -> Vec<String> {
    let row = |key: &str, value: &Value| {
        let meaning = value["description"].as_str().or(schema["description"].as_str());
        let meaning = meaning.unwrap_or_default().replace('\n', " ").replace('|', "\\|");
        let text = value.to_string();
        let target = text.split("#/$defs/").nth(1).and_then(|rest| rest.split('"').next());
        let target = target.map(|name| format!(" See {}.", link(name))).unwrap_or_default();
        format!("| `{key}` | {meaning}{target} |\n")
    };
    let keys = schema["properties"].as_object().into_iter().flatten();
    let keys = keys.map(|(key, value)| row(key, value));
    let constant = schema["const"].as_str().map(|name| row(name, schema));
    let choices = ["oneOf", "anyOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
    keys.chain(constant).chain(choices.flat_map(rows)).collect()
}

#[test]
fn the_schema_and_the_reference_follow_the_types() {
    let text = Sandbox::new().run("schema").exits(0).stdout;
    ensure_file("docs/scenario.schema.json", &text);
    let schema: Value = serde_json::from_str(&text).unwrap();
    let types: BTreeMap<_, _> = schema["$defs"].as_object().unwrap().iter().collect();
    let types = types.into_iter().map(|(name, schema)| (name.as_str(), schema));
    let all: Vec<_> = std::iter::once(("Scenario", &schema)).chain(types).collect();
    let section = |&(name, own): &(&str, &Value)| {
        let mut description = own["description"].as_str().unwrap_or_default().to_owned();
        let mut own_rows = rows(own);
        // The instances of a generic type have one description.
        let first = all.iter().find(|(_, other)| other["description"] == own["description"]);
        if name == "Subject" {
            description += " It also has every key of a [scenario](#scenario) from `evidence` on.";
            own_rows.retain(|row| row.starts_with("| `about`"));
        } else if let Some((first, other)) = first.filter(|(first, _)| *first != name) {
            description = format!("It has the keys of {}, except for this one.", link(first));
            own_rows.retain(|row| !rows(other).contains(row));
        }
        let header = if own_rows.is_empty() { "" } else { "\n| Key | Meaning |\n|---|---|\n" };
        format!("## {name}\n\n{description}\n{header}{}", own_rows.concat())
    };
    let sections: Vec<_> = all.iter().map(section).collect();
    ensure_parts("docs/reference.md", &[("types", sections.join("\n"))]);
}
