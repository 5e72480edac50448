//! The record of one run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use shakedown_model::ca_bundle::UnverifiedBundle;
use shakedown_model::journal::{ApiRequest, Entry, Sender};
use shakedown_model::outcome::RunRecord;
use shakedown_model::redact::Redactor;
use shakedown_model::standstill::{Blocker, Standstill};
use shakedown_model::vars::Vars;
use shakedown_model::verdict::Evidence;

use crate::inventory::{Difference, Inventory};
use crate::tools::Input;
use crate::{Examination, JobWaits, PhaseRecord};

/// Everything that was observed of one finished run.
///
/// Only `summary` and `ignored_errors` are redacted, since hiding a secret that one run has revealed and
/// another has not would make them differ. An [`Archive`](crate::Archive) redacts the rest, for all runs at once.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub heading: Heading,
    /// The steps, and the checks that need no other run, as a snapshot shows them.
    pub summary: RunRecord,
    /// The errors that steps printed before they went on to succeed. No snapshot has them.
    pub ignored_errors: String,
    /// Whether the subject's steps failed on their first try.
    pub failed_at_first: bool,
    /// The steps that failed before the subject's could start, if any did.
    pub failed_early: Option<Preparation>,
    /// The phases that a variant has after the subject's steps.
    pub phases: Vec<PhaseRecord>,
    pub ending: Ending,
    /// The request log.
    pub journal: Vec<Entry>,
    /// The index in the request log at which the subject's steps begin.
    pub own_start: usize,
    /// The cluster at the end of the run, if it was read.
    pub inventory: Option<Inventory>,
    /// What the subject's steps changed, if they were to change nothing.
    pub changes: Vec<Difference>,
    /// The wait in which the last process ended.
    pub wait: Option<Wait>,
    /// `None` unless Pods were simulated.
    pub pods: Option<Pods>,
    /// Which simulated Jobs were taken to wait.
    pub job_waits: JobWaits,
    /// Whether the cluster had a node that runs real containers.
    pub runs_containers: bool,
    /// What the armed conditions found by asking the live cluster.
    pub examinations: Vec<Examination>,
    /// What conditions that were not armed noticed in a control.
    pub notes: Vec<String>,
    /// The blocked workloads when the harness stopped a wait, or else at the end of a control or a failed run.
    pub standstill: Standstill,
    pub blocked: Blocked,
    pub missing_inputs: MissingInputs,
    /// When the run ended, by the request log's clock.
    pub millis: u64,
    /// How long the harness kept the subject waiting.
    pub added_millis: u64,
    /// The start and end of the run, on a counter that all runs share.
    pub turn: Range<u64>,
    /// Identifies the cluster.
    pub cluster: String,
    /// Whether a new cluster was requested.
    pub is_fresh: bool,
    /// Whether an earlier run had used the cluster.
    pub is_rewound: bool,
    /// Whether the subject listened on a port of the machine, which a parallel run would need too.
    pub takes_ports: bool,
    /// The secrets of the run, for redacting text that is derived from the record.
    #[serde(skip)]
    pub redactor: Redactor,
    /// The script's variables at the end of the run, to which a fault's settings may refer.
    #[serde(skip)]
    pub vars: Vars,
}

/// What ran.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Heading {
    pub evidence: Evidence,
    pub tools: BTreeMap<String, String>,
    pub node_image: Option<String>,
}

/// Steps that precede the subject's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Preparation {
    /// The steps that every run takes.
    Setup,
    /// A variant's phases, such as the install of an old version.
    Before,
}

/// What ended a run's last step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    ByItself,
    /// The harness's time limit.
    TimeLimit,
    /// The harness, since the step was waiting for something that could never happen.
    Stopped,
}

/// A watch or a poll.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wait {
    /// The request that began the wait.
    pub request: ApiRequest,
    /// By the request log's clock.
    pub span: Range<u64>,
}

