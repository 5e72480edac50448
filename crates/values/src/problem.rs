//! What can be wrong with a rendering, and when the chart is to blame.

use std::sync::LazyLock;

use regex::Regex;
use shakedown_model::pattern::regex;

use crate::candidates::{DEFAULT_DOMAIN, RENAMED, SAMPLE};
use crate::settings::{Origin, Settings, last_key};

const ENABLES: [&str; 3] = ["create", "enable", "enabled"];

static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"execution error at|error calling (fail|required)|specifications of the schema")
});
static SCOPE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"evaluate field (Values|Release|Chart|Capabilities|Files|Template)\b|no template ")
});
/// The first key after a field of the root, and the key that a nil pointer lacks.
static NIL_POINTER: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"<\.[A-Z]\w+\.(\w+)[^>]*>:\s*nil pointer evaluating interface \{\}\.(\w+)")
});
static UNKNOWN_FIELD: LazyLock<Regex> = LazyLock::new(|| regex(r#"unknown field "([^"]*)""#));
/// What Go prints for a wrong `printf` argument, and for a map or a list of ours.
static GO_FORMAT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"%!\w?\((EXTRA|MISSING|float64=|int\d*=|bool=|string=)|map\[example-|\[example-\d+a example-",
    )
});
/// What differs between two renderings that have the same problem.
static INCIDENTAL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\[[^\]]*\]|(example|renamed)-\d+[ab]?|\d+"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `fail`, `required` or the schema: the chart's own answer.
    Refusal,
    /// A template reads the root object where the dot is something else, or includes what is not defined.
    Scope,
    /// The output is not YAML.
    Malformed,
    /// Any other failure of a template.
    Crash,
    /// The server has the kind only in another API version.
    RemovedApi,
    UnknownField,
    /// An object has a field of the wrong type, or no kind.
    Undecodable,
    /// The server misses a field.
    Missing,
    /// One part of an object names another that is missing, or is there twice.
    Dangling,
    /// The server rejects a field, perhaps because of another.
    Invalid,
    /// The objects break a rule.
    Violation,
    /// An object has the default cluster domain, though another is set.
    FixedDomain,
    /// An object stays in the release's namespace, though another is set.
    FixedNamespace,
    /// A Pod refers to an object by its former name or namespace.
    LeftBehind,
    /// A mapping has a key twice, and loses entries.
    DroppedKey,
    /// A mapping has a key twice, perhaps to override it.
    RepeatedKey,
    /// The output has Go's debugging format in place of a value.
    Garbled,
    /// A template renders the same with and without a value.
    NoEffect,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub kind: Kind,
    /// The template's path in the chart, or empty.
    pub file: String,
    /// The line at which the template failed.
    pub line: Option<usize>,
    /// What tells it from other problems of the file, such as a field.
    pub detail: String,
    pub message: String,
}

impl Problem {
    pub fn new(kind: Kind, file: &str, detail: &str, message: &str) -> Self {
        let detail = INCIDENTAL.replace_all(detail, "").into();
        Self { kind, file: file.into(), line: None, detail, message: message.into() }
    }

    /// Classifies an error of Helm, which it gave for `file` and `line`.
    pub fn of_helm(error: &str, file: &str, line: Option<usize>) -> Self {
        let kind = if REFUSAL.is_match(error) {
            Kind::Refusal
        } else if SCOPE.is_match(error)
            || NIL_POINTER.captures(error).is_some_and(|keys| keys[1] == keys[2])
        {
            Kind::Scope
        } else if error.contains("error converting YAML to JSON") {
            Kind::Malformed
        } else {
            Kind::Crash
        };
        Self { line, ..Self::new(kind, file, "", error) }
    }

    /// Classifies the message of a server that cannot decode an object.
    pub fn of_decoding(file: &str, message: &str) -> Self {
        let fields = UNKNOWN_FIELD.captures_iter(message);
        match fields.min_by_key(|found| found[1].contains(SAMPLE)) {
            Some(found) => Self::new(Kind::UnknownField, file, &found[1], message),
            None => Self::new(Kind::Undecodable, file, "", message),
        }
    }

    /// Classifies one cause for which a server finds an object invalid. `None` if it is ours.
    pub fn of_validation(file: &str, reason: &str, field: &str, message: &str) -> Option<Self> {
        let kind = match reason {
            "FieldValueRequired" => Kind::Missing,
            // A user would add the volume of a mount.
            "FieldValueNotFound" if message.contains(SAMPLE) => return None,
            "FieldValueNotFound" | "FieldValueDuplicate" => Kind::Dangling,
            // A user would choose a shorter name.
            _ if message.contains(RENAMED) && message.contains("must be no more than") => {
                return None;
            }
            // The addresses of a Service depend on the cluster.
            _ if message.contains("allocate") || message.contains("configured on this cluster") => {
                return None;
            }
            _ => Kind::Invalid,
        };
        Some(Self::new(kind, file, field, message))
    }

    /// A violation of a rule. `None` if it is about something that we have made up.
    pub fn of_rule(file: &str, cause: &str, message: &str) -> Option<Self> {
        (!message.contains(SAMPLE)).then(|| Self::new(Kind::Violation, file, cause, message))
    }

    /// Looks for the default cluster domain in what `file` has rendered with `settings`.
    pub fn of_domain(file: &str, rendered: &str, settings: &Settings) -> Option<Self> {
        let lines = settings.has(Origin::Domain).then(|| rendered.lines())?;
        let line = lines.map(str::trim).find(|line| has_default_domain(line))?;
        Some(Self::new(Kind::FixedDomain, file, "", line))
    }

