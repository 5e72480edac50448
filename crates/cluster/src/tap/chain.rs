//! The chain of interceptors that each request passes through.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use http::Response;
use http::request::Parts;
use shakedown_model::journal::ApiRequest;
use shakedown_tls::Body;
use tokio_util::sync::CancellationToken;

/// A request from the subject.
#[derive(Clone, Debug)]
pub struct Call {
    /// The parsed request. Its status is 0.
    pub request: ApiRequest,
    pub head: Parts,
    pub body: Bytes,
    /// Whether the request carried the API proxy's own token.
    pub is_administrator: bool,
    /// The played workload that sent the request, if the subject did not.
    pub player: Option<String>,
    /// Cancelled once the response has ended, or the client has disconnected.
    pub ended: CancellationToken,
}

impl Call {
    /// The request, completed with the status and the details of its response.
    pub fn completed_by(&self, reply: &Reply) -> ApiRequest {
        let mut request = ApiRequest { status: reply.status().as_u16(), ..self.request.clone() };
        if let Some(TrueStatus(status)) = reply.extensions().get() {
            request.status = *status;
        }
        if let Some(GeneratedName(name)) = reply.extensions().get() {
            request.detail.generated_name.clone_from(name);
        }
        if let Some(Stored(object)) = reply.extensions().get() {
            request.detail.stored = Some(object.clone());
        }
        if let Some(Rejection(message)) = reply.extensions().get() {
            request.detail.refusal.clone_from(message);
        }
        request
    }

    /// Whether the body, in any encoding, contains `text`.
    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(&self.body, text.as_bytes()).is_some()
    }
}

/// Response extension: the server's message for a write that it rejected.
#[derive(Clone)]
pub(super) struct Rejection(pub String);

/// Response extension: the written object, for the request log.
#[derive(Clone)]
pub(super) struct Stored(pub Arc<serde_json::Value>);

/// Response extension: the name that the server generated for a new object.
#[derive(Clone)]
pub(super) struct GeneratedName(pub String);

/// Response extension: the connection is now a stream, which outlives the response.
#[derive(Clone)]
pub(super) struct Upgraded;

/// The response for the subject.
pub type Reply = Response<Body>;

/// The error that drops the subject's connection without a response. Any other error breaks the run.
#[derive(Debug, thiserror::Error)]
#[error("the connection was dropped: {0}")]
pub struct HangUp(pub String);

/// Response extension on an injected error: the status that the server really returned.
#[derive(Clone, Copy, Debug)]
pub struct TrueStatus(pub u16);

/// Response extension: the subject must never get this response. Its request is reset instead.
#[derive(Clone, Copy, Debug)]
pub struct Undelivered;

/// One middleware of the API proxy. The subject waits while it runs.
#[async_trait]
pub trait Interceptor: Send + Sync {
    /// Passes `call` on with [`Next::run`], responds in the server's place, or alters the response.
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply>;
}

/// The rest of the chain.
#[derive(Clone, Copy)]
pub struct Next<'a>(pub &'a [Arc<dyn Interceptor>]);

impl Next<'_> {
    /// Returns the response from the rest of the chain, which ends at the server.
    pub async fn run(self, call: &Call) -> Result<Reply> {
        match self.0.split_first() {
            Some((first, rest)) => first.handle(call, Next(rest)).await,
            None => anyhow::bail!("no interceptor responded to `{}`", call.request),
        }
    }
}
