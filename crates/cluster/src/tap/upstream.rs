//! Carries one request to the API server.

use std::net::SocketAddr;

use anyhow::Result;
use http::header::HOST;
use http::{Request, Response, StatusCode, Version};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use shakedown_tls::Body;

use crate::Access;

type Pool = Client<HttpsConnector<HttpConnector>, Body>;

pub struct Upstream {
    address: SocketAddr,
    administrator: Pool,
    /// For a request with credentials of its own, or none: the server judges those.
    stranger: Pool,
}

impl Upstream {
    pub fn new(access: &Access) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(access.authority_pem.as_bytes())?)?;
        let trusting = ClientConfig::builder_with_provider(shakedown_tls::provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let (chain, key) = access.administrator.to_der()?;
        Ok(Self {
            address: access.address,
            administrator: pool(trusting.clone().with_client_auth_cert(chain, key)?),
            stranger: pool(trusting.with_no_client_auth()),
        })
    }

    pub async fn send(
        &self,
        mut request: Request<Body>,
        as_administrator: bool,
    ) -> Result<Response<Incoming>> {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() = format!("https://{}{path}", self.address).parse()?;
        *request.version_mut() = Version::HTTP_11;
        request.headers_mut().remove(HOST);
        let from_client = hyper::upgrade::on(&mut request);
        let pool = if as_administrator { &self.administrator } else { &self.stranger };
        let mut response = pool.request(request).await?;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let from_server = hyper::upgrade::on(&mut response);
            tokio::spawn(async move {
                let (client, server) = tokio::try_join!(from_client, from_server)?;
                tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server))
                    .await?;
                anyhow::Ok(())
            });
        }
        Ok(response)
    }
}

/// HTTP/1.1, which `exec` and `port-forward` need.
fn pool(tls: ClientConfig) -> Pool {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let connector = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_only()
        .enable_http1()
        .wrap_connector(tcp);
    Client::builder(TokioExecutor::new()).build(connector)
}
