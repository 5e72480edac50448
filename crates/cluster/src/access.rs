//! Kubeconfigs, and the client settings that follow from them.

use std::net::SocketAddr;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Config;
use kube::config::{
    AuthInfo, Cluster, Context, Kubeconfig, NamedAuthInfo, NamedCluster, NamedContext,
};
use shakedown_tls::Identity;

const NAME: &str = "shakedown";

/// A kubeconfig with one cluster and one user.
pub fn kubeconfig(server: SocketAddr, authority_pem: &str, user: AuthInfo) -> Kubeconfig {
    let cluster = Cluster {
        server: Some(format!("https://{server}")),
        certificate_authority_data: Some(BASE64_STANDARD.encode(authority_pem)),
        ..Cluster::default()
    };
    let context = Context { cluster: NAME.into(), user: Some(NAME.into()), ..Context::default() };
    Kubeconfig {
        api_version: Some("v1".into()),
        kind: Some("Config".into()),
        current_context: Some(NAME.into()),
        contexts: vec![NamedContext {
            name: NAME.into(),
            context: Some(context),
            ..Default::default()
        }],
        clusters: vec![NamedCluster {
            name: NAME.into(),
            cluster: Some(cluster),
            ..Default::default()
        }],
        auth_infos: vec![NamedAuthInfo {
            name: NAME.into(),
            auth_info: Some(user),
            ..Default::default()
        }],
        ..Kubeconfig::default()
    }
}

pub fn user_with(identity: &Identity) -> AuthInfo {
    AuthInfo {
        client_certificate_data: Some(BASE64_STANDARD.encode(&identity.certificate_pem)),
        client_key_data: Some(BASE64_STANDARD.encode(&identity.key_pem).into()),
        ..AuthInfo::default()
    }
}

pub async fn config_from(mut kubeconfig: Kubeconfig) -> Result<Config> {
    shakedown_tls::install_provider();
    // If the kubeconfig names no proxy, kube reads the user's, and fails if it cannot parse that.
    for cluster in kubeconfig.clusters.iter_mut().flat_map(|named| &mut named.cluster) {
        cluster.proxy_url = Some("http://unused.invalid".into());
    }
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?;
    // The user's proxy must not see loopback traffic, and a silent retry would hide a rejection.
    config.proxy_url = None;
    config.default_retry = false;
    Ok(config)
}
