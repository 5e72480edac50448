//! `crane registry serve`, for a machine without Docker.

use anyhow::Result;
use shakedown_process::{Command, Daemon, Lease};
use shakedown_tls::bind_loopback;
use shakedown_toolbox::Toolbox;

use super::client::Endpoint;

pub async fn start(toolbox: &Toolbox) -> Result<(Daemon, Endpoint)> {
    // The user's own crane is under test, and must not be its own registry.
    let crane = toolbox.locked().fetch_default("crane").await?;
    let dir = Lease::current()?.scratch("registry")?.keep();
    let address = bind_loopback().await?.local_addr()?;
    let serve = Command::new(crane.path())
        .args(["registry", "serve", "--address", &address.to_string(), "--disk"])
        .arg(&dir);
    let process = serve.env("HOME", &dir).daemon(&dir.join("registry.log"))?;
    let endpoint = Endpoint::Tcp(address);
    endpoint.wait_until_serving(|| async { process.ensure_running() }).await?;
    Ok((process, endpoint))
}
