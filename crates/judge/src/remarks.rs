//! What a control shows that is no verdict.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use shakedown_model::standstill::Blocker;

use crate::baseline::refusals;
use crate::rules::unknown_field::dropped_field;
use crate::{ContainerNeed, Record};

const MAX_WARNINGS: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// The server refused this object with these words, and the subject went on.
    Refused(String, String),
    /// The server warned of these objects with these words.
    Warned(Vec<String>, String),
    /// This workload or claim can get no further, and the subject does not wait for it.
    Stuck(Blocker),
    /// A condition has this to say.
    Other(String),
    /// The test ended where the subject had a `need`. The `creators` are the workloads that might have met it.
    EndsEarly { need: ContainerNeed, creators: Vec<String>, images: Vec<String> },
    /// The Pods of these workloads may make CRDs or webhooks, and were only simulated.
    SimulatedOperators(Vec<String>),
    /// This workload got a node only because one was added with these labels or resources.
    UnusualNode(String, Vec<String>),
    /// The command that played this workload was given every right, since the subject binds no role.
    AssumedRights(String),
    /// The command that played this workload crashed so, and was restarted.
    Crashed(String, String),
    /// It waited for these simulated Jobs, each of which was taken to wait in turn, or not to.
    SimulatedJobs { names: Vec<String>, do_wait: bool },
    /// This configuration has a webhook that fails closed and has no rules, which its Pod may fill in.
    WebhookWithoutRules(String),
    /// A tool finds this fault with its own state, which is therefore not compared.
    Unchecked(String, String),
}

pub fn remarks(control: &Record, need: Option<&ContainerNeed>) -> Vec<Remark> {
    let (_, refused) = refusals(control);
    let refused: IndexMap<_, _> = refused
        .into_iter()
        .map(|request| (request.label(), request.detail.refusal.clone()))
        .collect();
    let mut remarks: Vec<_> =
        refused.into_iter().map(|(object, words)| Remark::Refused(object, words)).collect();
    let mut warnings = IndexMap::<_, IndexSet<_>>::new();
    for request in control.own_requests() {
        let is_reported = |warning: &&String| dropped_field(warning).is_some();
        for words in request.detail.warnings.iter().filter(|warning| !is_reported(warning)) {
            warnings.entry(words.clone()).or_default().insert(request.label());
        }
    }
    let warnings = warnings.into_iter().take(MAX_WARNINGS);
    remarks
        .extend(warnings.map(|(words, objects)| {
            Remark::Warned(objects.into_iter().collect::<Vec<_>>(), words)
        }));
    remarks.extend(control.standstill.blockers.iter().cloned().map(Remark::Stuck));
    remarks.extend(control.notes.iter().cloned().map(Remark::Other));
    if let Some(pods) = &control.pods {
        let listed = |set: &BTreeSet<String>| set.iter().cloned().collect::<Vec<_>>();
        remarks.extend(need.cloned().map(|need| Remark::EndsEarly {
            need,
            creators: listed(&(&pods.creators_of_awaited | &pods.operators)),
            images: listed(&pods.images),
        }));
        if !pods.operators.is_empty() {
            remarks.push(Remark::SimulatedOperators(listed(&pods.operators)));
        }
        for (workload, wants) in &pods.unusual_nodes {
            remarks.push(Remark::UnusualNode(workload.clone(), listed(wants)));
        }
        for (workload, played) in &pods.played {
            if played.has_assumed_rights {
                remarks.push(Remark::AssumedRights(workload.clone()));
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
    let jobs = || control.own_requests().filter(|request| request.resource == "jobs");
    let is_awaited = |name: &str| {
        jobs().any(|request| request.is_open_watch() && [name, ""].contains(&&*request.name))
    };
    let made =
        jobs().filter(|request| request.created() && request.detail.is_waiting_job == do_wait);
    let names: IndexSet<_> =
        made.map(|request| request.object_name()).filter(|name| is_awaited(name)).collect();
    (!names.is_empty()).then(|| Remark::SimulatedJobs {
        names: names.into_iter().map(Into::into).collect(),
        do_wait,
    })
}
