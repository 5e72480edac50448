//! What all launchers have in common.

use std::net::SocketAddr;
use std::num::NonZeroU8;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use async_trait::async_trait;
use kube::Config;
use kube::config::Kubeconfig;
use shakedown_lab::{Images, Lab, LabSpec};
use shakedown_model::cluster::minor_of;
use shakedown_process::{Command, Lease, Log};
use shakedown_toolbox::Toolbox;
use tempfile::TempDir;

use super::reset::InitialState;
use crate::access::config_from;
use crate::{
    Api, Capabilities, Cluster, ClusterSpec, Environment, Node, NotStarted, Provider, until,
};

const START_LIMIT: Duration = Duration::from_secs(420);
const LOG_LIMIT: Duration = Duration::from_secs(20);
const LOGGING_PODS: [&str; 3] = ["etcd", "kube-apiserver", "kube-controller-manager"];

/// A program that creates a cluster whose nodes are containers.
#[async_trait]
pub trait Launcher: Send + Sync {
    const PROGRAM: &'static str;
    /// The name of the control plane's node and of its container.
    const NODE: &'static str;
    const MAX_NODES: u8;
    /// Whether its stock image holds the images of a control plane.
    const STOCK_HAS_COMPONENTS: bool;

    /// Fills the program's HOME.
    async fn prepare(_toolbox: &Toolbox, _home: &Path, _kubernetes: &str) -> Result<()> {
        Ok(())
    }

    /// Adds the arguments that create the cluster.
    fn create(program: Command, image: &str, cluster_spec: &ClusterSpec) -> Command;
}

#[async_trait]
impl<L: Launcher> Provider for L {
    fn capabilities(&self) -> Capabilities {
        Capabilities { docker: true, reuse: true, ..Capabilities::PODS }
    }

    fn launcher(&self) -> Option<&'static str> {
        Some(L::PROGRAM)
    }

    fn default_kubernetes(&self) -> Option<&'static str> {
        Some(Images::KUBERNETES)
    }

    fn ensure_can_run(&self, kubernetes: &str, is_stock: bool) -> Result<()> {
        if is_stock && L::STOCK_HAS_COMPONENTS {
            Ok(())
        } else {
            Images::ensure_etcd_serves(kubernetes)
        }
    }

    fn ensure_can_have(&self, nodes: NonZeroU8) -> Result<()> {
        ensure!(
            nodes.get() <= L::MAX_NODES,
            "`nodes` is {nodes}, and the limit on {} is {}; use fewer nodes, or simulated Pods",
            L::PROGRAM,
            L::MAX_NODES
        );
        Ok(())
    }

    async fn start(&self, images: &Images, cluster_spec: &ClusterSpec) -> Result<Environment> {
        tracing::info!(version = cluster_spec.node_version(), "starting a {} cluster", L::PROGRAM);
        let read_only =
            cluster_spec.read_only.iter().chain(&cluster_spec.launcher).cloned().collect();
        let node_images =
            cluster_spec.node_image.is_none().then(|| cluster_spec.node_version().into());
        let lab = Lab::start(images, LabSpec { read_only, node_images }).await?;
        let home = Lease::current()?.scratch("cluster")?;
        match create::<L>(images, cluster_spec, &lab, home.path()).await {
            Ok((config, api)) => {
                let node = Node { lab: &lab, container: L::NODE };
                let initial_state = InitialState::take(&api, node).await;
                let cluster =
                    NodeCluster { config, api, lab, node: L::NODE, initial_state, _home: home };
                Ok(Environment::Cluster(Box::new(cluster)))
            }
            Err(error) => {
                let logs = logs(Node { lab: &lab, container: L::NODE }).await;
                lab.stop().await?;
                Err(error.context(NotStarted { what: "cluster", logs }))
            }
        }
    }
}

/// Dropping it starts the removal of its lab.
struct NodeCluster {
    config: Config,
    api: Api,
    lab: Lab,
    node: &'static str,
    /// An error here only prevents the cluster's reuse.
    initial_state: Result<InitialState>,
    _home: TempDir,
}

