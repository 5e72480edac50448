//! Finds the simple commands in a shell script.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use shakedown_model::pattern::regex;
use tree_sitter::{Node, Parser, Tree};

/// The statements in these nodes run in sequence, so another can be inserted among them.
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

/// One program with its arguments. Every range is in bytes of the script.
pub struct Command {
    pub span: Range<usize>,
    /// Each word's range, and its text unless that is known only at run time. The program comes first.
    pub words: Vec<(Range<usize>, Option<String>)>,
    /// Whether the program is a function of the script, which could run any program.
    is_function: bool,
    /// The command with its redirections and the rest of its pipeline.
    pub pipeline: Range<usize>,
    /// The whole statement that contains the command.
    pub statement: Range<usize>,
    /// Whether its pipeline follows a `&&`.
    pub follows_and: bool,
    /// Whether its pipeline has no here-document, and nothing reads its output or tests its status.
    pub stands_alone: bool,
}

impl Command {
    /// How many words the command shares with a process. `None` if it could not have started that process.
    pub fn similarity(&self, args: &[&str]) -> Option<usize> {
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
        let known: Vec<_> = words.flatten().collect();
        let mut rest = rest.iter();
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
    let mut found = Vec::new();
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        found.push(node);
        pending.extend(node.named_children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
    }
    found
}

pub fn all(text: &str) -> Vec<Command> {
    let Some(tree) = parse(text) else { return Vec::new() };
    let nodes = descendants(tree.root_node());
    let name =
        |node: &Node<'_>| node.child_by_field_name("name").map(|name| &text[name.byte_range()]);
    let functions: Vec<_> =
        nodes.iter().filter(|node| node.kind() == "function_definition").filter_map(name).collect();
    let commands = nodes.iter().filter(|node| node.kind() == "command");
    commands
        .map(|node| command(*node, text, name(node).is_some_and(|name| functions.contains(&name))))
        .collect()
}

/// The commands in a Makefile's recipes. The rest is blanked out, so that each command keeps its offset.
pub fn in_recipes(makefile: &str) -> Vec<Command> {
    let mut text = String::new();
    let mut is_continued = false;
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
            .any(|node| node.kind().contains("expansion") || node.kind().contains("substitution"));
        let is_pattern = !source.starts_with(['\'', '"'])
            && (source.contains(['*', '?']) || source.starts_with('~'));
        if varies || is_pattern {
            return (node.byte_range(), None);
        }
        (node.byte_range(), shlex::split(source).and_then(|words| words.into_iter().next()))
    };
    let (first, pipeline) = pipeline_of(node);
    let mut statement = pipeline;
    while let Some(parent) =
        statement.parent().filter(|parent| !is_among_statements(statement, *parent))
    {
        statement = parent;
    }
    let has_document = descendants(pipeline).iter().any(|node| node.kind() == "heredoc_redirect");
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
        follows_and: first.prev_sibling().is_some_and(|node| node.kind() == "&&"),
        stands_alone: statement == first && !has_document,
    }
}

/// Includes the arguments after a redirection, which the grammar counts as part of the redirection.
fn arguments(command: Node<'_>) -> Vec<Node<'_>> {
    fn fields<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
        node.children_by_field_name(name, &mut node.walk()).collect()
    }
    let mut arguments = fields(command, "argument");
    let redirected = command.parent().filter(|node| node.kind() == "redirected_statement");
    for redirect in redirected.into_iter().flat_map(|node| fields(node, "redirect")) {
        arguments.extend(fields(redirect, "argument"));
        arguments.extend(fields(redirect, "destination").into_iter().skip(1));
    }
    arguments
}

/// The nodes with which the pipeline of `command` starts and ends.
fn pipeline_of(command: Node<'_>) -> (Node<'_>, Node<'_>) {
    let is_pipeline = |node: &Node<'_>| matches!(node.kind(), "pipeline" | "redirected_statement");
    let mut whole = command;
    // The grammar puts the pipe of `cat <<END | kubectl` inside the here-document.
    while let Some(parent) = whole.parent().filter(|node| {
        is_pipeline(node) || node.kind() == "heredoc_redirect" && whole.kind() == "pipeline"
    }) {
        whole = parent;
    }
    // The grammar also applies a redirection at the end of `a && b` to both commands.
    let leftmost = std::iter::successors(Some(whole), |node| node.named_child(0))
        .find(|node| !is_pipeline(node));
    let list = leftmost.filter(|node| node.kind() == "list");
    let last = list.and_then(|node| node.named_children(&mut node.walk()).last());
    (last.unwrap_or(whole), whole)
}

fn is_among_statements(node: Node<'_>, parent: Node<'_>) -> bool {
    let is_condition = node.prev_sibling().is_some_and(|node| matches!(node.kind(), "if" | "elif"));
    let is_in_pipeline = parent.kind() == "subshell"
        && parent.parent().is_some_and(|node| node.kind() == "pipeline");
    BLOCKS.contains(&parent.kind()) && !is_condition && !is_in_pipeline
}
