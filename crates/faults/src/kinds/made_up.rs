//! Requests and journals for tests that have no cluster.

use shakedown_cluster::tap::made_up;
use shakedown_model::journal::{ApiRequest, Entry};

use crate::kind::FaultKind;
use crate::probe::Survey;
use crate::spot::Spot;

pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// From `METHOD PATH`, or `METHOD PATH NAME` where the name is in the body. It has succeeded.
pub fn request(line: &str) -> ApiRequest {
    let line = line.replace("CRDS", CRDS);
    let (line, name) =
        line.rsplit_once(' ').filter(|(start, _)| start.contains(' ')).unwrap_or((&line, ""));
    let call = made_up(line, &format!(r#"{{"metadata": {{"name": "{name}"}}}}"#));
    ApiRequest { status: if call.request.verb == "create" { 201 } else { 200 }, ..call.request }
}

pub fn journal(lines: &[&str]) -> Vec<Entry> {
    lines.iter().map(|line| Entry::at(0, request(line))).collect()
}

/// Why the first probe of `K` does not apply to a command that sent these. Empty if it does.
pub fn why_not<K: FaultKind<Settings: 'static>>(lines: &[&str]) -> String {
    let survey = Survey { journal: &journal(lines), ..Survey::default() };
    K::probes()[0].fault(&survey).err().unwrap_or_default()
}

/// The ways in which a sweep with `K` spoils a request.
pub fn forms_at<K: FaultKind<Settings: 'static>>(request: &ApiRequest) -> String {
    let strikes = K::probes()[0].strikes(Spot::Api(request, &Default::default()));
    Vec::from_iter(strikes.into_iter().map(|strike| strike.form)).join(" ")
}

pub fn forms<K: FaultKind<Settings: 'static>>(line: &str) -> String {
    forms_at::<K>(&request(line))
}
