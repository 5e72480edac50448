//! What several values have in common.

use indexmap::IndexMap;
use serde_json::Value;

/// A value in which the parts that vary are left open.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Any,
    Exactly(Value),
    List(Vec<Shape>),
    /// With whether its keys vary.
    Map(IndexMap<String, Shape>, bool),
}

/// A place where a value does not fit.
#[derive(Debug)]
pub struct Misfit<'a> {
    pub path: String,
    /// Missing where there should be nothing.
    pub wanted: Option<&'a Shape>,
    pub found: &'a Value,
}

impl Shape {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Array(items) => Self::List(items.iter().map(Self::of).collect()),
            Value::Object(fields) => Self::Map(
                fields.iter().map(|(key, it)| (key.clone(), Self::of(it))).collect(),
                false,
            ),
            _ => Self::Exactly(value.clone()),
        }
    }

    /// Opens up as much as it takes for `value` to fit too.
    pub fn widen(&mut self, value: &Value) {
        if self.misfits(value).is_empty() {
            return;
        }
        match (&mut *self, value) {
            (Self::List(shapes), Value::Array(items)) if shapes.len() == items.len() => {
                shapes.iter_mut().zip(items).for_each(|(shape, item)| shape.widen(item));
            }
            (Self::Map(shapes, keys_vary), Value::Object(fields)) => {
                shapes.iter_mut().for_each(|(key, shape)| shape.widen(&value[key]));
                *keys_vary |= fields.keys().any(|key| !shapes.contains_key(key));
            }
            _ => *self = Self::Any,
        }
    }

    /// The shape of one field.
    pub fn field(&self, key: &str) -> &Self {
        match self {
            Self::Map(shapes, _) => shapes.get(key).unwrap_or(&Self::Exactly(Value::Null)),
            other => other,
        }
    }

    pub fn misfits<'a>(&'a self, value: &'a Value) -> Vec<Misfit<'a>> {
        let mut found = Vec::new();
        self.compare(value, "", &mut found);
        found
    }

    fn compare<'a>(&'a self, value: &'a Value, path: &str, found: &mut Vec<Misfit<'a>>) {
        let below = |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
        match (self, value) {
            (Self::Any, _) => {}
            (Self::Exactly(wanted), _) if wanted == value => {}
            (Self::Map(shapes, keys_vary), Value::Object(_) | Value::Null) => {
                shapes
                    .iter()
                    .for_each(|(key, shape)| shape.compare(&value[key], &below(key), found));
                let more = value
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter(|(key, _)| !keys_vary && !shapes.contains_key(*key));
                found.extend(more.map(|(key, value)| Misfit {
                    path: below(key),
                    wanted: None,
                    found: value,
                }));
            }
            (Self::List(shapes), Value::Array(items)) if shapes.len() == items.len() => {
                let before = found.len();
                for (position, (shape, item)) in shapes.iter().zip(items).enumerate() {
                    shape.compare(item, &format!("{path}[{position}]"), found);
                }
                // A list that is built from a map comes in any order.
                let mut left: Vec<_> = items.iter().collect();
                let mut take = |shape: &Self| {
                    left.iter()
                        .position(|it| shape.misfits(it).is_empty())
                        .map(|it| left.remove(it))
                };
                if found.len() > before
                    && shapes.len() > 1
                    && shapes.iter().all(|shape| take(shape).is_some())
                {
                    found.truncate(before);
                }
            }
            _ => found.push(Misfit { path: path.into(), wanted: Some(self), found: value }),
        }
    }
}
