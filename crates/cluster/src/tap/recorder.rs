//! Writes each request and its outcome to the request log.

use anyhow::Result;
use async_trait::async_trait;
use http::StatusCode;
use shakedown_model::journal::{Event, Journal, PlayedRequest};
use shakedown_model::play::as_typed;
use shakedown_process::Stopwatch;

use super::{Call, Interceptor, Next, Reply};

pub struct Recorder {
    pub journal: Journal,
    pub added_time: Stopwatch,
}

#[async_trait]
impl Interceptor for Recorder {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let added_before = self.added_time.elapsed();
        let reply = next.run(call).await?;
        // An unauthenticated request from another local user is not part of the run.
        if !call.is_administrator && reply.status() == StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        let mut request = call.completed_by(&reply);

        if request.is_write() {
            request.detail.warnings = warnings(&reply);
        }
        if let Some(workload) = &call.player {
            self.journal
                .record(Event::Played(PlayedRequest { workload: as_typed(workload), request }));
            return Ok(reply);
        }
        request.detail.added_millis = added_before.as_millis() as u64;
        request.detail.is_abandoned =
            call.ended.is_cancelled() && self.added_time.elapsed() > added_before;
        if request.is_open_watch() {
            let close = self.journal.record_watch(request);
            let ended = call.ended.clone();
            tokio::spawn(async move {
                ended.cancelled().await;
                close();
            });
        } else {
            self.journal.record(request);
        }
        Ok(reply)
    }
}

/// Each header reads `299 - "TEXT"`.
fn warnings(reply: &Reply) -> Vec<String> {
    let headers = reply.headers().get_all(http::header::WARNING).iter();
    let quoted = headers.filter_map(|header| header.to_str().ok()?.splitn(3, ' ').nth(2));
    quoted.flat_map(serde_json::from_str).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use shakedown_tls::respond;

    use super::*;
    use crate::tap::fake_call;

    struct Responds(StatusCode);
    struct FailsResponse;

    #[async_trait]
    impl Interceptor for Responds {
        async fn handle(&self, _: &Call, _: Next<'_>) -> Result<Reply> {
            Ok(respond(self.0, "text/plain", ""))
        }
    }

    #[async_trait]
    impl Interceptor for FailsResponse {
        async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
            let mut reply = next.run(call).await?;
            *reply.status_mut() = StatusCode::GATEWAY_TIMEOUT;
            Ok(reply)
        }
    }

    #[rstest::rstest]
    #[case::passed_on(vec![], 200)]
    #[case::responded(vec![Arc::new(Responds(StatusCode::TOO_MANY_REQUESTS)) as _], 429)]
    #[case::failed(vec![Arc::new(FailsResponse) as _], 504)]
    #[tokio::test]
    async fn logs_the_status_that_the_subject_got(
        #[case] mut chain: Vec<Arc<dyn Interceptor>>,
        #[case] status: u16,
    ) {
        let journal = Journal::default();
        chain.insert(
            0,
            Arc::new(Recorder { journal: journal.clone(), added_time: Stopwatch::default() }),
        );
        chain.push(Arc::new(Responds(StatusCode::OK)));
        let reply = Next(&chain).run(&fake_call("GET /api/v1/pods", "")).await.unwrap();
        assert_eq!(reply.status(), status);
        assert_eq!(journal.entries()[0].event.to_string(), format!("list pods -> {status}"));
    }
}
