//! Finds which values the templates read, how, and under which conditions.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::Value;

use crate::expr::{ANY_ENTRY, Expr};
use crate::settings::{Path, is_truthy};
use crate::syntax::{self, Action, Branch, Node, Term};

/// A helper with more outputs than this yields text, and no condition.
const MAX_OUTPUTS: usize = 6;
/// Bounds the work on a chart whose helpers include each other very often.
const MAX_USES: usize = 200_000;

/// The files of a chart.
#[derive(Debug, Default)]
pub struct Sources {
    /// The text of each file, by its path in the chart. Of a subchart, only the helpers.
    pub files: BTreeMap<String, String>,
    /// The keys of values that Helm or a subchart reads.
    pub foreign_keys: Vec<String>,
    /// The lines of each file that the change under test has touched.
    pub changed: BTreeMap<String, BTreeSet<usize>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum How {
    Tested,
    Compared(Value),
    /// It is printed, or given to a function that we do not follow.
    Printed,
    /// The whole structure is passed through.
    Dumped,
    Ranged,
    /// It is text with YAML or a template in it.
    Indented,
    /// `default` replaces it with this, which is `true` or a number.
    Defaulted(Value),
    /// A branch is taken. This and the next have no path.
    Entered,
    /// `fail` is called, or `required` fails.
    Refused,
}

#[derive(Debug)]
pub struct Use {
    pub path: Path,
    pub how: How,
    pub guard: Expr,
    /// The file that is being rendered.
    pub template: Arc<str>,
    /// The file that has the lines, which may be one of helpers.
    pub file: Arc<str>,
    pub lines: RangeInclusive<usize>,
}

/// What a chart's templates do with its values.
#[derive(Debug)]
pub struct Reading {
    pub(crate) sources: Sources,
    pub(crate) uses: Vec<Use>,
    /// All the ways in which each value is read.
    pub(crate) reads: BTreeMap<Path, Vec<How>>,
}

impl Reading {
    pub fn of(sources: Sources) -> Self {
        let templates = sources.files.iter().filter(|(file, _)| is_template(file));
        let parsed: Vec<(Arc<str>, _)> =
            templates.map(|(file, text)| (file.as_str().into(), syntax::parse(text))).collect();
        let mut reader = Reader::default();
        for (file, nodes) in &parsed {
            for node in nodes {
                if let Node::Block { keyword, head, body, .. } = node
                    && let ("define", Term::Literal(Value::String(name))) = (&**keyword, &head.term)
                {
                    reader.helpers.insert(name, (file, &body.nodes));
                }
            }
        }
        for (file, nodes) in parsed.iter().filter(|(file, _)| !is_helper(file)) {
            reader.template = file.clone();
            reader.call(file, nodes, Expr::Root);
        }
        let mut uses = reader.uses;
        if uses.len() >= MAX_USES {
            // The rest may read any value.
            uses[0].path.clear();
            uses[0].how = How::Printed;
        }
        let mut reads = BTreeMap::<_, Vec<_>>::new();
        for used in uses.iter().filter(|used| !matches!(used.how, How::Entered | How::Refused)) {
            let ways = reads.entry(used.path.clone()).or_default();
            if !ways.contains(&used.how) {
                ways.push(used.how.clone());
            }
        }
        Self { sources, uses, reads }
    }

    /// Whether the templates read no value at all.
    pub fn is_empty(&self) -> bool {
        self.reads.is_empty()
    }

    /// The files that can render objects.
    pub fn templates(&self) -> impl Iterator<Item = &String> {
        let files = self.sources.files.keys();
        files.filter(|file| is_template(file) && !is_helper(file) && !file.ends_with("NOTES.txt"))
    }

    /// The chart's files, each with its path and its text.
    pub fn files(&self) -> &BTreeMap<String, String> {
        &self.sources.files
    }

    /// Whether some template has this text.
    pub fn mentions(&self, text: &str) -> bool {
        self.sources.files.iter().any(|(file, own)| is_template(file) && own.contains(text))
    }

