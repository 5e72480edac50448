//! The user's Docker engine.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bollard::errors::Error;
use bollard::{API_DEFAULT_VERSION, Docker};
use sha2::{Digest, Sha256};
use tokio::net::UnixStream;

const DEFAULT_SOCKET: &str = "/var/run/docker.sock";
/// The engine responds to an image import only when it is done, which is slow on some storage drivers.
const REQUEST_TIMEOUT_SECONDS: u64 = 900;
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) async fn connect() -> Result<Docker> {
    connect_at(socket_of(&address()?)?).await
}

/// Whether testcontainers would use the same engine. It ignores Docker contexts, and has its own settings.
pub fn is_default_engine() -> bool {
    let has_settings =
        dirs::home_dir().is_some_and(|home| home.join(".testcontainers.properties").exists());
    let is_named = variable("DOCKER_HOST").is_some();
    let is_default = |address: String| {
        socket_of(&address).is_ok_and(|socket| socket == Path::new(DEFAULT_SOCKET))
    };
    !has_settings && (is_named || address().is_ok_and(is_default))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The address that the `docker` command would use. Empty for the default.
pub(crate) fn address() -> Result<String> {
    let settings = variable("DOCKER_CONFIG").map(PathBuf::from);
    let settings = settings.or_else(|| Some(dirs::home_dir()?.join(".docker"))).unwrap_or_default();
    let text_at = |file: PathBuf, pointer: &str| {
        let document: serde_json::Value =
            serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
        document.pointer(pointer)?.as_str().map(String::from)
    };
    let context =
        variable("DOCKER_CONTEXT").or(text_at(settings.join("config.json"), "/currentContext"));
    match (variable("DOCKER_HOST"), context.filter(|name| !["", "default"].contains(&&**name))) {
        (None, Some(context)) => {
            let dir = settings.join("contexts/meta").join(hex::encode(Sha256::digest(&context)));
            text_at(dir.join("meta.json"), "/Endpoints/docker/Host").with_context(|| {
                format!("the Docker context `{context}` cannot be read: choose another with `docker context use`")
            })
        }
        (host, _) => Ok(host.unwrap_or_default()),
    }
}

fn socket_of(docker_host: &str) -> Result<&Path> {
    if docker_host.is_empty() {
        return Ok(Path::new(DEFAULT_SOCKET));
    }
    let socket = docker_host.strip_prefix("unix://").map(Path::new);
    socket.context("labs share directories with Docker, so it must be local: choose a local context, or set DOCKER_HOST to unix://SOCKET")
}

pub(crate) async fn connect_at(socket: &Path) -> Result<Docker> {
    let name = socket.to_string_lossy();
    if let Err(error) = UnixStream::connect(socket).await {
        ensure!(
            error.kind() != std::io::ErrorKind::PermissionDenied,
            "permission denied for Docker at {name}: join the group that owns it, then log in again"
        );
        bail!("no Docker engine listens at {name}: install and start Docker, or set DOCKER_HOST");
    }
    let docker = Docker::connect_with_unix(&name, REQUEST_TIMEOUT_SECONDS, API_DEFAULT_VERSION)?;
    let unresponsive = || format!("the Docker engine at {name} does not respond: restart it");
    let response = tokio::time::timeout(RESPONSE_TIMEOUT, docker.negotiate_version()).await;
    response.with_context(unresponsive)?.with_context(unresponsive)
}

pub(crate) async fn has_image(docker: &Docker, name: &str) -> Result<bool> {
    match docker.inspect_image(name).await {
        Ok(_) => Ok(true),
        Err(error) if status_of(&error) == Some(404) => Ok(false),
        Err(error) => Err(error).with_context(|| format!("cannot look up the image {name}")),
    }
}

pub(crate) fn status_of(error: &Error) -> Option<u16> {
    match error {
        Error::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_engine_will_do() {
        assert_eq!(socket_of("").unwrap(), Path::new(DEFAULT_SOCKET));
        assert_eq!(
            socket_of("unix:///run/user/docker.sock").unwrap(),
            Path::new("/run/user/docker.sock")
        );
        assert!(socket_of("ssh://builder").unwrap_err().to_string().contains("must be local"));
    }

    #[tokio::test]
    async fn a_missing_engine_error_names_the_fix() {
        let dir = tempfile::tempdir().unwrap();
        let problem = connect_at(&dir.path().join("docker.sock")).await.unwrap_err();
        assert!(problem.to_string().contains("install and start Docker"), "{problem}");
    }
}
