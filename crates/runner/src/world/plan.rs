//! Works out what a case needs, and whether this machine has it.

use std::collections::BTreeMap;

use shakedown_cluster::ControlPlane;
use shakedown_faults::Fault;
use shakedown_lab::Images;
use shakedown_model::cluster::{ClusterKind, KUBERNETES, OWN, Pods};
use shakedown_model::results::CaseInfo;
use shakedown_model::scalar::Values;
use shakedown_scenario::{Case, Requirements};
use shakedown_toolbox::Toolbox;

use crate::{Harness, WorldSpec};

/// The program whose version is that of Kubernetes.
const SERVER: &str = "kube-apiserver";
const MANAGER: &str = "kube-controller-manager";
const SCHEDULER: &str = "kube-scheduler";
const ETCD: &str = "etcd";
const NODE_IMAGE: &str = "node";

/// What is known of a case before it runs.
pub fn info(case: &Case, toolbox: &Toolbox) -> CaseInfo {
    let mut tools: BTreeMap<_, _> = case.tools.clone().into_iter().collect();
    // Helpers are not under test.
    let is_shown = |name: &String| {
        case.tools.contains_key(name)
            || name == KUBERNETES
            || case.provider().launcher() == Some(name)
    };
    tools.extend(versions(case, toolbox).into_iter().flatten().filter(|(name, _)| is_shown(name)));
    CaseInfo {
        id: case.id.clone(),
        family: case.family.clone(),
        scenario: case.scenario.clone(),
        subject: case.subject.clone(),
        cluster: case.cluster,
        pods: pods(case),
        tools,
        from_path: Vec::new(),
        evidence: case.evidence(),
        name: None,
        setting: None,
        fault: None,
        story: (*case.story).clone(),
    }
}

/// Whether a case asks for a binary that only the user can supply, and `toolbox` does not have it.
pub fn lacks_own(case: &CaseInfo, toolbox: &Toolbox) -> bool {
    let is_missing = |tool| toolbox.resolve(program_for(tool), Some(OWN)).is_err();
    case.tools.iter().any(|(tool, version)| version == OWN && is_missing(tool))
}

/// The lock's name for a key of a matrix.
pub fn program_for(tool: &str) -> &str {
    if tool == KUBERNETES { SERVER } else { tool }
}

/// The first tool or version that a case needs and the lock lacks, unless the user is to bring it.
pub fn unlocked(case: &Case, toolbox: &Toolbox) -> Option<String> {
    if case.tools.values().any(|version| version == OWN) {
        None
    } else {
        versions(case, toolbox).err()
    }
}

/// The exact version of every tool that it needs, or how to get the first that is missing.
fn versions(case: &Case, toolbox: &Toolbox) -> Result<Values, String> {
    let resolve = |(name, wanted): (String, Option<String>)| {
        let program = program_for(&name);
        let of_node = if name == KUBERNETES { case.provider().default_kubernetes() } else { None };
        // The user's own server goes into the images of a node, whose other programs are pinned.
        if of_node.is_some() && toolbox.resolve(program, None).is_ok_and(|version| version == OWN) {
            let release = wanted.as_deref().map(|version| toolbox.release_of(program, version));
            if let Ok(version) = toolbox.locked().resolve(program, release.or(of_node)) {
                return Ok((name, version));
            }
        }
        match toolbox.resolve(program, wanted.as_deref().or(of_node)) {
            Ok(version) => Ok((name, version)),
            Err(_) if wanted.as_deref() == Some(OWN) => Err(format!(
                "{name} is not bundled: add `--tool {program}@VERSION`, or `--tool {program}=PATH`"
            )),
            Err(missing) => Err(missing.to_string()),
        }
    };
    case.wanted_tools().into_iter().map(resolve).collect()
}

pub(crate) fn requirements(case: &Case) -> Requirements {
    case.script.requires.clone().unwrap_or_default()
}

/// `None` where that is no choice.
pub(crate) fn pods(case: &Case) -> Option<Pods> {
    let offered = case.provider().capabilities();
    (offered.api_server && !offered.pods).then(|| requirements(case).pods)
}

/// The images that Shakedown must build for it.
pub(crate) fn built_images(case: &Case) -> Vec<String> {
    let served = case.script.registry.iter().flat_map(|registry| &registry.images);
    served.filter_map(|image| image.built.clone()).chain(requirements(case).images).collect()
}

/// Whether it runs in a lab, or has an image built.
pub fn needs_docker(case: &Case) -> bool {
    case.provider().capabilities().docker || !built_images(case).is_empty()
}

