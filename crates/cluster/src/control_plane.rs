//! etcd and kube-apiserver as local processes, with the controller manager where it is wanted.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use http::Method;
use kube::Config;
use kube::config::Kubeconfig;
use serde_json::json;
use shakedown_lab::Images;
use shakedown_model::cluster::{Pods, minor_of};
use shakedown_process::{Command, Daemon, Lease, Log, write_private};
use shakedown_tls::{Authority, bind_loopback};
use shakedown_toolbox::Toolbox;
use tempfile::TempDir;

use crate::access::{config_from, kubeconfig, user_with};
use crate::rewind::FirstState;
use crate::simulation::NODE_ADDRESS;
use crate::{Api, Blueprint, Capabilities, Cluster, Ground, Node, NotStarted, Provider, until};

/// etcd wants a port even in a socket's name. The socket lies in the private folder.
const ETCD: &str = "unix://client:0";
const ETCD_PEER: &str = "unix://peer:0";
const START_LIMIT: Duration = Duration::from_secs(180);
/// Another process may take a free port before the server binds it.
const PORT_ATTEMPTS: usize = 3;
/// Collecting garbage less often saves a third of a server's start.
const GO_COLLECTOR: (&str, &str) = ("GOGC", "300");

const EGRESS: &str = "egress";

pub struct LocalProcesses;

#[async_trait]
impl Provider for LocalProcesses {
    fn capabilities(&self) -> Capabilities {
        Capabilities { reuse: true, ..Capabilities::CONTROLLERS }
    }

    fn helpers(&self) -> &'static [&'static str] {
        &["etcd"]
    }

    async fn start(&self, images: &Images, blueprint: &Blueprint) -> Result<Ground> {
        Ok(Ground::Cluster(Box::new(ControlPlane::start(images.toolbox(), blueprint).await?)))
    }
}

/// A control plane with no node. Dropping it kills its processes.
pub struct ControlPlane {
    config: Config,
    api: Api,
    controllers: bool,
    is_simulated: bool,
    /// Missing only while it starts.
    first_state: Option<FirstState>,
    processes: Vec<Daemon>,
    folder: TempDir,
}

impl ControlPlane {
    /// The user as whom the controller manager writes.
    pub const CONTROLLERS: &str = "system:kube-controller-manager";

    /// Fetches the programs, starts them and waits until they serve.
    pub async fn start(toolbox: &Toolbox, blueprint: &Blueprint) -> Result<Self> {
        let mut attempt = 1;
        loop {
            let folder = Lease::current()?.scratch("plane")?;
            let address = bind_loopback().await?.local_addr()?;
            let config = config_from(write_credentials(folder.path(), address)?).await?;
            let (api, controllers) = (Api::new(&config)?, blueprint.controllers);
            let mut plane = Self {
                config,
                api,
                controllers,
                is_simulated: blueprint.simulated,
                first_state: None,
                processes: Vec::new(),
                folder,
            };
            let Err(error) = plane.boot(toolbox, blueprint, address).await else {
                return Ok(plane);
            };
            let logs = plane.logs().await;
            let lost_its_port = logs.iter().any(|log| log.text.contains("address already in use"));
            if attempt == PORT_ATTEMPTS || !lost_its_port {
                return Err(error.context(NotStarted { what: "control plane", logs }));
            }
            attempt += 1;
        }
    }