    /// Looks for Go's debugging format in what `file` has rendered.
    pub fn of_formatting(file: &str, rendered: &str) -> Option<Self> {
        let mut lines = rendered.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        let line = lines.find(|line| GO_FORMAT.is_match(line))?;
        Some(Self::new(Kind::Garbled, file, "", line))
    }

    /// Whether Helm rendered nothing.
    pub fn is_of_helm(&self) -> bool {
        matches!(self.kind, Kind::Refusal | Kind::Scope | Kind::Malformed | Kind::Crash)
    }

    /// Whether the server rejects an object.
    pub fn is_of_server(&self) -> bool {
        matches!(
            self.kind,
            Kind::RemovedApi
                | Kind::UnknownField
                | Kind::Undecodable
                | Kind::Missing
                | Kind::Dangling
                | Kind::Invalid
        )
    }

    /// Whether an install would succeed, and not show it.
    pub(crate) fn is_silent(&self) -> bool {
        matches!(self.kind, Kind::DroppedKey | Kind::RepeatedKey | Kind::Garbled)
    }

    /// Whether a string of ours has lost its quotes.
    pub fn is_unquoted(&self, settings: &Settings) -> bool {
        settings.has(Origin::Entries) && self.message.contains("cannot unmarshal bool into")
    }

    /// Whether it only shows that we have made up the wrong contents.
    pub(crate) fn is_ours(&self, settings: &Settings) -> bool {
        let has_placeholder = settings.has(Origin::Placeholder);
        match self.kind {
            Kind::DroppedKey | Kind::RepeatedKey => {
                let key = self.detail.rsplit('.').next().unwrap_or_default();
                settings.0.values().any(|(value, _)| value.get(key).is_some())
            }
            // The name of a sample is cut from the detail.
            Kind::UnknownField => {
                has_placeholder && (self.detail.is_empty() || self.detail.ends_with('.'))
            }
            Kind::Garbled => false,
            _ => has_placeholder && !self.is_of_helm(),
        }
    }

    /// The sort of value that must work beside any switch, and could cause this with one.
    pub(crate) fn partner(&self) -> Option<Origin> {
        match self.kind {
            Kind::Refusal => None,
            Kind::Violation | Kind::LeftBehind | Kind::FixedNamespace => Some(Origin::Renamed),
            Kind::FixedDomain => Some(Origin::Domain),
            _ => (self.hides_others() || self.kind == Kind::DroppedKey).then_some(Origin::Entries),
        }
    }

    /// Whether it keeps other problems from showing.
    pub(crate) fn hides_others(&self) -> bool {
        self.is_of_helm() || matches!(self.kind, Kind::UnknownField | Kind::Undecodable)
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.kind, &self.file, self.line, &self.detail)
            == (other.kind, &other.file, other.line, &other.detail)
    }

    /// Whether no user could avoid the problem, given the smallest `settings` that show it.
    /// `None` if it is not worth a note. With `has_gaps`, the user may be meant to fill an empty value.
    pub(crate) fn is_unavoidable(&self, settings: &Settings, has_gaps: bool) -> Option<bool> {
        let is_chosen = settings.has(Origin::Choice);
        let is_unavoidable = match self.kind {
            Kind::Refusal => return None,
            Kind::Scope => true,
            Kind::UnknownField => !settings.has(Origin::Placeholder),
            // The chart may expect a list where its default is a map.
            Kind::Malformed if settings.is_guessed() && !has_gaps => false,
            _ if self.is_silent() && settings.is_guessed() => false,
            _ if settings.is_guessed() => return None,
            // A user can put quotes into the string.
            _ if self.is_unquoted(settings) => false,
            Kind::Malformed | Kind::Crash | Kind::Undecodable => !has_gaps,
            // Any other switch may be meant for old clusters.
            Kind::RemovedApi => settings.0.keys().all(|path| ENABLES.contains(&last_key(path))),
            Kind::Missing | Kind::Invalid if has_gaps || settings.turns_off() => return None,
            Kind::Missing => !is_chosen,
            Kind::Dangling => !has_gaps && !settings.turns_off(),
            // A schema may list the choices of several kinds together.
            Kind::Invalid if is_chosen => return None,
            Kind::Invalid => !settings.has(Origin::Switch),
            Kind::Violation => settings.has(Origin::Renamed),
            Kind::LeftBehind => settings.has(Origin::Renamed) && settings.is_self_contained(),
            Kind::DroppedKey => true,
            Kind::FixedDomain
            | Kind::FixedNamespace
            | Kind::RepeatedKey
            | Kind::Garbled
            | Kind::NoEffect => false,
        };
        // The chart's author cannot fix a subchart.
        Some(is_unavoidable && !self.file.starts_with("charts/"))
    }
}

/// The server takes an invalid volume for missing, and so rejects its mounts too.
pub fn drop_mounts_of_invalid_volumes(problems: &mut Vec<Problem>) {
    let is_about = |problem: &Problem, field: &str| {
        problem.is_of_server() && problem.detail.split('.').any(|key| key == field)
    };
    let volumes = problems.iter().filter(|problem| is_about(problem, "volumes"));
    let files: Vec<_> = volumes.map(|problem| problem.file.clone()).collect();
    problems.retain(|problem| {
        problem.kind != Kind::Dangling
            || !is_about(problem, "volumeMounts")
            || !files.contains(&problem.file)
    });
}

pub fn has_default_domain(line: &str) -> bool {
    line.contains(&format!(".{DEFAULT_DOMAIN}")) && !line.trim_start().starts_with('#')
}
