//! Selects entries of a request log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::pattern::fits;

/// A pattern for a line of the request log, such as `GET gcr.io/*/manifests/* -> 503` or `create widgets/*`.
///
/// `*` is a wildcard, and the ` -> RESPONSE` part is optional.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Matcher(pub String);

impl Matcher {
    /// Whether the event's line matches the pattern.
    pub fn matches(&self, event: &Event) -> bool {
        let line = event.to_string();
        let request = line.rsplit_once(" -> ").map(|(request, _)| request);
        fits(&self.0, &line) || request.is_some_and(|request| fits(&self.0, request))
    }
}
