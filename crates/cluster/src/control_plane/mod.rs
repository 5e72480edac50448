//! etcd and kube-apiserver as local processes, with the controller manager and the scheduler where they are wanted.

mod commands;
mod credentials;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use http::Method;
use kube::Config;
use shakedown_lab::Images;
use shakedown_model::cluster::{OWN, Pods, minor_of};
use shakedown_model::version::order;
use shakedown_process::{Command, Daemon, Lease, Log};
use shakedown_tls::{Authority, bind_loopback};
use shakedown_toolbox::Toolbox;
use tempfile::TempDir;

use self::commands::{EGRESS, ETCD};
use crate::access::config_from;
use crate::rewind::FirstState;
use crate::simulation::{self, NodeSpec, SimulationSpec};
use crate::{
    Api, Capabilities, Cluster, ClusterSpec, Environment, Node, NotStarted, Provider, until,
};

const SCHEDULER: &str = "kube-scheduler";
const START_TIMEOUT: Duration = Duration::from_secs(180);
/// Another process may take a free port before the server binds it.
const PORT_ATTEMPTS: usize = 3;
/// Collecting garbage less often speeds a server up. A higher value gains little, and costs much memory.
const GO_COLLECTOR: (&str, &str) = ("GOGC", "200");

pub struct LocalProcesses;

#[async_trait]
impl Provider for LocalProcesses {
    fn capabilities(&self) -> Capabilities {
        Capabilities { reuse: true, ..Capabilities::CONTROLLERS }
    }

    async fn start(&self, images: &Images, cluster_spec: &ClusterSpec) -> Result<Environment> {
        Ok(Environment::Cluster(Box::new(
            ControlPlane::start(images.toolbox(), cluster_spec).await?,
        )))
    }
}

/// A control plane with no node. Dropping it kills its processes.
pub struct ControlPlane {
    config: Config,
    api: Api,
    controllers: bool,
    client_authority: String,
    simulation: Option<SimulationSpec>,
    /// `None` only during startup.
    first_state: Option<FirstState>,
    processes: Vec<Daemon>,
    dir: TempDir,
}

impl ControlPlane {
    /// The controller manager's user name.
    pub const CONTROLLERS: &str = credentials::CONTROLLERS;

    /// The pinned version of `program` for a `server`. A server that the user supplies may come without it.
    pub fn companion_for(toolbox: &Toolbox, program: &str, server: &str) -> Result<String> {
        let server = toolbox.release_of("kube-apiserver", server);
        let versions = toolbox.versions(program)?;
        let same = versions.iter().find(|version| order(server).starts_with(&order(version)));
        let no_newer = versions.iter().rfind(|version| minor_of(version) <= minor_of(server));
        let version = same.or(no_newer).or(versions.first());
        version.cloned().with_context(|| format!("the lock has no {program}"))
    }

    /// The version of etcd for a `server`. One from upstream may be too new for the default.
    pub fn etcd_for(toolbox: &Toolbox, server: &str) -> Result<String> {
        let is_from_upstream = toolbox.is_from_upstream("kube-apiserver", server);
        let current = toolbox.upstream_default("etcd").filter(|_| is_from_upstream);
        Ok(toolbox.resolve("etcd", current).or_else(|_| toolbox.resolve("etcd", None))?)
    }

    /// Fetches the programs, starts them and waits until they serve.
    pub async fn start(toolbox: &Toolbox, cluster_spec: &ClusterSpec) -> Result<Self> {
        let mut attempt = 1;
        loop {
            let dir = Lease::current()?.scratch("plane")?;
            let address = bind_loopback().await?.local_addr()?;
            let authority = Authority::new("kubernetes")?;
            let config = config_from(credentials::write(&authority, dir.path(), address)?).await?;
            let mut plane = Self {
                api: Api::new(&config)?,
                config,
                controllers: cluster_spec.controllers,
                client_authority: authority.certificate_pem(),
                simulation: None,
                first_state: None,
                processes: Vec::new(),
                dir,
            };
            let Err(error) = plane.boot(toolbox, cluster_spec, address).await else {
                return Ok(plane);
            };
            let logs = plane.logs().await;
            let is_port_taken = logs.iter().any(|log| log.text.contains("address already in use"));
            if attempt == PORT_ATTEMPTS || !is_port_taken {
                return Err(error.context(NotStarted { what: "control plane", logs }));
            }
            attempt += 1;
        }
    }

