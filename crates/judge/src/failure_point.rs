//! Where a run went wrong, as its request log and the control's tell it.

use std::collections::{HashMap, HashSet};

use shakedown_model::journal::{ApiRequest, CRDS, Entry, Phase};
use shakedown_model::object::ObjectRef;
use shakedown_model::pattern::regex;

use crate::container::meets_unknown_kind;
use crate::inventory::Difference;
use crate::tools::TOOLS;
use crate::{Ending, Record};

#[derive(Clone, Debug, Default)]
pub struct FailurePoint {
    /// The request that was refused or never came, or else the last of the process that failed.
    pub request: Option<ApiRequest>,
    /// Where in the control's request log the process begins whose work was the first to be left undone.
    pub step: Option<usize>,
    /// The targets of the fault, likeliest first.
    pub suspects: Vec<String>,
    /// Whether the request log itself shows that the first of those is to blame.
    pub is_shown: bool,
    /// Whether a control has failed at a kind that the server lacks.
    pub is_at_unknown_kind: bool,
}

impl FailurePoint {
    /// Where `run` went wrong on a clean cluster.
    pub(crate) fn of(control: &Record, run: &Record, differences: &[Difference]) -> Self {
        let lost = first_lost(control, run)
            .map(|write| of_late_kind(control, run, write).unwrap_or(write));
        let step = lost.and_then(|lost| {
            control.journal.iter().position(|entry| {
                entry.api().is_some_and(|request| request.shares_process_with(lost))
            })
        });
        let request = match first_refused(control, run) {
            Some(refused) => Some(refused),
            None if run.summary.passed => lost.or_else(|| writer_of(control, differences.first()?)),
            None => of_failed_process(control, run, lost),
        };
        let mut failure_point = Self { request: request.cloned(), step, ..Self::default() };
        failure_point.rank_suspects(control, run);
        failure_point
    }

    /// Where `run` failed on top of an earlier run. It need not repeat all of the control's writes.
    pub(crate) fn on_top(control: &Record, run: &Record, differences: &[Difference]) -> Self {
        let request = match run.changes.first() {
            Some(change) => writes(run).find(|write| write.object() == change.object),
            None if run.summary.passed => {
                differences.first().and_then(|difference| writer_of(control, difference))
            }
            None => first_refused(control, run).or_else(|| {
                let last = run.own_requests().next_back()?;
                writes(control).find(|write| write.shares_arguments_with(last)).or(Some(last))
            }),
        };
        Self { request: request.cloned(), ..Self::default() }
    }

    /// Where a control went wrong, if that was in a request.
    pub(crate) fn of_control(control: &Record, uncreated: Option<&ApiRequest>) -> Self {
        let last = if control.summary.passed { None } else { control.own_requests().next_back() };
        let mut process = last.into_iter().flat_map(|last| control.process_of(last));
        let is_last =
            |request: &&ApiRequest| last.is_some_and(|last| request.shares_process_with(last));
        let refused = first_of(rejected(control).into_iter().filter(is_last));
        let named = uncreated.or(refused).or_else(|| failed_read(control));
        let is_at_unknown_kind = named.is_none() && meets_unknown_kind(process.clone());
        // No request names such a kind, and one of discovery stands for it.
        let discovery = if is_at_unknown_kind {
            process.find(|request| request.resource.is_empty())
        } else {
            None
        };
        Self { request: named.or(discovery).cloned(), is_at_unknown_kind, ..Self::default() }
    }

    fn rank_suspects(&mut self, control: &Record, run: &Record) {
        let fired =
            run.journal.iter().filter_map(Entry::fault).filter(|event| event.phase == Phase::Fired);
        let held: HashSet<_> =
            Entry::still_held(&run.journal).into_iter().map(|event| &event.target).collect();
        let mut involved = Vec::new();
        if let Some(request) = &self.request {
            involved.extend([request.qualified_resource(), request.place()]);
            let webhook = control
                .inventory
                .as_ref()
                .and_then(|inventory| inventory.webhook_that_gave(&request.detail.refusal));
            involved.extend(
                webhook.into_iter().flat_map(|webhook| {
                    webhook.workloads.into_iter().chain([webhook.configuration])
                }),
            );
        }
        let is_shown = |target: &String| held.contains(target) && involved.contains(target);
        // The order in which a fault fires is chance, so names settle the rest.
        self.suspects = fired.map(|event| event.target.clone()).collect();
        self.suspects.sort_by_cached_key(|target| {
            (!is_shown(target), !held.contains(target), target.clone())
        });
        self.suspects.dedup();
        self.is_shown = self.suspects.first().is_some_and(is_shown);
    }

    /// The object at which the run failed.
    pub fn object(&self) -> Option<ObjectRef> {
        let on_object = self.request.as_ref().filter(|request| !request.resource.is_empty());
        on_object.map(ApiRequest::stable_object)
    }
}

pub(crate) fn writes(run: &Record) -> impl Iterator<Item = &ApiRequest> {
    let is_history = |request: &ApiRequest| TOOLS.is_history(&request.object().short());
    run.own_requests().filter(move |request| request.changed_an_object() && !is_history(request))
}

/// The first write of the control that `run` lacks.
fn first_lost<'a>(control: &'a Record, run: &Record) -> Option<&'a ApiRequest> {
    let of_object = |request: &ApiRequest| (request.label(), request.verb == "delete");
    let mut made = HashMap::<_, usize>::new();
    let mut surplus = HashMap::<_, isize>::new();
    for write in writes(run) {
        *made.entry(of_object(write)).or_default() += 1;
        *surplus.entry(write.qualified_resource()).or_default() += 1;
    }
    for write in writes(control) {
        *surplus.entry(write.qualified_resource()).or_default() -= 1;
    }
    first_of(writes(control).filter(|write| {
        let left = made.entry(of_object(write)).or_default();
        let is_lacking = *left == 0;
        *left = left.saturating_sub(1);
        // A name may be random, so a write is lost only if there are fewer like it.
        is_lacking && surplus[&write.qualified_resource()] < 0
    }))
}

