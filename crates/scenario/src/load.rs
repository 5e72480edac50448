//! Reads a scenario in any common encoding, and gives each error its position.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};
use shakedown_model::conformance::Profiles;
use shakedown_model::pattern::regex;
use shakedown_model::yaml;

use crate::{FORMAT_VERSION, Scenario, hint, validate};

/// The size of the largest scenario file, in bytes.
pub const MAX_FILE_SIZE: usize = 1 << 20;
const MAX_DEPTH: usize = 32;
const MAX_ALIAS_NODES: usize = 100_000;

/// Fragments of the parser's messages, each with a clearer message.
const FRIENDLY_MESSAGES: [(&str, &str); 9] = [
    ("multiple YAML documents", "this file has several YAML documents; keep one, or split it"),
    ("unit variant", "this takes settings; for the defaults, write it as `NAME: {}`"),
    ("null into string", "this key has no value; give it one, or remove it"),
    ("expected mapping start", "this must be a map of keys and values"),
    (
        "expected sequence start",
        "this must be a list; write it as `[ITEM]`, or start each item with `- `",
    ),
    ("invalid u32", "this must be a whole number, with no quotes"),
    (
        "character: ``",
        "a value cannot start with a backquote; put it in quotes, or remove a Markdown fence",
    ),
    (
        "mapping values are not allowed",
        "a value with `: ` in it must be in quotes; or else check the indentation",
    ),
    (
        "unexpected end of input",
        "the file is empty or cut short; `shakedown new NAME` writes one to start from",
    ),
];

/// What is wrong with a scenario file, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct LoadError {
    /// The file.
    pub file: PathBuf,
    /// The line and the column, from 1.
    pub position: Option<(usize, usize)>,
    /// What is wrong, and what to do.
    pub message: String,
}

impl LoadError {
    /// An error about the file as a whole.
    pub fn new(file: &Path, message: impl Into<String>) -> Self {
        Self { file: file.into(), position: None, message: message.into() }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some((line, column)) = self.position {
            write!(f, ":{line}:{column}")?;
        }
        write!(f, ": {}", self.message)
    }
}

impl Scenario {
    /// Parses and checks a file's bytes. `file` is only for messages, and `profiles` has the requirements that it may test.
    pub fn parse(file: &Path, bytes: &[u8], profiles: &Profiles) -> Result<Self, Vec<LoadError>> {
        let text = decode(bytes).map_err(|message| vec![LoadError::new(file, message)])?;
        let parsed = deserialize::<Self>(file, &text);
        // The version is checked first, since errors about another version's keys would mislead.
        let version = match &parsed {
            Ok(scenario) => Some(scenario.version),
            Err(_) => deserialize::<VersionOnly>(file, &text).ok().map(|found| found.version),
        };
        let problems = match version {
            Some(version) if version != FORMAT_VERSION => vec![validate::Problem::at(
                "version:",
                format!(
                    "this is format version {version}, and this release reads {FORMAT_VERSION}; \
                     upgrade Shakedown, or write `version: {FORMAT_VERSION}`"
                ),
            )],
            _ => {
                let scenario = parsed.map_err(|error| vec![error])?;
                let problems = validate::problems(&scenario, profiles);
                if problems.is_empty() {
                    return Ok(scenario);
                }
                problems
            }
        };
        let locate = |problem: validate::Problem| LoadError {
            position: position_of(&problem.near, &text),
            ..LoadError::new(file, problem.message)
        };
        Err(problems.into_iter().map(locate).collect())
    }

    /// The scenario as a file's text.
    pub fn to_yaml(&self) -> Result<String, yaml::WriteError> {
        // By way of JSON, so that a fault or a check is a plain one-key map and not a YAML tag.
        let plain =
            serde_json::to_value(self).map_err(<yaml::WriteError as serde::ser::Error>::custom)?;
        yaml::write(&plain)
    }
}

/// Reads another of the user's YAML files as a scenario is read. Also returns its text, with the same line numbers.
#[doc(hidden)]
pub fn read_file<T: DeserializeOwned>(file: &Path) -> Result<(T, String), LoadError> {
    let bytes = std::fs::read(file)
        .map_err(|error| LoadError::new(file, format!("cannot read it: {error}")))?;
    let text = decode(&bytes).map_err(|message| LoadError::new(file, message))?;
    // Its values become words of a command line, where `010`, `0x1F` and `1e3` must stay as they are.
    let text = quote_scalars(text, |value| {
        static NUMERIC: LazyLock<Regex> = LazyLock::new(|| regex(r"^[-+.\d][\w.+-]*$"));
        NUMERIC.is_match(value)
            && !value.parse().is_ok_and(|number: u32| number.to_string() == value)
    });
    Ok((deserialize(file, &text)?, text))
}

