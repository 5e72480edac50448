//! One run of a case: setup, arm, steps, lift, afterwards, checks.

mod checks;
mod files;
mod record;
mod step;

use anyhow::{Context, Result};
pub(crate) use files::Files;
use futures::future::try_join_all;
pub(crate) use record::{excerpt, fault_lines};
use shakedown_faults::Webhook;
use shakedown_model::case::Case;
use shakedown_model::journal::{Entry, Event, summary};
use shakedown_model::outcome::RunRecord;
use shakedown_model::scenario::{Fault, Step, Subject};
use shakedown_model::vars::Vars;
use tokio_util::sync::CancellationToken;

use self::step::Done;
use crate::world::{Folder, text};
use crate::{Harness, World, WorldSpec, plan};

/// A case, with all that is needed to run it.
#[derive(Clone, Copy)]
pub(crate) struct Play<'a> {
    pub harness: &'a Harness,
    pub case: &'a Case,
    pub spec: &'a WorldSpec,
    pub files: Files<'a>,
}

/// A finished run, with its world still up.
pub(crate) struct Ran {
    pub record: RunRecord,
    pub journal: Vec<Entry>,
    pub world: World,
    vars: Vars,
}

impl Ran {
    /// A fault in words, with this run's variables put in.
    pub fn describe(&self, fault: &Fault) -> String {
        self.world.redactor.redact(&self.vars.fill_all(fault).as_ref().unwrap_or(fault).describe())
    }

    /// The journal as a result file holds it.
    pub fn timeline(&self) -> Vec<Entry> {
        let mut entries = summary::timeline(self.journal.clone());
        let redact = |text: &mut String| *text = self.world.redactor.redact(text);
        for entry in &mut entries {
            match &mut entry.event {
                Event::Api(request) => {
                    [&mut request.path, &mut request.name].into_iter().for_each(redact)
                }
                Event::Registry(request) => redact(&mut request.path),
                Event::Fault(event) => redact(&mut event.target),
                Event::Step(_) => {}
            }
        }
        entries
    }
}

struct Run<'a> {
    script: &'a Subject,
    world: World,
    vars: Vars,
    done: Vec<Done>,
    _webhook: Option<Webhook>,
}

