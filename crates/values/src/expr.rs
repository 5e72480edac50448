//! What a term of a template stands for, as far as values decide that.

use std::sync::Arc;

use serde_json::Value;

use crate::settings::{Path, child, is_truthy, text};

/// The key of any entry in a path that leads through a `range`.
pub const ANY_ENTRY: &str = "*";
/// The fields of the root object, which no value has.
const BUILT_IN: [&str; 6] = ["Capabilities", "Chart", "Files", "Release", "Template", "Values"];

#[derive(Clone, Debug, Default)]
pub enum Expr {
    #[default]
    Unknown,
    /// The object that has `.Values`.
    Root,
    Value(Path),
    Literal(Value),
    /// Keys and their values, in turn.
    Dict(Arc<[Expr]>),
    List(Arc<[Expr]>),
    Not(Arc<Expr>),
    /// As Go's `and`: the last operand, if all others are true.
    All(Arc<[Expr]>),
    /// As Go's `or`: the first operand that is true.
    Any(Arc<[Expr]>),
    Equals(Path, Value),
}

impl Expr {
    pub fn negated(self) -> Self {
        Self::Not(self.into())
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Literal(value) = self { value.as_str() } else { None }
    }

    pub fn field(&self, key: &str) -> Self {
        match self {
            Self::Root if key == "Values" => Self::Value(Path::new()),
            Self::Value(path) if path.is_empty() && key == "AsMap" => self.clone(),
            Self::Value(path) if !BUILT_IN.contains(&key) => Self::Value(child(path, key)),
            Self::Dict(items) => {
                let pair = items.chunks_exact(2).find(|pair| pair[0].as_str() == Some(key));
                pair.map(|pair| pair[1].clone()).unwrap_or_default()
            }
            Self::All(operands) => operands.last().map(|last| last.field(key)).unwrap_or_default(),
            Self::Any(operands) => {
                let fields = operands.iter().map(|operand| operand.field(key));
                let known: Vec<_> =
                    fields.filter(|field| !matches!(field, Self::Unknown)).collect();
                if known.is_empty() { Self::Unknown } else { Self::Any(known.into()) }
            }
            _ => Self::Unknown,
        }
    }

    /// The condition under which this equals `literal`.
    pub fn equals(&self, literal: &Value) -> Self {
        match self {
            _ if literal == "" => self.clone().negated(),
            Self::Value(path) => Self::Equals(path.clone(), literal.clone()),
            Self::Literal(own) => Self::Literal((text(own) == text(literal)).into()),
            _ if text(literal) == "true" => self.clone(),
            Self::All(operands) if let [guards @ .., last] = &operands[..] => {
                Self::All(guards.iter().cloned().chain([last.equals(literal)]).collect())
            }
            Self::Any(operands) => {
                let case = |(index, operand): (usize, &Self)| {
                    let earlier = operands[..index].iter().cloned().map(Self::negated);
                    Self::All(earlier.chain([operand.equals(literal)]).collect())
                };
                Self::Any(operands.iter().enumerate().map(case).collect())
            }
            _ => Self::Unknown,
        }
    }

    /// Whether a template takes this for true, if the values decide that.
    pub fn holds<'a>(&self, value_at: &impl Fn(&str) -> &'a Value) -> Option<bool> {
        match self {
            Self::Value(path) | Self::Equals(path, _) if path.contains(ANY_ENTRY) => None,
            Self::Value(path) => Some(is_truthy(value_at(path))),
            Self::Equals(path, literal) => Some(text(value_at(path)) == text(literal)),
            Self::Literal(value) => Some(is_truthy(value)),
            Self::Dict(items) | Self::List(items) if items.is_empty() => Some(false),
            Self::Not(operand) => operand.holds(value_at).map(|holds| !holds),
            Self::All(operands) | Self::Any(operands) => {
                let decisive = matches!(self, Self::Any(_));
                let mut result = Some(!decisive);
                for operand in operands.iter() {
                    match operand.holds(value_at) {
                        Some(holds) if holds == decisive => return Some(decisive),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            _ => None,
        }
    }
}
