//! A running lab.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use bollard::Docker;
use bollard::models::{
    HostConfig, HostConfigCgroupnsModeEnum, Mount, MountType, MountVolumeOptions,
};
use bollard::query_parameters::ImportImageOptions;
use futures::TryStreamExt;
use shakedown_process::{Command, Lease, Log, Output};
use shakedown_tls::Authority;
use tempfile::TempDir;

use crate::container::{Container, read_only, text};
use crate::routes::Routes;
use crate::{Images, engine, exec, sharing};

/// What a nested engine and a kubelet need beyond Docker's defaults. They are named because
/// Docker 20.10 refuses `--privileged` on a host that itself lacks a capability.
const CAPABILITIES: [&str; 13] = [
    "AUDIT_CONTROL",
    "AUDIT_READ",
    "DAC_READ_SEARCH",
    "IPC_LOCK",
    "IPC_OWNER",
    "LEASE",
    "LINUX_IMMUTABLE",
    "NET_ADMIN",
    "NET_BROADCAST",
    "SYSLOG",
    "SYS_ADMIN",
    "SYS_NICE",
    "SYS_PTRACE",
];
const COPIED_IMAGE: &str = "shakedown/stock-node:latest";
const BOOT_TIMEOUT: Duration = Duration::from_secs(600);

/// A container with a Docker engine of its own and no network.
///
/// It sees the lease's directory at the same path, trusts the shared authority, and ends when it is
/// dropped or this process dies.
#[derive(Debug)]
pub struct Lab {
    container: Container,
    inner_engine: Docker,
    routes: Routes,
    dir: TempDir,
}