/// What the simulated Pods of a run were.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pods {
    /// The images of the Pods that have started.
    pub images: BTreeSet<String>,
    /// Whether some Pod could not start.
    pub is_one_waiting: bool,
    /// Whether some Pod has the right to create CRDs, as most operators do.
    pub has_operator: bool,
    /// The workloads that may create objects like the one that the run last asked for. Each is `RESOURCE/NAMESPACE/NAME`.
    pub creators_of_awaited: BTreeSet<String>,
    /// In a control, the workloads that may create CRDs or webhooks.
    pub operators: BTreeSet<String>,
    /// The workloads whose containers a command has played.
    pub played: BTreeMap<String, Played>,
    /// The unusual labels and resources of the nodes that were added, by the workload that asked for them.
    pub unusual_nodes: BTreeMap<String, BTreeSet<String>>,
    /// In a control, the bundles with which a real API server could not call their Services.
    pub unverified_bundles: Vec<UnverifiedBundle>,
}

/// What became of a command that played a container.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Played {
    /// How its first crash ended, and what it printed.
    pub crash: Option<String>,
    /// The required objects and keys that it started without.
    pub missing: Vec<String>,
}

/// What the sandbox has kept from a run, in sentences that name the next step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blocked {
    /// Connections that would have succeeded. The run then proves nothing about the subject, however it ended.
    pub certain: IndexSet<String>,
    /// What counts only if the run has failed, such as a port at which nothing listens anyway.
    pub if_failed: IndexSet<String>,
}

/// What a run wanted and was not given, in sentences that name the next step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MissingInputs {
    /// The missing inputs that the harness has observed.
    pub seen: IndexSet<String>,
    /// The missing inputs that only the output shows. They can explain a failed control, and excuse no other run.
    pub told: IndexSet<String>,
    /// The names of the missing inputs, where they are known.
    pub named: IndexSet<(Input, String)>,
}

impl MissingInputs {
    /// Those from the output, followed by the observed ones.
    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.told.iter().chain(&self.seen)
    }
}

impl Record {
    /// Every request to the API server.
    pub fn requests(&self) -> impl DoubleEndedIterator<Item = &ApiRequest> + Clone {
        self.journal.iter().filter_map(Entry::api)
    }

    /// The request log from its own first step on.
    pub fn own_journal(&self) -> &[Entry] {
        self.journal.get(self.own_start..).unwrap_or_default()
    }

    /// The requests of its own steps.
    pub fn own_requests(&self) -> impl DoubleEndedIterator<Item = &ApiRequest> + Clone {
        self.own_journal().iter().filter_map(Entry::api)
    }

    /// The requests of the process that sent `request`.
    pub fn process_of<'a>(
        &'a self,
        request: &'a ApiRequest,
    ) -> impl DoubleEndedIterator<Item = &'a ApiRequest> + Clone {
        self.requests().filter(|other| other.shares_process_with(request))
    }

    /// The processes of its own steps that the sandbox has seen, in order.
    pub fn senders(&self) -> Vec<&Sender> {
        let senders = self.own_requests().filter_map(|request| request.detail.sender.as_deref());
        senders
            .map(|sender| (sender.id, sender))
            .collect::<IndexMap<_, _>>()
            .into_values()
            .collect()
    }

    /// Whether it has failed in a step, and not just in a check.
    pub fn has_failed_step(&self) -> bool {
        !self.summary.passed && self.summary.steps.last().is_some_and(|step| step.ended.is_some())
    }

    /// What the step that failed has printed. Empty if none failed.
    pub fn error_output(&self) -> &str {
        let last = self.summary.steps.last().filter(|_| self.has_failed_step());
        last.map_or("", |step| &step.output)
    }

    /// The blockers of the wait in which the run failed, beginning with the objects that it was reading.
    pub fn awaited_blockers(&self) -> Vec<&Blocker> {
        let (Some(wait), true) = (&self.wait, self.has_failed_step()) else {
            return Vec::new();
        };
        let mut all: Vec<_> = self.standstill.blockers.iter().collect();
        // A claim's own message is more useful than that of a Pod that waits for it.
        all.sort_by_cached_key(|blocker| {
            let is_seen = self.process_of(&wait.request).any(|request| blocker.is_seen_by(request));
            (blocker.message.contains("unbound"), !is_seen)
        });
        all
    }

    /// Whether a fault took effect.
    pub fn has_fired(&self) -> bool {
        !self.summary.fault.is_empty()
    }

    /// How long its steps took, without the start of its cluster.
    pub fn step_millis(&self) -> u64 {
        self.millis.saturating_sub(self.journal.first().map_or(0, |entry| entry.millis))
    }
}
