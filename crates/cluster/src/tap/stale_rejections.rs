//! The server learns of endpoints and bundles a moment late. A request that fails because of that is retried.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;
use http::StatusCode;
use http_body_util::BodyExt;
use regex::Regex;
use shakedown_model::limits;
use shakedown_process::Stopwatch;
use shakedown_tls::full;

use super::{Call, HangUp, Interceptor, Next, Reply};
use crate::Api;
use crate::fetch::is_served;

const RETRY_INTERVAL: Duration = Duration::from_millis(25);

static FAILED_CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)(?:failed calling|conversion) webhook.*?(?:https://([\w-]+)\.([\w-]+)\.svc|could not get REST client)")
        .expect("a valid pattern")
});

pub struct StaleRejections {
    pub api: Api,
    pub added_time: Stopwatch,
}

#[async_trait]
impl Interceptor for StaleRejections {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let began = Instant::now();
        let mut _added = None;
        loop {
            let reply = next.run(call).await?;
            if reply.status() != StatusCode::INTERNAL_SERVER_ERROR {
                return Ok(reply);
            }
            let (head, body) = reply.into_parts();
            let body = body.collect().await.map_err(|error| HangUp(error.to_string()))?.to_bytes();
            if began.elapsed() > limits::STALE_REJECTION
                || !self.is_stale(&String::from_utf8_lossy(&body)).await?
            {
                return Ok(Reply::from_parts(head, full(body)));
            }
            _added.get_or_insert_with(|| self.added_time.start());
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }
}

impl StaleRejections {
    async fn is_stale(&self, message: &str) -> Result<bool> {
        let Some(found) = FAILED_CALL.captures(message) else { return Ok(false) };
        let (Some(name), Some(namespace)) = (found.get(1), found.get(2)) else { return Ok(true) };
        let is_reported_down =
            message.contains("no endpoints available") || message.contains("not found");
        Ok(!is_reported_down || is_served(&self.api, namespace.as_str(), name.as_str()).await?)
    }
}
