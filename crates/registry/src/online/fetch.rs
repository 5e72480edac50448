//! Fetches one URL from its real host, and refuses private addresses.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::header::{LOCATION, WWW_AUTHENTICATE};
use http::{HeaderMap, Method, StatusCode};
use regex::Regex;
use reqwest::dns::{Name, Resolve, Resolving};
use reqwest::{Client, Response, Url};
use serde_json::Value;

use super::UpstreamRequest;

const MAX_REDIRECTS: usize = 10;
const STALL_LIMIT: Duration = Duration::from_secs(60);
const PROXY_VARIABLES: [&str; 6] =
    ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];

pub struct Fetcher {
    client: Client,
    /// The hosts that may have a private address.
    named: Vec<String>,
}

impl Fetcher {
    pub fn new(named: &[String]) -> Result<Self> {
        shakedown_tls::install_provider();
        let proxies = PROXY_VARIABLES.into_iter().flat_map(std::env::var).filter_map(|proxy| {
            let proxy = Url::parse(&format!("http://{}", proxy.rsplit("://").next()?)).ok()?;
            proxy.host_str().map(String::from)
        });
        let client = Client::builder()
            .user_agent(concat!("shakedown/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .dns_resolver(Arc::new(PublicOnly(named.iter().cloned().chain(proxies).collect())))
            .connect_timeout(STALL_LIMIT / 4)
            .read_timeout(STALL_LIMIT)
            .build()?;
        Ok(Self { client, named: named.into() })
    }

    /// Sends `request`. If a registry requires a token, gets an anonymous one and retries.
    pub async fn send(&self, request: &UpstreamRequest) -> Result<Response> {
        let response = self.follow(request, request.url.parse()?, None).await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        let challenge =
            response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
        let Some(issuer) = challenge.and_then(token_url) else {
            return Ok(response);
        };
        let plain = UpstreamRequest::new(Method::GET, issuer.to_string(), &HeaderMap::new());
        let issued = self
            .follow(&UpstreamRequest { passes_redirects: false, ..plain }, issuer, None)
            .await?;
        let issued: Value = issued.error_for_status()?.json().await?;
        let token = issued["token"]
            .as_str()
            .or(issued["access_token"].as_str())
            .context("it issues no token")?;
        self.follow(request, response.url().clone(), Some(token)).await
    }

    /// Sends `request` to `url`, and follows each redirect that cannot be passed to the client.
    async fn follow(
        &self,
        request: &UpstreamRequest,
        mut url: Url,
        token: Option<&str>,
    ) -> Result<Response> {
        let origin = url.origin();
        for _ in 0..MAX_REDIRECTS {
            let host = host_of(&url);
            ensure!(!is_local(host) || self.named.iter().any(|named| named == host), refusal(host));
            let mut builder = self
                .client
                .request(request.method.clone(), url.clone())
                .headers(request.headers.clone());
            if !request.body.is_empty() {
                builder = builder.body(request.body.clone());
            }
            if url.origin() == origin
                && let Some(token) = token
            {
                builder = builder.bearer_auth(token);
            }
            let response = builder.send().await.map_err(reqwest::Error::without_url)?;
            match location(&response) {
                Some(next) if !(request.passes_redirects && can_pass_redirect(&next)) => url = next,
                _ => return Ok(response),
            }
        }
        anyhow::bail!("it redirects over {MAX_REDIRECTS} times")
    }
}

/// Where a redirect leads.
pub fn location(response: &Response) -> Option<Url> {
    if !response.status().is_redirection() {
        return None;
    }
    let header = response.headers().get(LOCATION)?;
    response.url().join(header.to_str().ok()?).ok()
}

/// Whether a redirect to `target` can be recorded and passed to the client.
///
/// A query or a login may be a secret, and a signed URL expires, so neither can be recorded. A
/// sandboxed client cannot reach a bare IP address, and may not reach another port.
fn can_pass_redirect(target: &Url) -> bool {
    let has_secret =
        target.query().is_some() || !target.username().is_empty() || target.password().is_some();
    let is_at_gateway =
        target.domain().is_some_and(|domain| !is_local(domain)) && target.port().is_none();
    is_at_gateway && !has_secret
}

fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

/// Catches the private hosts that bypass [`PublicOnly`]: an IP address needs no lookup, and a proxy
/// would resolve `localhost` itself.
fn is_local(host: &str) -> bool {
    host.parse().is_ok_and(is_private)
        || host.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

fn token_url(challenge: &str) -> Option<Url> {
    static PAIR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(\w+)="([^"]*)""#).expect("a valid pattern"));
    let pairs =
        PAIR.captures_iter(challenge.strip_prefix("Bearer ")?).map(|pair| pair.extract::<2>().1);
    let (realm, others): (Vec<_>, Vec<_>) = pairs.partition(|[key, _]| *key == "realm");
    Url::parse_with_params(realm.first()?[1], others.into_iter().map(|[key, value]| (key, value)))
        .ok()
}

fn refusal(host: &str) -> String {
    format!("{host} is a private address; allow it with --online={host}")
}

/// A resolver that drops private addresses, except for the listed hosts. It checks the same
/// addresses that are then dialed, so a name cannot be rebound in between.
struct PublicOnly(Vec<String>);

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let is_named = self.0.iter().any(|host| host.eq_ignore_ascii_case(name.as_str()));
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<_> =
                found.filter(|address| is_named || !is_private(address.ip())).collect();
            if allowed.is_empty() {
                return Err(refusal(name.as_str()).into());
            }
            Ok(Box::new(allowed.into_iter()) as _)
        })
    }
}

fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            address.is_private()
                || address.is_link_local()
                || matches!(
                    address.octets(),
                    [0 | 127 | 224.., ..]
                        | [100, 64..128, ..]
                        | [192, 0, 0, _]
                        | [198, 18 | 19, ..]
                )
        }
        // Public addresses lie in 2000::/3, less the two ranges that carry an IPv4 address.
        IpAddr::V6(address) => {
            !matches!(address.segments()[0], 0x2000..0x4000)
                || matches!(address.segments(), [0x2002, ..] | [0x2001, 0, ..])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("10.1.2.3", true)]
    #[case("169.254.0.9", true)]
    #[case("100.100.0.1", true)]
    #[case("::ffff:127.0.0.1", true)]
    #[case("fd00::1", true)]
    #[case("203.0.113.1", false)]
    #[case("2001:db8::1", false)]
    fn private(#[case] address: IpAddr, #[case] expected: bool) {
        assert_eq!(is_private(address), expected);
    }

    #[rstest::rstest]
    #[tokio::test]
    async fn a_name_resolves_to_a_private_address_only_if_it_was_given(
        #[values(true, false)] is_given: bool,
    ) {
        let resolver = PublicOnly(if is_given { vec!["localhost".into()] } else { Vec::new() });
        assert_eq!(resolver.resolve("localhost".parse().unwrap()).await.is_ok(), is_given);
    }
}