    async fn boot(
        &mut self,
        toolbox: &Toolbox,
        blueprint: &Blueprint,
        address: SocketAddr,
    ) -> Result<()> {
        let version = toolbox.resolve("kube-apiserver", blueprint.kubernetes.as_deref())?;
        tracing::info!(version, controllers = self.controllers, "starting a control plane");
        let etcd = toolbox.resolve("etcd", blueprint.etcd.as_deref())?;
        let (etcd, server) = tokio::try_join!(
            toolbox.fetch("etcd", &etcd),
            toolbox.fetch("kube-apiserver", &version)
        )?;
        self.spawn("etcd", etcd_command(etcd.path()))?;
        // A server that finds no etcd backs off for a whole second.
        let socket = self.folder.path().join(ETCD.trim_start_matches("unix://"));
        until("etcd", START_LIMIT, || async {
            self.ensure_running().await.map(|()| socket.exists())
        })
        .await?;
        let minor = minor_of(&version);
        let mut command = server_command(server.path(), minor, address);
        if blueprint.simulated {
            ensure!(Pods::can_simulate(&version), "{}", Pods::TOO_OLD);
            command = self.prepared_for_simulation(command, minor)?;
        }
        self.spawn("kube-apiserver", command.args(&blueprint.server_flags))?;
        // These poll, so that a process that dies is noticed at once.
        self.wait_for(if minor < 16 { "/healthz" } else { "/readyz" }).await?;
        // What the server adds after the first state is taken would be missing after a rewind.
        for made in
            ["kube-system", "kube-public", "kube-node-lease", "default/endpoints/kubernetes"]
        {
            self.wait_for(&format!("/api/v1/namespaces/{made}")).await?;
        }

        if blueprint.simulated {
            crate::simulation::furnish(&self.api, &version).await?;
        }
        if self.controllers {
            let version = blueprint.kubernetes.as_ref().unwrap_or(&version);
            let manager = toolbox.fetch("kube-controller-manager", version).await?;
            // These would find that the node has no kubelet, and its volumes no driver.
            let left_out =
                blueprint.simulated.then_some("--controllers=*,-nodelifecycle,-attachdetach");
            self.spawn(
                "kube-controller-manager",
                manager_command(manager.path(), minor).args(left_out),
            )?;
            self.wait_for("/api/v1/namespaces/default/serviceaccounts/default").await?;
        }
        if blueprint.simulated {
            self.wait_for("/api/v1/namespaces/default/configmaps/kube-root-ca.crt").await?;
            until("the stock roles", START_LIMIT, || async {
                let role =
                    self.api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin").await?;
                Ok(role.is_some_and(|role| role["rules"].is_array()))
            })
            .await?;
        }
        self.first_state = Some(FirstState::take(&socket, &self.api, self.manager()).await?);
        Ok(())
    }

    fn manager(&self) -> Option<&Daemon> {
        self.processes.last().filter(|_| self.controllers)
    }

    fn prepared_for_simulation(&self, server: Command, minor: u32) -> Result<Command> {
        let folder = self.folder.path();
        let connection =
            json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": EGRESS}}});
        let egress = json!({
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        });
        write_private(&folder.join("egress.json"), egress.to_string())?;
        write_private(&folder.join("trusted.crt"), Authority::shared()?.certificate_pem())?;
        Ok(server
            .args(["--authorization-mode=RBAC", "--egress-selector-config-file=egress.json"])
            // With our etcd, it would end every watch that has no resourceVersion with an error.
            .args((minor >= 32).then_some("--feature-gates=WatchList=false"))
            .env("SSL_CERT_FILE", "trusted.crt"))
    }

    fn spawn(&mut self, name: &str, command: Command) -> Result<()> {
        let folder = self.folder.path();
        let command = command.dir(folder).env("HOME", folder).env(GO_COLLECTOR.0, GO_COLLECTOR.1);
        self.processes.push(command.daemon(&folder.join(format!("{name}.log")))?);
        Ok(())
    }

    async fn wait_for(&self, path: &str) -> Result<()> {
        until(path, START_LIMIT, || async {
            self.ensure_running().await?;
            let answer = self.api.send(Method::GET, path, None).await;
            Ok(answer.is_ok_and(|(status, _)| status.is_success()))
        })
        .await
    }
}