/// What the process of `lost` had to write of a kind that is still held.
///
/// Helm looks up every kind before it writes anything, so its first lost write need not be the one at fault.
fn of_late_kind<'a>(
    control: &'a Record,
    run: &Record,
    lost: &ApiRequest,
) -> Option<&'a ApiRequest> {
    let held: HashSet<_> =
        Entry::still_held(&run.journal).into_iter().map(|event| &event.target).collect();
    let made: HashSet<_> = writes(run).map(ApiRequest::label).collect();
    let is_late = |write: &&ApiRequest| {
        held.contains(&write.qualified_resource()) && !made.contains(&write.label())
    };
    first_of(writes(control).filter(|write| write.shares_process_with(lost)).filter(is_late))
}

/// A client may send the objects of one kind side by side, so their names decide which of those is first.
pub(crate) fn first_of<'a>(
    mut requests: impl Iterator<Item = &'a ApiRequest>,
) -> Option<&'a ApiRequest> {
    let first = requests.next()?;
    let is_alike = |request: &&ApiRequest| {
        request.shares_process_with(first)
            && request.qualified_resource() == first.qualified_resource()
            && request.status == first.status
    };
    [first].into_iter().chain(requests.filter(is_alike)).min_by_key(|request| request.label())
}

/// The first write that was refused and never went through, unless the control's was refused too.
fn first_refused<'a>(control: &Record, run: &'a Record) -> Option<&'a ApiRequest> {
    let usual: HashSet<_> = control
        .own_requests()
        .filter(|request| is_refused(request))
        .map(ToString::to_string)
        .collect();
    first_of(rejected(run).into_iter().filter(|request| !usual.contains(&request.to_string())))
}

fn is_refused(request: &ApiRequest) -> bool {
    request.is_on_stored_object() && request.status >= 400
}

/// The writes that were refused and never went through, apart from those whose refusal the client expects.
pub(crate) fn rejected(run: &Record) -> Vec<&ApiRequest> {
    let mut refused = Vec::new();
    let mut later_successes = HashSet::new();
    let mut later_writers = Vec::<&ApiRequest>::new();
    for request in run.own_requests().rev() {
        let has_gone_on = later_writers.iter().any(|later| later.shares_process_with(request));
        if request.changed_an_object() && request.verb != "delete" {
            later_successes.insert(request.place());
            if !has_gone_on {
                later_writers.push(request);
            }
        } else if is_refused(request) && !later_successes.contains(&request.place()) {
            // Helm deletes each hook before it creates it, and creates its CRDs and its namespace without looking.
            let is_expected = match (&*request.verb, request.status, &*request.resource) {
                ("delete", 404, _) => {
                    let sender = request.detail.sender.as_ref();
                    has_gone_on || sender.is_some_and(|sender| sender.has("--ignore-not-found"))
                }
                ("create", 409, CRDS | "namespaces") => has_gone_on,
                _ => false,
            };
            if !is_expected {
                refused.push(request);
            }
        }
    }
    refused.reverse();
    refused
}

/// The read or the wait at which the last process of `run` gave up, if it did.
pub(crate) fn failed_read(run: &Record) -> Option<&ApiRequest> {
    let last = run.own_requests().next_back().filter(|_| run.has_failed_step())?;
    let output = run.error_output();
    // A wait may have ended well, just before another command failed.
    let has_given_up = run.ending != Ending::ByItself
        || regex(r"(?i)timed out|deadline|no (?:matching )?resources found|\bjob\b.*failed")
            .is_match(output);
    if let Some(wait) = &run.wait {
        let is_blocked = run.standstill.blocks(run.process_of(&wait.request));
        if has_given_up || is_blocked {
            return Some(&wait.request);
        }
    }
    let mut on_objects = run.process_of(last).filter(|request| !request.resource.is_empty());
    // kubectl looks up the namespace of an object that it does not find.
    let read = on_objects.clone().rfind(|request| request.resource != "namespaces");
    let read = read.or(on_objects.next_back()).filter(|request| !request.is_write())?;
    let is_in_error =
        output.is_empty() || output.contains(&read.name) || output.contains("NotFound");
    (has_given_up || read.status >= 400 && is_in_error).then_some(read)
}

fn writer_of<'a>(control: &'a Record, difference: &Difference) -> Option<&'a ApiRequest> {
    writes(control).find(|write| write.stable_object() == difference.object)
}

/// A client sends nothing for a kind that it cannot find, so the control must show which object it wanted.
fn of_failed_process<'a>(
    control: &'a Record,
    run: &'a Record,
    lost: Option<&'a ApiRequest>,
) -> Option<&'a ApiRequest> {
    let Some(last) = run.own_requests().next_back() else { return lost };
    let has_tried = |lost: &&ApiRequest| {
        lost.detail.command == last.detail.command
            || run.own_requests().any(|request| request.shares_arguments_with(lost))
    };
    let names_an_object = |request: &&ApiRequest| !request.resource.is_empty();
    lost.filter(has_tried)
        .or_else(|| run.process_of(last).rfind(names_an_object))
        .or_else(|| {
            control
                .own_requests()
                .filter(|request| request.shares_arguments_with(last))
                .find(names_an_object)
        })
        .or(Some(last))
}
