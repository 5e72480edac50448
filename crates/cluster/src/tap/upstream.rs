//! The end of the chain: forwards a request to the API server.

use anyhow::Result;
use async_trait::async_trait;
use http::header::HOST;
use http::{Request, StatusCode, Uri, Version};
use http_body_util::BodyExt;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use kube::Config;
use kube::client::ConfigExt;
use shakedown_tls::{Body, BoxError, full};

use super::chain::{GeneratedName, Rejection, Upgraded};
use super::{Call, HangUp, Interceptor, Next, Reply, body};

type Connections = Client<HttpsConnector<HttpConnector>, Body>;

pub struct Upstream {
    server: Uri,
    administrator: Connections,
    /// Has no client certificate, so the server authenticates the request's own credentials, if it has any.
    anonymous: Connections,
}

impl Upstream {
    pub fn new(config: &Config) -> Result<Self> {
        let mut anonymous = config.clone();
        anonymous.auth_info = Default::default();
        Ok(Self {
            server: config.cluster_url.clone(),
            administrator: connections(config)?,
            anonymous: connections(&anonymous)?,
        })
    }
}

#[async_trait]
impl Interceptor for Upstream {
    async fn handle(&self, call: &Call, _: Next<'_>) -> Result<Reply> {
        let mut request = Request::from_parts(call.head.clone(), full(call.body.clone()));
        let mut target = self.server.clone().into_parts();
        target.path_and_query = request.uri().path_and_query().cloned().or(target.path_and_query);
        *request.uri_mut() = Uri::from_parts(target)?;
        *request.version_mut() = Version::HTTP_11;
        request.headers_mut().remove(HOST);
        if call.request.verb == "create" && call.request.name.is_empty() {
            request.headers_mut().remove(http::header::ACCEPT_ENCODING);
        }
        let from_client = hyper::upgrade::on(&mut request);
        let connections = if call.is_administrator { &self.administrator } else { &self.anonymous };
        let response = connections.request(request).await;
        let mut response = response.map_err(|error| HangUp(error.to_string()))?;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let from_server = hyper::upgrade::on(&mut response);
            let open = call.ended.clone().drop_guard();
            response.extensions_mut().insert(Upgraded);
            tokio::spawn(async move {
                let _open = open;
                let (client, server) = tokio::try_join!(from_client, from_server)?;
                tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server))
                    .await?;
                anyhow::Ok(())
            });
        }
        let is_named_by_server =
            response.status() == StatusCode::CREATED && call.request.name.is_empty();
        let is_rejected =
            response.status().as_u16() >= 400 && (call.request.is_write() || call.request.dry_run);
        if is_named_by_server || is_rejected {
            let (mut head, body) = response.into_parts();
            let bytes = body.collect().await.map_err(|error| HangUp(error.to_string()))?.to_bytes();
            if is_rejected {
                head.extensions.insert(Rejection(body::message(&bytes)));
            } else {
                head.extensions.insert(GeneratedName(body::metadata(&bytes).name));
            }
            return Ok(Reply::from_parts(head, full(bytes)));
        }
        Ok(response.map(|body| body.map_err(BoxError::from).boxed_unsync()))
    }
}

/// HTTP/1.1, which `exec` and `port-forward` need.
fn connections(config: &Config) -> Result<Connections> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let connector = HttpsConnectorBuilder::new()
        .with_tls_config(config.rustls_client_config()?)
        .https_only()
        .enable_http1()
        .wrap_connector(tcp);
    Ok(Client::builder(TokioExecutor::new()).build(connector))
}