    pub(crate) fn is_read(&self, path: &str, how: &How) -> bool {
        self.reads.get(path).is_some_and(|ways| ways.contains(how))
    }

    /// The paths below `path` that are read, relative to it.
    pub(crate) fn reads_below(&self, path: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("{path}/");
        self.reads.range(prefix.clone()..).map_while(move |(other, _)| other.strip_prefix(&prefix))
    }

    pub(crate) fn is_changed(&self, used: &Use) -> bool {
        let changed = self.sources.changed.get(&*used.file);
        changed.is_some_and(|lines| lines.range(used.lines.clone()).next().is_some())
    }
}

pub fn is_template(file: &str) -> bool {
    file.starts_with("templates/") || file.starts_with("charts/")
}

pub fn is_helper(file: &str) -> bool {
    file.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
}

/// Takes every branch of a template, with symbols for values.
#[derive(Default)]
struct Reader<'a> {
    helpers: HashMap<&'a str, (&'a Arc<str>, &'a [Node])>,
    uses: Vec<Use>,
    template: Arc<str>,
    /// The conditions under which the present node is reached, across all calls.
    guards: Vec<Expr>,
    /// The helpers that are under way.
    active: Vec<String>,
    frame: Frame<'a>,
}

/// One call of a template or a helper.
#[derive(Default)]
struct Frame<'a> {
    file: Arc<str>,
    lines: (usize, usize),
    variables: Vec<(&'a str, Expr)>,
    /// The number of guards that the caller has.
    outer_guards: usize,
    outputs: Vec<Expr>,
}

impl<'a> Reader<'a> {
    /// Returns what the nodes print.
    fn call(&mut self, file: &Arc<str>, nodes: &'a [Node], dot: Expr) -> Expr {
        let frame = Frame {
            file: file.clone(),
            variables: vec![("$", dot.clone()), ("", dot)],
            outer_guards: self.guards.len(),
            ..Frame::default()
        };
        let caller = std::mem::replace(&mut self.frame, frame);
        self.walk(nodes);
        let outputs = std::mem::replace(&mut self.frame, caller).outputs;
        if outputs.len() > MAX_OUTPUTS { Expr::Unknown } else { Expr::Any(outputs.into()) }
    }

    fn walk(&mut self, nodes: &'a [Node]) {
        for node in nodes {
            match node {
                Node::Text(text) => self.print(Expr::Literal(text.as_str().into())),
                Node::Action(action) => {
                    let value = self.evaluate_action(action);
                    match action.variables.first() {
                        None => {
                            self.mark(&value, &How::Printed);
                            self.print(value);
                        }
                        Some(name) if action.is_assignment => self.assign(name, value),
                        Some(name) => self.frame.variables.push((name, value)),
                    }
                }
                Node::Block { keyword, .. } if keyword == "define" => {}
                Node::Block { keyword, head, body, otherwise } => {
                    let scope = self.frame.variables.len();
                    let value = self.evaluate_action(head);
                    let is_range = keyword == "range";
                    self.mark(&value, if is_range { &How::Ranged } else { &How::Tested });
                    let bound = match &value {
                        Expr::List(items) if is_range => Expr::Any(items.clone()),
                        _ if is_range => value.field(ANY_ENTRY),
                        _ => value.clone(),
                    };
                    let bindings = head.variables.iter().rev().zip([bound.clone(), Expr::Unknown]);
                    self.frame.variables.extend(bindings.map(|(name, value)| (&**name, value)));
                    self.enter(body, value.clone(), (keyword != "if").then_some(bound));
                    self.enter(otherwise, value.negated(), None);
                    self.frame.variables.truncate(scope);
                }
            }
        }
    }

