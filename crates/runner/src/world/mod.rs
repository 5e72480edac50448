//! All that one run can touch: a cluster or a lab, a gateway, tools and a folder.

mod environment;
mod folder;
mod keep;
mod spec;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
pub(crate) use environment::text;
pub(crate) use folder::Folder;
use shakedown_cluster::tap::Tap;
use shakedown_cluster::{Cluster, Undo};
use shakedown_faults::{Armed, Target};
use shakedown_lab::{Lab, LabSpec};
use shakedown_model::journal::Journal;
use shakedown_model::redact::Redactor;
use shakedown_model::registry::RegistrySpec;
use shakedown_model::scenario::{ClusterKind, Fault, Place, Values};
use shakedown_process::{Command, Output, write_private};
use shakedown_registry::{Gateway, Storage};
pub use spec::WorldSpec;
use tokio::sync::Mutex;

use crate::Harness;
use crate::pool::{Blueprint, Used};

/// One run's surroundings. Dropping it ends them; [`World::stop`] also waits for that.
pub struct World {
    pub(crate) folder: Folder,
    pub(crate) gateway: Gateway,
    pub(crate) redactor: Redactor,
    journal: Journal,
    cluster: Option<Attached>,
    /// On `cluster: lab`.
    bare_lab: Option<Lab>,
    host_env: Values,
    lab_env: Values,
    armed: Mutex<Vec<Box<dyn Armed>>>,
    /// Whether the journal tells of all that was done to the cluster.
    may_reuse: AtomicBool,
}

struct Attached {
    blueprint: Blueprint,
    cluster: Box<dyn Cluster>,
    tap: Tap,
}

impl World {
    /// Fetches the tools, and brings up all that `spec` asks for.
    pub async fn start(harness: &Harness, spec: &WorldSpec) -> Result<Self> {
        Self::start_in(Folder::new()?, harness, spec).await
    }

    pub(crate) async fn start_in(
        folder: Folder,
        harness: &Harness,
        spec: &WorldSpec,
    ) -> Result<Self> {
        if let Some(problem) =
            if spec.cluster.needs_docker() { harness.docker_problem().await } else { None }
        {
            anyhow::bail!("{problem}");
        }
        let tools = spec.fetch_tools(harness).await?;
        let common =
            environment::common(&folder, harness.toolbox().install(&tools, folder.tools()).await?);
        let journal = Journal::default();
        let fresh = spec.fresh || harness.settings.fresh;

        // With no host to answer for, storage is never started, so it is not worth a look for Docker.
        let unused = Storage::new(harness.toolbox().clone(), None);
        let storage = if spec.registry == RegistrySpec::default() {
            &unused
        } else {
            harness.storage().await
        };
        let gateway =
            Gateway::start(storage, &spec.registry, &folder.work, journal.clone()).await?;
        let mut cluster = None;
        if let Some(blueprint) = spec.blueprint(harness, &tools)? {
            let started = if fresh {
                blueprint.start(&harness.images).await?
            } else {
                harness.pool.take(&blueprint, &harness.images).await?
            };
            let tap = Tap::start(&*started, journal.clone()).await?;
            cluster = Some(Attached { blueprint, cluster: started, tap });
        }
        harness.pool.trim().await?;
        let mut bare_lab = None;
        if spec.cluster == ClusterKind::Lab {
            let node_images = spec.node_images.then(|| spec.node_version());
            bare_lab = Some(
                Lab::start(
                    &harness.images,
                    LabSpec { read_only: spec::own_paths(&tools), node_images },
                )
                .await?,
            );
        }

        let mut host_env = common.clone();
        host_env.extend(environment::on_host(&folder).into_iter().chain(gateway.env()));
        let (redactor, armed, may_reuse) =
            (Redactor::default(), Mutex::default(), AtomicBool::new(!fresh));
        let mut world = Self {
            folder,
            gateway,
            redactor,
            journal,
            cluster,
            bare_lab,
            host_env,
            lab_env: common,
            armed,
            may_reuse,
        };
        world.connect(harness).await?;
        Ok(world)
    }

    /// Leads the subject to the tap and the gateway, and names what would differ from run to run.
    async fn connect(&mut self, harness: &Harness) -> Result<()> {
        self.lab().inspect(|lab| lab.route_gateway(self.gateway.address()));
        if let Some(Attached { cluster, tap, .. }) = &self.cluster {
            let file = self.folder.home().join(".kube/config");
            write_private(&file, tap.kubeconfig(tap.address())?.to_string())?;
            self.host_env.extend(environment::kubeconfig(&file));
            self.redactor.secret(tap.token());
            if let Some(node) = cluster.node() {
                let file = self.folder.root().join("lab-kubeconfig");
                write_private(
                    &file,
                    tap.kubeconfig(node.lab.route_in(tap.address()).await?)?.to_string(),
                )?;
                self.lab_env.extend(environment::kubeconfig(&file));
            }
        }
        let (home, folder) = (self.folder.home(), &self.folder);
        for (name, path) in [
            ("HOME", &*home),
            ("WORK", &folder.work),
            ("ROOT", folder.root()),
            ("CACHE", harness.toolbox().cache_dir()),
        ] {
            self.redactor.literal(name, &text(path));
        }
        Ok(())
    }

