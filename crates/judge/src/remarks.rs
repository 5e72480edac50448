//! What a control shows that is no verdict.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use shakedown_model::standstill::Blocker;

use crate::baseline::refusals;
use crate::{Need, Record};

const MOST_WARNINGS: usize = 10;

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
    /// The test ended where the subject had a `need`. The `makers` are the workloads that might have met it.
    EndsEarly { need: Need, makers: Vec<String>, images: Vec<String> },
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

pub fn remarks(control: &Record, need: Option<&Need>) -> Vec<Remark> {
    let (_, refused) = refusals(control);
    let refused = IndexMap::<_, _>::from_iter(
        refused.into_iter().map(|it| (it.label(), it.detail.refusal.clone())),
    );
    let mut remarks =
        Vec::from_iter(refused.into_iter().map(|(object, words)| Remark::Refused(object, words)));
    let mut warnings = IndexMap::<_, IndexSet<_>>::new();
    for request in control.own_requests() {
        for words in &request.detail.warnings {
            warnings.entry(words.clone()).or_default().insert(request.label());
        }
    }
    let warnings = warnings.into_iter().take(MOST_WARNINGS);
    remarks.extend(warnings.map(|(words, objects)| Remark::Warned(Vec::from_iter(objects), words)));
    remarks.extend(control.standstill.blockers.iter().cloned().map(Remark::Stuck));
    remarks.extend(control.notes.iter().cloned().map(Remark::Other));
    if let Some(pods) = &control.pods {
        let listed = |set: &BTreeSet<String>| Vec::from_iter(set.iter().cloned());
        remarks.extend(need.cloned().map(|need| Remark::EndsEarly {
            need,
            makers: listed(&(&pods.makers_of_awaited | &pods.operators)),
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
            remarks.extend(played.crash.clone().map(|it| Remark::Crashed(workload.clone(), it)));
        }
        remarks
            .extend([true, false].into_iter().filter_map(|do_wait| awaited_jobs(control, do_wait)));
    }
    if let Some(inventory) = &control.inventory {
        let ruleless =
            inventory.webhooks().into_iter().filter(|it| it.fails_closed && !it.has_rules);
        let names = IndexSet::<_>::from_iter(ruleless.map(|it| it.configuration));
        remarks.extend(names.into_iter().map(Remark::WebhookWithoutRules));
        for (label, complaint) in &inventory.complaints {
            remarks.extend(
                complaint.iter().map(|it| Remark::Unchecked(label.clone(), it.says.clone())),
            );
        }
    }
    remarks
}

fn awaited_jobs(control: &Record, do_wait: bool) -> Option<Remark> {
    let jobs = || control.own_requests().filter(|it| it.resource == "jobs");
    let is_awaited =
        |name: &str| jobs().any(|it| it.is_open_watch() && [name, ""].contains(&&*it.name));
    let made = jobs().filter(|it| it.created() && it.detail.is_waiting_job == do_wait);
    let names =
        IndexSet::<_>::from_iter(made.map(|it| it.object_name()).filter(|name| is_awaited(name)));
    (!names.is_empty()).then(|| Remark::SimulatedJobs {
        names: names.into_iter().map(Into::into).collect(),
        do_wait,
    })
}