async fn create<L: Launcher>(
    images: &Images,
    cluster_spec: &ClusterSpec,
    lab: &Lab,
    home: &Path,
) -> Result<(Config, Api)> {
    let image = match &cluster_spec.node_image {
        Some(stock) => lab.copy_image(stock).await?,
        None => Images::NODE,
    };
    if cluster_spec.node_image.is_some() && !L::STOCK_HAS_COMPONENTS {
        lab.offer_components(images, cluster_spec.node_version()).await?;
    }
    let file = home.join("kubeconfig");
    let program =
        cluster_spec.launcher.as_ref().context("the cluster's program was not fetched")?;
    let program =
        Command::new(program).env("HOME", home).env("KUBECONFIG", &file).timeout(START_LIMIT);
    L::prepare(images.toolbox(), home, cluster_spec.node_version()).await?;
    lab.checked(&L::create(program, image, cluster_spec)).await?;

    let kubeconfig =
        Kubeconfig::read_from(&file).context("cannot read the cluster's kubeconfig")?;
    let mut config = config_from(kubeconfig).await?;
    let inside = config.cluster_url.authority().context("the kubeconfig names no server")?;
    let outside = lab.route_out(inside.as_str().parse()?).await?;
    config.cluster_url = format!("https://{outside}").parse()?;
    let api = Api::new(&config)?;
    api.wait_for(("ServiceAccount", "default", "default"), START_LIMIT).await?;
    // No Pod starts without this ConfigMap, and a subject's webhook could block its creation.
    if minor_of(&api.client().apiserver_version().await?.git_version) >= 20 {
        api.wait_for(("ConfigMap", "default", "kube-root-ca.crt"), START_LIMIT).await?;
    }
    let is_ready = |node: &&_| Api::condition(node, "Ready") == Some(true);
    until("the nodes", START_LIMIT, || async {
        let (nodes, _) = api.page("/api/v1/nodes", "").await?;
        Ok(nodes.iter().filter(is_ready).count() == cluster_spec.node_count())
    })
    .await?;
    Ok((config, api))
}

async fn logs(Node { lab, container }: Node<'_>) -> Vec<Log> {
    let of_pods = LOGGING_PODS
        .map(|pod| (pod, format!("tail -qn 1000 /var/log/pods/kube-system_{pod}-*/*/*.log")));
    let scripts =
        of_pods.into_iter().chain([("node", "journalctl --no-pager --lines 1000".into())]);
    let reading = scripts.map(|(name, script): (_, String)| async move {
        let command = Command::new("sh").args(["-c", &script]).timeout(LOG_LIMIT);
        let text = match lab.run_in(container, &command).await {
            Ok(output) => output.stdout + &output.stderr,
            Err(error) => format!("cannot read the log: {error:#}"),
        };
        Log { name: name.into(), text }
    });
    let mut logs = futures::future::join_all(reading).await;
    logs.push(lab.log());
    logs
}

#[async_trait]
impl Cluster for NodeCluster {
    fn config(&self) -> &Config {
        &self.config
    }

    fn access_commands(&self) -> String {
        let lab = format!("docker exec -it {:.12}", self.lab.id());
        let node =
            format!("docker exec -it -e KUBECONFIG=/etc/kubernetes/admin.conf {}", self.node);
        format!("{lab} {node} bash")
    }

    fn api(&self) -> &Api {
        &self.api
    }

    fn has_controllers(&self) -> bool {
        true
    }

    async fn route_from_server(&self, local: SocketAddr) -> Result<SocketAddr> {
        self.lab.route_in(local).await
    }

    fn node(&self) -> Option<Node<'_>> {
        Some(Node { lab: &self.lab, container: self.node })
    }

    async fn rewind(&self) -> Result<()> {
        let initial_state = self.initial_state.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        initial_state.restore(&self.api, Node { lab: &self.lab, container: self.node }).await
    }

    async fn ensure_running(&self) -> Result<()> {
        self.lab.ensure_running().await?;
        self.api.get("/version").await.map(drop)
    }

    async fn logs(&self) -> Vec<Log> {
        logs(Node { lab: &self.lab, container: self.node }).await
    }

    async fn stop(self: Box<Self>) -> Result<()> {
        self.lab.stop().await
    }
}
