//! One run of a case: setup, arm, steps, lift, the steps again if need be, afterwards, checks.

use anyhow::{Context, Result};
use shakedown_faults::{Fault, ScriptPart, Webhook};
use shakedown_model::outcome::RunRecord;
use shakedown_model::redact::{Redactor, secrets_in, secrets_in_setting};
use shakedown_model::vars::Vars;
use shakedown_scenario::{Case, Check};

use super::stage::Stage;
use super::{Files, checks, fault_lines, files, inspect, record};
use crate::experiment::{Circumstances, Heading, Performance, Workload};
use crate::world::{Folder, text};
use crate::{Harness, World, WorldSpec, plan};

/// A case, with all that is needed to run it.
#[derive(Clone, Copy)]
pub(crate) struct Script<'a> {
    pub case: &'a Case,
    pub spec: &'a WorldSpec,
    pub files: Files<'a>,
    /// Those that are known beyond the script's own.
    pub secrets: &'a Redactor,
}

pub(crate) struct ScriptProps {
    vars: Vars,
    heading: Heading,
    _webhook: Option<Webhook>,
}

impl Workload for Script<'_> {
    type Props = ScriptProps;

    async fn stage(
        &self,
        harness: &Harness,
        given: Circumstances<'_>,
    ) -> Result<(World, ScriptProps)> {
        let (script, faults) = (&*self.case.script, given.faults);
        let access = self.files.access(self.case)?;
        // A check has read its files once for all its runs.
        let in_files = match (self.files, &access.project) {
            (Files::Fixtures(_), Some(project)) => project.secrets(),
            _ => Vec::new(),
        };
        let mut folder = Folder::new(access).await?;
        self.files.lay_out(self.case, &mut folder)?;
        let mut vars = self.variables(harness, faults, &folder).await?;
        // The registry may serve a file, and a file may name a digest, so those that can go first do.
        let late: Vec<_> = script
            .files
            .iter()
            .filter(|(path, text)| files::write(&folder, &vars, path, text).is_err())
            .collect();
        let registry = vars.fill_all(&script.registry.clone().unwrap_or_default())?;
        let spec = WorldSpec { registry, ..self.spec.clone() };
        let mut world = World::start_in(folder, harness, &spec, given.is_fresh).await?;

        world.gateway.vars().into_iter().for_each(|(name, digest)| vars.set(&name, digest));
        let mut webhook = None;
        if serde_json::to_string(script)?.contains("webhook-url") {
            vars.set(
                "webhook-url",
                webhook.insert(Webhook::allowing_all(world.cluster()?).await?).url(),
            );
        }
        for (path, text) in late {
            files::write(&world.folder, &vars, path, text)?;
        }
        for program in &self.spec.programs {
            let link =
                world.folder.tools().join("bin").join(program.file_name().unwrap_or_default());
            std::os::unix::fs::symlink(program, link)?;
        }
        for (name, value) in script.vars.iter().chain(settings(faults)) {
            world.redactor.get_mut().secret_if_named_so(name, value);
        }
        let in_env = script.env.iter().flat_map(|(name, value)| secrets_in_setting(name, value));
        let written = script.command_lines().flat_map(|line| secrets_in(line)).chain(in_env);
        let written = written.filter(|it| !it.contains("${{")).chain(in_files);
        for secret in written.chain(self.secrets.secrets().map(Into::into)) {
            world.redactor.get_mut().likely_secret(&secret);
        }
        for (name, pattern) in &script.redact {
            world.redactor.get_mut().pattern(name, &vars.fill(pattern)?)?;
        }
        let heading = self.heading(harness, &world).await?;
        Ok((world, ScriptProps { vars, heading, _webhook: webhook }))
    }

    async fn perform(
        &self,
        world: &World,
        props: ScriptProps,
        given: Circumstances<'_>,
    ) -> Result<Performance> {
        let mut stage = Stage {
            script: &self.case.script,
            world,
            vars: props.vars,
            done: Vec::new(),
            waiting: Vec::new(),
        };
        let mut performance = stage.play(given).await?;
        if performance.record.passed && stage.script.rerun && self.must_end_as_control() {
            performance.own_entries = Some(world.journal().count());
            performance.inspections = inspect::all(&stage).await?;
        }
        Ok(Performance { heading: props.heading, vars: stage.vars, ..performance })
    }

    fn must_end_as_control(&self) -> bool {
        self.case.script.checks.contains(&Check::EndsAsControl)
    }
}