    /// What the subject has asked so far, and what the faults have done.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// The folder in which commands start.
    pub fn work_dir(&self) -> &Path {
        &self.folder.work
    }

    /// The kubeconfig of the subject.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.home().join(".kube/config")
    }

    /// A client for the code under test: its requests are journalled, and meet the faults.
    pub async fn client(&self) -> Result<kube::Client> {
        self.cluster.as_ref().context("this world has no cluster")?.tap.client().await
    }

    /// A process of this machine, with the world's tools, HOME, kubeconfig and gateway.
    pub fn command(&self, program: &str) -> Command {
        self.command_in(Place::Host, program)
    }

    /// Puts a fault in force until [`Self::lift`].
    pub async fn arm(&self, fault: &Fault) -> Result<()> {
        self.settle().await?;
        let target = Target {
            journal: &self.journal,
            gateway: &self.gateway,
            cluster: self.cluster.as_ref().map(|it| (&*it.cluster, &it.tap)),
            home: &self.folder.home(),
            work: &self.folder.work,
        };
        let armed = shakedown_faults::arm(fault, target).await?;
        self.armed.lock().await.push(armed);
        Ok(())
    }

    /// Waits until the cluster has caught up with the subject, and ends the gateway's faults.
    pub(crate) async fn wind_down(&self) -> Result<()> {
        self.ensure_healthy().await?;
        self.settle().await?;
        self.gateway.lift();
        self.cluster.iter().for_each(|it| it.tap.stop_observing());
        Ok(())
    }

    /// Ends all faults.
    pub async fn lift(&self) -> Result<()> {
        self.wind_down().await?;
        for armed in self.armed.lock().await.drain(..).rev() {
            armed.lift().await?;
        }
        Ok(())
    }

    /// An error with the cause, if a part of the harness has failed.
    pub async fn ensure_healthy(&self) -> Result<()> {
        if let Some(Attached { cluster, tap, .. }) = &self.cluster {
            cluster.ensure_running().await?;
            tap.ensure_healthy()?;
        }
        if let Some(lab) = &self.bare_lab {
            lab.ensure_running().await?;
        }
        self.armed.lock().await.iter().try_for_each(|armed| armed.ensure_healthy())?;
        self.folder.ensure_room()?;
        self.gateway.ensure_healthy()
    }

    /// Ends the world. Its cluster goes back to the harness if it can be made as good as new.
    pub async fn stop(self, harness: &Harness) -> Result<()> {
        let may_reuse =
            self.may_reuse.load(Ordering::Relaxed) && self.ensure_healthy().await.is_ok();
        if let Some(Attached { blueprint, cluster, tap }) = self.cluster {
            drop(tap);
            match Undo::of(&self.journal.entries(), &*cluster).filter(|_| may_reuse) {
                Some(undo) => harness.pool.put(Used {
                    blueprint,
                    cluster,
                    undo,
                    armed: self.armed.into_inner(),
                }),
                None => cluster.stop().await?,
            }
        }
        match self.bare_lab {
            Some(lab) => lab.stop().await,
            None => Ok(()),
        }
    }

    async fn settle(&self) -> Result<()> {
        match &self.cluster {
            Some(attached) => attached.tap.settling().wait().await,
            None => Ok(()),
        }
    }

    pub(crate) fn cluster(&self) -> Result<&dyn Cluster> {
        Ok(&*self.cluster.as_ref().context("this world has no cluster")?.cluster)
    }

    pub(crate) fn lab(&self) -> Option<&Lab> {
        self.bare_lab.as_ref().or_else(|| Some(self.cluster().ok()?.node()?.lab))
    }

    pub(crate) fn default_place(&self) -> Place {
        if self.bare_lab.is_some() { Place::Lab } else { Place::Host }
    }

    pub(crate) fn command_in(&self, place: Place, program: &str) -> Command {
        match place {
            Place::Host => Command::new(program).envs(&self.host_env).dir(&self.folder.work),
            Place::Lab => Command::new(program).envs(&self.lab_env).dir(&self.folder.work),
            Place::Node => Command::new(program).env("HOME", "/root"),
        }
    }

    pub(crate) async fn run(&self, place: Place, command: &Command) -> Result<Output> {
        if place == Place::Host {
            return command.output().await;
        }
        self.may_reuse.store(false, Ordering::Relaxed);
        let lab = self.lab().context("this world has no lab")?;
        match place {
            Place::Node => {
                lab.run_in(
                    self.cluster()?.node().context("this cluster has no node")?.container,
                    command,
                )
                .await
            }
            _ => lab.run(command).await,
        }
    }
}
