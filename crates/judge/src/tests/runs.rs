//! Builds records from a few lines of text.

use shakedown_model::journal::{ApiRequest, Entry, Event, FaultEvent, Phase};
use shakedown_model::object::ObjectRef;
use shakedown_model::outcome::{RunRecord, StepRecord};

use crate::inventory::{Inventory, Object};
use crate::{Record, Wait};

/// An installer that makes a CRD, and then an object of that kind.
pub fn installs() -> Record {
    run("a create customresourcedefinitions/widgets.x.io 201; b create widgets.x.io/w 201")
}

/// That installer while the CRDs in `held` are late. It goes on to the end.
pub fn waits_for(held: &[&str]) -> Record {
    let holds: String =
        held.iter().map(|target| format!("hold {target}; release {target};")).collect();
    run(&format!(
        "a create customresourcedefinitions/widgets.x.io 201; {holds} b create widgets.x.io/w 201"
    ))
}

/// That installer while the CRDs in `held` are late. Its object is refused.
pub fn fails_under_delay_of(held: &[&str]) -> Record {
    let holds: String = held.iter().map(|target| format!("hold {target};")).collect();
    run(&format!(
        "a create customresourcedefinitions/widgets.x.io 201; {holds} b create widgets.x.io/w 404"
    ))
    .exits(1)
}

/// A run that has passed. A line is `PROCESS VERB RESOURCE/NAME STATUS`, `PROCESS get /PATH STATUS`,
/// `hold TARGET` or `release TARGET`.
pub fn run(lines: &str) -> Record {
    let journal: Vec<_> =
        lines.split_terminator(';').map(|line| Entry::at(0, event(line))).collect();
    let fault = journal.iter().filter_map(Entry::fault).map(|event| event.target.clone()).collect();
    let steps = vec![StepRecord::default()];
    Record {
        summary: RunRecord { passed: true, fault, steps, checks: Vec::new() },
        journal,
        inventory: Some(Inventory::default()),
        ..Record::default()
    }
}

fn event(line: &str) -> Event {
    let fault = |phase, target: &str| {
        let fault = "delay".into();
        let target = target.into();
        Event::Fault(FaultEvent { fault, phase, target, what: "".into(), patience: "".into() })
    };
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["hold", target] => fault(Phase::Fired, target),
        ["release", target] => fault(Phase::Released, target),
        [process, verb, target, status] => request(process, verb, target, status).into(),
        _ => panic!("{line}"),
    }
}

fn request(process: &str, verb: &str, target: &str, status: &str) -> ApiRequest {
    let mut request =
        ApiRequest { verb: verb.into(), status: status.parse().unwrap(), ..ApiRequest::default() };
    request.detail.process = process.into();
    request.detail.command = format!("kubectl {process}");
    if target.starts_with('/') {
        return ApiRequest { path: target.into(), ..request };
    }
    let mut parts = target.split('/').map(String::from);
    let mut next = || parts.next().unwrap_or_default();
    let resource = next();
    let (resource, group) = resource.split_once('.').unwrap_or((&resource, ""));
    ApiRequest {
        resource: resource.into(),
        group: group.into(),
        name: next(),
        subresource: next(),
        ..request
    }
}

/// From lines of `RESOURCE NAME FIELDS`. An object with the field `hook` is one.
pub fn inventory(lines: &str) -> Inventory {
    let object = |line: &str| {
        let [resource, name, fields] = line.trim().splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let mut fields = shakedown_model::document::parse(fields).unwrap();
        fields["metadata"]["name"] = name.into();
        Object {
            id: ObjectRef::new(resource, "", name),
            is_written: true,
            is_hook: fields["hook"] == true,
            fields: fields.to_string().into(),
            ..Object::default()
        }
    };
    Inventory { objects: lines.split_terminator(';').map(object).collect(), ..Inventory::default() }
}

impl Record {
    pub(super) fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub(super) fn exits(mut self, status: i32) -> Self {
        self.summary.passed = false;
        self.summary.steps[0].ended = Some(format!("exit {status}"));
        self
    }

    pub(super) fn prints(mut self, output: &str) -> Self {
        self.summary.steps[0].output = output.into();
        self
    }

    pub(super) fn leaves(self, objects: &str) -> Self {
        Self { inventory: Some(inventory(objects)), ..self }
    }

    pub(super) fn on_cluster(self, cluster: &str) -> Self {
        Self { cluster: cluster.into(), ..self }
    }

    /// It ends in a wait of so many milliseconds, which its last request began.
    pub(super) fn waits(mut self, millis: u64) -> Self {
        let request = self.requests().next_back().unwrap().clone();
        self.wait = Some(Wait { request, span: 0..millis });
        self
    }

    pub(super) fn last_request(&mut self) -> &mut ApiRequest {
        match &mut self.journal.last_mut().unwrap().event {
            Event::Api(request) => request,
            other => panic!("{other}"),
        }
    }
}
