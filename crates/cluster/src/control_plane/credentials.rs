//! The keys and kubeconfigs in a control plane's directory.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;
use kube::config::Kubeconfig;
use shakedown_process::write_private;
use shakedown_tls::Authority;

use crate::access::{kubeconfig, user_with};

pub const CONTROLLERS: &str = "system:kube-controller-manager";

/// Writes the files into `dir`, and returns the administrator's kubeconfig.
pub fn write(authority: &Authority, dir: &Path, address: SocketAddr) -> Result<Kubeconfig> {
    let server = authority.server(&["127.0.0.1", "localhost"])?;
    let signer = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let administrator = authority.client("administrator", "system:masters")?;
    let controllers = authority.client(CONTROLLERS, "system:masters")?;
    let scheduler = authority.client("system:kube-scheduler", "system:masters")?;
    let [kubeconfig, controllers, scheduler] = [administrator, controllers, scheduler]
        .map(|user| kubeconfig(address, &authority.certificate_pem(), user_with(&user)));
    for (name, contents) in [
        ("ca.crt", authority.certificate_pem()),
        ("ca.key", authority.key_pem()),
        // A kubeconfig that is built from a token Secret must also trust the API proxy.
        ("roots.crt", authority.certificate_pem() + &Authority::shared()?.certificate_pem()),
        ("server.crt", server.certificate_pem),
        ("server.key", server.key_pem),
        ("signer.key", signer.serialize_pem()),
        ("signer.pub", signer.public_key_pem()),
        ("kubeconfig", serde_json::to_string(&kubeconfig)?),
        ("controllers", serde_json::to_string(&controllers)?),
        ("scheduler", serde_json::to_string(&scheduler)?),
    ] {
        write_private(&dir.join(name), contents)?;
    }
    Ok(kubeconfig)
}
