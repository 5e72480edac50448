//! The state of one gateway.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use shakedown_model::journal::{Answer, Journal, RegistryRequest};
use shakedown_model::registry::{GatewayAction, Host};
use tokio_rustls::rustls::ServerConfig;

use super::request::{RequestHead, Scheme};
use super::sites::Site;
use super::{auth, faults, pushes};
use crate::content::Content;
use crate::storage::Namespace;

/// The state that all connections of a gateway share.
pub struct Service {
    pub sites: Mutex<BTreeMap<Host, Arc<Site>>>,
    pub tls_configs: Mutex<BTreeMap<Host, Arc<ServerConfig>>>,
    pub content: Content,
    pub namespace: Namespace,
    pub uploads: pushes::Uploads,
    pub tokens: auth::Tokens,
    pub faults: faults::Faults,
    pub journal: Journal,
    pub recordings: OnceLock<Arc<crate::Recordings>>,
    /// The API proxy, which is the only address that a CONNECT is forwarded to.
    pub tap: OnceLock<std::net::SocketAddr>,
    /// The gateway's first internal error.
    pub failure: OnceLock<String>,
}

impl Service {
    /// Admits a connection, or records in the request log why not.
    pub fn admit(&self, name: &str, site: Option<Arc<Site>>) -> Result<Arc<Site>, Answer> {
        let admitted = site.ok_or(Answer::UnknownHost).and_then(|site| {
            let refusal =
                self.faults.hit(&site.host, None, |fault| fault.action == GatewayAction::Refuse);
            if refusal.is_some() { Err(Answer::Refused) } else { Ok(site) }
        });
        admitted.inspect_err(|response| self.record_connection(name, *response))
    }

    pub fn site(&self, authority: &str) -> Option<Arc<Site>> {
        let host: Host = authority.parse().ok()?;
        let known = self.sites.lock().get(&host).cloned();
        known.or_else(|| {
            if !self.recordings.get()?.may_have(host.as_str()) {
                return None;
            }
            let schemes = vec![Scheme::Https, Scheme::Http];
            Some(Site { schemes, ..Site::new(host, Scheme::Https) }.into())
        })
    }

    /// A TLS server name has no port, so only the request that follows determines the port.
    pub fn site_on_any_port(&self, name: &str) -> Option<Arc<Site>> {
        let on_other_port = || {
            self.sites.lock().values().find(|site| site.host.dns_names().contains(&name)).cloned()
        };
        self.site(name).or_else(on_other_port)
    }

    pub fn record(&self, request: &RequestHead, answer: Answer) {
        let host = request.host.clone();
        let method = request.method().to_string();
        let path = request.path().into();
        let agent = request.header(http::header::USER_AGENT).unwrap_or_default();
        let client = agent.split(['/', ' ']).next().unwrap_or_default().into();
        self.journal.record(RegistryRequest { host, method, path, answer, client });
    }

    pub fn record_connection(&self, host: &str, answer: Answer) {
        self.journal.record(RegistryRequest {
            host: host.into(),
            method: "CONNECT".into(),
            path: String::new(),
            answer,
            client: String::new(),
        });
    }
}