impl Lab {
    /// What every name in a lab resolves to. The range is set aside for tests, and no tool treats
    /// it as private, which would make some of them drop TLS.
    pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);

    pub(crate) async fn boot(
        images: &Images,
        mut mounts: Vec<Mount>,
        store: Option<PathBuf>,
    ) -> Result<Self> {
        let lease = Lease::current()?;
        let image = images.lab().await?;
        let dir = lease.scratch("lab")?;
        fs::write(dir.path().join("authority.crt"), Authority::shared()?.certificate_pem())?;
        let routes = Routes::new(dir.path())?;
        mounts.extend([read_only(images.cache()), engine_volume(lease)]);
        let arguments = vec![text(&lease.lock_file())];
        let docker = engine::connect().await?;
        let host = nested_engine_config(mounts, sharing::probe(images).await?);
        let container = Container::start(&docker, &image, arguments, host).await?;

        tracing::debug!(container = container.id, "booting a lab");
        let boot = Command::new("lab-boot").arg(dir.path()).arg(Self::ADDRESS.to_string());
        let booted = async {
            container.checked(&boot.args(store).timeout(BOOT_TIMEOUT)).await?;
            engine::connect_at(&dir.path().join("docker.sock")).await
        };
        match booted.await {
            Ok(inner_engine) => Ok(Self { container, inner_engine, routes, dir }),
            Err(error) => {
                container.remove().await?;
                Err(error.context("the lab did not start"))
            }
        }
    }

    /// Runs a command as root in the lab, then ends whatever it left running.
    ///
    /// The lab's own programs are put last on the PATH. A death by signal shows as exit 128 + N.
    pub async fn run(&self, command: &Command) -> Result<Output> {
        let output = exec::run(&self.container.docker, &self.container.id, command).await?;
        self.chown_files().await?;
        Ok(output)
    }

    /// Like [`Self::run`], but anything other than exit status 0 is an error.
    pub async fn checked(&self, command: &Command) -> Result<Output> {
        self.run(command).await?.ensure_success(command)
    }

    /// Like [`Self::run`], in a container of the lab's engine, such as a node.
    ///
    /// Such a container sees neither the lease's directory nor the tool cache.
    pub async fn run_in(&self, container: &str, command: &Command) -> Result<Output> {
        exec::run(&self.inner_engine, container, command).await
    }

    /// Forwards ports 80, 443, 5000 and 8443 of every name in the lab, its nodes and its Pods to a
    /// loopback listener. Connections to the previous one are cut. Until the first call, every
    /// connection is closed at once.
    pub fn route_gateway(&self, gateway: SocketAddr) {
        self.routes.set_gateway(gateway);
    }

    /// Returns an address that the lab and its nodes can reach, which forwards to our loopback listener.
    pub async fn route_in(&self, local: SocketAddr) -> Result<SocketAddr> {
        let (port, socket) = self.routes.open_to_host(local)?;
        let inside = SocketAddr::from((Self::ADDRESS, port));
        self.checked(&Command::new("lab-relay").args(["to-host", &inside.to_string()]).arg(socket))
            .await?;
        Ok(inside)
    }

    /// Returns a loopback address on the host, which forwards to a listener in the lab.
    pub async fn route_out(&self, inside: SocketAddr) -> Result<SocketAddr> {
        let (address, socket) = self.routes.open_to_lab().await?;
        self.checked(&Command::new("lab-relay").args(["to-lab", &inside.to_string()]).arg(&socket))
            .await?;
        Ok(address)
    }

    /// The upstream version of a Debian package in the lab, such as 1.7.24 for `containerd`.
    pub async fn package_version(&self, package: &str) -> Result<String> {
        let query =
            Command::new("dpkg-query").args(["-Wf", "${source:Upstream-Version}", "--", package]);
        let version = self.container.checked(&query).await?.stdout;
        Ok(version.split(['+', '~']).next().unwrap_or_default().into())
    }

    /// Copies an image from the user's engine into the lab's, and returns its name there. Nothing is pulled.
    pub async fn copy_image(&self, name: &str) -> Result<&'static str> {
        let docker = &self.container.docker;
        let failed = || format!("cannot copy the image {name} into the lab");
        let found = engine::has_image(docker, name).await?;
        anyhow::ensure!(found, "Docker has no image {name}: get it with `docker pull {name}`");
        let saved = docker.export_image(name).map_err(std::io::Error::other);
        let loading =
            self.inner_engine.import_image_stream(ImportImageOptions::default(), saved, None);
        loading.try_for_each(|_| async { Ok(()) }).await.with_context(failed)?;
        // A name with a digest is lost on the way, but the engine has no other image.
        let tag = r#"docker tag "$(docker images --quiet | head -n 1)" "$0""#;
        self.checked(&Command::new("sh").args(["-ec", tag, COPIED_IMAGE]))
            .await
            .with_context(failed)?;
        Ok(COPIED_IMAGE)
    }

    /// The lab's container in the user's engine.
    pub fn id(&self) -> &str {
        &self.container.id
    }

    /// The log of the lab's engine.
    pub fn log(&self) -> Log {
        Log::read("lab", &self.dir.path().join("dockerd.log"))
    }

    /// Returns an error with the cause if the lab or its engine has died.
    pub async fn ensure_running(&self) -> Result<()> {
        let state = self.container.docker.inspect_container(&self.container.id, None).await;
        state.context("the lab's container no longer exists")?;
        self.inner_engine.ping().await.map(drop).with_context(|| {
            let log = self.log().text;
            format!("the lab's engine has stopped: {}", log.lines().last().unwrap_or_default())
        })
    }

    /// Removes the lab with all that is in it, and waits until it has gone.
    pub async fn stop(self) -> Result<()> {
        self.container.remove().await
    }

    /// Gives this user the files that root has created, so that they can be read and removed.
    async fn chown_files(&self) -> Result<()> {
        let lease = Lease::current()?;
        if fs::metadata(lease.dir())?.uid() != 0 {
            self.container.checked(&Command::new("lab-hand-over").arg(lease.dir())).await?;
        }
        Ok(())
    }
}

/// An engine can't keep its images on the layered file system of another.
fn engine_volume(lease: &Lease) -> Mount {
    let labels = Some(lease.labels().into_iter().collect());
    Mount {
        typ: Some(MountType::VOLUME),
        target: Some("/var/lib/docker".into()),
        volume_options: Some(MountVolumeOptions { labels, ..Default::default() }),
        ..Default::default()
    }
}

fn nested_engine_config(mounts: Vec<Mount>, more_capabilities: Vec<String>) -> HostConfig {
    let unconfined = ["seccomp=unconfined", "apparmor=unconfined"];
    HostConfig {
        mounts: Some(mounts),
        cap_add: Some(
            CAPABILITIES.map(String::from).into_iter().chain(more_capabilities).collect(),
        ),
        cgroupns_mode: Some(HostConfigCgroupnsModeEnum::PRIVATE),
        security_opt: Some(unconfined.map(String::from).into()),
        masked_paths: Some(Vec::new()),
        readonly_paths: Some(Vec::new()),
        device_cgroup_rules: Some(vec!["a *:* rwm".into()]),
        ..Default::default()
    }
}
