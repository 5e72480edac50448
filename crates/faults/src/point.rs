//! The points of a sweep: a request of the control, and the ways in which a fault can fail it.

use shakedown_model::journal::{ApiRequest, RegistryRequest};

use crate::at_request::{AtRequest, name_of};

/// One request, and the pattern that selects it in another run.
#[derive(Clone, Copy, Debug)]
pub enum SweptRequest<'a> {
    /// A request to the API server.
    Api(&'a ApiRequest, &'a AtRequest<()>),
    /// A request to the gateway, a pattern for its path, and the number of earlier matches.
    Gateway(&'a RegistryRequest, &'a str, u32),
}

/// How likely a point is to show something that no other does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Priority {
    /// Tried first.
    High,
    /// Tried after the points of high priority.
    Low,
    /// Tried only when every point is asked for.
    Slight,
}

/// One way to fail a request.
#[derive(Clone, Debug)]
pub struct Point<F> {
    /// The fault to inject.
    pub fault: F,
    /// The name of the form of failure.
    pub form: String,
    /// When the point is tried.
    pub priority: Priority,
}

impl<F: serde::Serialize> Point<AtRequest<F>> {
    pub(crate) fn at(at: &AtRequest<()>, form: F, priority: Priority) -> Self {
        Self { form: name_of(&form), fault: at.with(form), priority }
    }
}