    fn enter(&mut self, branch: &'a Branch, guard: Expr, dot: Option<Expr>) {
        let scope = self.frame.variables.len();
        self.frame.variables.extend(dot.map(|dot| ("", dot)));
        self.guards.push(guard);
        if !branch.nodes.is_empty() {
            self.frame.lines = branch.lines.clone().into_inner();
            self.record("", How::Entered);
        }
        self.walk(&branch.nodes);
        self.guards.pop();
        self.frame.variables.truncate(scope);
    }

    fn print(&mut self, value: Expr) {
        if self.frame.outputs.len() <= MAX_OUTPUTS {
            let guards = self.guards[self.frame.outer_guards..].iter().cloned();
            self.frame.outputs.push(Expr::All(guards.chain([value]).collect()));
        }
    }

    /// We do not follow a variable that changes, so all that it held may be read in any way.
    fn assign(&mut self, name: &str, value: Expr) {
        let variable = self.frame.variables.iter_mut().rfind(|(other, _)| *other == name);
        let old = variable.map(|(_, old)| std::mem::take(old)).unwrap_or_default();
        self.mark(&Expr::List([old, value].into()), &How::Printed);
    }

    fn evaluate_action(&mut self, action: &Action) -> Expr {
        self.frame.lines = action.lines.clone().into_inner();
        self.evaluate(&action.term)
    }

    fn evaluate(&mut self, term: &Term) -> Expr {
        match term {
            Term::Literal(value) => Expr::Literal(value.clone()),
            Term::Variable(name) => {
                let variable = self.frame.variables.iter().rfind(|(other, _)| other == name);
                variable.map(|(_, value)| value.clone()).unwrap_or_default()
            }
            Term::Field(term, key) => self.evaluate(term).field(key),
            Term::Call(function, terms) => {
                let scope = self.guards.len();
                let mut arguments = Vec::new();
                for term in terms {
                    let argument = self.evaluate(term);
                    if function == "and" || function == "or" {
                        self.mark(&argument, &How::Tested);
                        let guard = argument.clone();
                        self.guards.push(if function == "and" { guard } else { guard.negated() });
                    }
                    arguments.push(argument);
                }
                self.guards.truncate(scope);
                self.apply(function, &arguments)
            }
        }
    }

    fn apply(&mut self, function: &str, arguments: &[Expr]) -> Expr {
        let all = Expr::List(arguments.into());
        match (function, arguments) {
            ("and", _) => Expr::All(arguments.into()),
            ("or" | "coalesce", _) => Expr::Any(arguments.into()),
            ("default", [fallback, value]) => {
                self.mark_default(value, fallback);
                Expr::Any([value.clone(), fallback.clone()].into())
            }
            ("not" | "empty", [value]) => {
                self.mark(value, &How::Tested);
                value.clone().negated()
            }
            ("ternary", [yes, no, condition]) => {
                self.mark(condition, &How::Tested);
                let case = |guard, value: &Expr| Expr::All([guard, value.clone()].into());
                Expr::Any(
                    [case(condition.clone(), yes), case(condition.clone().negated(), no)].into(),
                )
            }
            ("ne", _) => self.apply("eq", arguments).negated(),
            ("eq", [literal @ Expr::Literal(_), value]) => {
                self.compare(value, std::slice::from_ref(literal))
            }
            ("eq", [value, others @ ..]) => self.compare(value, others),
            ("has", [value, Expr::List(others)]) => self.compare(value, others),
            ("dict", _) => Expr::Dict(arguments.into()),
            ("list" | "tuple", _) => all,
            ("index" | "get" | "hasKey", [value, keys @ ..])
                if keys.iter().all(|key| key.as_str().is_some()) =>
            {
                keys.iter().flat_map(Expr::as_str).fold(value.clone(), |map, key| map.field(key))
            }
            ("toString" | "trim" | "deepCopy" | "omit" | "pick", [value, ..]) => value.clone(),
            ("kindIs" | "typeIs" | "kindOf" | "typeOf", [.., value]) => {
                self.mark(value, &How::Tested);
                Expr::Unknown
            }
            ("toYaml" | "toJson" | "toYamlPretty" | "toPrettyJson" | "mustToJson", [value]) => {
                self.mark(value, &How::Dumped);
                Expr::Unknown
            }
            ("merge" | "mergeOverwrite" | "mustMerge" | "mustMergeOverwrite" | "concat", _) => {
                self.mark(&all, &How::Dumped);
                Expr::Any(arguments.into())
            }
            ("fail", _) => {
                self.mark(&all, &How::Printed);
                self.record("", How::Refused);
                Expr::Unknown
            }
            ("required", [_, value]) => {
                self.mark(value, &How::Tested);
                self.guards.push(value.clone().negated());
                self.record("", How::Refused);
                self.guards.pop();
                value.clone()
            }
            ("include" | "template", [name, rest @ ..])
                if let Some(name) = name.as_str()
                    && let Some(&(file, nodes)) = self.helpers.get(name)
                    && !self.active.iter().any(|active| active == name)
                    && self.uses.len() < MAX_USES =>
            {
                self.active.push(name.into());
                let output = self.call(file, nodes, rest.first().cloned().unwrap_or_default());
                self.active.pop();
                output
            }
            // What such a template reads of `.Values` is found in its text.
            ("include" | "template" | "tpl", [text, Expr::Root])
            | ("indent" | "nindent", [_, text]) => {
                self.mark(text, &How::Printed);
                self.mark(text, &How::Indented);
                Expr::Unknown
            }
            _ => {
                self.mark(&all, &How::Printed);
                Expr::Unknown
            }
        }
    }

