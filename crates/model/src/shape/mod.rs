//! Compares JSON values: a shape describes the expected value, and each mismatch is a `ShapeMismatch`.

mod samples;

use indexmap::IndexMap;
use serde_json::Value;

use crate::document::plain;

/// A description of the expected value.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// Exactly this value.
    Exactly(Value),
    /// Any value with the same text as this one, so that `"3"` matches `3`.
    Reading(Value),
    /// Any value that has what these samples have in common.
    Like(Vec<Value>),
    /// A list with one item for each of these shapes, in any order.
    List(Vec<Shape>),
    /// A list with a distinct item for each of these patterns, and possibly more.
    Having(Vec<Value>),
    /// A map with these keys.
    Map {
        /// The shape of each key's value.
        fields: IndexMap<String, Shape>,
        /// Whether other keys are allowed.
        is_open: bool,
    },
}

/// One segment of a path into a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment<'a> {
    /// A map key.
    Key(&'a str),
    /// A list index.
    Index(usize),
}

/// A mismatch between a value and a shape.
#[derive(Debug)]
pub struct ShapeMismatch<'a> {
    /// The path of the mismatch.
    pub path: Vec<Segment<'a>>,
    /// The expected shape, or `None` for an unexpected key.
    pub wanted: Option<&'a Shape>,
    /// The actual value.
    pub found: &'a Value,
    /// The pattern that no item of the list matches.
    pub missing_item: Option<&'a Value>,
}

impl ShapeMismatch<'_> {
    /// Renders the path, such as `spec.ports[0].name`.
    pub fn place(&self) -> String {
        let mut place = String::new();
        for segment in &self.path {
            match segment {
                Segment::Key(key) if place.is_empty() => place += key,
                Segment::Key(key) => place += &format!(".{key}"),
                Segment::Index(index) => place += &format!("[{index}]"),
            }
        }
        place
    }
}