fn write_credentials(folder: &Path, address: SocketAddr) -> Result<Kubeconfig> {
    let authority = Authority::new("kubernetes")?;
    let server = authority.server(&["127.0.0.1", "localhost"])?;
    let signer = rcgen::KeyPair::generate()?;
    let administrator = authority.client("administrator", "system:masters")?;
    let controllers = authority.client(ControlPlane::CONTROLLERS, "system:masters")?;
    let [kubeconfig, controllers] = [administrator, controllers]
        .map(|user| kubeconfig(address, &authority.certificate_pem(), user_with(&user)));
    for (name, contents) in [
        ("ca.crt", authority.certificate_pem()),
        ("server.crt", server.certificate_pem),
        ("server.key", server.key_pem),
        ("signer.key", signer.serialize_pem()),
        ("signer.pub", signer.public_key_pem()),
        ("kubeconfig", serde_json::to_string(&kubeconfig)?),
        ("controllers", serde_json::to_string(&controllers)?),
    ] {
        write_private(&folder.join(name), contents)?;
    }
    Ok(kubeconfig)
}

fn etcd_command(program: &Path) -> Command {
    Command::new(program)
        // It elects itself within a tenth of a second. A faster beat would cost more while it idles than it saves.
        .args(["--data-dir=data", "--heartbeat-interval=20", "--election-timeout=100"])
        .args(["--listen-client-urls", ETCD, "--advertise-client-urls", ETCD])
        .args(["--listen-peer-urls", ETCD_PEER, "--initial-advertise-peer-urls", ETCD_PEER])
        .args([&format!("--initial-cluster=default={ETCD_PEER}"), "--enable-grpc-gateway=false"])
        // The data is thrown away, and waiting for a busy disk would only time requests out.
        .args(["--unsafe-no-fsync", "--max-txn-ops=100000"])
}

fn server_command(program: &Path, minor: u32, address: SocketAddr) -> Command {
    let command = Command::new(program)
        .args([format!("--etcd-servers={ETCD}"), format!("--secure-port={}", address.port())])
        .args(["--bind-address=127.0.0.1", "--cert-dir=.", "--client-ca-file=ca.crt"])
        .args(["--tls-cert-file=server.crt", "--tls-private-key-file=server.key"])
        // An address set aside for documents: it is only ever written down.
        .args(["--advertise-address=192.0.2.1", "--service-cluster-ip-range=10.96.0.0/16"])
        // The server then looks for a Service's endpoints, and never dials its address from this machine.
        .arg("--enable-aggregator-routing=true")
        .args(["--anonymous-auth=false", "--allow-privileged=true", "--profiling=false"])
        .arg("--service-account-key-file=signer.pub")
        // The server is outside the seal, so a webhook's URL must not lead it to a real host.
        .env("HTTPS_PROXY", "http://127.0.0.1:1")
        .env("NO_PROXY", format!(".svc,10.96.0.0/16,10.244.0.0/16,{NODE_ADDRESS}"));
    match minor {
        ..20 => command.arg("--insecure-port=0"),
        _ => command.args([
            "--service-account-signing-key-file=signer.key",
            "--service-account-issuer=https://kubernetes.default.svc",
        ]),
    }
}

fn manager_command(program: &Path, minor: u32) -> Command {
    Command::new(program)
        .args(["--kubeconfig=controllers", "--leader-elect=false", "--secure-port=0"])
        .args(["--root-ca-file=ca.crt", "--service-account-private-key-file=signer.key"])
        // The default folder for volume plugins is made if it is missing.
        .args(["--flex-volume-plugin-dir=plugins", "--kube-api-qps=500", "--kube-api-burst=500"])
        .args((minor < 22).then_some("--port=0"))
}

#[async_trait]
impl Cluster for ControlPlane {
    fn config(&self) -> &Config {
        &self.config
    }

    fn way_in(&self) -> String {
        format!("export KUBECONFIG={}", self.folder.path().join("kubeconfig").display())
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

    fn egress(&self) -> Option<PathBuf> {
        self.is_simulated.then(|| self.folder.path().join(EGRESS))
    }

    async fn rewind(&self) -> Result<()> {
        let first_state = self.first_state.as_ref().context("its first state was not kept")?;
        first_state.restore(&self.api, self.manager()).await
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
