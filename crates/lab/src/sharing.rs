//! Tests whether the engine can share a directory, a socket and a lock with this process.

use std::fs;
use std::os::unix::net::UnixListener;

use anyhow::{Result, anyhow, bail};
use bollard::models::HostConfig;
use sha2::{Digest, Sha256};
use shakedown_process::{Command, Lease, write_atomically};

use crate::container::{Container, read_only};
use crate::{Images, engine, exec};

/// A stock node image needs this capability, which not every host has.
const OPTIONAL_CAPABILITY: &str = "SYS_RESOURCE";
const DIRECTORY: &str = "a directory";
const ADVICE: &str = "Snap's Docker, an engine in a VM and one outside a dev container cannot: use an engine that runs on this machine itself";

/// Returns the optional capabilities that the engine can grant. A successful probe is cached.
pub(crate) async fn probe(images: &Images) -> Result<Vec<String>> {
    let docker = engine::connect().await?;
    let lease = Lease::current()?;
    let info = docker.info().await?;
    let cache_key =
        (engine::address()?, info.id, info.server_version, Lease::owner(), lease.dir().parent());
    let hash = hex::encode(&Sha256::digest(format!("{cache_key:?}"))[..6]);
    let passed = images.dir().join(format!("engine-{hash}"));
    if let Ok(text) = fs::read_to_string(&passed) {
        return Ok(text.lines().map(String::from).collect());
    }

    let image = images.debian().await?;
    let start = async |capabilities: &[String]| {
        let mounts = Some(vec![read_only(images.cache())]);
        let cap_add = Some(capabilities.into());
        let host = HostConfig { mounts, cap_add, ..Default::default() };
        Container::start(&docker, &image, vec!["sleep".into(), "120".into()], host).await
    };
    let mut capabilities = vec![OPTIONAL_CAPABILITY.into()];
    let container = match start(&capabilities).await {
        Ok(container) => container,
        Err(_) => {
            capabilities.clear();
            let unshared = |error| {
                anyhow!(
                    "the Docker engine cannot share {DIRECTORY} with Shakedown ({error:#}). {ADVICE}"
                )
            };
            start(&[]).await.map_err(unshared)?
        }
    };
    let tried = run_probes(&container, images).await;
    container.remove().await?;
    tried?;
    write_atomically(&passed, capabilities.join("\n"))?;
    Ok(capabilities)
}

async fn run_probes(container: &Container, images: &Images) -> Result<()> {
    let lease = Lease::current()?;
    let dir = lease.scratch("probe")?;
    let socket = dir.path().join("socket");
    let _listener = UnixListener::bind(&socket)?;
    let shell = |script: &str| Command::new("sh").args(["-ec", script, "probe"]);
    let probes = [
        (DIRECTORY, shell(r#"test -d "$1" -a -d "$2""#).arg(dir.path()).arg(images.dir())),
        (
            "a socket",
            shell(r#"perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(shift) or exit 1' "$1""#)
                .arg(socket),
        ),
        (
            "a lock",
            shell(r#"flock --nonblock --shared --conflict-exit-code 0 "$1" false"#)
                .arg(lease.lock_file()),
        ),
    ];
    for (what, command) in probes {
        let output = exec::run(&container.docker, &container.id, &command).await?;
        if output.ensure_success(&command).is_err() {
            bail!("the Docker engine cannot share {what} with Shakedown. {ADVICE}");
        }
    }
    Ok(())
}
