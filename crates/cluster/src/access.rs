//! An API server's address and credentials.

use std::net::SocketAddr;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::Kubeconfig;
use serde_json::{Value, json};
use shakedown_tls::Identity;

/// How this process reaches an API server.
#[derive(Clone)]
pub struct Access {
    /// On loopback. The server's certificate is valid for 127.0.0.1.
    pub address: SocketAddr,
    pub authority_pem: String,
    pub administrator: Identity,
}

impl Access {
    /// An administrator's kubeconfig.
    pub fn kubeconfig(&self) -> Value {
        let user = json!({
            "client-certificate-data": BASE64_STANDARD.encode(&self.administrator.certificate_pem),
            "client-key-data": BASE64_STANDARD.encode(&self.administrator.key_pem),
        });
        kubeconfig(self.address, &self.authority_pem, &user)
    }
}

pub(crate) fn kubeconfig(server: SocketAddr, authority_pem: &str, user: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "shakedown",
        "contexts": [{"name": "shakedown", "context": {"cluster": "shakedown", "user": "shakedown"}}],
        "clusters": [{"name": "shakedown", "cluster": {
            "server": format!("https://{server}"),
            "certificate-authority-data": BASE64_STANDARD.encode(authority_pem),
        }}],
        "users": [{"name": "shakedown", "user": user}],
    })
}

pub(crate) async fn client_from(kubeconfig: Value) -> Result<kube::Client> {
    shakedown_tls::install_provider();
    let kubeconfig: Kubeconfig = serde_json::from_value(kubeconfig)?;
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?;
    // The user's proxy must not see loopback traffic, and a silent retry would hide a fault.
    config.proxy_url = None;
    config.default_retry = false;
    Ok(config.try_into()?)
}
