//! A request's way through the interceptors.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use http::Response;
use http::request::Parts;
use shakedown_model::journal::ApiRequest;
use shakedown_tls::Body;
use tokio_util::sync::CancellationToken;

/// A request of the subject.
#[derive(Clone, Debug)]
pub struct Call {
    /// What it asks for. Its status is 0.
    pub request: ApiRequest,
    pub head: Parts,
    pub body: Bytes,
    /// Whether it came with the tap's own token.
    pub is_administrator: bool,
    /// The played workload that sent it, if the subject did not.
    pub player: Option<String>,
    /// Cancelled once the answer has ended, or the client has left.
    pub ended: CancellationToken,
}

impl Call {
    /// The request with the status that tells what became of it.
    pub fn answered(&self, reply: &Reply) -> ApiRequest {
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
        if let Some(Refusal(words)) = reply.extensions().get() {
            request.detail.refusal.clone_from(words);
        }
        request
    }

    /// Whether its body, in whatever encoding, holds this text.
    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(&self.body, text.as_bytes()).is_some()
    }
}

/// Goes with the reply to a write that the server has refused.
#[derive(Clone)]
pub(super) struct Refusal(pub String);

/// Goes with the reply to a write whose object the journal keeps.
#[derive(Clone)]
pub(super) struct Stored(pub Arc<serde_json::Value>);

/// Goes with the reply to a create whose name the server made up.
#[derive(Clone)]
pub(super) struct GeneratedName(pub String);

/// Goes with the reply that turns a connection into a stream, which lives on after the reply.
#[derive(Clone)]
pub(super) struct Upgraded;

/// What the subject is to get.
pub type Reply = Response<Body>;

/// The error that drops the subject's connection without an answer. Any other breaks the run.
#[derive(Debug, thiserror::Error)]
#[error("the connection was dropped: {0}")]
pub struct HangUp(pub String);

/// Goes with an error in whose stead the server has really given this status.
#[derive(Clone, Copy, Debug)]
pub struct TrueStatus(pub u16);

/// Goes with a reply that the subject must never get. Its request is reset instead.
#[derive(Clone, Copy, Debug)]
pub struct Undelivered;

/// One link of the tap. The subject waits while it works.
#[async_trait]
pub trait Interceptor: Send + Sync {
    /// Passes `call` on with [`Next::run`], answers it without, or spoils what comes back.
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply>;
}

/// The rest of the chain.
#[derive(Clone, Copy)]
pub struct Next<'a>(pub &'a [Arc<dyn Interceptor>]);

impl Next<'_> {
    /// What the rest of the chain, and in the end the server, answers.
    pub async fn run(self, call: &Call) -> Result<Reply> {
        match self.0.split_first() {
            Some((first, rest)) => first.handle(call, Next(rest)).await,
            None => anyhow::bail!("no interceptor answered `{}`", call.request),
        }
    }
}
