//! Turns the keys of a check into flags, and lays those of the command line over them.

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, Parser};
use indexmap::IndexMap;
use serde_json::Value;
use shakedown_scenario::hint;

use crate::check_flags::CheckFlags;
use crate::commands::Cli;
use crate::tool_flags::name_in;

pub const OWN_KEYS: [&str; 3] = ["run", "dir", "matrix"];
/// Each value of these begins with a name, and overrides only the value with that name.
pub const BY_NAME: [&str; 3] = ["env", "play", "tool"];

/// The values of each long flag. A switch has none.
#[derive(Clone, Default)]
pub struct Flags(IndexMap<String, Vec<String>>);

/// The flags that a check can have.
pub fn arguments() -> Vec<Arg> {
    CheckFlags::command()
        .get_arguments()
        .filter(|argument| argument.get_long().is_some())
        .cloned()
        .collect()
}

fn argument(key: &str) -> Option<Arg> {
    arguments().into_iter().find(|argument| argument.get_long() == Some(key))
}

pub fn is_switch(argument: &Arg) -> bool {
    matches!(argument.get_action(), ArgAction::SetTrue)
}

/// Whether it may be given with no value.
pub fn can_be_bare(argument: &Arg) -> bool {
    is_switch(argument) || argument.get_num_args().is_some_and(|range| range.min_values() == 0)
}

pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The arguments of `run`, which is a line for a shell or a list of arguments.
pub fn command(value: &Value) -> Result<Vec<String>, String> {
    let args = match (value.as_array(), text(value)) {
        (Some(args), _) => args.iter().map(text).collect(),
        (_, Some(line)) => {
            let line = line.trim();
            let is_plain = line.chars().all(|c| c.is_alphanumeric() || " -_./:=@,+".contains(c));
            let args: Vec<_> = line.split_whitespace().map(String::from).collect();
            let is_one_program = is_plain && args.first().is_none_or(|word| !word.contains('='));
            Some(if is_one_program { args } else { vec!["sh".into(), "-ec".into(), line.into()] })
        }
        _ => None,
    };
    args.filter(|args| !args.is_empty())
        .ok_or("`run` must be a command; put it in quotes if it has `: ` in it".into())
}

/// The first paragraph of clap's error, on one line.
pub fn message(error: &clap::Error) -> String {
    let text = error.to_string();
    let first = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    first.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Flags {
    /// Those that were typed after `check`, but for `--name`, which picks a check.
    pub fn of_command_line(matches: &ArgMatches) -> Self {
        let mut flags = Self::default();

        for argument in arguments().iter().filter(|argument| argument.get_id() != "name") {
            let id = argument.get_id().as_str();
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let values =
                    matches.get_raw(id).into_iter().flatten().filter(|_| !is_switch(argument));
                let values = values.map(|value| value.to_string_lossy().into_owned()).collect();
                flags.0.insert(argument.get_long().unwrap_or_default().into(), values);
            }
        }
        flags
    }

    pub fn add(&mut self, key: &str, value: &Value) -> Result<(), String> {
        let argument = argument(key).ok_or_else(|| unknown(key))?;
        let pair = |(name, value): (&String, &Value)| {
            Some(format!("{name}{}{}", if key == "tool" { '@' } else { '=' }, text(value)?))
        };
        let values: Option<Vec<_>> = match value {
            Value::Bool(false) if can_be_bare(&argument) => return Ok(()),
            Value::Bool(true) if can_be_bare(&argument) => Some(Vec::new()),
            _ if is_switch(&argument) => return Err(format!("`{key}` must be `true` or `false`")),
            Value::Array(values) if values.is_empty() => return Ok(()),
            Value::Array(values) => values.iter().map(text).collect(),
            Value::Object(pairs) if BY_NAME.contains(&key) => pairs.iter().map(pair).collect(),
            _ => text(value).map(|text| vec![text]),
        };
        let values = values.ok_or(format!(
            "`{key}` takes the same values as `--{key}`; put a value with `: ` in it in quotes"
        ))?;
        if values.len() > 1 && !matches!(argument.get_action(), ArgAction::Append) {
            return Err(format!("`{key}` takes one value; for several, use `matrix`"));
        }
        let alone = Self([(key.into(), values)].into());
        match CheckFlags::try_parse_from(alone.args()) {
            Err(error) if error.kind() != clap::error::ErrorKind::MissingRequiredArgument => {
                return Err(message(&error));
            }
            _ => self.0.extend(alone.0),
        }
        Ok(())
    }

    /// Sets one value of a matrix, whose `key` is a flag or else a tool.
    pub fn vary(&mut self, key: &str, value: &str) {
        let (key, value) = if argument(key).is_some() {
            (key, value.into())
        } else {
            ("tool", format!("{key}@{value}"))
        };
        *self = self.under(&Self([(key.into(), vec![value])].into()));
    }

    /// Whether they leave nothing for this key of a matrix to vary.
    pub fn settles(&self, key: &str) -> bool {
        let mut tools = self.0.get("tool").into_iter().flatten();
        self.0.contains_key(key) && !BY_NAME.contains(&key)
            || tools.any(|tool| name_in(tool) == key)
    }

    pub fn under(&self, overrides: &Self) -> Self {
        let mut flags = self.clone();
        for (key, new) in &overrides.0 {
            let values = flags.0.entry(key.clone()).or_default();
            values.retain(|old| {
                BY_NAME.contains(&key.as_str())
                    && new.iter().all(|flag| name_in(flag) != name_in(old))
            });
            values.extend(new.iter().cloned());
        }
        flags
    }

    /// As they would be typed after `shakedown`.
    pub fn args(&self) -> Vec<String> {
        let mut args = vec!["check".into()];
        for (key, values) in &self.0 {
            args.extend(values.is_empty().then(|| format!("--{key}")));
            args.extend(values.iter().map(|value| format!("--{key}={value}")));
        }
        args
    }
}

fn unknown(key: &str) -> String {
    let all = Cli::command();
    let mut of_check =
        all.find_subcommand("check").into_iter().flat_map(|command| command.get_arguments());
    if of_check.any(|argument| argument.get_long() == Some(key)) {
        return format!(
            "`{key}` applies to the whole run; remove it, and give `--{key}` on the command line"
        );
    }
    let arguments = arguments();
    let keys = arguments.iter().filter_map(Arg::get_long).chain(OWN_KEYS);
    let meant = if key == "command" { "run" } else { key };
    format!(
        "unknown key `{key}`; {}",
        hint(meant, keys, "the keys are the flags of `shakedown check`")
    )
}
