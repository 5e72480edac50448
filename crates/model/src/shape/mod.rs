//! The one comparison of JSON values: a shape says what is wanted, and a value fits it or has misfits.

mod samples;

use indexmap::IndexMap;
use serde_json::Value;

use crate::document::plain;

/// What a value must be like.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// This value.
    Exactly(Value),
    /// Any value that reads the same as this one, as `"3"` does as `3`.
    Reading(Value),
    /// Any value that has what these have in common.
    Like(Vec<Value>),
    /// A list with an item for each of these, in any order.
    List(Vec<Shape>),
    /// A list that has at least an item for each of these patterns.
    Having(Vec<Value>),
    /// A map with these keys.
    Map {
        /// What each key must hold.
        fields: IndexMap<String, Shape>,
        /// Whether it may have other keys too.
        is_open: bool,
    },
}

/// One step of the way into a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment<'a> {
    /// Into a map.
    Key(&'a str),
    /// Into a list.
    Index(usize),
}

/// A place where a value does not fit.
#[derive(Debug)]
pub struct Misfit<'a> {
    /// The way there.
    pub path: Vec<Segment<'a>>,
    /// Missing where there should be nothing.
    pub wanted: Option<&'a Shape>,
    /// What is there.
    pub found: &'a Value,
    /// The pattern that no item of the list fits.
    pub lacks: Option<&'a Value>,
}

impl Misfit<'_> {
    /// Its path, such as `spec.ports[0].name`.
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
    /// What only `value` fits, with its lists in any order.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Array(items) => Self::List(items.iter().map(Self::of).collect()),
            Value::Object(fields) => Self::Map {
                fields: fields.iter().map(|(key, it)| (key.clone(), Self::of(it))).collect(),
                is_open: false,
            },
            _ => Self::Exactly(value.clone()),
        }
    }

    /// What a scenario means by `value`: maps and lists may hold more, and `null` asks for no value.
    pub fn pattern(value: &Value) -> Self {
        match value {
            Value::Array(items) => Self::Having(items.clone()),
            Value::Object(fields) => Self::Map {
                fields: fields.iter().map(|(key, it)| (key.clone(), Self::pattern(it))).collect(),
                is_open: true,
            },
            _ => Self::Reading(value.clone()),
        }
    }

    /// What these values have in common. There must be at least one.
    pub fn common_to(values: &[&Value]) -> Self {
        let first = Self::of(values[0]);
        if values[1..].iter().all(|value| first.fits(value)) {
            return first;
        }
        match first {
            Self::List(items)
                if values.iter().all(|it| it.as_array().map(Vec::len) == Some(items.len())) =>
            {
                let at =
                    |index| Self::common_to(&Vec::from_iter(values.iter().map(|it| &it[index])));
                Self::List((0..items.len()).map(at).collect())
            }
            Self::Map { fields, .. } if values.iter().all(|it| it.is_object()) => {
                let is_shared = |key: &&String| values.iter().all(|it| it.get(key).is_some());
                let at = |key: &String| {
                    (
                        key.clone(),
                        Self::common_to(&Vec::from_iter(values.iter().map(|it| &it[key]))),
                    )
                };
                let fields: IndexMap<_, _> = fields.keys().filter(is_shared).map(at).collect();
                let is_open =
                    values.iter().any(|it| it.as_object().map(|it| it.len()) != Some(fields.len()));
                Self::Map { fields, is_open }
            }
            _ => Self::Like(values.iter().copied().cloned().collect()),
        }
    }

    /// The shape of one field, if it asks for one.
    pub fn field(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map { fields, .. } => fields.get(key),
            _ => None,
        }
    }

    /// Whether `value` has no misfit.
    pub fn fits(&self, value: &Value) -> bool {
        self.misfits(value).is_empty()
    }

    /// Every place where `value` does not fit.
    pub fn misfits<'a>(&'a self, value: &'a Value) -> Vec<Misfit<'a>> {
        let mut found = Vec::new();
        self.compare(value, &mut Vec::new(), &mut found);
        found
    }

    fn compare<'a>(
        &'a self,
        value: &'a Value,
        path: &mut Vec<Segment<'a>>,
        found: &mut Vec<Misfit<'a>>,
    ) {
        let misfit = |path: &[Segment<'a>], lacks| Misfit {
            path: path.into(),
            wanted: Some(self),
            found: value,
            lacks,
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
                        found.push(Misfit { path, wanted: None, found: value, lacks: None });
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
                // A list that is built from a map comes in any order.
                if found.len() > before && shapes.len() > 1 && unmatched(shapes, items).is_empty() {
                    found.truncate(before);
                }
            }
            (Self::Having(patterns), Value::Array(items)) => {
                let shapes = Vec::from_iter(patterns.iter().map(Self::pattern));
                for index in unmatched(&shapes, items) {
                    found.push(misfit(path, Some(&patterns[index])));
                }
            }
            _ => found.push(misfit(path, None)),
        }
    }
}

/// The positions of the shapes that are left over when each takes an item of its own.
fn unmatched(shapes: &[Shape], items: &[Value]) -> Vec<usize> {
    let fitting = |shape: &Shape| (0..items.len()).filter(|&it| shape.fits(&items[it])).collect();
    let fits: Vec<Vec<usize>> = shapes.iter().map(fitting).collect();
    let mut holders = vec![None; items.len()];
    let is_left =
        |&shape: &usize| !assign(shape, &fits, &mut holders, &mut vec![false; items.len()]);
    (0..shapes.len()).filter(is_left).collect()
}

/// Finds `shape` an item, moving earlier choices aside, since a loose shape may have taken it.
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
