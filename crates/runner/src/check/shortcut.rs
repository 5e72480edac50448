//! Runs one job, unless the rendering of its chart shows that an install would find nothing new.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use shakedown_faults::{Fault, Probe};
use shakedown_judge::{Conclusion, Untouched};
use shakedown_model::results::Results;
use shakedown_model::verdict::Verdict;
use tokio::sync::Mutex;

use super::batch::Finished;
use super::checker::Checker;
use super::{Checked, Job, probes};
use crate::charts::supply_prerequisites;
use crate::{Harness, Schedule};

/// For each fingerprint, the setting that has passed with it. The first job to have one keeps that locked while it runs.
#[derive(Default)]
pub(super) struct Installs(Mutex<HashMap<u64, Arc<Mutex<Option<String>>>>>);

impl Harness {
    pub(super) async fn run_job<'a>(
        &self,
        job: &'a Job,
        schedule: Schedule,
        installs: &Installs,
    ) -> Result<Finished<'a>> {
        // Such jobs render in turn, so that it is always the same one that is installed.
        let installs = if job.is_known_by_rendering { Some(installs.0.lock().await) } else { None };
        let mut supplied = job.clone();
        let supplying = supply_prerequisites(self, &mut supplied);
        let preview = self.interruption.run_until_cancelled(supplying).await.unwrap_or_default();
        let install = installs
            .zip(preview.fingerprint)
            .map(|(mut installs, fingerprint)| installs.entry(fingerprint).or_default().clone());
        let mut first = match &install {
            Some(install) => Some(install.lock().await),
            None => None,
        };

        let mut is_as_rendered = false;
        let checked = if let Some(record) = &preview.mirrored {
            self.conclude(&supplied, |checker, probe| {
                let variant = checker.variant(probe, checker.script().clone(), record);
                variant.err().unwrap_or(Conclusion::Survives)
            })?
        } else if let Some(Some(setting)) = first.as_deref() {
            is_as_rendered = true;
            let reason = format!("renders the same objects as {setting}, which has passed");
            let conclusion = Conclusion::Untouched(Untouched::DoesNotApply(reason));
            self.conclude(&supplied, |_, _| conclusion.clone())?
        } else {
            self.check(&supplied.request, schedule, &()).await?
        };
        let has_installed = checked.has_control_passed;
        is_as_rendered |= has_installed && checked.images.iter().all(|image| preview.shows(image));
        let mut results = Results::from(checked);
        let has_passed = results.with_ids().next().is_none()
            && results.cases.iter().all(|case| {
                matches!(case.verdict, Verdict::Survives | Verdict::Untouched | Verdict::Exposed)
            });
        if let Some(first) = first.as_deref_mut().filter(|_| has_installed && has_passed) {
            first.clone_from(&results.cases[0].info.setting);
        }
        supplied.finish(&mut results);
        let is_provisional = preview.mirrored.is_some();
        Ok(Finished { job, results, has_installed, is_as_rendered, is_provisional })
    }

    /// The result of a job that makes no run.
    fn conclude(
        &self,
        job: &Job,
        conclusion: impl Fn(&Checker<'_>, &Probe<Fault>) -> Conclusion,
    ) -> Result<Checked> {
        let probes = probes::chosen(&job.request)?;
        let checker = Checker::new(self, &job.request, &(), &probes)?;
        let result = |probe| {
            let mut fault = checker.without_run(probe, &conclusion(&checker, probe));
            fault.result.reason.get_or_insert("judged from renderings, with no install".into());
            fault
        };
        Ok(Checked { faults: probes.iter().map(result).collect(), ..Checked::default() })
    }
}
