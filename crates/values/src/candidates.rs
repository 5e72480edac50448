//! What a user might set each value to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use shakedown_model::pattern::regex;

use crate::reading::{How, Reading};
use crate::settings::{Origin, child, is_empty, keys, last_key, text};

/// Starts the name of everything that we make up.
pub const SAMPLE: &str = "example-";
/// Starts a new name for something that the chart creates.
pub const RENAMED: &str = "renamed-";
/// The value of each second entry. Without its quotes, it is no string.
pub const NEEDS_QUOTES: &str = r#""true""#;
pub const DEFAULT_DOMAIN: &str = "cluster.local";
/// Makes a port that no chart has as a default.
const PORT_OFFSET: u64 = 20_011;
/// Well-known lists and maps: how the key ends, and the form of one entry. `@` stands for a new name.
const ENTRIES: [(&str, &str); 16] = [
    ("annotations", r#"{"example.com/@": "a"}"#),
    ("labels", r#"{"@": "a"}"#),
    ("nodeselector", r#"{"@": "a"}"#),
    ("tolerations", r#"[{"key": "@", "operator": "Equal", "value": "a", "effect": "NoSchedule"}]"#),
    ("volumemounts", r#"[{"name": "@", "mountPath": "/@"}]"#),
    ("volumes", r#"[{"name": "@", "emptyDir": {}}]"#),
    ("containers", r#"[{"name": "@", "image": "example.com/a:1"}]"#),
    ("sidecars", r#"[{"name": "@", "image": "example.com/a:1"}]"#),
    ("pullsecrets", r#"[{"name": "@"}]"#),
    ("envfrom", r#"[{"configMapRef": {"name": "@"}}]"#),
    ("env", r#"[{"name": "@", "value": "a"}]"#),
    ("envvars", r#"[{"name": "@", "value": "a"}]"#),
    ("environmentvariables", r#"[{"name": "@", "value": "a"}]"#),
    ("args", r#"["--@"]"#),
    ("hostaliases", r#"[{"ip": "192.0.2.1", "hostnames": ["@"]}]"#),
    (
        "topologyspreadconstraints",
        r#"[{"maxSkew": 1, "topologyKey": "@", "whenUnsatisfiable": "ScheduleAnyway"}]"#,
    ),
];
/// Well-known structures, by their whole key.
const STRUCTURES: [(&str, &str); 5] = [
    ("resources", r#"{"limits": {"memory": "1Gi"}, "requests": {"memory": "1Gi"}}"#),
    ("securitycontext", r#"{"runAsUser": 1000, "runAsGroup": 1000}"#),
    ("podsecuritycontext", r#"{"runAsUser": 1000, "runAsGroup": 1000}"#),
    ("dnsconfig", r#"{"nameservers": ["192.0.2.1"], "searches": ["example.com"]}"#),
    (
        "affinity",
        r#"{"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "a"}]}}"#,
    ),
];
/// These keys look well-known, and need other contents than ours.
static LOOKALIKE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        "(?i)((selector|match)labels|ephemeralcontainers|(persist|storage|volume|claim|pvc).*/resources)$",
    )
});
static OVERRIDE: LazyLock<Regex> = LazyLock::new(|| regex("/(fullname|name|namespace)Override$"));
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    regex("(?i)(classname|secretname|schedulername|existing(secret|claim)|serviceaccount/?name)$")
});
static PORT: LazyLock<Regex> = LazyLock::new(|| regex("(/port|Port|[pP]orts/[^/]+)$"));
/// What the path of an empty value suggests for it. The last is valid base64 too.
static GUESSES: LazyLock<[(Regex, Value); 5]> = LazyLock::new(|| {
    let numbers = "(/port|Port|Seconds|[rR]eplicas|Limit|Count|Percentage|vailable|Threshold)$";
    [
        (regex("/(host(Network|PID|IPC|Users)|(enable|automount|share)[^/]*)$"), json!(true)),
        (regex("(?i)nodeport(s/[^/]+)?$"), json!(31234)),
        (regex(numbers), json!(1)),
        (regex("IP$"), json!("192.0.2.1")),
        (regex(""), json!("examples")),
    ]
});

pub type Candidate = (Value, Origin);

/// The candidates for each value, given the values that the search starts from.
pub struct Candidates<'a> {
    pub reading: &'a Reading,
    pub base: &'a Value,
    /// The names of the ConfigMaps and the like that the chart creates.
    names: BTreeSet<&'a str>,
    schema: Value,
    own: BTreeMap<&'a str, Vec<Candidate>>,
}

impl<'a> Candidates<'a> {
    pub fn new(reading: &'a Reading, base: &'a Value, names: BTreeSet<&'a str>) -> Self {
        let schema = reading.sources.files.get("values.schema.json");
        let schema = schema.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let mut this = Self { reading, base, names, schema, own: BTreeMap::new() };
        for path in reading.reads.keys().filter(|path| is_settable(base, path)) {
            let mut found = this.find(path);
            found.retain(|(value, _)| value != this.value_at(path) && this.permits(path, value));
            this.own.insert(path, found);
        }
        this
    }

    /// The changes that are worth trying for their own sake.
    pub fn of(&self, path: &str) -> &[Candidate] {
        self.own.get(path).map_or(&[], Vec::as_slice)
    }

    /// The values that a user would all change to this port, name or domain.
    pub fn peers(&self, wanted: &Candidate) -> impl Iterator<Item = &str> {
        let is_shared =
            matches!(wanted.1, Origin::Domain | Origin::Reference) || wanted.0.is_number();
        let all = is_shared.then_some(&self.own).into_iter().flatten();
        all.filter(|(_, own)| own.contains(wanted)).map(|(path, _)| *path)
    }

    /// Something for an empty value, so that a condition holds or a template gets what it needs.
    pub fn filling(&self, path: &str) -> Option<Candidate> {
        if let Some(first) = self.own.get(path)?.first() {
            return (first.1 != Origin::Placeholder).then(|| first.clone());
        }
        let is_read = |how| self.reading.is_read(path, &how);
        let is_structure = is_read(How::Dumped)
            || is_read(How::Ranged)
            || self.reading.reads_below(path).next().is_some();
        let guess = match self.value_at(path) {
            Value::Null if is_structure => return None,
            Value::Null if !is_read(How::Printed) => json!(true),
            Value::Null | Value::String(_) => {
                GUESSES.iter().find(|(pattern, _)| pattern.is_match(path))?.1.clone()
            }
            _ => return None,
        };
        self.permits(path, &guess).then_some((guess, Origin::Guess))
    }

    /// Whether the value is known to be one word, so that any word must give valid YAML.
    pub fn is_word(&self, path: &str) -> bool {
        let is_read = |how| self.reading.is_read(path, &how);
        self.value_at(path).is_string() && !is_read(How::Indented) && !is_read(How::Dumped)
    }

    /// Whether a well-known list has an empty map as its default, or the reverse.
    pub fn has_misleading_default(&self, path: &str) -> bool {
        let entries = self.entries(path, &last_key(path).to_lowercase(), 0);
        entries.is_some_and(|entries| entries.is_array() != self.value_at(path).is_array())
    }

    pub fn value_at(&self, path: &str) -> &'a Value {
        self.base.pointer(path).unwrap_or(&Value::Null)
    }

    fn find(&self, path: &str) -> Vec<Candidate> {
        let current = self.value_at(path);
        if let Value::Bool(is_on) = current {
            return vec![(json!(!is_on), Origin::Switch)];
        }
        let compared = self.reading.reads[path].iter().filter_map(|how| match how {
            How::Compared(literal) => Some(literal),
            _ => None,
        });
        let listed = self.schema_of(path)["enum"].as_array().into_iter().flatten();
        // A template may compare the text of a value that has another type.
        let fits = |choice: &&Value| match choice {
            Value::String(word) => {
                current.is_string() && !word.is_empty()
                    || current.is_null() && word.starts_with(char::is_alphabetic)
            }
            _ => choice.is_boolean() && current.is_null(),
        };
        let choices = listed.chain(compared).filter(fits);
        let choices = choices.map(|choice| (choice.clone(), Origin::Choice));
        let sample = self.sample(path, current).or_else(|| self.placeholder(path, current));
        sample.into_iter().chain(choices).collect()
    }

    fn placeholder(&self, path: &str, current: &Value) -> Option<Candidate> {
        let schema = self.schema_of(path);
        let has_form = ["items", "properties", "additionalProperties", "anyOf", "oneOf"]
            .iter()
            .any(|keyword| {
                schema.get(keyword).is_some_and(|form| *form != true && *form != json!({}))
            });
        let name = format!("{SAMPLE}{}", self.own.len());
        let entries = self.reading.placeholder(path, current, &name).filter(|_| !has_form)?;
        Some((entries, Origin::Placeholder))
    }

    fn sample(&self, path: &str, current: &Value) -> Option<Candidate> {
        let key = last_key(path).to_lowercase();
        // Two values may end up in one list, so each has names of its own.
        let number = self.own.len();
        if let Some(port) = current.as_u64().filter(|port| (1..40_000).contains(port)) {
            let is_port = |path: &str| PORT.is_match(path) && !path.ends_with("odePort");
            // A probe or a URL among the values may have the number too.
            let is_known = |path: &str| is_port(path) && self.reading.reads.contains_key(path);
            let origin = || {
                let port = port.to_string();
                let is_shared = any_leaf(self.base, "", &|path, value| {
                    text(value).split(|c: char| !c.is_ascii_digit()).any(|number| number == port)
                        && !is_known(path)
                });
                if is_shared { Origin::Reference } else { Origin::Renamed }
            };
            is_port(path).then(|| (json!(port + PORT_OFFSET), origin()))
        } else if key.contains("domain") && text(current).ends_with(DEFAULT_DOMAIN) {
            Some((text(current).replace(DEFAULT_DOMAIN, "cluster.example").into(), Origin::Domain))
        } else if key.ends_with("name") && self.names.contains(&*text(current)) {
            Some((format!("{SAMPLE}{}", text(current)).into(), Origin::Reference))
        } else if !is_empty(current) || LOOKALIKE.is_match(path) {
            None
        } else if let Some(entries) = self.entries(path, &key, number) {
            let has_type = std::mem::discriminant(current) == std::mem::discriminant(&entries);
            let is_dumped = self.reading.is_read(path, &How::Dumped);
            // Charts take variables and arguments as maps too, and null does not tell which.
            let is_ambiguous = ["env", "arg"].iter().any(|word| key.contains(word));
            let origin = if !has_type && is_ambiguous { Origin::Guess } else { Origin::Entries };
            (has_type || current.is_null() && is_dumped).then_some((entries, origin))
        } else if current.is_array()
            || current.is_object()
            || !self.reading.is_read(path, &How::Printed)
            || self.reading.reads_below(path).next().is_some()
        {
            None
        } else if OVERRIDE.is_match(path) || self.is_name_of_own_account(path) {
            Some((format!("{RENAMED}{number}").into(), Origin::Renamed))
        } else {
            REFERENCE
                .is_match(path)
                .then(|| (format!("{SAMPLE}{number}").into(), Origin::Reference))
        }
    }

    fn is_name_of_own_account(&self, path: &str) -> bool {
        let parent = path.strip_suffix("/name").filter(|path| path.ends_with("/serviceAccount"));
        parent.is_some_and(|parent| *self.value_at(&child(parent, "create")) == true)
    }

    /// Two entries, unless the templates expect another form than Kubernetes has.
    fn entries(&self, path: &str, key: &str, number: usize) -> Option<Value> {
        let is_dumped = self.reading.is_read(path, &How::Dumped);
        if let Some((_, json)) = STRUCTURES.iter().find(|(name, _)| *name == key) {
            return serde_json::from_str(json).ok().filter(|_| is_dumped);
        }
        let singular = key.strip_suffix("envs").map_or(key, |_| "env");
        let mut form = ENTRIES.iter().find(|(ending, _)| singular.ends_with(ending))?.1;
        let entry = format!("{path}/*");
        let is_entry_dumped = self.reading.is_read(&entry, &How::Dumped);
        // A template may take both a list, which it passes through, and a map.
        let is_text = (!is_dumped || self.value_at(path).is_object())
            && !is_entry_dumped
            && self.reading.is_read(&entry, &How::Printed);
        let mut fields = self.reading.reads_below(&entry).peekable();
        if is_text && fields.peek().is_none() {
            if self.value_at(path).is_object() {
                form = r#"{"@": "a"}"#;
            } else if key.ends_with("pullsecrets") {
                form = r#"["@"]"#;
            } else if form.starts_with("[{") {
                return None;
            }
        } else if !is_dumped && !is_entry_dumped && fields.peek().is_none()
            || !fields.all(|field| form.starts_with("[{") && form.contains(&format!("{field:?}")))
        {
            return None;
        }
        let inside = &form[1..form.len() - 1];
        let [a, b] = ["a", "b"].map(|end| inside.replace('@', &format!("{SAMPLE}{number}{end}")));
        let b = b.replace(r#""a""#, NEEDS_QUOTES);
        serde_json::from_str(&form.replace(inside, &format!("{a},{b}"))).ok()
    }

    /// Saves renderings. Helm applies the whole schema.
    fn permits(&self, path: &str, value: &Value) -> bool {
        let schema = self.schema_of(path);
        let name = match value {
            Value::Bool(_) => "boolean",
            Value::Number(_) => return true,
            Value::Array(_) => "array",
            Value::Object(_) => "object",
            _ => "string",
        };
        (schema["type"].is_null() || schema["type"].to_string().contains(name))
            && schema["enum"].as_array().is_none_or(|choices| choices.contains(value))
    }

    fn schema_of(&self, path: &str) -> &Value {
        let resolve = |node| {
            let reference = Value::get(node, "$ref").and_then(Value::as_str);
            reference.and_then(|target| self.schema.pointer(target.get(1..)?)).unwrap_or(node)
        };
        keys(path).fold(resolve(&self.schema), |node, key| resolve(&node["properties"][key]))
    }
}

/// Whether `path` names one value, and leads only through maps.
fn is_settable(base: &Value, path: &str) -> bool {
    let mut parents = path.match_indices('/').filter_map(|(end, _)| base.pointer(&path[..end]));
    !path.is_empty()
        && !path.contains('*')
        && parents.all(|parent| parent.is_object() || parent.is_null())
}

/// Whether a scalar or a list at or below `path` passes the `test`.
pub fn any_leaf(value: &Value, path: &str, test: &impl Fn(&str, &Value) -> bool) -> bool {
    match value {
        Value::Object(entries) => {
            entries.iter().any(|(key, value)| any_leaf(value, &child(path, key), test))
        }
        _ => test(path, value),
    }
}