    async fn boot(
        &mut self,
        toolbox: &Toolbox,
        cluster_spec: &ClusterSpec,
        address: SocketAddr,
    ) -> Result<()> {
        let version = toolbox.resolve("kube-apiserver", cluster_spec.kubernetes.as_deref())?;
        tracing::info!(version, controllers = self.controllers, "starting a control plane");
        let etcd =
            cluster_spec.etcd.clone().map_or_else(|| Self::etcd_for(toolbox, &version), Ok)?;
        let (etcd, server) = tokio::try_join!(
            toolbox.fetch("etcd", &etcd),
            toolbox.fetch("kube-apiserver", &version)
        )?;
        self.spawn("etcd", commands::etcd(etcd.path()))?;
        // A server that finds no etcd backs off for a whole second.
        let socket = self.dir.path().join(ETCD.trim_start_matches("unix://"));
        until("etcd", START_TIMEOUT, || async {
            self.ensure_running().await.map(|()| socket.exists())
        })
        .await?;
        let minor = match toolbox.release_of("kube-apiserver", &version) {
            OWN => minor_of(&Command::new(server.path()).arg("--version").output().await?.stdout),
            release => minor_of(release),
        };
        let dir = self.dir.path().to_owned();
        let mut command = commands::server(server.path(), minor, address)
            .args(commands::watch_list_flag(minor, etcd.version()));
        if cluster_spec.simulated {
            ensure!(Pods::can_simulate(&version), "{}", Pods::TOO_OLD);
            command = commands::server_for_simulation(command, &dir)?;
        }
        self.spawn("kube-apiserver", command.args(&cluster_spec.server_flags))?;
        if cluster_spec.simulated {
            // The server responds a second before it is ready, so the scheduler starts in that idle time.
            self.wait_for("/version").await?;
            let server = self.api.client().apiserver_version().await?.git_version;
            let version = Self::companion_for(toolbox, SCHEDULER, &server)?;
            let scheduler = toolbox.fetch(SCHEDULER, &version).await?;
            self.spawn(
                SCHEDULER,
                commands::scheduler(scheduler.path(), &dir, minor_of(&version))?,
            )?;
        }
        // These waits poll, so that a process that dies is noticed at once.
        self.wait_for(if minor < 16 { "/healthz" } else { "/readyz" }).await?;
        if self.controllers {
            let version = Self::companion_for(toolbox, "kube-controller-manager", &version)?;
            let manager = toolbox.fetch("kube-controller-manager", &version).await?;
            let mut command = commands::manager(manager.path(), minor);
            if cluster_spec.simulated {
                command = commands::manager_for_simulation(command);
            }
            self.spawn("kube-controller-manager", command)?;
        }
        // Objects that the server creates after the first state is saved would be missing after a rewind.
        for path in
            ["kube-system", "kube-public", "kube-node-lease", "default/endpoints/kubernetes"]
        {
            self.wait_for(&format!("/api/v1/namespaces/{path}")).await?;
        }
        if cluster_spec.simulated {
            let nodes = NodeSpec { version, count: cluster_spec.nodes };
            simulation::create_defaults(&self.api, &nodes).await?;
            self.simulation =
                Some(SimulationSpec { egress: dir.join(EGRESS), nodes: nodes.clone() });
            simulation::start_dns(&self.api, nodes, START_TIMEOUT, || self.ensure_running())
                .await?;
            self.wait_for("/api/v1/namespaces/default/configmaps/kube-root-ca.crt").await?;
            until("the stock roles", START_TIMEOUT, || async {
                let role =
                    self.api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin").await?;
                Ok(role.is_some_and(|role| role["rules"].is_array()))
            })
            .await?;
        }
        if self.controllers {
            self.wait_for("/api/v1/namespaces/default/serviceaccounts/default").await?;
        }
        self.first_state =
            Some(FirstState::take(&socket, &self.api, self.controller_processes()).await?);
        Ok(())
    }