impl Harness {
    /// Why a case cannot run here and how to fix that, as far as shows without a download.
    pub async fn obstacle(&self, case: &Case) -> Option<String> {
        self.world_for(case).await.err()
    }

    async fn world_for(&self, case: &Case) -> Result<WorldSpec, String> {
        let tools = versions(case, self.toolbox())?;
        let requires = requirements(case);
        if let Some(missing) = requires
            .programs
            .iter()
            .find(|program| which::which(program).is_err() && !shakedown_lab::can_provide(program))
        {
            return Err(format!("`{missing}` is not on PATH: install it"));
        }
        if pods(case) == Some(Pods::Simulated) && !Pods::can_simulate(&tools[KUBERNETES]) {
            return Err(Pods::TOO_OLD.into());
        }
        if let Some(version) = tools.get(KUBERNETES).filter(|version| *version != OWN) {
            let is_stock = self.settings.node_image.is_some();
            case.provider().ensure_can_run(version, is_stock).map_err(|error| error.to_string())?;
        }
        if case.cluster.has_node()
            && let Some(nodes) = requires.nodes
        {
            case.provider().ensure_can_have(nodes).map_err(|error| error.to_string())?;
        }
        if needs_docker(case)
            && let Some(problem) = self.docker_problem().await
        {
            return Err(format!("needs Docker, but {problem}"));
        }
        Ok(WorldSpec {
            cluster: case.cluster,
            tools,
            controllers: requires.controllers
                || case.script.faults.iter().any(Fault::needs_controllers),
            pods: requires.pods,
            are_pods_inert: requires.pod_images.is_some(),
            nodes: requires.nodes,
            plugins: requires.plugins,
            contexts: requires.contexts,
            node_images: requires.images.iter().any(|image| image == NODE_IMAGE),
            ..WorldSpec::default()
        })
    }

    /// Its world, with the programs downloaded. A failure makes the case `not-run`, not an `error`.
    pub(crate) async fn ready_world_for(&self, case: &Case) -> Result<WorldSpec, String> {
        let mut spec = self.world_for(case).await?;
        for program in requirements(case).programs {
            let found = shakedown_lab::provide(&program, self.toolbox().cache_dir()).await;
            spec.programs.push(found.map_err(|error| format!("{error:#}"))?);
        }
        let fetching = self
            .programs_of(&spec)
            .into_iter()
            .map(async |(name, version)| self.toolbox().fetch(&name, &version).await);
        futures::future::try_join_all(fetching)
            .await
            .map(|_| spec)
            .map_err(|error| format!("{error:#}"))
    }

    /// Every locked program that a case could fetch, with its version. Empty if one is missing.
    pub fn programs_for(&self, case: &Case) -> Vec<(String, String)> {
        let Ok(tools) = versions(case, self.toolbox()) else { return Vec::new() };
        let mut programs = self.programs_of(&WorldSpec {
            cluster: case.cluster,
            tools: tools.clone(),
            pods: requirements(case).pods,
            // A check of this cluster may want them, and a release has each program apart.
            controllers: true,
            ..WorldSpec::default()
        });
        if case.provider().capabilities().pods || !built_images(case).is_empty() {
            let kubernetes = tools.get(KUBERNETES).map_or(Images::KUBERNETES, String::as_str);
            programs.extend(Images::programs(kubernetes));
        }
        if case.script.registry.is_some() {
            programs.extend(
                self.toolbox().resolve("crane", None).map(|version| ("crane".into(), version)),
            );
        }
        programs.retain(|(_, version)| version != OWN);
        programs
    }

    fn programs_of(&self, spec: &WorldSpec) -> Vec<(String, String)> {
        let named =
            |(name, version): (&String, &String)| (program_for(name).into(), version.clone());
        let mut programs: Vec<_> = spec.tools.iter().map(named).collect();
        let is_simulated = spec.pods == Pods::Simulated;
        let server = spec.tools.get(KUBERNETES);
        if (is_simulated || spec.controllers)
            && let Some(version) = server
        {
            let manager = ControlPlane::companion_for(self.toolbox(), MANAGER, version);
            programs.extend(manager.map(|version| (MANAGER.into(), version)));
        }
        if is_simulated && let Some(version) = server {
            let scheduler = ControlPlane::companion_for(self.toolbox(), SCHEDULER, version);
            programs.extend(scheduler.map(|version| (SCHEDULER.into(), version)));
        }
        if spec.cluster == ClusterKind::ControlPlane && !spec.tools.contains_key(ETCD) {
            let etcd =
                server.and_then(|server| ControlPlane::etcd_for(self.toolbox(), server).ok());
            programs.extend(etcd.map(|version| (ETCD.into(), version)));
        }
        programs
    }
}
