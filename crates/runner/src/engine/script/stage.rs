//! A script that is under way.

use anyhow::{Context, Result};
use futures::future::try_join_all;
use shakedown_model::step::Step;
use shakedown_model::vars::Vars;
use shakedown_scenario::Subject;
use tokio_util::sync::CancellationToken;

use super::step::{self, Done};
use crate::World;

pub struct Stage<'a> {
    pub script: &'a Subject,
    pub world: &'a World,
    pub vars: Vars,
    pub done: Vec<Done>,
    /// Background steps of a fault, by its name, whose entry may yet come during the next steps.
    pub waiting: Vec<(&'static str, Step)>,
}

impl Stage<'_> {
    /// Takes the steps of `fault`, which fires with the first that starts. Returns whether the run may go on.
    pub async fn steps_of(&mut self, fault: &'static str, steps: &[Step]) -> Result<bool> {
        let (later, now): (Vec<_>, Vec<_>) =
            steps.iter().cloned().partition(|step| step.when.is_some());
        if !now.is_empty() || later.is_empty() {
            self.world.journal().fired(fault, "", "the extra steps ran first");
        }
        self.waiting.extend(later.into_iter().map(|step| (fault, step)));
        let went_on = self.steps(&now).await?;
        let unstarted =
            self.done.extract_if(.., |done| done.is_unstarted && steps.contains(&done.step));
        self.waiting.extend(unstarted.map(|done| (fault, done.step)));
        Ok(went_on)
    }

    /// Returns whether the run may go on.
    pub async fn steps(&mut self, steps: &[Step]) -> Result<bool> {
        let world = self.world;
        let script = self.script;
        let foreground_over = CancellationToken::new();
        let own = steps.iter().filter(|step| step.when.is_some()).map(|step| (None, step.clone()));
        let mut background = Vec::new();
        for (fault, step) in
            self.waiting.drain(..).map(|(fault, step)| (Some(fault), step)).chain(own)
        {
            let ready = step::prepare(&step, script, world, &self.vars)?;
            let over = &foreground_over;
            background.push(async move {
                let done = ready.run_when_due(world, over).await?;
                let has_fired = |fault| {
                    world
                        .journal()
                        .entries()
                        .iter()
                        .any(|entry| entry.fault().is_some_and(|event| event.fault == fault))
                };
                if let Some(fault) = fault.filter(|fault| !done.is_unstarted && !has_fired(*fault))
                {
                    world.journal().fired(fault, "", "the extra steps ran in the background");
                }
                anyhow::Ok(done)
            });
        }
        let vars = &mut self.vars;
        let done = &mut self.done;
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

    /// The step of this name, or else the last.
    pub fn step(&self, name: Option<&str>) -> Result<&Done> {
        let found = self.done.iter().rfind(|done| {
            name.map_or(done.step.when.is_none(), |name| done.step.name.as_deref() == Some(name))
        });
        found.with_context(|| {
            format!(
                "a check looks at the step `{}`, which this run does not take",
                name.unwrap_or_default()
            )
        })
    }
}