    /// The controller manager and the scheduler.
    fn controller_processes(&self) -> &[Daemon] {
        self.processes.get(2..).unwrap_or_default()
    }

    fn spawn(&mut self, name: &str, command: Command) -> Result<()> {
        let dir = self.dir.path();
        let command = command.dir(dir).env("HOME", dir).env(GO_COLLECTOR.0, GO_COLLECTOR.1);
        self.processes.push(command.daemon(&dir.join(format!("{name}.log")))?);
        Ok(())
    }

    async fn wait_for(&self, path: &str) -> Result<()> {
        until(path, START_TIMEOUT, || async {
            self.ensure_running().await?;
            let response = self.api.send(Method::GET, path, None).await;
            Ok(response.is_ok_and(|(status, _)| status.is_success()))
        })
        .await
    }
}

#[async_trait]
impl Cluster for ControlPlane {
    fn config(&self) -> &Config {
        &self.config
    }

    fn access_commands(&self) -> String {
        format!("export KUBECONFIG={}", self.dir.path().join("kubeconfig").display())
    }

    fn api(&self) -> &Api {
        &self.api
    }

    fn has_controllers(&self) -> bool {
        self.controllers
    }

    async fn route_from_server(&self, local: SocketAddr) -> Result<SocketAddr> {
        Ok(local)
    }

    fn node(&self) -> Option<Node<'_>> {
        None
    }

    fn simulation(&self) -> Option<SimulationSpec> {
        self.simulation.clone()
    }

    fn client_authority(&self) -> Option<&str> {
        Some(&self.client_authority)
    }

    async fn rewind(&self) -> Result<()> {
        let first_state = self.first_state.as_ref().context("its first state was not kept")?;
        first_state.restore(&self.api, self.controller_processes()).await
    }

    async fn ensure_running(&self) -> Result<()> {
        self.processes.iter().try_for_each(Daemon::ensure_running)
    }

    async fn logs(&self) -> Vec<Log> {
        self.processes.iter().map(Daemon::log).collect()
    }

    async fn stop(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case::from_the_channel("1.34.3", "3.6.14", "3.4.16")]
    #[case::from_upstream("1.99.0", "3.6.14", "3.6.14")]
    #[case::locked_without_that_etcd("1.99.0", "3.5.0", "3.4.16")]
    fn a_server_gets_etcd(#[case] server: &str, #[case] locked: &str, #[case] etcd: &str) {
        let dir = tempfile::tempdir().unwrap();
        let pin = serde_json::json!({"url": "http://127.0.0.1/a", "sha256": "0".repeat(64)});
        let pins = serde_json::json!({"kube-apiserver": {"1.99.0": pin}, "etcd": {locked: pin}});
        let lock = serde_json::json!({"version": 1, "packages": {"linux-64": pins}});
        let path = dir.path().join("lock");
        std::fs::write(&path, lock.to_string()).unwrap();
        let toolbox = super::Toolbox::at(dir.path()).unwrap().with_lock_file(path).unwrap();
        assert_eq!(super::ControlPlane::etcd_for(&toolbox, server).unwrap(), etcd);
    }

    #[rstest::rstest]
    #[case("v1.24.3", "1.24.3")]
    #[case("v1.99.0-rc.1", "1.34.3")]
    #[case("own", "1.34.3")]
    fn a_server_gets_the_scheduler(#[case] server: &str, #[case] scheduler: &str) {
        let toolbox = shakedown_toolbox::Toolbox::at("unused").unwrap();
        assert_eq!(
            super::ControlPlane::companion_for(&toolbox, super::SCHEDULER, server).unwrap(),
            scheduler
        );
    }
}
