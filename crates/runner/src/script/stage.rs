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
}

impl Stage<'_> {
    /// Returns whether the run may go on.
    pub async fn steps(&mut self, steps: &[Step]) -> Result<bool> {
        let (world, script) = (self.world, self.script);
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
