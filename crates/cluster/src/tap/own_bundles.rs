//! Shows the subject each `caBundle` as it wrote it, so that no diff or plan sees the CA that the simulation added.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use http::HeaderValue;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_LENGTH};
use http_body_util::BodyExt;
use shakedown_model::journal::CRDS;
use shakedown_tls::full;

use super::{Call, HangUp, Interceptor, Next, Reply};
use crate::simulation::Simulation;

pub struct OwnBundles(pub Arc<Simulation>);

#[async_trait]
impl Interceptor for OwnBundles {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let resource = &*call.request.resource;
        let has_bundles = resource.ends_with("webhookconfigurations")
            || ["apiservices", CRDS].contains(&resource);
        let trust = &self.0.trust;
        if !has_bundles || call.request.verb == "watch" || trust.extended_bundles().is_empty() {
            return next.run(call).await;
        }
        let mut call = call.clone();
        let headers = &mut call.head.headers;
        headers.remove(ACCEPT_ENCODING);
        // A client that asks for protobuf accepts JSON too.
        let accept = headers.get(ACCEPT).and_then(|value| value.to_str().ok());
        if accept.is_some_and(|accept| accept.contains("protobuf")) {
            headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        }
        let (mut head, body) = next.run(&call).await?.into_parts();
        let body = body.collect().await.map_err(|error| HangUp(error.to_string()))?.to_bytes();
        let mut text = String::from_utf8_lossy(&body).into_owned();
        for (extended, written) in trust.extended_bundles() {
            text = text.replace(&extended, &written);
        }
        head.headers.remove(CONTENT_LENGTH);
        Ok(Reply::from_parts(head, full(text)))
    }
}
