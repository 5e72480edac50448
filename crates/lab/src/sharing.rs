//! Tries whether the engine can share a folder, a socket and a lock with this process.

use std::fs;
use std::os::unix::net::UnixListener;

use anyhow::{Result, anyhow, bail};
use bollard::models::HostConfig;
use sha2::{Digest, Sha256};
use shakedown_process::{Command, Lease, write_atomically};

use crate::container::{Container, read_only};
use crate::{Images, engine, exec};

/// A stock node wants it, and not every host has it to give.
const OPTIONAL_CAPABILITY: &str = "SYS_RESOURCE";
const FOLDER: &str = "a folder";
const ADVICE: &str = "Snap's Docker, an engine in a VM and one outside a dev container cannot: use an engine that runs on this machine itself";

/// Returns the optional capabilities that the engine can give. What has passed is remembered.
pub(crate) async fn probe(images: &Images) -> Result<Vec<String>> {
    let (docker, lease) = (engine::connect().await?, Lease::current()?);
    let info = docker.info().await?;
    let circumstances =
        (engine::address()?, info.id, info.server_version, Lease::owner(), lease.dir().parent());
    let hash = hex::encode(&Sha256::digest(format!("{circumstances:?}"))[..6]);
    let passed = images.folder().join(format!("engine-{hash}"));
    if let Ok(text) = fs::read_to_string(&passed) {
        return Ok(text.lines().map(String::from).collect());
    }

    let image = images.debian().await?;
    let start = async |capabilities: &[String]| {
        let (mounts, cap_add) = (Some(vec![read_only(images.cache())]), Some(capabilities.into()));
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
                    "the Docker engine cannot share {FOLDER} with Shakedown ({error:#}). {ADVICE}"
                )
            };
            start(&[]).await.map_err(unshared)?
        }
    };
    let tried = try_each(&container, images).await;
    container.remove().await?;
    tried?;
    write_atomically(&passed, capabilities.join("\n"))?;
    Ok(capabilities)
}

async fn try_each(container: &Container, images: &Images) -> Result<()> {
    let lease = Lease::current()?;
    let folder = lease.scratch("probe")?;
    let socket = folder.path().join("socket");
    let _listener = UnixListener::bind(&socket)?;
    let shell = |script: &str| Command::new("sh").args(["-ec", script, "probe"]);
    let probes = [
        (FOLDER, shell(r#"test -d "$1" -a -d "$2""#).arg(folder.path()).arg(images.folder())),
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