#[derive(Deserialize)]
struct VersionOnly {
    version: u32,
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > MAX_FILE_SIZE {
        return Err(format!(
            "a scenario may have {} MiB at most; move big files to `fixtures`",
            MAX_FILE_SIZE >> 20
        ));
    }
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes.into()).ok(),
    };
    let text = text.ok_or("this is not UTF-8; save the file as UTF-8")?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // YAML reads a bare `1.30` as the number 1.3, which is another version.
    static VERSION: LazyLock<Regex> = LazyLock::new(|| regex(r"^\d+\.\d*0$"));
    Ok(quote_scalars(text, |value| VERSION.is_match(value)))
}

/// Puts quotes around each bare scalar that would lose its spelling as a number.
fn quote_scalars(mut text: String, is_lossy: impl Fn(&str) -> bool) -> String {
    let events = Parser::new_from_str(&text).map_while(Result::ok);
    let lossy = events.filter_map(|(event, span)| match event {
        Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if is_lossy(&value) => {
            span.byte_range()
        }
        _ => None,
    });
    for range in lossy.collect::<Vec<_>>().into_iter().rev() {
        text.insert(range.end, '"');
        text.insert(range.start, '"');
    }
    text
}

fn deserialize<T: DeserializeOwned>(file: &Path, text: &str) -> Result<T, LoadError> {
    let mut options = yaml::options();
    options.alias_limits.max_total_replayed_events = MAX_ALIAS_NODES;
    if let Some(budget) = &mut options.budget {
        budget.max_depth = MAX_DEPTH;
    }
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let location = error.location().filter(|location| location.line() > 0);
        let position =
            location.map(|location| (location.line() as usize, location.column() as usize));
        let line = position.and_then(|(line, _)| text.lines().nth(line - 1)).unwrap_or_default();
        let message = if line.contains('\u{a0}') {
            "this line has a no-break space, as text from a web page may; type a plain one".into()
        } else {
            explain(&error)
        };
        LoadError { position, ..LoadError::new(file, message) }
    })
}

fn explain(error: &serde_saphyr::Error) -> String {
    use serde_saphyr::Error::{
        Budget, DuplicateMappingKey, SerdeMissingField, SerdeUnknownField, SerdeUnknownVariant,
    };
    match error {
        SerdeUnknownField { field: name, expected, .. }
        | SerdeUnknownVariant { variant: name, expected, .. } => {
            let what = if matches!(error, SerdeUnknownField { .. }) { "key" } else { "name" };
            let hint = if name.contains(' ') {
                "if this is a command with `: ` in it, put it in quotes".into()
            } else {
                hint(
                    name,
                    expected.iter().copied(),
                    &format!("remove it, or use one of {}", expected.join(", ")),
                )
            };
            format!("unknown {what} `{name}`; {hint}")
        }
        SerdeMissingField { field, .. } => format!("the key `{field}` is missing; add it"),
        DuplicateMappingKey { key, .. } => {
            format!("duplicate key `{}`; keep one of the two", key.as_deref().unwrap_or_default())
        }
        _ => {
            static POSITION: LazyLock<Regex> = LazyLock::new(|| {
                Regex::new(r",? at line \d+,? column \d+").expect("a valid pattern")
            });
            let message = POSITION.replace_all(&error.to_string(), "").into_owned();
            if matches!(error, Budget { .. }) || message.contains("limit") {
                format!(
                    "{message}; a scenario may nest {MAX_DEPTH} deep and its aliases may expand \
                     to {MAX_ALIAS_NODES} nodes, so simplify it or split it"
                )
            } else {
                let friendly =
                    FRIENDLY_MESSAGES.iter().find(|(fragment, _)| message.contains(fragment));
                friendly.map_or(message, |(_, plain)| plain.to_string())
            }
        }
    }
}

fn position_of(needle: &str, text: &str) -> Option<(usize, usize)> {
    if needle.is_empty() {
        return None;
    }
    let mut lines =
        text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with('#'));
    lines.find_map(|(index, line)| {
        let offset = line.find(needle)?;
        Some((index + 1, line[..offset].chars().count() + 1))
    })
}
