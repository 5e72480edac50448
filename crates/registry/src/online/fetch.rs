//! Reads one URL from its real host, and keeps away from private addresses.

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

use super::Read;

const MOST_REDIRECTS: usize = 10;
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

    /// A registry that wants a token gets an anonymous one.
    pub async fn send(&self, read: &Read) -> Result<Response> {
        let response = self.follow(read, read.url.parse()?, None).await?;
        let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|it| it.to_str().ok());
        let Some(issuer) =
            challenge.filter(|_| response.status() == StatusCode::UNAUTHORIZED).and_then(token_url)
        else {
            return Ok(response);
        };
        let plain = Read::new(Method::GET, issuer.to_string(), &HeaderMap::new());
        let issued = self.follow(&Read { shows_redirects: false, ..plain }, issuer, None).await?;
        let issued: Value = issued.error_for_status()?.json().await?;
        let token = issued["token"]
            .as_str()
            .or(issued["access_token"].as_str())
            .context("it issues no token")?;
        self.follow(read, response.url().clone(), Some(token)).await
    }

    /// Sends `read` to `url`, and on to wherever its client is not to be sent.
    async fn follow(&self, read: &Read, mut url: Url, token: Option<&str>) -> Result<Response> {
        let origin = url.origin();
        for _ in 0..MOST_REDIRECTS {
            let host = host_of(&url);
            ensure!(!is_local(host) || self.named.iter().any(|it| it == host), refusal(host));
            let mut request =
                self.client.request(read.method.clone(), url.clone()).headers(read.headers.clone());
            if !read.body.is_empty() {
                request = request.body(read.body.clone());
            }
            if let Some(token) = token.filter(|_| url.origin() == origin) {
                request = request.bearer_auth(token);
            }
            let response = request.send().await.map_err(reqwest::Error::without_url)?;
            match location(&response) {
                Some(next) if !(read.shows_redirects && may_be_shown(&next)) => url = next,
                _ => return Ok(response),
            }
        }
        anyhow::bail!("it redirects over {MOST_REDIRECTS} times")
    }
}

/// Where a redirect leads.
pub fn location(response: &Response) -> Option<Url> {
    let header = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    response.url().join(header.to_str().ok()?).ok()
}

/// A query or a login may be a secret, and a signed URL expires, so neither can be recorded.
/// A sealed client can reach no bare address, and may not reach another port.
fn may_be_shown(target: &Url) -> bool {
    let has_secret =
        target.query().is_some() || !target.username().is_empty() || target.password().is_some();
    let is_at_gateway = target.domain().is_some_and(|it| !is_local(it)) && target.port().is_none();
    is_at_gateway && !has_secret
}

fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

/// A proxy would look these up for us, and an address needs no looking up.
fn is_local(host: &str) -> bool {
    host.parse().is_ok_and(is_private)
        || host.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

fn token_url(challenge: &str) -> Option<Url> {
    static PAIR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(\w+)="([^"]*)""#).expect("a valid pattern"));
    let pairs =
        PAIR.captures_iter(challenge.strip_prefix("Bearer ")?).map(|it| it.extract::<2>().1);
    let (realm, others): (Vec<_>, Vec<_>) = pairs.partition(|[key, _]| *key == "realm");
    Url::parse_with_params(realm.first()?[1], others.into_iter().map(|[key, value]| (key, value)))
        .ok()
}

fn refusal(host: &str) -> String {
    format!("{host} is a private address; allow it with --online={host}")
}

/// Judges the very addresses that are then dialled, so a name cannot change between the two.
struct PublicOnly(Vec<String>);

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let is_named = self.0.iter().any(|it| it.eq_ignore_ascii_case(name.as_str()));
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed = Vec::from_iter(found.filter(|it| is_named || !is_private(it.ip())));
            if allowed.is_empty() {
                return Err(refusal(name.as_str()).into());
            }
            Ok(Box::new(allowed.into_iter()) as _)
        })
    }
}

fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(it) => {
            it.is_private()
                || it.is_link_local()
                || matches!(
                    it.octets(),
                    [0 | 127 | 224.., ..]
                        | [100, 64..128, ..]
                        | [192, 0, 0, _]
                        | [198, 18 | 19, ..]
                )
        }
        // Public addresses lie in 2000::/3, less the two ranges that carry an IPv4 address.
        IpAddr::V6(it) => {
            !matches!(it.segments()[0], 0x2000..0x4000)
                || matches!(it.segments(), [0x2002, ..] | [0x2001, 0, ..])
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
    async fn a_name_leads_to_a_private_address_only_if_it_was_given(
        #[values(true, false)] is_given: bool,
    ) {
        let resolver = PublicOnly(Vec::from_iter(is_given.then(|| "localhost".into())));
        assert_eq!(resolver.resolve("localhost".parse().unwrap()).await.is_ok(), is_given);
    }
}