    fn compare(&mut self, value: &Expr, others: &[Expr]) -> Expr {
        let case = |other: &Expr| {
            if let Expr::Literal(literal) = other {
                self.mark(value, &How::Compared(literal.clone()));
                value.equals(literal)
            } else {
                self.mark(&Expr::List([value.clone(), other.clone()].into()), &How::Printed);
                Expr::Unknown
            }
        };
        Expr::Any(others.iter().map(case).collect())
    }

    fn mark_default(&mut self, value: &Expr, fallback: &Expr) {
        let Expr::Value(path) = value else { return };
        match fallback {
            Expr::Literal(literal) if is_truthy(literal) && !literal.is_string() => {
                self.record(path, How::Defaulted(literal.clone()));
            }
            Expr::Value(other) => {
                self.guards.push(Expr::Equals(other.clone(), true.into()));
                self.record(path, How::Defaulted(true.into()));
                self.guards.pop();
            }
            _ => {}
        }
    }

    /// Records a use of each value that `value` may be or contain.
    fn mark(&mut self, value: &Expr, how: &How) {
        match value {
            Expr::Root if *how != How::Tested => self.record("", How::Printed),
            Expr::Value(path) => self.record(path, how.clone()),
            Expr::Dict(items) | Expr::List(items) => {
                let how = if *how == How::Ranged { &How::Printed } else { how };
                for item in items.iter() {
                    self.mark(item, how);
                }
            }
            Expr::All(operands) if let [guards @ .., last] = &operands[..] => {
                self.guards.push(Expr::All(guards.into()));
                self.mark(last, how);
                self.guards.pop();
            }
            Expr::Any(operands) if let [others @ .., last] = &operands[..] => {
                for other in others {
                    // One that is empty is passed over.
                    let is_output = matches!(how, How::Printed | How::Dumped);
                    self.guards.push(if is_output { other.clone() } else { Expr::All([].into()) });
                    self.mark(other, how);
                    self.guards.pop();
                }
                self.mark(last, how);
            }
            _ => {}
        }
    }

    fn record(&mut self, path: &str, how: How) {
        self.uses.push(Use {
            path: path.into(),
            how,
            guard: Expr::All(self.guards.as_slice().into()),
            template: self.template.clone(),
            file: self.frame.file.clone(),
            lines: self.frame.lines.0..=self.frame.lines.1,
        });
    }
}
