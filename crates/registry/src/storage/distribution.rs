//! Distribution in a container that has no network, reached through a private Unix socket.

use anyhow::{Context, Result, ensure};
use shakedown_lab::Images;
use shakedown_process::Lease;
use testcontainers::core::Mount;
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, GenericImage, ImageExt};

use super::client::Endpoint;

pub struct Distribution(ContainerAsync<GenericImage>);

impl Distribution {
    pub async fn start(images: &Images) -> Result<(Self, Endpoint)> {
        let image = images.distribution().await?;
        let (name, tag) = image.rsplit_once(':').context("the image has no tag")?;
        let lease = Lease::current()?;
        let socket = lease.scratch("registry")?.keep().join("registry.sock");
        let shared = lease.dir().to_string_lossy();
        let container = GenericImage::new(name, tag)
            .with_cmd([lease.lock_file().to_string_lossy(), socket.to_string_lossy()])
            .with_network("none")
            .with_mount(Mount::bind_mount(shared.clone(), shared))
            .with_labels(lease.labels())
            .with_host_config_modifier(|host| {
                host.auto_remove = Some(true);
                host.security_opt = Some(vec!["label=disable".into()]);
                host.publish_all_ports = Some(false);
            })
            .start()
            .await?;
        let endpoint = Endpoint::Unix(socket);
        let alive = || async {
            ensure!(container.is_running().await?, "the registry's container has stopped");
            Ok(())
        };
        endpoint.wait_until_serving(alive).await?;
        Ok((Self(container), endpoint))
    }

    pub async fn stop(self) -> Result<()> {
        self.0.rm().await.context("cannot remove the registry's container")
    }
}
