//! Splits a failed run into its defects, so that a known one hides no other.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Deserialize;
use shakedown_model::journal::ApiRequest;
use shakedown_model::object::ObjectRef;
use shakedown_model::pattern::regex;
use shakedown_model::standstill::Blocker;

use crate::failure_point::{failed_read, first_of, rejected, writes};
use crate::inventory::{Difference, Mismatch};
use crate::{Cause, Diagnosis, Judgement, Record, TemplateError};

pub(crate) const CLAIMS: &str = "persistentvolumeclaims";
const MAX_OBJECTS: usize = 10;

/// One thing that is wrong.
#[derive(Default)]
pub(crate) struct Defect<'a> {
    pub object: Option<ObjectRef>,
    /// What tells it from another defect of the same object, such as the Secret that is missing.
    pub detail: String,
    /// What else the finding lists as its objects.
    pub related: Vec<String>,
    /// The request by which it can be traced to a line of a script.
    pub request: Option<&'a ApiRequest>,
    pub diagnosis: Option<Diagnosis>,
    /// How the object differs, if that is all that is wrong.
    pub differences: Vec<&'a Difference>,
}

/// The defects of a subject that is exposed or always fails. There is at least one.
pub(crate) fn defects(judgement: &Judgement) -> Vec<Defect<'_>> {
    let request = judgement.failure_point.as_ref().and_then(|point| point.request.as_ref());
    let at_request = || Defect { request, ..Defect::at(request) };
    let Some(run) = judgement.shown() else { return vec![at_request()] };
    let differences = if judgement.reached_end { &judgement.differences[..] } else { &[] };
    let differing = differing(run, run.changes.iter().chain(differences), request);
    match judgement.cause() {
        Some(Cause::SecondRunChanges | Cause::UpgradeDiffers) if !differing.is_empty() => differing,
        // One late object or bad response may harm many others.
        Some(_) if !differing.is_empty() => vec![Defect { request, ..first_harmed(differing) }],
        Some(Cause::Race { .. }) => vec![at_request()],
        cause => {
            let found = named_defects(run, request);
            if !found.is_empty() {
                return found;
            }
            vec![match cause {
                None | Some(Cause::SecondRunFails | Cause::UpgradeFails) => {
                    Defect { request, ..unnamed_defect(judgement, run) }
                }
                Some(_) => at_request(),
            }]
        }
    }
}

impl<'a> Defect<'a> {
    fn at(request: Option<&'a ApiRequest>) -> Self {
        let on_object = request.filter(|request| !request.resource.is_empty());
        Self { object: on_object.map(ApiRequest::stable_object), request, ..Self::default() }
    }

    fn with(self, diagnosis: Option<Diagnosis>) -> Self {
        let namespace = self.object.as_ref().map(|object| &object.namespace);
        let details = diagnosis.iter().map(|diagnosis| &diagnosis.detail);
        let detail = details.filter(|detail| Some(*detail) != namespace).cloned().collect();
        Self { detail, diagnosis, ..self }
    }
}

/// One defect for each object that differs.
fn differing<'a>(
    run: &'a Record,
    differences: impl Iterator<Item = &'a Difference>,
    request: Option<&'a ApiRequest>,
) -> Vec<Defect<'a>> {
    let mut by_object = IndexMap::<_, Vec<_>>::new();
    for difference in differences {
        by_object.entry(&difference.object).or_default().push(difference);
    }
    let defect = |(object, differences): (&ObjectRef, Vec<&'a Difference>)| {
        if let Mismatch::Complaint(_) = differences[0].mismatch {
            let detail = object.name.clone();
            let related = vec![detail.clone()];
            return Defect { detail, related, request, differences, ..Defect::default() };
        }
        let writer = writes(run).find(|write| write.stable_object() == *object);
        let object = Some(object.clone());
        Defect { object, request: writer.or(request), differences, ..Defect::default() }
    };
    by_object.into_iter().map(defect).collect()
}

