//! Suggests fixes for a run that a fault has broken.

use shakedown_judge::{FailurePoint, Record};
use shakedown_model::edit::{Change, Edit};
use shakedown_model::journal::{ApiRequest, Sender};
use shakedown_model::object::ObjectRef;

/// A run that a fault has broken.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    /// The run without the fault.
    pub control: &'a Record,
    /// The faulted run.
    pub run: &'a Record,
    /// The point at which the faulted run failed.
    pub failure_point: &'a FailurePoint,
    /// The targets whose delay is to blame.
    pub late: &'a [String],
}

/// A suggested fix, which names the user's own objects and commands.
#[derive(Clone, Debug)]
pub struct Suggestion {
    /// The message to show.
    pub message: String,
    /// The fix as edits to the command. Empty if it is only advice.
    pub edits: Vec<Edit>,
}

impl Suggestion {
    pub(crate) fn advice(message: impl Into<String>) -> Self {
        Self { message: message.into(), edits: Vec::new() }
    }

    /// Edits the command that sent `request`. `message` is called with a description of that
    /// command.
    pub(crate) fn change(
        request: &ApiRequest,
        change: Change,
        message: impl FnOnce(&str) -> String,
    ) -> Self {
        let sender = request.detail.sender.clone();
        let name = match &sender {
            Some(sender) => format!("`{}`", sender.in_short()),
            _ if request.resource.is_empty() => format!("the `{}`", request.detail.command),
            _ => format!("the `{}` of {}", request.detail.command, request.label()),
        };
        Self {
            message: message(&name),
            edits: sender.map(|sender| Edit { sender, change }).into_iter().collect(),
        }
    }

    pub(crate) fn add_flag(request: &ApiRequest, flag: &str) -> Self {
        Self::change(request, Change::Add(flag.into()), |name| format!("Add {flag} to {name}."))
    }

    pub(crate) fn run_before(request: &ApiRequest, command: &str) -> Self {
        Self::change(request, Change::RunBefore(command.into()), |name| {
            format!("Before {name}, add: {command}")
        })
    }
}

/// Whether the process that sent `request` is known, and its command line has all of `args`.
pub(crate) fn has_args(request: &ApiRequest, args: &[&str]) -> bool {
    request.detail.sender.as_deref().is_some_and(|sender| args.iter().all(|arg| sender.has(arg)))
}

fn has_helm_wait(sender: &Sender) -> bool {
    sender.args.iter().any(|arg| {
        ["--wait", "--atomic", "--rollback-on-failure"].contains(&&**arg)
            || arg.starts_with("--wait=")
    })
}

impl<'a> Failure<'a> {
    pub(crate) fn request(&self) -> Option<&'a ApiRequest> {
        self.failure_point.request.as_ref()
    }

    /// Whether the name of the client that failed contains `client`.
    pub(crate) fn is_client(&self, client: &str) -> bool {
        self.request().is_some_and(|request| request.client.to_lowercase().contains(client))
    }

    /// The control's first matching write.
    pub(crate) fn write(&self, matches: impl Fn(&ApiRequest) -> bool) -> Option<&'a ApiRequest> {
        self.control.own_requests().find(|request| request.changed_an_object() && matches(request))
    }

    /// Adds `--wait` to the Helm command that sent `write`, unless it waits already.
    pub(crate) fn helm_wait(&self, write: Option<&ApiRequest>) -> Option<Suggestion> {
        let write = write.filter(|write| has_args(write, &["helm"]))?;
        if has_helm_wait(write.detail.sender.as_deref()?) {
            return None;
        }
        Some(Suggestion::add_flag(write, "--wait"))
    }

    /// Runs `wait` before the command that failed, unless that same command sent `write`.
    pub(crate) fn wait_before(&self, write: Option<&ApiRequest>, wait: &str) -> Option<Suggestion> {
        let request = self.request()?;
        let writes_same_object =
            |other: &ApiRequest| other.is_write() && other.label() == request.label();
        let is_one_command = write.is_some_and(|write| {
            let writes_both = self.control.process_of(write).any(writes_same_object);
            // Two lines that read `kubectl apply -f -` differ only in what they write.
            let is_another = !writes_both && self.write(writes_same_object).is_some();
            match &write.detail.sender {
                Some(_) => write.shares_arguments_with(request) && !is_another,
                None => writes_both,
            }
        });
        if is_one_command { None } else { Some(Suggestion::run_before(request, wait)) }
    }

    /// Puts a retry loop around the command that failed, if it is safe to repeat.
    pub(crate) fn retry(&self) -> Option<Suggestion> {
        let request = self.request()?;
        let is_repeatable = request.client == "kubectl" || has_args(request, &["helm", "upgrade"]);
        is_repeatable.then(|| {
            Suggestion::change(request, Change::Retry, |name| {
                format!("Retry {name} until it succeeds.")
            })
        })
    }

    /// The ways to make the command that sent `deletion` wait until its object has gone.
    pub(crate) fn wait_until_gone(&self, deletion: Option<&ApiRequest>) -> Vec<Suggestion> {
        const NO_WAIT: &str = "--wait=false";
        let Some(deletion) = deletion else { return Vec::new() };
        let leave_out = has_args(deletion, &[NO_WAIT]).then(|| {
            let change = Change::Replace(NO_WAIT.into(), String::new());
            Suggestion::change(deletion, change, |name| format!("Remove {NO_WAIT} from {name}."))
        });
        let wait = kubectl_wait(
            "delete",
            &format!("{}/{}", deletion.qualified_resource(), deletion.name),
            &deletion.namespace,
        );
        [leave_out, self.helm_wait(Some(deletion)), self.wait_before(Some(deletion), &wait)]
            .into_iter()
            .flatten()
            .collect()
    }
}

pub(crate) fn kubectl_wait(condition: &str, objects: &str, namespace: &str) -> String {
    format!("kubectl wait --for={condition} {objects}{} --timeout=2m", in_namespace(namespace))
}

/// The command that waits for the Pods of `RESOURCE/NAMESPACE/NAME`.
pub(crate) fn wait_for_workload(target: &str) -> String {
    let ObjectRef { resource, namespace, name } = &ObjectRef::from_target(target);
    let object = format!("{}/{name}", resource.trim_end_matches('s'));
    match resource.as_str() {
        "jobs" => kubectl_wait("condition=Complete", &object, namespace),
        "replicasets" => kubectl_wait("'jsonpath={.status.readyReplicas}'", &object, namespace),
        _ => format!("kubectl rollout status {object}{} --timeout=5m", in_namespace(namespace)),
    }
}

fn in_namespace(namespace: &str) -> String {
    match namespace {
        "" | "default" => String::new(),
        _ => format!(" -n {namespace}"),
    }
}
