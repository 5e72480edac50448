//! A case as a workload: its world, its files and its variables.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use shakedown_faults::{Fault, Webhook};
use shakedown_judge::{Heading, Record};
use shakedown_model::cluster::KUBERNETES;
use shakedown_model::provider;
use shakedown_model::redact::{Redactor, secrets_in, secrets_in_setting};
use shakedown_model::step::Place;
use shakedown_model::vars::Vars;
use shakedown_project::{Inputs, Project};
use shakedown_scenario::{Case, Check};

use super::Origin;
use super::course::settings;
use super::files;
use super::stage::Stage;
use crate::engine::{Performed, RunSpec, Workload};
use crate::world::{Access, RunDir, plan, text};
use crate::{Harness, World, WorldSpec};

const WEBHOOK_URL: &str = "webhook-url";

/// A case, with all that is needed to run it.
#[derive(Clone)]
pub(crate) struct Script {
    pub case: Case,
    pub spec: Arc<WorldSpec>,
    access: Access,
    /// Where its fixtures are, if it has any.
    origin: Option<Origin>,
    /// Those that are known beyond the script's own.
    pub secrets: Arc<Redactor>,
    /// A name that is no secret, even if a Secret has it as a value.
    pub public_name: Option<String>,
    /// Files of the user's directory that a run sees with another text.
    pub patched: Vec<(PathBuf, String)>,
    /// Files that a run finds beside those, by their paths from the directory.
    pub added: Vec<(String, Arc<[u8]>)>,
    /// Hosts, variables and repositories that the script names and no flag supplies.
    pub unsupplied: Arc<Inputs>,
}

impl Script {
    pub fn of_scenario(case: &Case, origin: &Origin, spec: WorldSpec) -> Result<Self> {
        let shared = case.script.share.iter().map(|path| origin.path_of("share", path));
        let shared = shared.collect::<Result<Vec<_>>>()?;
        let lines: Vec<_> = case.script.command_lines().cloned().collect();
        let read = |dir| Project::read(&origin.path_of("folder", dir)?, &shared);
        let project = case
            .script
            .folder
            .as_deref()
            .map(read)
            .transpose()?
            .map(|project| project.used_by(&lines));
        let mut secrets = Redactor::default();
        for secret in project.iter().flat_map(Project::secrets) {
            secrets.likely_secret(&secret);
        }
        Ok(Self {
            origin: Some(origin.clone()),
            ..Self::new(case.clone(), spec, project, shared, secrets)
        })
    }

    pub fn new(
        case: Case,
        spec: WorldSpec,
        project: Option<Project>,
        shared: Vec<PathBuf>,
        secrets: Redactor,
    ) -> Self {
        let shared_ports = case.script.share_ports.iter().map(|port| port.get()).collect();
        let access =
            Access { project, needs_copy: case.has_steps_in(Place::Lab), shared, shared_ports };
        Self {
            case,
            spec: spec.into(),
            access,
            origin: None,
            secrets: secrets.into(),
            public_name: None,
            patched: Vec::new(),
            added: Vec::new(),
            unsupplied: Arc::default(),
        }
    }
}

pub(crate) struct Prepared {
    vars: Vars,
    heading: Heading,
    /// The script that runs in place of its own, and the fault that has made it so.
    renamed: Option<(&'static str, Script)>,
    _webhook: Option<Webhook>,
}

impl Workload for Script {
    type Prepared = Prepared;

    async fn prepare(&self, harness: &Harness, run: RunSpec<'_>) -> Result<(World, Prepared)> {
        let renamed = self.renamed(run.faults);
        let this = renamed.as_ref().map_or(self, |renamed| &renamed.1);
        let script = &*this.case.script;
        let faults = run.faults;
        let mut run_dir = RunDir::new(self.access.clone()).await?;
        if let Some(origin) = &self.origin {
            files::lay_out(origin, script, &mut run_dir)?;
        }
        for (path, text) in &this.patched {
            run_dir.rewrite(path, text)?;
        }
        for (path, bytes) in &self.added {
            run_dir.write(path, bytes)?;
        }
        let mut vars = this.variables(harness, faults, &run_dir).await?;
        // The registry may serve a file, and a file may name a digest, so those that can go first do.
        let late: Vec<_> = script
            .files
            .iter()
            .filter(|(path, text)| files::write(&run_dir, &vars, path, text).is_err())
            .collect();
        let registry = vars.fill_all(&script.registry.clone().unwrap_or_default())?;
        let terraform = self.terraform_files(&run_dir)?;
        let providers = terraform.iter().flat_map(Project::required_providers).collect();
        let spec = WorldSpec { registry, providers, ..WorldSpec::clone(&self.spec) };
        let mut world = World::start_in(run_dir, harness, &spec, run.is_fresh).await?;
        world.public_name.clone_from(&self.public_name);
        let mirrored = shakedown_toolbox::mirrored_providers(&world.run_dir.tools());
        for (path, text) in terraform.iter().flat_map(|project| project.lock_files_for(&mirrored)) {
            // One that a run has no copy of may belong to a module that it never uses.
            if let Err(error) = world.run_dir.rewrite(&path, &text) {
                tracing::debug!("{} stays as it is: {error:#}", path.display());
            }
        }

        for (name, digest) in world.gateway.vars().into_iter() {
            vars.set(&name, digest);
        }
        let mut webhook = None;
        if Vars::names_in(&serde_json::to_string(script)?).any(|name| name == WEBHOOK_URL) {
            vars.set(
                WEBHOOK_URL,
                webhook.insert(Webhook::allow_all(world.cluster()?).await?).url(),
            );
        }
        for (path, text) in late {
            files::write(&world.run_dir, &vars, path, text)?;
        }
        for program in &self.spec.programs {
            let link =
                world.run_dir.tools().join("bin").join(program.file_name().unwrap_or_default());
            std::os::unix::fs::symlink(program, link)?;
        }
        for (name, value) in script.vars.iter().chain(settings(faults)) {
            world.redactor.get_mut().secret_if_named_so(name, value);
        }
        let in_env = script.env.iter().flat_map(|(name, value)| secrets_in_setting(name, value));
        let written = script.command_lines().flat_map(|line| secrets_in(line)).chain(in_env);
        let written = written.filter(|secret| !secret.contains("${{"));
        for secret in written.chain(self.secrets.secrets().map(Into::into)) {
            world.redactor.get_mut().likely_secret(&secret);
        }
        for (name, pattern) in &script.redact {
            world.redactor.get_mut().pattern(name, &vars.fill(pattern)?)?;
        }
        let heading = self.heading(harness, &world).await?;
        Ok((world, Prepared { vars, heading, renamed, _webhook: webhook }))
    }

