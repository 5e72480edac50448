//! The forms in which a real API server fails a request.

use http::StatusCode;
use http::header::RETRY_AFTER;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shakedown_cluster::tap::Reply;
use shakedown_tls::respond;

/// An error response that a real server returns when it is unhealthy or overloaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Refusal {
    /// 500 with "etcdserver: request timed out", as when etcd has no quorum.
    #[default]
    Timeout,
    /// 500 with "etcdserver: leader changed".
    LeaderChanged,
    /// 409 on a ResourceQuota, as when two objects are charged to one quota at once.
    QuotaConflict,
    /// 429 in plain text, with Retry-After.
    Overloaded,
    /// 503 with "apiserver is shutting down", with Retry-After.
    ShuttingDown,
    /// 503 in plain text, as when an aggregated API is down.
    Unavailable,
}

impl Refusal {
    pub(crate) fn reply(self) -> Reply {
        let status = |code: StatusCode, mut status: serde_json::Value| {
            let common = json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure", "code": code.as_u16()});
            for (key, value) in common.as_object().into_iter().flatten() {
                status[key] = value.clone();
            }
            respond(code, "application/json", status.to_string())
        };
        let text = |code, text: &'static str| respond(code, "text/plain; charset=utf-8", text);
        let etcd_error = |message: &str| {
            status(
                StatusCode::INTERNAL_SERVER_ERROR,
                json!({"message": format!("etcdserver: {message}")}),
            )
        };
        let mut reply = match self {
            Self::Timeout => etcd_error("request timed out"),
            Self::LeaderChanged => etcd_error("leader changed"),
            Self::QuotaConflict => status(
                StatusCode::CONFLICT,
                json!({
                    "message": "Operation cannot be fulfilled on resourcequotas \"quota\": the object has been modified; please apply your changes to the latest version and try again",
                    "reason": "Conflict",
                    "details": {"name": "quota", "kind": "resourcequotas"},
                }),
            ),
            Self::Overloaded => {
                text(StatusCode::TOO_MANY_REQUESTS, "Too many requests, please try again later.\n")
            }
            Self::ShuttingDown => status(
                StatusCode::SERVICE_UNAVAILABLE,
                json!({"message": "apiserver is shutting down", "reason": "ServiceUnavailable"}),
            ),
            Self::Unavailable => text(StatusCode::SERVICE_UNAVAILABLE, "service unavailable\n"),
        };
        if matches!(self, Self::Overloaded | Self::ShuttingDown) {
            reply.headers_mut().insert(RETRY_AFTER, 1.into());
        }
        reply
    }
}
