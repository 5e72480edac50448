//! Asks the server whether it accepts a client's own credentials.

use std::collections::HashSet;
use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderValue, StatusCode};
use parking_lot::Mutex;

use super::upstream::Upstream;
use super::{Call, Interceptor, Next, made_up};

/// The added interceptors act as the administrator, so another local user must not set them off.
pub struct Gate {
    upstream: Arc<Upstream>,
    accepted: Mutex<HashSet<HeaderValue>>,
}

impl Gate {
    pub fn new(upstream: Arc<Upstream>) -> Self {
        Self { upstream, accepted: Mutex::default() }
    }

    pub async fn admits(&self, call: &Call) -> bool {
        let Some(credentials) = call.head.headers.get(AUTHORIZATION) else {
            return call.is_administrator;
        };
        if self.accepted.lock().contains(credentials) {
            return true;
        }
        let mut question = Call { is_administrator: false, ..made_up("GET /api", "") };
        question.head.headers.insert(AUTHORIZATION, credentials.clone());
        let reply = self.upstream.handle(&question, Next(&[])).await;
        // A server that takes anonymous requests ignores credentials of a scheme that it doesn't know.
        let is_token = credentials.as_bytes().to_ascii_lowercase().starts_with(b"bearer ");
        let is_accepted =
            is_token && reply.is_ok_and(|reply| reply.status() != StatusCode::UNAUTHORIZED);
        self.accepted.lock().extend(is_accepted.then(|| credentials.clone()));
        is_accepted
    }
}