    async fn perform(
        &self,
        world: &World,
        prepared: Prepared,
        run: RunSpec<'_>,
    ) -> Result<Performed> {
        let mut script = &self.case.script;
        if let Some((fault, renamed)) = &prepared.renamed {
            world.journal().fired(fault, "", "given to the subject");
            script = &renamed.case.script;
        }
        let mut stage =
            Stage { script, world, vars: prepared.vars, done: Vec::new(), waiting: Vec::new() };
        let mut performed = stage.run(run).await?;
        performed.record.heading = prepared.heading;
        performed.record.vars = stage.vars;
        performed.unsupplied = self.unsupplied.clone();
        Ok(performed)
    }

    fn can_continue(&self, earlier: &[Fault], variant: &Fault) -> bool {
        let script = &self.case.script;
        // Those steps would come between, and the checks of a played command would be missing.
        script.afterwards.is_empty()
            && script.play.is_empty()
            && variant.can_continue(earlier, &script.steps)
    }

    async fn continue_run(
        &self,
        world: &World,
        earlier: &Record,
        spec: RunSpec<'_>,
    ) -> Result<Performed> {
        let script = &self.case.script;
        let vars = earlier.vars.clone();
        let mut stage = Stage { script, world, vars, done: Vec::new(), waiting: Vec::new() };
        let mut performed = stage.continue_run(earlier, spec).await?;
        performed.record.vars = stage.vars;
        performed.unsupplied = self.unsupplied.clone();
        Ok(performed)
    }

    fn is_observed(&self) -> bool {
        let script = &self.case.script;
        script.checks.contains(&Check::EndsAsControl)
            || script.faults.iter().any(Fault::needs_inventory)
    }
}

impl Script {
    pub(super) fn project(&self) -> Option<&Project> {
        self.access.project.as_ref()
    }

    /// The directory in which its steps start, if they are given a provider.
    fn terraform_files(&self, run_dir: &RunDir) -> Result<Option<Project>> {
        if !self.spec.tools.keys().any(|name| name.starts_with(provider::PREFIX)) {
            return Ok(None);
        }
        let lines: Vec<_> = self.case.script.command_lines().cloned().collect();
        Ok(Some(match &self.access.project {
            Some(project) => project.clone(),
            None => Project::read(&run_dir.work, &self.access.shared)?.used_by(&lines),
        }))
    }

    async fn heading(&self, harness: &Harness, world: &World) -> Result<Heading> {
        let mut tools = plan::info(&self.case, harness.toolbox()).tools;
        if let Some(lab) = world.lab() {
            for package in plan::requirements(&self.case).packages {
                tools.insert(package.clone(), lab.package_version(&package).await?);
            }
        }
        let runs_pods = self.case.provider().capabilities().pods;
        let is_stock = runs_pods && harness.settings.node_image.is_some();
        if is_stock {
            let version = world.cluster()?.api().client().apiserver_version().await?.git_version;
            tools.insert(KUBERNETES.into(), version.trim_start_matches('v').into());
        }
        let has_node = runs_pods
            || plan::built_images(&self.case).iter().any(|name| name == "node" || name == "base");
        let node_image = has_node.then(|| if is_stock { "stock" } else { "rebuilt" }.into());
        Ok(Heading { evidence: self.case.evidence(), tools, node_image })
    }

    async fn variables(
        &self,
        harness: &Harness,
        faults: &[Fault],
        run_dir: &RunDir,
    ) -> Result<Vars> {
        let mut vars = Vars::default();
        let authority = shakedown_tls::Authority::shared()?.certificate_pem();
        let ca_file = run_dir.root().join("ca.crt");
        std::fs::write(&ca_file, authority).context("cannot write to the run's directory")?;
        for (name, path) in
            [("home", &run_dir.home()), ("work", &run_dir.work), ("ca-file", &ca_file)]
        {
            vars.set(name, text(path));
        }
        vars.set("ca-bundle", shakedown_faults::ca_bundle()?);
        for (tool, version) in &self.spec.tools {
            let release = harness.toolbox().release_of(plan::program_for(tool), version);
            vars.set(&format!("{tool}.version"), release);
        }
        for name in plan::requirements(&self.case).images {
            let archive = harness.images.archive(&name, &self.spec.node_version()).await?;
            vars.set(&format!("image.{name}"), text(&archive));
        }
        for (name, value) in
            self.case.script.vars.iter().chain(&self.case.vars).chain(settings(faults))
        {
            vars.define(name, value);
        }
        Ok(vars)
    }
}
