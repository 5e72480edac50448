//! Asks the server whether it accepts a client's own credentials.

use std::collections::HashSet;
use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderValue, StatusCode};
use parking_lot::Mutex;

use super::upstream::Upstream;
use super::{Call, Interceptor, Next, fake_call};

/// Added interceptors act as the administrator, so another local user must not be able to trigger them.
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
        let mut probe = Call { is_administrator: false, ..fake_call("GET /api", "") };
        probe.head.headers.insert(AUTHORIZATION, credentials.clone());
        let reply = self.upstream.handle(&probe, Next(&[])).await;
        // A server that takes anonymous requests ignores credentials of a scheme that it doesn't know.
        let is_token = credentials.as_bytes().to_ascii_lowercase().starts_with(b"bearer ");
        let is_accepted =
            is_token && reply.is_ok_and(|reply| reply.status() != StatusCode::UNAUTHORIZED);
        if is_accepted {
            self.accepted.lock().insert(credentials.clone());
        }
        is_accepted
    }
}
