//! What a control shows that is no verdict.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use shakedown_model::standstill::Blocker;

use crate::baseline::refusals;
use crate::container::reaches_into_a_pod;
use crate::rules::unknown_field::dropped_field;
use crate::{Record, jobs};

const MAX_WARNINGS: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// The server refused this object with this message, and the subject went on.
    Refused(String, String),
    /// The server warned of these objects with this message.
    Warned(Vec<String>, String),
    /// This workload or claim can get no further, and the subject does not wait for it.
    Stuck(Blocker),
    /// A condition has this to say.
    Other(String),
    /// A simulated Pod refused this subresource, such as `exec`, and the subject went on.
    WentOnWithout(String),
    /// The Pods of these workloads may make CRDs or webhooks, and were only simulated.
    SimulatedOperators(Vec<String>),
    /// This workload got a node only because one was added with these labels or resources.
    UnusualNode(String, Vec<String>),
    /// The command that played this workload started without these objects and keys.
    StartedWithout(String, Vec<String>),
    /// The command that played this workload crashed so, and was restarted.
    Crashed(String, String),
    /// It waited for these simulated Jobs, which are known to wait in turn, or else are not.
    SimulatedJobs { names: Vec<String>, do_wait: bool },
    /// This configuration has a webhook that fails closed and has no rules, which its Pod may fill in.
    WebhookWithoutRules(String),
    /// A tool finds this fault with its own state, which is therefore not compared.
    Unchecked(String, String),
}

pub fn remarks(control: &Record) -> Vec<Remark> {
    let (_, refused) = refusals(control);
    let refused: IndexMap<_, _> = refused
        .into_iter()
        .map(|request| (request.label(), request.detail.refusal.clone()))
        .collect();
    let mut remarks: Vec<_> =
        refused.into_iter().map(|(object, message)| Remark::Refused(object, message)).collect();
    let mut warnings = IndexMap::<_, IndexSet<_>>::new();
    for request in control.own_requests() {
        let is_reported = |warning: &&String| dropped_field(warning).is_some();
        for message in request.detail.warnings.iter().filter(|warning| !is_reported(warning)) {
            warnings.entry(message.clone()).or_default().insert(request.label());
        }
    }
    let warnings = warnings.into_iter().take(MAX_WARNINGS);
    remarks.extend(warnings.map(|(message, objects)| {
        Remark::Warned(objects.into_iter().collect::<Vec<_>>(), message)
    }));
    remarks.extend(control.standstill.blockers.iter().cloned().map(Remark::Stuck));
    remarks.extend(control.notes.iter().cloned().map(Remark::Other));
    if let Some(pods) = &control.pods {
        let listed = |set: &BTreeSet<String>| set.iter().cloned().collect::<Vec<_>>();
        let refused = control.own_requests().filter(|request| {
            control.summary.passed && reaches_into_a_pod(request) && request.status >= 400
        });
        let refused: IndexSet<_> = refused.map(|request| request.subresource.clone()).collect();
        remarks.extend(refused.into_iter().map(Remark::WentOnWithout));
        if !pods.operators.is_empty() {
            remarks.push(Remark::SimulatedOperators(listed(&pods.operators)));
        }
        for (workload, wants) in &pods.unusual_nodes {
            remarks.push(Remark::UnusualNode(workload.clone(), listed(wants)));
        }
        for (workload, played) in &pods.played {
            if !played.missing.is_empty() {
                remarks.push(Remark::StartedWithout(workload.clone(), played.missing.clone()));
            }
            remarks
                .extend(played.crash.clone().map(|crash| Remark::Crashed(workload.clone(), crash)));
        }
        remarks
            .extend([true, false].into_iter().filter_map(|do_wait| awaited_jobs(control, do_wait)));
    }
    if let Some(inventory) = &control.inventory {
        let ruleless = inventory
            .webhooks()
            .into_iter()
            .filter(|webhook| webhook.fails_closed && !webhook.has_rules);
        let names: IndexSet<_> = ruleless.map(|webhook| webhook.configuration).collect();
        remarks.extend(names.into_iter().map(Remark::WebhookWithoutRules));
        for (label, complaint) in &inventory.complaints {
            remarks.extend(
                complaint
                    .iter()
                    .map(|complaint| Remark::Unchecked(label.clone(), complaint.message.clone())),
            );
        }
    }
    remarks
}

fn awaited_jobs(control: &Record, do_wait: bool) -> Option<Remark> {
    let jobs = jobs::awaited(control).into_iter().map(|(job, _)| job);
    let jobs = jobs.filter(|job| control.job_waits.waits(job) == do_wait);
    let names: Vec<_> = jobs.map(|job| job.object_name().to_owned()).collect();
    (!names.is_empty()).then_some(Remark::SimulatedJobs { names, do_wait })
}
