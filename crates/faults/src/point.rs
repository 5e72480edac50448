//! The points of a sweep: a request of the control, and the ways in which a fault can spoil it.

use shakedown_model::journal::{ApiRequest, RegistryRequest};

use crate::at_request::{AtRequest, name_of};

/// One request, and what picks it out in another run.
#[derive(Clone, Copy, Debug)]
pub enum SweptRequest<'a> {
    /// One to the API server.
    Api(&'a ApiRequest, &'a AtRequest<()>),
    /// One to the gateway, with a pattern for its path, and how many such came before it.
    Gateway(&'a RegistryRequest, &'a str, u32),
}

/// How likely a point is to show something that no other does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Priority {
    /// Tried first.
    High,
    /// Tried after those.
    Low,
    /// Tried only when every point is asked for.
    Slight,
}

/// One way to spoil a request.
#[derive(Clone, Debug)]
pub struct Point<F> {
    /// The fault that does it.
    pub fault: F,
    /// The way, in a word.
    pub form: String,
    /// When to try it.
    pub priority: Priority,
}

impl<F: serde::Serialize> Point<AtRequest<F>> {
    pub(crate) fn at(at: &AtRequest<()>, form: F, priority: Priority) -> Self {
        Self { form: name_of(&form), fault: at.with(form), priority }
    }
}
