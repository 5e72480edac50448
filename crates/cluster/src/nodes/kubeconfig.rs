//! Reads the kubeconfig that kind or minikube wrote.

use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use shakedown_tls::Identity;

use crate::Access;

/// The first cluster and user. The address is the one inside the lab.
pub fn read(file: &Path) -> Result<Access> {
    let config: Value = serde_yaml::from_slice(&std::fs::read(file)?)?;
    let (cluster, user) = (&config["clusters"][0]["cluster"], &config["users"][0]["user"]);
    let pem = |holder: &Value, key: &str| {
        let encoded = holder[key].as_str().with_context(|| format!("it lacks {key}"))?;
        anyhow::Ok(String::from_utf8(BASE64_STANDARD.decode(encoded)?)?)
    };
    let server = cluster["server"].as_str().context("it names no server")?;
    Ok(Access {
        address: server.trim_start_matches("https://").parse()?,
        authority_pem: pem(cluster, "certificate-authority-data")?,
        administrator: Identity {
            certificate_pem: pem(user, "client-certificate-data")?,
            key_pem: pem(user, "client-key-data")?,
        },
    })
}
