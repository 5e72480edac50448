//! A container in the user's engine that has no network and ends with its owner.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bollard::Docker;
use bollard::models::{ContainerCreateBody, HostConfig, Mount, MountType};
use bollard::query_parameters::RemoveContainerOptionsBuilder;
use shakedown_process::{Command, Lease, Output};

use crate::engine::status_of;
use crate::exec;

const REMOVAL_POLL: Duration = Duration::from_millis(100);
const REMOVAL_POLLS: usize = 1200;

/// Dropping it starts its removal; [`Container::remove`] waits for that.
#[derive(Debug)]
pub(crate) struct Container {
    pub(crate) docker: Docker,
    pub(crate) id: String,
}

impl Container {
    /// Starts `image`. Its `command` must end when the lease does.
    pub(crate) async fn start(
        docker: &Docker,
        image: &str,
        command: Vec<String>,
        mut host: HostConfig,
    ) -> Result<Self> {
        let lease = Lease::current()?;
        host.mounts.get_or_insert_default().push(writable(lease.dir()));
        host.network_mode = Some("none".into());
        // Under SELinux the container could not use our directories, and relabelling would change the user's.
        host.security_opt.get_or_insert_default().push("label=disable".into());
        host.auto_remove = Some(true);
        let body = ContainerCreateBody {
            image: Some(image.into()),
            hostname: Some("lab".into()),
            cmd: Some(command),
            labels: Some(lease.labels().into_iter().collect()),
            host_config: Some(host),
            ..Default::default()
        };
        let failed = || format!("cannot start a container of {image}");
        let created = docker.create_container(None, body).await.with_context(failed)?;
        let container = Self { docker: docker.clone(), id: created.id };
        if let Err(error) = docker.start_container(&container.id, None).await {
            container.remove().await?;
            return Err(error).with_context(failed);
        }
        Ok(container)
    }

    pub(crate) async fn checked(&self, command: &Command) -> Result<Output> {
        exec::run(&self.docker, &self.id, command).await?.ensure_success(command)
    }

    pub(crate) async fn remove(&self) -> Result<()> {
        remove(&self.docker, &self.id).await
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        let docker = self.docker.clone();
        let id = std::mem::take(&mut self.id);
        // Without a runtime, the container still ends when this process does.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { remove(&docker, &id).await });
        }
    }
}

/// Removes a container with its anonymous volumes, and waits until it has gone.
pub(crate) async fn remove(docker: &Docker, id: &str) -> Result<()> {
    let options = RemoveContainerOptionsBuilder::new().force(true).v(true).build();
    for _ in 0..REMOVAL_POLLS {
        let Err(error) = docker.remove_container(id, Some(options.clone())).await else {
            return Ok(());
        };
        match status_of(&error) {
            Some(404) => return Ok(()),
            // The engine is removing it already.
            Some(409) => tokio::time::sleep(REMOVAL_POLL).await,
            _ => return Err(error).with_context(|| format!("cannot remove the container {id}")),
        }
    }
    bail!("Docker is stuck removing the container {id}: restart Docker")
}

/// Bind-mounts a host path at the same path in the container.
pub(crate) fn read_only(path: &Path) -> Mount {
    Mount { read_only: Some(true), ..writable(path) }
}

pub(crate) fn writable(path: &Path) -> Mount {
    let path = Some(text(path));
    Mount { typ: Some(MountType::BIND), source: path.clone(), target: path, ..Default::default() }
}

pub(crate) fn text(path: &Path) -> String {
    path.display().to_string()
}