impl Shape {
    /// Returns the shape that only `value` matches, with its lists in any order.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Array(items) => Self::List(items.iter().map(Self::of).collect()),
            Value::Object(fields) => Self::Map {
                fields: fields.iter().map(|(key, field)| (key.clone(), Self::of(field))).collect(),
                is_open: false,
            },
            _ => Self::Exactly(value.clone()),
        }
    }

    /// Returns the shape of a scenario's pattern: maps and lists may hold more, and `null` requires absence.
    pub fn pattern(value: &Value) -> Self {
        match value {
            Value::Array(items) => Self::Having(items.clone()),
            Value::Object(fields) => Self::Map {
                fields: fields
                    .iter()
                    .map(|(key, field)| (key.clone(), Self::pattern(field)))
                    .collect(),
                is_open: true,
            },
            _ => Self::Reading(value.clone()),
        }
    }

    /// Returns the shape that these values have in common. `values` must not be empty.
    pub fn common_to(values: &[&Value]) -> Self {
        let first = Self::of(values[0]);
        if values[1..].iter().all(|value| first.fits(value)) {
            return first;
        }
        match first {
            Self::List(items)
                if values
                    .iter()
                    .all(|value| value.as_array().map(Vec::len) == Some(items.len())) =>
            {
                let item_shape = |index| {
                    let items: Vec<_> = values.iter().map(|value| &value[index]).collect();
                    Self::common_to(&items)
                };
                Self::List((0..items.len()).map(item_shape).collect())
            }
            Self::Map { fields, .. } if values.iter().all(|value| value.is_object()) => {
                let is_shared = |key: &&String| values.iter().all(|value| value.get(key).is_some());
                let field_shape = |key: &String| {
                    let fields: Vec<_> = values.iter().map(|value| &value[key]).collect();
                    (key.clone(), Self::common_to(&fields))
                };
                let fields: IndexMap<_, _> =
                    fields.keys().filter(is_shared).map(field_shape).collect();
                let is_open = values
                    .iter()
                    .any(|value| value.as_object().map(|map| map.len()) != Some(fields.len()));
                Self::Map { fields, is_open }
            }
            _ => Self::Like(values.iter().copied().cloned().collect()),
        }
    }

    /// Returns the shape of one field, if this is a map that constrains it.
    pub fn field(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map { fields, .. } => fields.get(key),
            _ => None,
        }
    }

    /// Whether `value` matches this shape.
    pub fn fits(&self, value: &Value) -> bool {
        self.mismatches(value).is_empty()
    }

    /// Returns every mismatch between `value` and this shape.
    pub fn mismatches<'a>(&'a self, value: &'a Value) -> Vec<ShapeMismatch<'a>> {
        let mut found = Vec::new();
        self.compare(value, &mut Vec::new(), &mut found);
        found
    }

    fn compare<'a>(
        &'a self,
        value: &'a Value,
        path: &mut Vec<Segment<'a>>,
        found: &mut Vec<ShapeMismatch<'a>>,
    ) {
        let mismatch = |path: &[Segment<'a>], missing_item| ShapeMismatch {
            path: path.into(),
            wanted: Some(self),
            found: value,
            missing_item,
        };
        match (self, value) {
            (Self::Exactly(wanted), _) if wanted == value => {}
            (Self::Reading(wanted), Value::Null) if wanted.is_null() => {}
            (Self::Reading(wanted), _) if !value.is_null() && plain(wanted) == plain(value) => {}
            (Self::Like(samples), _) if samples::admit(samples, value) => {}
            (Self::Map { fields, is_open }, Value::Object(_) | Value::Null) => {
                for (key, shape) in fields {
                    path.push(Segment::Key(key));
                    shape.compare(&value[key], path, found);
                    path.pop();
                }
                for (key, value) in value.as_object().into_iter().flatten() {
                    if !is_open && !fields.contains_key(key) {
                        let path = [path, &[Segment::Key(key)][..]].concat();
                        found.push(ShapeMismatch {
                            path,
                            wanted: None,
                            found: value,
                            missing_item: None,
                        });
                    }
                }
            }
            (Self::List(shapes), Value::Array(items)) if shapes.len() == items.len() => {
                let before = found.len();
                for (index, (shape, item)) in shapes.iter().zip(items).enumerate() {
                    path.push(Segment::Index(index));
                    shape.compare(item, path, found);
                    path.pop();
                }
                // A list that is built from a map can be in any order.
                if found.len() > before && shapes.len() > 1 && unmatched(shapes, items).is_empty() {
                    found.truncate(before);
                }
            }
            (Self::Having(patterns), Value::Array(items)) => {
                let shapes: Vec<_> = patterns.iter().map(Self::pattern).collect();
                for index in unmatched(&shapes, items) {
                    found.push(mismatch(path, Some(&patterns[index])));
                }
            }
            _ => found.push(mismatch(path, None)),
        }
    }
}

/// Matches each shape to a distinct item, and returns the indices of the shapes left over.
fn unmatched(shapes: &[Shape], items: &[Value]) -> Vec<usize> {
    let fitting =
        |shape: &Shape| (0..items.len()).filter(|&index| shape.fits(&items[index])).collect();
    let fits: Vec<Vec<usize>> = shapes.iter().map(fitting).collect();
    let mut holders = vec![None; items.len()];
    let is_unmatched =
        |&shape: &usize| !assign(shape, &fits, &mut holders, &mut vec![false; items.len()]);
    (0..shapes.len()).filter(is_unmatched).collect()
}

/// Assigns an item to `shape`, reassigning earlier shapes if needed, since a looser shape may have taken it.
fn assign(
    shape: usize,
    fits: &[Vec<usize>],
    holders: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    fits[shape].iter().any(|&item| {
        let is_free = !std::mem::replace(&mut tried[item], true)
            && holders[item].is_none_or(|holder| assign(holder, fits, holders, tried));
        if is_free {
            holders[item] = Some(shape);
        }
        is_free
    })
}