/// A client may write the objects of one kind in parallel, so their names decide which is first.
fn first_harmed(mut harmed: Vec<Defect<'_>>) -> Defect<'_> {
    let kind = |defect: &Defect<'_>| {
        let is_extra = defect.differences[0].mismatch == Mismatch::Extra;
        defect.object.as_ref().map(|object| (object.resource.clone(), is_extra))
    };
    let first = kind(&harmed[0]);
    harmed.sort_by_cached_key(|defect| (kind(defect) != first, defect.object.clone()));
    let mut first = harmed.remove(0);
    let others = harmed.iter().filter_map(|defect| defect.object.as_ref());
    first.related.extend(others.map(ToString::to_string).take(MAX_OBJECTS - 1));
    Defect { differences: Vec::new(), ..first }
}

/// What the server, the cluster or the command's error blames.
fn named_defects<'a>(run: &'a Record, request: Option<&'a ApiRequest>) -> Vec<Defect<'a>> {
    let output = run.error_output();
    if let Some(error) = TemplateError::of(output) {
        let diagnosis = Diagnosis::of(output);
        return vec![Defect { detail: error.detail(), request, diagnosis, ..Defect::default() }];
    }
    let mut found = rejections(run, request);
    if found.is_empty() {
        let blocked = |blocker: &Blocker| {
            let request = request.or(run.wait.as_ref().map(|wait| &wait.request));
            Defect { object: Some(blocker.object()), request, ..Defect::default() }
                .with(Diagnosis::of(&blocker.message))
        };
        found.extend(blockers(run).into_iter().map(blocked));
    }
    let is_explained = !found.is_empty();
    for diagnosis in Diagnosis::all_in(output) {
        // No request is sent for a kind that the server lacks.
        if diagnosis.names_kind {
            let related = vec![diagnosis.detail.clone()];
            found.push(Defect { related, request, ..Defect::default() }.with(Some(diagnosis)));
        } else if !is_explained {
            // A hint may be about a command that sent no request.
            let last = run.own_requests().next_back().filter(|_| !diagnosis.is_hint);
            let request = request.or(last);
            found.push(Defect { request, ..Defect::at(failed_read(run)) }.with(Some(diagnosis)));
        }
    }
    found
}

/// The writes that the server has rejected of the process that sent `first`.
fn rejections<'a>(run: &'a Record, first: Option<&'a ApiRequest>) -> Vec<Defect<'a>> {
    let Some(first) = first.filter(|first| first.is_write() && first.status >= 400) else {
        return Vec::new();
    };
    let mut by_reason = IndexMap::<_, Vec<_>>::new();
    for request in rejected(run).into_iter().filter(|request| request.shares_process_with(first)) {
        // Objects that exist already, or that get the very same message, show one defect.
        let reason = if request.status == 409 { "" } else { request.detail.refusal.as_str() };
        by_reason.entry((request.status, reason)).or_default().push(request);
    }
    let defect = |request: &'a ApiRequest| {
        let message = &request.detail.refusal;
        let diagnosis =
            Diagnosis::of(if message.is_empty() { run.error_output() } else { message });
        let mut defect = Defect::at(Some(request)).with(diagnosis);
        let fields = invalid_fields(message);
        if !fields.is_empty() {
            defect.detail = fields;
        }
        defect
    };
    let firsts = by_reason.into_values().filter_map(|alike| first_of(alike.into_iter()));
    let mut found: Vec<_> = firsts.map(defect).collect();
    found.sort_by(|a, b| a.object.cmp(&b.object));
    found
}

/// The fields that a validation error names, without their positions in lists.
fn invalid_fields(message: &str) -> String {
    let field = regex(
        r"(?:is invalid: \[?|, )([a-z][\w./\[\]-]*): (?:(?:Invalid|Required|Unsupported|Duplicate) value|Not found|Forbidden|Too )",
    );
    let position = regex(r"\[\d+\]");
    let fields: BTreeSet<_> = field
        .captures_iter(message)
        .map(|found| position.replace_all(&found[1], "").into_owned())
        .collect();
    fields.into_iter().collect::<Vec<_>>().join("+")
}

