//! Turns each breach of a condition into a finding of its own, so that a new one shows beside a known one.

use anyhow::Result;
use shakedown_model::finding::Finding;

use super::Checked;
use super::checker::Checker;
use super::findings::Exposure;

impl Checker<'_> {
    pub(super) async fn add_breaches(
        &self,
        exposure: &Exposure<'_>,
        checked: &mut Checked,
    ) -> Result<()> {
        let Some(run) = exposure.judged.faulted() else { return Ok(()) };
        let redact = |text: &str| run.redactor.redact(text);
        let result = &mut checked.faults[exposure.position].result;
        result.info.story.remedy.extend(run.seen.breaches().next().map(|it| redact(&it.fix)));
        for breach in run.seen.breaches() {
            let parts = [&breach.object, &breach.container];
            let parts =
                Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty()).map(|it| redact(it)));
            checked.findings.push(Finding {
                id: self.id(breach.cause, parts.iter().map(String::as_str)),
                check: self.name.clone(),
                faults: vec![exposure.probe.name.into()],
                cause: breach.cause.into(),
                place: self.place(
                    Some(&breach.object),
                    &breach.container,
                    breach.request.as_ref(),
                    &exposure.judged,
                ),
                objects: Vec::from_iter(parts.into_iter().next()),
                says: redact(breach.says.trim_end()),
                fix: redact(&breach.fix),
                ..Finding::default()
            });
        }
        if self.harness.is_interrupted() {
            return Ok(());
        }
        self.experiment.keep_one_like(run, exposure.script, &result.info.id).await
    }
}