impl Script<'_> {
    async fn heading(&self, harness: &Harness, world: &World) -> Result<Heading> {
        let mut tools = plan::info(self.case, harness.toolbox()).tools;
        if let Some(lab) = world.lab() {
            for package in plan::requirements(self.case).packages {
                tools.insert(package.clone(), lab.package_version(&package).await?);
            }
        }
        let runs_pods = self.case.provider().capabilities().pods;
        let is_stock = runs_pods && harness.settings.node_image.is_some();
        let has_node = runs_pods
            || plan::built_images(self.case).iter().any(|name| name == "node" || name == "base");
        let node_image = has_node.then(|| if is_stock { "stock" } else { "rebuilt" }.into());
        Ok(Heading { evidence: self.case.evidence(), tools, node_image })
    }

    async fn variables(
        &self,
        harness: &Harness,
        faults: &[Fault],
        folder: &Folder,
    ) -> Result<Vars> {
        let mut vars = Vars::default();
        let authority = shakedown_tls::Authority::shared()?.certificate_pem();
        let ca_file = folder.root().join("ca.crt");
        std::fs::write(&ca_file, authority).context("cannot write to the run's folder")?;
        for (name, path) in
            [("home", &folder.home()), ("work", &folder.work), ("ca-file", &ca_file)]
        {
            vars.set(name, text(path));
        }
        vars.set("ca-bundle", shakedown_faults::authority_bundle()?);
        for (tool, version) in &self.spec.tools {
            vars.set(&format!("{tool}.version"), version);
        }
        for name in plan::requirements(self.case).images {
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

impl Stage<'_> {
    async fn play(
        &mut self,
        Circumstances { faults, control, .. }: Circumstances<'_>,
    ) -> Result<Performance> {
        let script = self.script;
        let mut went_on = self.steps(&script.setup).await?;
        let set_up = self.done.len();
        for fault in faults {
            match fault.script_part() {
                _ if !went_on => {}
                ScriptPart::Variables(_) => {}
                ScriptPart::Steps(steps) => went_on = self.steps_of(fault.name(), steps).await?,
                _ => self.world.arm_against(&self.vars.fill_all(fault)?, control).await?,
            }
        }
        let before = checks::Before::take(self).await?;
        let first_step = self.done.len();
        let failed_at_first = went_on && !self.steps(&script.steps).await?;
        let refusal = match went_on && !faults.is_empty() {
            true => checks::refusal::judge(self, first_step)?,
            false => None,
        };
        if failed_at_first && script.rerun && !faults.is_empty() {
            self.world.lift().await?;
            went_on = self.steps(&script.steps).await?;
        } else {
            went_on = went_on && !failed_at_first;
        }
        // Serving what was held is real work for a server, so it is left undone if nothing is to look at it.
        let looks = |check: &Check| went_on && check.looks_at_the_world();
        if script.afterwards.is_empty() && !script.checks.iter().any(looks) {
            self.world.wind_down().await?
        } else {
            self.world.lift().await?
        }
        went_on = went_on && self.steps(&script.afterwards).await?;
        self.fire_used_settings(faults);

        let has_refused = failed_at_first && refusal.is_some();
        let mut checks = Vec::from_iter(refusal);
        if went_on {
            checks.extend(checks::evaluate(self, &before).await?);
        }
        let journal = self.world.journal().entries();
        let shown = self
            .done
            .iter()
            .enumerate()
            .filter(|(index, done)| *index >= set_up || done.is_notable());
        let record = RunRecord {
            passed: (went_on || has_refused) && checks.iter().all(|check| check.failed.is_empty()),
            fault: fault_lines(&journal, &self.world.redactor()),
            steps: shown
                .map(|(_, done)| record::step(done, &journal, self))
                .collect::<Result<_>>()?,
            checks,
        };
        Ok(Performance { record, failed_at_first, ..Performance::default() })
    }

    fn fire_used_settings(&self, faults: &[Fault]) {
        for fault in faults {
            let names = settings(std::slice::from_ref(fault)).map(|(name, _)| name);
            for name in names.filter(|name| self.vars.was_used(name)) {
                self.world.journal().fired(fault.name(), name, "given to the subject");
            }
        }
    }
}

/// The variables that `faults` set, with their awkward values.
fn settings(faults: &[Fault]) -> impl Iterator<Item = (&String, &String)> {
    faults
        .iter()
        .flat_map(|fault| {
            if let ScriptPart::Variables(values) = fault.script_part() {
                Some(values)
            } else {
                None
            }
        })
        .flatten()
}