impl Play<'_> {
    /// Runs the case once, under `faults`, and writes the log called `name`.
    pub async fn run(&self, faults: &[Fault], name: &str) -> Result<Ran> {
        let disarmed = &self.harness.settings.disarmed;
        let faults: Vec<_> = faults
            .iter()
            .filter(|fault| !disarmed.iter().any(|name| name == fault.name()))
            .cloned()
            .collect();
        let mut run = self.prepare(&faults).await?;
        let played = run.play(&faults).await;
        let journal = run.world.journal().entries();
        let logged = record::write_log(
            &self.harness.logs(&self.case.id).join(format!("{name}.log")),
            &run,
            &journal,
        );
        // A dead server explains whatever else went wrong, so it is asked about first.
        match run
            .world
            .ensure_healthy()
            .await
            .and(played)
            .and_then(|record| logged.map(|()| record))
        {
            Ok(record) => Ok(Ran { record, journal, world: run.world, vars: run.vars }),
            Err(error) => {
                let error = anyhow::anyhow!(run.world.redactor.hide_secrets(&format!("{error:#}")));
                self.harness.dispose(&self.case.id, run.world, true).await.and(Err(error))
            }
        }
    }

    async fn prepare(&self, faults: &[Fault]) -> Result<Run<'_>> {
        let script = &*self.case.script;
        let mut folder = Folder::new()?;
        self.files.lay_out(script, &mut folder)?;
        let mut vars = self.variables(faults, &folder).await?;
        // The registry may serve a file, and a file may name a digest, so those that can go first do.
        let late: Vec<_> = script
            .files
            .iter()
            .filter(|(path, text)| files::write(&folder, &vars, path, text).is_err())
            .collect();
        let registry = vars.fill_all(&script.registry.clone().unwrap_or_default())?;
        let mut world =
            World::start_in(folder, self.harness, &WorldSpec { registry, ..self.spec.clone() })
                .await?;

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
        for program in plan::requirements(self.case).programs {
            std::os::unix::fs::symlink(
                which::which(&program)?,
                world.folder.tools().join("bin").join(&program),
            )?;
        }
        for (name, value) in script.vars.iter().chain(&script.env).chain(settings(faults)) {
            world.redactor.secret_if_named_so(name, value);
        }
        for (name, pattern) in &script.redact {
            world.redactor.pattern(name, &vars.fill(pattern)?)?;
        }
        Ok(Run { script, world, vars, done: Vec::new(), _webhook: webhook })
    }

    async fn variables(&self, faults: &[Fault], folder: &Folder) -> Result<Vars> {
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
            let archive = self.harness.images.archive(&name, &self.spec.node_version()).await?;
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

impl Run<'_> {
    async fn play(&mut self, faults: &[Fault]) -> Result<RunRecord> {
        let script = self.script;
        let mut went_on = self.steps(&script.setup).await?;
        let set_up = self.done.len();
        for fault in faults {
            match fault {
                _ if !went_on => {}
                Fault::Setting(_) => {}
                Fault::Action(steps) => {
                    self.world.journal().fired(
                        fault.name(),
                        "the world",
                        "changed before the steps",
                    );
                    went_on = self.steps(steps).await?;
                }
                _ => self.world.arm(&self.vars.fill_all(fault)?).await?,
            }
        }
        let before = checks::Before::take(self).await?;
        went_on = went_on && self.steps(&script.steps).await?;
        // Serving what was held is real work for a server, so it is left undone if no step needs it.
        if script.afterwards.is_empty() {
            self.world.wind_down().await?
        } else {
            self.world.lift().await?
        }
        went_on = went_on && self.steps(&script.afterwards).await?;
        self.fire_used_settings(faults);

        let checks = if went_on { checks::evaluate(self, &before).await? } else { Vec::new() };
        let journal = self.world.journal().entries();
        let shown = self
            .done
            .iter()
            .enumerate()
            .filter(|(index, done)| *index >= set_up || done.is_notable());
        Ok(RunRecord {
            passed: went_on && checks.iter().all(|check| check.failed.is_empty()),
            fault: fault_lines(&journal, &self.world.redactor),
            steps: shown
                .map(|(_, done)| record::step(done, &journal, self))
                .collect::<Result<_>>()?,
            checks,
        })
    }

    fn fire_used_settings(&self, faults: &[Fault]) {
        for (name, _) in settings(faults).filter(|(name, _)| self.vars.was_used(name)) {
            self.world.journal().fired("setting", name, "given to the subject");
        }
    }

    /// Returns whether the run may go on.
    async fn steps(&mut self, steps: &[Step]) -> Result<bool> {
        let (world, script) = (&self.world, self.script);
        let foreground_over = CancellationToken::new();
        let mut background = Vec::new();
        for step in steps.iter().filter(|step| step.when.is_some()) {
            let (ready, over) = (step::prepare(step, script, world, &self.vars)?, &foreground_over);
            background.push(async move { ready.run_when_due(world, over).await });
        }
        let (vars, done) = (&mut self.vars, &mut self.done);
        let foreground = async {
            let _over = foreground_over.drop_guard_ref();
            for step in steps.iter().filter(|step| step.when.is_none()) {
                let mut finished = step::prepare(step, script, world, vars)?.run(world).await?;
                finished.capture(vars);
                let stops = finished.stops_the_run();
                done.push(finished);
                if stops {
                    return anyhow::Ok(false);
                }
            }
            Ok(true)
        };
        let (went_on, later) = tokio::try_join!(foreground, try_join_all(background))?;
        let all_went_on = went_on && !later.iter().any(Done::stops_the_run);
        self.done.extend(later);
        Ok(all_went_on)
    }
}

/// The variables that `faults` set, with their awkward values.
fn settings(faults: &[Fault]) -> impl Iterator<Item = (&String, &String)> {
    faults
        .iter()
        .flat_map(|fault| if let Fault::Setting(values) = fault { Some(values) } else { None })
        .flatten()
}
