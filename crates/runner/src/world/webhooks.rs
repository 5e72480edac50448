//! A control plane is outside the sandbox, and calls whatever port of loopback a webhook names.
//! This lets it reach the command's own servers, and none of the user's.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use async_trait::async_trait;
use http::StatusCode;
use regex::bytes::Regex;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reply};
use shakedown_seal::Seal;
use shakedown_tls::respond;

const WITH_WEBHOOKS: [&str; 3] = [
    "customresourcedefinitions",
    "mutatingwebhookconfigurations",
    "validatingwebhookconfigurations",
];

pub struct LoopbackWebhooks(pub Arc<Seal>);

#[async_trait]
impl Interceptor for LoopbackWebhooks {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        if WITH_WEBHOOKS.contains(&&*call.request.resource) {
            let refused = ports_in(&call.body).find(|port| !self.0.admit_webhook(*port));
            if let Some(port) = refused {
                let words = format!("port {port} of this machine is outside Shakedown's sandbox");
                return Ok(respond(StatusCode::FORBIDDEN, "text/plain", words));
            }
        }
        // Any request may be the one that sets a webhook off.
        self.0.publish_webhooks();
        next.run(call).await
    }
}

/// The body may be JSON, YAML or protobuf. In protobuf a URL follows its field's tag and its length.
fn ports_in(body: &[u8]) -> impl Iterator<Item = u16> {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        let before = r#"(?:(?:url|value)"?:\s*["']?|\x1a.)"#;
        let host = r"(?:localhost|127(?:\.\d+){3}|\[::1\])";
        Regex::new(&format!(r"(?s-u){before}https://{host}(?::(\d{{1,5}}))?(?:[^\w.-]|$)"))
            .expect("a valid pattern")
    });
    URL.captures_iter(body).filter_map(|found| match found.get(1) {
        Some(port) => str::from_utf8(port.as_bytes()).ok()?.parse().ok(),
        None => Some(443),
    })
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case(br#"{"clientConfig":{"url":"https://127.0.0.1:8443/a"}}"#, &[8443])]
    #[case(b"url: https://localhost/a", &[443])]
    #[case(b"\x1a\x16https://[::1]:9443\x1a", &[9443])]
    #[case(br#"{"description": "such as https://localhost:9200"}"#, &[])]
    #[case(b"url: https://localhost.example.com", &[])]
    fn a_body_names(#[case] body: &[u8], #[case] ports: &[u16]) {
        assert_eq!(super::ports_in(body).collect::<Vec<_>>(), ports);
    }
}
