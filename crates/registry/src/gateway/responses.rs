//! The gateway's own responses. Storage's error messages never reach a subject, so outcomes don't
//! depend on the backend.

use http::header::HeaderName;
use http::{HeaderValue, Response, StatusCode};
use serde_json::{Value, json};
use shakedown_tls::{Body, full, respond};

pub const DIGEST_HEADER: HeaderName = HeaderName::from_static("docker-content-digest");

pub fn document(value: &Value) -> Response<Body> {
    respond(StatusCode::OK, "application/json", format!("{value}\n"))
}

pub fn text(status: StatusCode, text: &str) -> Response<Body> {
    respond(status, "text/plain; charset=utf-8", format!("{text}\n"))
}

pub fn empty(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(full(""));
    *response.status_mut() = status;
    response
}

/// An error in the form that the distribution specification gives.
pub fn error(status: StatusCode, code: &str, message: &str) -> Response<Body> {
    let mut response = document(&json!({"errors": [{"code": code, "message": message}]}));
    *response.status_mut() = status;
    response
}

/// The response of a registry, or of the load balancer in front of it, with this status.
pub fn injected(status: StatusCode) -> Response<Body> {
    let reason = status.canonical_reason().unwrap_or("Error");
    let code = match status {
        StatusCode::UNAUTHORIZED => "UNAUTHORIZED",
        StatusCode::FORBIDDEN => "DENIED",
        StatusCode::NOT_FOUND => "NOT_FOUND",
        StatusCode::TOO_MANY_REQUESTS => "TOOMANYREQUESTS",
        _ => return text(status, reason),
    };
    error(status, code, &reason.to_lowercase())
}

pub trait WithHeader {
    fn with(self, name: HeaderName, value: impl ToString) -> Self;
}

impl WithHeader for Response<Body> {
    fn with(mut self, name: HeaderName, value: impl ToString) -> Self {
        // Values are built from parsed hosts, names and digests, all of which are valid here.
        if let Ok(value) = HeaderValue::try_from(value.to_string()) {
            self.headers_mut().insert(name, value);
        }
        self
    }
}