/// The blocked objects that the failed process was waiting for.
fn blockers(run: &Record) -> Vec<&Blocker> {
    let Some(wait) = &run.wait else { return Vec::new() };
    let all = run.awaited_blockers();
    // A client may poll only the first of its objects that is not ready.
    let is_awaited = |blocker: &&Blocker| {
        run.process_of(&wait.request).any(|request| {
            blocker.is_seen_by(request)
                || request.is_write() && request.object() == blocker.object()
        })
    };
    let mut awaited: Vec<_> = all.iter().copied().filter(is_awaited).collect();
    if awaited.is_empty() && !wait.request.is_on_workload() && failed_read(run).is_some() {
        // What it waits for may be the work of a blocked operator.
        return all;
    }
    // A claim's own message is more useful than that of a Pod that waits for it.
    let is_needed = |claim: &&Blocker| {
        let is_unused = claim.message.contains("first consumer");
        claim.resource == CLAIMS
            && !is_unused
            && awaited.iter().any(|pods| needs_claim(pods) && pods.namespace == claim.namespace)
    };
    let claims: Vec<_> = all.into_iter().filter(is_needed).collect();
    if !claims.is_empty() {
        awaited.retain(|blocker| !needs_claim(blocker) && !claims.contains(blocker));
        awaited.extend(claims);
    }
    awaited
}

/// Whether the Pods of `blocker` wait for a claim to be bound.
pub(crate) fn needs_claim(blocker: &Blocker) -> bool {
    blocker.message.contains("unbound")
}

/// The defect of a run whose error has no known cause.
fn unnamed_defect<'a>(judgement: &Judgement, run: &'a Record) -> Defect<'a> {
    if let Some(read) = failed_read(run) {
        return Defect::at(Some(read)).with(Some(diagnose_read(run, read)));
    }
    if let Some((object, _)) = judgement.uncreated.first().and_then(|line| line.split_once(':')) {
        return Defect { detail: object.replace(' ', "/"), ..Defect::default() };
    }
    // No object is to blame, so the id says how far the run got.
    let last = writes(run).last();
    let of_last = |write: &&ApiRequest| last.is_some_and(|last| write.shares_process_with(last));
    let reached = first_of(writes(run).filter(of_last));
    let detail = reached.map(|write| format!("after/{}", write.stable_object().short()));
    Defect { detail: detail.unwrap_or_default(), ..Defect::default() }
}

fn diagnose_read(run: &Record, read: &ApiRequest) -> Diagnosis {
    let sender = read.detail.sender.as_deref();
    let command = sender.map_or("It".into(), |sender| format!("`{}`", sender.in_short()));
    let wanted = sender.and_then(|sender| {
        let pattern = regex(r"(?i)--for[= ]condition=([^=\s]+)");
        Some(pattern.captures(&sender.args.join(" "))?[1].to_owned())
    });
    let conditions = conditions(run, read);
    let object = read.label();
    match wanted {
        Some(wanted)
            if !conditions.is_empty()
                && !conditions.iter().any(|name| name.eq_ignore_ascii_case(&wanted)) =>
        {
            let conditions: Vec<_> = conditions.into_iter().collect();
            let cause = format!("{command} waits for the condition `{wanted}`, which {object} does not have.");
            let fix = format!("Use one of its conditions: {}.", conditions.join(", "));
            Diagnosis { detail: wanted, ..Diagnosis::hint(cause, fix) }
        }
        _ if run.wait.is_some() && read.succeeded() => {
            let condition = wanted.map(|wanted| format!("the condition `{wanted}` of "));
            Diagnosis::hint(
                format!("{command} times out waiting for {}{object}.", condition.unwrap_or_default()),
                "Check the name, the namespace and the condition, and that an earlier step makes the condition true.".into(),
            )
        }
        _ => Diagnosis::hint(
            format!("{command} cannot read {object}."),
            "Check the name, the selector and the namespace. If users must provide that object, create it with --setup.".into(),
        ),
    }
}

/// The types of the conditions that the objects of `read` had at the end of the run.
fn conditions(run: &Record, read: &ApiRequest) -> BTreeSet<String> {
    #[derive(Deserialize)]
    struct Status {
        conditions: Vec<Condition>,
    }
    #[derive(Deserialize)]
    struct Condition {
        r#type: String,
    }
    let ObjectRef { resource, namespace, name } = read.object();
    let objects = run.inventory.iter().flat_map(|inventory| &inventory.objects).filter(|object| {
        object.id.resource == resource
            && ["", &object.id.namespace].contains(&&*namespace)
            && ["", &object.id.name].contains(&&*name)
    });
    let statuses = objects.filter_map(|object| serde_json::from_str::<Status>(&object.status).ok());
    statuses.flat_map(|status| status.conditions).map(|condition| condition.r#type).collect()
}
