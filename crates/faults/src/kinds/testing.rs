//! Requests and request logs for tests that have no cluster.

use shakedown_cluster::tap::fake_call;
use shakedown_judge::{FailurePoint, Record};
use shakedown_model::journal::{ApiRequest, Entry, Sender};

use crate::kind::FaultKind;
use crate::point::SweptRequest;
use crate::probe::Context;
use crate::suggestion::Failure;

pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Builds a successful request from `METHOD PATH`, or from `METHOD PATH NAME` if the name is in the
/// body.
pub fn request(line: &str) -> ApiRequest {
    let line = line.replace("CRDS", CRDS);
    let (line, name) =
        line.rsplit_once(' ').filter(|(start, _)| start.contains(' ')).unwrap_or((&line, ""));
    let call = fake_call(line, &format!(r#"{{"metadata": {{"name": "{name}"}}}}"#));
    ApiRequest { status: if call.request.verb == "create" { 201 } else { 200 }, ..call.request }
}

pub fn journal(lines: &[&str]) -> Vec<Entry> {
    lines.iter().map(|line| Entry::at(0, request(line))).collect()
}

/// Why the first probe of `K` does not apply to a command that sent these requests. Empty if it
/// applies.
pub fn skip_reason<K: FaultKind<Settings: 'static>>(lines: &[&str]) -> String {
    let context = Context { journal: &journal(lines), ..Context::default() };
    K::probes()[0].fault(&context).err().map(|reason| format!("it {reason}")).unwrap_or_default()
}

/// The forms in which a sweep with `K` fails a request.
pub fn forms_at<K: FaultKind<Settings: 'static>>(request: &ApiRequest) -> String {
    let points = K::probes()[0].points(SweptRequest::Api(request, &Default::default()));
    points.into_iter().map(|point| point.form).collect::<Vec<_>>().join(" ")
}

pub fn forms<K: FaultKind<Settings: 'static>>(line: &str) -> String {
    forms_at::<K>(&request(line))
}

/// In place of a command: the process that sent the previous request.
pub const SAME_PROCESS: &str = "";

/// The likeliest fix of `K` for a run in which these commands send these requests, and the last
/// request fails.
pub fn first_fix<K: FaultKind<Settings: 'static>>(sent: &[(&str, &str)], late: &str) -> String {
    let mut id = 0;
    let mut args: Vec<String> = Vec::new();
    let entry = |(command, line): &(&str, &str)| {
        if *command != SAME_PROCESS {
            id += 1;
            args = command.split(' ').map(String::from).collect();
        }
        let mut request = ApiRequest { client: args[0].clone(), ..request(line) };
        request.detail.sender = Some(Sender { id, args: args.clone(), parents: Vec::new() }.into());
        Entry::at(0, request)
    };
    let control = Record { journal: sent.iter().map(entry).collect(), ..Record::default() };
    let request = control.requests().next_back().cloned();
    let late = [late.to_owned()];
    let failure_point =
        FailurePoint { request, suspects: late.to_vec(), ..FailurePoint::default() };
    let failure =
        Failure { control: &control, run: &control, failure_point: &failure_point, late: &late };
    K::probes()[0].suggestions(&failure).remove(0).message
}
