//! A request of the control at which a sweep may strike, and the ways in which a fault can.

use shakedown_model::journal::{ApiRequest, RegistryRequest};

use crate::spoiler::{AtRequest, name_of};

/// One request, and what picks it out in another run.
#[derive(Clone, Copy, Debug)]
pub enum Spot<'a> {
    /// One to the API server.
    Api(&'a ApiRequest, &'a AtRequest<()>),
    /// One to the gateway, with a pattern for its path, and how many such came before it.
    Gateway(&'a RegistryRequest, &'a str, u32),
}

/// How likely a strike is to show something that no other does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Promise {
    /// Tried first.
    High,
    /// Tried after those.
    Low,
    /// Tried only when every point is asked for.
    Slight,
}

/// One way to spoil a spot.
#[derive(Clone, Debug)]
pub struct Strike<F> {
    /// The fault that does it.
    pub fault: F,
    /// The way, in a word.
    pub form: String,
    /// When to try it.
    pub promise: Promise,
}

impl<F: serde::Serialize> Strike<AtRequest<F>> {
    pub(crate) fn at(at: &AtRequest<()>, form: F, promise: Promise) -> Self {
        Self { form: name_of(&form), fault: at.with(form), promise }
    }
}
