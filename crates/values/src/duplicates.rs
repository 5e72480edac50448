//! Finds keys that a YAML mapping has twice. Helm keeps the last value, and gives no warning.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser};

use crate::candidates::SAMPLE;
use crate::problem::{Kind, Problem};

/// The problems of a `document` that `file` has rendered. Its depth must be bounded.
pub fn duplicate_keys(file: &str, document: &str) -> Vec<Problem> {
    let events = Parser::new_from_str(document).map_while(Result::ok).map(|(event, _)| event);
    let mut walker =
        Walker { events, file, scalars: Vec::new(), path: Vec::new(), problems: Vec::new() };
    walker.node();
    walker.problems
}

struct Walker<'a, I> {
    events: I,
    file: &'a str,
    scalars: Vec<Cow<'a, str>>,
    path: Vec<String>,
    problems: Vec<Problem>,
}

#[derive(Clone)]
struct Node {
    is_list: bool,
    /// Its part of [`Walker::scalars`].
    scalars: Range<usize>,
}

impl<'a, I: Iterator<Item = Event<'a>>> Walker<'a, I> {
    /// `None` at the end of a collection.
    fn node(&mut self) -> Option<Node> {
        let start = self.scalars.len();
        let mut is_list = false;
        match self.events.next()? {
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return None,
            Event::Scalar { value, .. } => self.scalars.push(value),
            Event::Alias { .. } => {}
            Event::SequenceStart { .. } => {
                is_list = true;
                while self.node().is_some() {}
            }
            Event::MappingStart { .. } => self.mapping()?,
            _ => return self.node(),
        }
        Some(Node { is_list, scalars: start..self.scalars.len() })
    }

    fn mapping(&mut self) -> Option<()> {
        let mut seen = HashMap::new();
        while let Some(key) = self.node() {
            let key = self.scalars[key.scalars].concat();
            self.path.push(key.clone());
            let value = self.node()?;
            if key != "<<"
                && let Some(first) = seen.insert(key, value.clone())
            {
                self.report(first, value);
            }
            self.path.pop();
        }
        Some(())
    }

    fn report(&mut self, first: Node, last: Node) {
        let kept = &self.scalars[last.scalars];
        let mut lost = self.scalars[first.scalars].iter().filter(|scalar| !kept.contains(scalar));
        let path = self.path.join(".");
        // A later scalar or map may be meant as an override.
        let (kind, effect) = if lost.any(|scalar| first.is_list || scalar.contains(SAMPLE)) {
            (Kind::DroppedKey, "Helm silently drops the entries of the first.")
        } else {
            (Kind::RepeatedKey, "Helm keeps the last, and strict YAML parsers reject the object.")
        };
        let message = format!("`{path}` is set twice. {effect}");
        self.problems.push(Problem::new(kind, self.file, &path, &message));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::sound("# a: 1\na: [{b: 1}, {b: 2}]\nb: {a: &x 1}\nc: *x", None)]
    #[case::in_a_text("a: |\n  b: 1\n  b: 2", None)]
    #[case::merges("a: &x {b: 1}\nc: {<<: *x, <<: *x}", None)]
    #[case::list("a: [{env: [b], env: [c]}]", Some((Kind::DroppedKey, "a.env")))]
    #[case::users_map("a: {example-1a: b}\na: {c: d}", Some((Kind::DroppedKey, "a")))]
    #[case::same_list("a: [b]\na: [b, c]", Some((Kind::RepeatedKey, "a")))]
    #[case::overridden("a: {b: 1, 'b': 2}", Some((Kind::RepeatedKey, "a.b")))]
    fn finds(#[case] document: &str, #[case] expected: Option<(Kind, &str)>) {
        let found = duplicate_keys("", document);
        let found: Vec<_> = found.iter().map(|problem| (problem.kind, &*problem.detail)).collect();
        assert_eq!(found, expected.as_slice());
    }
}
