//! Parses Go templates. It accepts anything, since Helm reports what is malformed.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::sync::LazyLock;
use std::vec::IntoIter;

use regex::Regex;
use serde_json::Value;
use shakedown_model::pattern::regex;

const QUOTED: &str = r#""(?:[^"\\]|\\.)*"|`[^`]*`|'(?:[^'\\]|\\.)*'"#;
static ACTION: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(r#"(?s)\{{\{{(?:-?\s*/\*.*?\*/\s*-?|(?:{QUOTED}|[^"`'])*?)\}}\}}"#))
});
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r#"(?s){QUOTED}|:=|[(|,=]|\)[.\w]*|[^\s()|,=:"`]+"#)));

pub enum Term {
    Literal(Value),
    /// The dot is the variable with no name.
    Variable(String),
    Field(Box<Term>, String),
    /// `a | f b` is `f b a`.
    Call(String, Vec<Term>),
}

pub struct Action {
    pub lines: RangeInclusive<usize>,
    /// The variables that get the term's value.
    pub variables: Vec<String>,
    /// Whether those already exist.
    pub is_assignment: bool,
    pub term: Term,
}

pub enum Node {
    /// Text that is not blank.
    Text(String),
    Action(Action),
    /// `if`, `with`, `range`, `define` or `block`.
    Block {
        keyword: String,
        head: Action,
        body: Branch,
        otherwise: Branch,
    },
}

pub struct Branch {
    pub lines: RangeInclusive<usize>,
    pub nodes: Vec<Node>,
}

enum Item<'a> {
    Text(&'a str),
    Action(RangeInclusive<usize>, Vec<&'a str>),
}

pub fn parse(text: &str) -> Vec<Node> {
    let mut items = Vec::new();
    let mut line = 1;
    let mut end = 0;
    for found in ACTION.find_iter(text) {
        let before = &text[end..found.start()];
        items.push(Item::Text(before.trim()));
        let first = line + before.matches('\n').count();
        line = first + found.as_str().matches('\n').count();
        end = found.end();
        let inside = text[found.start() + 2..end - 2].trim_matches('-').trim();
        if !inside.starts_with("/*") {
            let tokens = TOKEN.find_iter(inside).map(|token| token.as_str());
            items.push(Item::Action(first..=line, tokens.collect()));
        }
    }
    items.push(Item::Text(text[end..].trim()));
    branch(&mut items.into_iter(), 1).0.nodes
}

/// Parses up to the next `else` or `end`, and returns the tokens of that too.
fn branch<'a>(items: &mut IntoIter<Item<'a>>, first: usize) -> (Branch, Vec<&'a str>) {
    let mut nodes = Vec::new();
    while let Some(item) = items.next() {
        match item {
            Item::Text("") => {}
            Item::Text(text) => nodes.push(Node::Text(text.into())),
            Item::Action(lines, tokens) => match tokens.first() {
                Some(&("else" | "end")) => {
                    return (Branch { lines: first..=*lines.start(), nodes }, tokens);
                }
                Some(&("if" | "with" | "range" | "define" | "block")) => {
                    nodes.push(block(items, lines, &tokens));
                }
                _ => nodes.push(Node::Action(action(lines, &tokens))),
            },
        }
    }
    (Branch { lines: first..=first, nodes }, Vec::new())
}

fn block(items: &mut IntoIter<Item<'_>>, lines: RangeInclusive<usize>, tokens: &[&str]) -> Node {
    let (body, ending) = branch(items, *lines.start());
    let line = *body.lines.end();
    let otherwise = match &ending[..] {
        ["else"] => branch(items, line).0,
        ["else", rest @ ..] => {
            Branch { lines: line..=line, nodes: vec![block(items, line..=line, rest)] }
        }
        _ => Branch { lines: line..=line, nodes: Vec::new() },
    };
    Node::Block { keyword: tokens[0].into(), head: action(lines, &tokens[1..]), body, otherwise }
}

fn action(lines: RangeInclusive<usize>, tokens: &[&str]) -> Action {
    let operator = tokens.iter().take(4).position(|token| [":=", "="].contains(token));
    let (names, rest) = tokens.split_at(operator.map_or(0, |index| index + 1));
    let variables = names.iter().filter(|name| name.starts_with('$'));
    Action {
        lines,
        variables: variables.map(|name| (*name).into()).collect(),
        is_assignment: names.last() == Some(&"="),
        term: pipeline(&mut rest.iter().copied().peekable()),
    }
}

fn pipeline<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Term {
    let mut piped = None;
    loop {
        let mut terms = Vec::new();
        while let Some(token) = tokens.next_if(|token| !token.starts_with(['|', ')'])) {
            terms.push(operand(token, tokens));
        }
        let mut terms = terms.into_iter().chain(piped);
        let mut command = terms.next().unwrap_or(Term::Literal(Value::Null));
        let arguments: Vec<_> = terms.collect();
        match &mut command {
            Term::Call(_, own) => own.extend(arguments),
            // A method, such as `.Files.Get`.
            _ if !arguments.is_empty() => command = Term::Call(String::new(), arguments),
            _ => {}
        }
        if tokens.next_if_eq(&"|").is_none() {
            return command;
        }
        piped = Some(command);
    }
}

fn operand<'a>(token: &str, tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Term {
    let with_fields = |term, chain: &str| {
        let keys = chain.split('.').skip(1).filter(|key| !key.is_empty());
        keys.fold(term, |term, key| Term::Field(Box::new(term), key.into()))
    };
    if token == "(" {
        let inner = pipeline(tokens);
        with_fields(inner, tokens.next().unwrap_or_default())
    } else if token.starts_with(['.', '$']) {
        with_fields(Term::Variable(token.split('.').next().unwrap_or_default().into()), token)
    } else if let Ok(value) = serde_json::from_str(token) {
        Term::Literal(value)
    } else if token.starts_with('`') {
        Term::Literal(token.trim_matches('`').into())
    } else {
        Term::Call(token.into(), Vec::new())
    }
}
