//! Brings a world up.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use kube::config::{Kubeconfig, NamedContext};
use shakedown_cluster::tap::ApiProxy;
use shakedown_cluster::{Environment, provider};
use shakedown_model::cluster::ClusterKind;
use shakedown_model::journal::Journal;
use shakedown_model::registry::RegistrySpec;
use shakedown_process::write_private;
use shakedown_registry::{Gateway, Storage};
use shakedown_scenario::Case;

use super::state::Attached;
use super::webhooks::LoopbackWebhooks;
use super::{Access, RunDir, World, WorldSpec, environment, first_use, plugins, text};
use crate::Harness;

impl Harness {
    /// Starts the control plane that `case` will need, if it can run.
    pub(crate) async fn start_cluster_for(&self, case: &Case) {
        if case.cluster == ClusterKind::ControlPlane
            && let Ok(spec) = self.ready_world_for(case).await
        {
            self.pool.start_ahead(self.images.clone(), spec.cluster_spec(self, &[]));
        }
    }
}

impl World {
    /// Fetches the tools, and brings up all that `spec` asks for.
    pub async fn start(harness: &Harness, spec: &WorldSpec) -> Result<Self> {
        if let Some(problem) = harness.seal_problem() {
            bail!("{problem}");
        }
        let real = |path: &PathBuf| {
            path.canonicalize().with_context(|| format!("cannot share {}", path.display()))
        };
        let access = Access {
            shared: spec.shared.iter().map(real).collect::<Result<_>>()?,
            shared_ports: spec.shared_ports.clone(),
            ..Access::default()
        };
        Self::start_in(RunDir::new(access).await?, harness, spec, false).await
    }

    /// With `is_fresh` it gets a new cluster, which later runs may then use.
    pub(crate) async fn start_in(
        run_dir: RunDir,
        harness: &Harness,
        spec: &WorldSpec,
        is_fresh: bool,
    ) -> Result<Self> {
        let provider = provider(spec.cluster);
        let offered = provider.capabilities();
        if offered.docker
            && let Some(problem) = harness.docker_problem().await
        {
            bail!("{problem}");
        }
        let tools = spec.fetch_tools(harness).await?;
        let programs = spec.programs.iter().map(PathBuf::as_path);
        let needed = tools.iter().map(|tool| tool.path()).chain(programs);
        for path in needed.chain([harness.toolbox().cache_dir()]) {
            run_dir.show(path)?;
        }
        let of_tools = harness.toolbox().install(&tools, &spec.providers, run_dir.tools())?;
        let common = environment::common(&run_dir, of_tools);
        first_use::offer(&run_dir, &spec.offered_tools)?;
        plugins::link(&run_dir, &spec.plugins)?;
        let journal = Journal::default();

        // With no host to answer for, storage is never started, so it is not worth a look for Docker.
        let unused = Storage::new(harness.toolbox().clone(), None);
        let storage = if spec.registry == RegistrySpec::default() {
            &unused
        } else {
            harness.storage().await
        };
        let gateway =
            Gateway::start(storage, &spec.registry, &run_dir.work_outside()?, journal.clone())
                .await?;
        if let Some(recordings) = &spec.recordings {
            gateway.set_recordings(recordings.clone());
            shakedown_toolbox::allow_other_providers(&run_dir.tools())?;
        }
        let cluster_spec = spec.cluster_spec(harness, &tools);
        let may_reuse = offered.reuse && !(spec.fresh || harness.settings.fresh);
        let used =
            if may_reuse && !is_fresh { harness.pool.take(&cluster_spec).await? } else { None };
        let is_rewound = used.is_some();
        let base = match used {
            Some(cluster) => Environment::Cluster(cluster),
            None => harness.pool.start(&harness.images, &cluster_spec).await?,
        };
        harness.pool.trim().await?;
        let (cluster, bare_lab) = match base {
            Environment::Host => (None, None),
            Environment::Lab(lab) => (None, Some(*lab)),
            Environment::Cluster(cluster) => {
                let tap = ApiProxy::start(&*cluster, journal.clone()).await?;
                (Some(Attached { cluster_spec, cluster, tap }), None)
            }
        };

        let mut host_env = common.clone();
        host_env.extend(environment::on_host(&run_dir).into_iter().chain(gateway.env()));
        let (redactor, transcript, armed) = Default::default();
        let mut world = Self {
            run_dir,
            gateway,
            redactor,
            public_name: None,
            journal,
            transcript,
            cluster,
            bare_lab,
            host_env,
            lab_env: common,
            armed,
            signals: Default::default(),
            may_reuse: may_reuse.into(),
            are_pods_inert: spec.are_pods_inert,
            is_rewound,
            recordings: spec.recordings.clone(),
        };
        world.open_seal()?;
        world.connect(harness, &spec.contexts).await?;
        Ok(world)
    }

    /// Lets the subject reach the gateway and the API proxy, and nothing else.
    fn open_seal(&self) -> Result<()> {
        let Some(seal) = &self.run_dir.seal else { return Ok(()) };
        let gateway = self.gateway.address().port();
        if let Some(listener) = seal.open_port(gateway)? {
            self.gateway.add_listener(listener);
        }
        seal.route_hosts_to(gateway, self.gateway.served_ports());
        if let Some(Attached { cluster, tap, .. }) = &self.cluster {
            if let Some(listener) = seal.open_port(tap.address().port())? {
                tap.add_listener(listener);
            }
            seal.record_senders_to(tap.address().port());
            let watcher = seal.clone();
            tap.find_senders_with(move |source| watcher.sender_from(source));
            if cluster.node().is_none() {
                tap.guard(Arc::new(LoopbackWebhooks(seal.clone())));
            }
        }
        Ok(())
    }

    /// Leads the subject to the API proxy and the gateway, and names what would differ from run to run.
    async fn connect(&mut self, harness: &Harness, contexts: &[String]) -> Result<()> {
        self.lab().inspect(|lab| lab.route_gateway(self.gateway.address()));
        if let Some(Attached { cluster, tap, .. }) = &self.cluster {
            let write = |file: &Path, address| {
                write_private(
                    file,
                    serde_json::to_vec(&with_contexts(tap.kubeconfig(address)?, contexts))?,
                )
            };
            let file = self.run_dir.home().join(".kube/config");
            write(&file, tap.address())?;
            self.host_env.extend(environment::kubeconfig(&file));
            self.gateway.forward_to_api_proxy(tap.address());
            self.redactor.get_mut().secret(tap.token());
            if let Some(node) = cluster.node() {
                let file = self.run_dir.root().join("lab-kubeconfig");
                write(&file, node.lab.route_in(tap.address()).await?)?;
                self.lab_env.extend(environment::kubeconfig(&file));
            }
        }
        let run_dir = &self.run_dir;
        let redactor = self.redactor.get_mut();
        redactor.literal("HOME", &text(&run_dir.home()));
        redactor.literal("ROOT", &text(run_dir.root()));
        redactor.literal("CACHE", &text(harness.toolbox().cache_dir()));
        if run_dir.is_in_place() {
            redactor.directory("WORK", &text(&run_dir.work))
        } else {
            redactor.literal("WORK", &text(&run_dir.work))
        }
        Ok(())
    }
}

/// Each of `names` leads where the only context does.
fn with_contexts(mut kubeconfig: Kubeconfig, names: &[String]) -> Kubeconfig {
    let own = kubeconfig.contexts[0].clone();
    let others = names.iter().filter(|name| **name != own.name);
    kubeconfig
        .contexts
        .extend(others.map(|name| NamedContext { name: name.clone(), ..own.clone() }));
    kubeconfig
}
