//! Finds the simple commands in a shell script.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use shakedown_model::pattern::regex;
use tree_sitter::{Node, Parser, Tree};

/// Statements in these run one after another, so another can be put among them.
const BLOCKS: [&str; 9] = [
    "case_item",
    "compound_statement",
    "do_group",
    "elif_clause",
    "else_clause",
    "if_statement",
    "program",
    "subshell",
    "ERROR",
];

/// One program with its arguments. Every place is a byte of the script.
pub struct Command {
    pub span: Range<usize>,
    /// Each word with its place, and its text unless that is known only when it runs. The program comes first.
    pub words: Vec<(Range<usize>, Option<String>)>,
    /// Whether its program is a function of the script, and so may stand for any.
    is_function: bool,
    /// With its redirections and the rest of its pipeline.
    pub pipeline: Range<usize>,
    /// The whole statement that it is a part of.
    pub statement: Range<usize>,
    /// Whether its pipeline follows a `&&`.
    pub follows_and: bool,
    /// Whether its pipeline has no here-document, and nothing reads its output or tests its status.
    pub stands_alone: bool,
}

impl Command {
    /// How many words it has in common with a process that it could have started.
    pub fn likeness(&self, args: &[&str]) -> Option<usize> {
        let (program, rest) = args.split_first()?;
        let mut words = self.words.iter().map(|(_, text)| text.as_deref());
        let is_program = |word: &str| word.rsplit('/').next() == Some(program);
        let is_named = match words.next()? {
            Some(word) if is_program(word) => true,
            // Such as `timeout 60 kubectl` or `retry kubectl`.
            _ if words.clone().flatten().any(is_program) => {
                words.any(|word| word.is_some_and(is_program))
            }
            Some(_) if !self.is_function => return None,
            _ => false,
        };
        let is_exact = is_named && words.clone().all(|word| word.is_some());
        let (known, mut rest) = (Vec::from_iter(words.flatten()), rest.iter());
        let fits = known.iter().all(|word| rest.any(|arg| arg == word));
        let count = known.len() + usize::from(is_named);
        (fits && (!is_exact || count == args.len()) && (is_named || !known.is_empty()))
            .then_some(count)
    }
}

pub fn parse(text: &str) -> Option<Tree> {
    static DASH_BEFORE_REDIRECTION: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(\s)-((?:\s|\\\n)+(?:<<|\d+[<>]))"));
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // The grammar loses the `-` of `kubectl apply -f - <<END`. It keeps a `_`, which moves no other word.
    parser.parse(&*DASH_BEFORE_REDIRECTION.replace_all(text, "${1}_${2}"), None)
}

fn descendants(node: Node<'_>) -> Vec<Node<'_>> {
    let (mut found, mut unread) = (Vec::new(), vec![node]);
    while let Some(node) = unread.pop() {
        found.push(node);
        unread.extend(Vec::from_iter(node.named_children(&mut node.walk())).into_iter().rev());
    }
    found
}

pub fn all(text: &str) -> Vec<Command> {
    let Some(tree) = parse(text) else { return Vec::new() };
    let nodes = descendants(tree.root_node());
    let name = |node: &Node<'_>| node.child_by_field_name("name").map(|it| &text[it.byte_range()]);
    let functions = Vec::from_iter(
        nodes.iter().filter(|it| it.kind() == "function_definition").filter_map(name),
    );
    let commands = nodes.iter().filter(|it| it.kind() == "command");
    commands
        .map(|node| command(*node, text, name(node).is_some_and(|it| functions.contains(&it))))
        .collect()
}

/// All but the recipes is blanked out, so that each command keeps its place.
pub fn in_recipes(makefile: &str) -> Vec<Command> {
    let (mut text, mut is_continued) = (String::new(), false);
    for line in makefile.split_inclusive('\n') {
        let shell = match line.strip_prefix('\t') {
            _ if is_continued => line,
            Some(recipe) => recipe.trim_start_matches(['@', '-', '+']),
            None => &line[line.trim_end_matches('\n').len()..],
        };
        text += &" ".repeat(line.len() - shell.len());
        text += shell;
        is_continued = shell.trim_end().ends_with('\\');
    }
    all(&text)
}

pub fn is_one_command(text: &str) -> bool {
    matches!(&all(text)[..], [only] if only.span == (0..text.len()))
}

fn command(node: Node<'_>, text: &str, is_function: bool) -> Command {
    let word = |node: Node<'_>| {
        let source = &text[node.byte_range()];
        let varies = descendants(node)
            .iter()
            .any(|it| it.kind().contains("expansion") || it.kind().contains("substitution"));
        let is_pattern = !source.starts_with(['\'', '"'])
            && (source.contains(['*', '?']) || source.starts_with('~'));
        let known = shlex::split(source).and_then(|words| words.into_iter().next());
        (node.byte_range(), known.filter(|_| !varies && !is_pattern))
    };
    let (first, pipeline) = pipeline_of(node);
    let mut statement = pipeline;
    while let Some(parent) = statement.parent().filter(|it| !is_among_statements(statement, *it)) {
        statement = parent;
    }
    let has_document = descendants(pipeline).iter().any(|it| it.kind() == "heredoc_redirect");
    Command {
        span: node.byte_range(),
        words: node
            .child_by_field_name("name")
            .into_iter()
            .chain(arguments(node))
            .map(word)
            .collect(),
        is_function,
        pipeline: first.start_byte()..pipeline.end_byte(),
        statement: statement.byte_range(),
        follows_and: first.prev_sibling().is_some_and(|it| it.kind() == "&&"),
        stands_alone: statement == first && !has_document,
    }
}

/// With those that follow a redirection, which the grammar takes to be a part of that.
fn arguments(command: Node<'_>) -> Vec<Node<'_>> {
    fn fields<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
        node.children_by_field_name(name, &mut node.walk()).collect()
    }
    let mut arguments = fields(command, "argument");
    let redirected = command.parent().filter(|it| it.kind() == "redirected_statement");
    for redirect in redirected.into_iter().flat_map(|it| fields(it, "redirect")) {
        arguments.extend(fields(redirect, "argument"));
        arguments.extend(fields(redirect, "destination").into_iter().skip(1));
    }
    arguments
}

/// The nodes with which the pipeline of `command` starts and ends.
fn pipeline_of(command: Node<'_>) -> (Node<'_>, Node<'_>) {
    let is_pipeline = |it: &Node<'_>| matches!(it.kind(), "pipeline" | "redirected_statement");
    let mut whole = command;
    // The grammar puts the pipe of `cat <<END | kubectl` inside the here-document.
    while let Some(parent) = whole.parent().filter(|it| {
        is_pipeline(it) || it.kind() == "heredoc_redirect" && whole.kind() == "pipeline"
    }) {
        whole = parent;
    }
    // It also takes a redirection at the end of `a && b` to be of both.
    let leftmost =
        std::iter::successors(Some(whole), |it| it.named_child(0)).find(|it| !is_pipeline(it));
    let list = leftmost.filter(|it| it.kind() == "list");
    let last = list.and_then(|it| it.named_children(&mut it.walk()).last());
    (last.unwrap_or(whole), whole)
}

fn is_among_statements(node: Node<'_>, parent: Node<'_>) -> bool {
    let is_condition = node.prev_sibling().is_some_and(|it| matches!(it.kind(), "if" | "elif"));
    let is_in_pipeline =
        parent.kind() == "subshell" && parent.parent().is_some_and(|it| it.kind() == "pipeline");
    BLOCKS.contains(&parent.kind()) && !is_condition && !is_in_pipeline
}
