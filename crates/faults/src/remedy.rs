//! What to do about a run that a fault has broken.

use shakedown_judge::{Observation, Stumble};
use shakedown_model::edit::{Change, Edit};
use shakedown_model::journal::{ApiRequest, Sender};

/// A run that a fault has broken.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    /// The run without the fault.
    pub control: &'a Observation,
    /// The broken one.
    pub run: &'a Observation,
    /// Where that went wrong.
    pub stumble: &'a Stumble,
    /// The targets whose delay is to blame.
    pub late: &'a [String],
}

/// Advice, with real names.
#[derive(Clone, Debug)]
pub struct Remedy {
    /// What to do, in sentences.
    pub says: String,
    /// The same as changes to the command, where it is such.
    pub edits: Vec<Edit>,
}

impl Remedy {
    pub(crate) fn advice(says: impl Into<String>) -> Self {
        Self { says: says.into(), edits: Vec::new() }
    }

    /// `says` gets the words for the process that sent `request`.
    pub(crate) fn change(
        request: &ApiRequest,
        change: Change,
        says: impl FnOnce(&str) -> String,
    ) -> Self {
        let sender = request.detail.sender.clone();
        let name = match &sender {
            Some(sender) => format!("`{}`", sender.in_short()),
            _ if request.resource.is_empty() => format!("the `{}`", request.detail.command),
            _ => format!("the `{}` of {}", request.detail.command, request.label()),
        };
        Self {
            says: says(&name),
            edits: Vec::from_iter(sender.map(|sender| Edit { sender, change })),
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

/// Whether its process is known, and has all these words.
pub(crate) fn has_words(request: &ApiRequest, words: &[&str]) -> bool {
    request.detail.sender.as_deref().is_some_and(|sender| words.iter().all(|word| sender.has(word)))
}

fn has_helm_wait(sender: &Sender) -> bool {
    sender.args.iter().any(|it| {
        ["--wait", "--atomic", "--rollback-on-failure"].contains(&&**it)
            || it.starts_with("--wait=")
    })
}

impl<'a> Failure<'a> {
    pub(crate) fn request(&self) -> Option<&'a ApiRequest> {
        self.stumble.request.as_ref()
    }

    /// Whether the client that went wrong has this in its name.
    pub(crate) fn is_of(&self, client: &str) -> bool {
        self.request().is_some_and(|it| it.client.to_lowercase().contains(client))
    }

    /// The control's first write that fits.
    pub(crate) fn write(&self, fits: impl Fn(&ApiRequest) -> bool) -> Option<&'a ApiRequest> {
        self.control.own_requests().find(|it| it.changed_an_object() && fits(it))
    }

    /// `--wait` for the Helm command that sent `made`, unless that waits already.
    pub(crate) fn helm_wait(&self, made: Option<&ApiRequest>) -> Option<Remedy> {
        let made = made.filter(|it| has_words(it, &["helm"]))?;
        (!has_helm_wait(made.detail.sender.as_deref()?)).then(|| Remedy::add_flag(made, "--wait"))
    }

    /// `wait` before the command that went wrong, unless that is the one that sent `made`.
    pub(crate) fn wait_before(&self, made: Option<&ApiRequest>, wait: &str) -> Option<Remedy> {
        let request = self.request()?;
        let is_its_object = |it: &ApiRequest| it.is_write() && it.label() == request.label();
        let is_one_command = made.is_some_and(|made| {
            let writes_both = self.control.process_of(made).any(is_its_object);
            // Two lines that read `kubectl apply -f -` differ only in what they write.
            let is_another = !writes_both && self.write(is_its_object).is_some();
            match &made.detail.sender {
                Some(_) => made.shares_arguments_with(request) && !is_another,
                None => writes_both,
            }
        });
        (!is_one_command).then(|| Remedy::run_before(request, wait))
    }

    /// A loop around the command that went wrong, if that is safe to repeat.
    pub(crate) fn retry(&self) -> Option<Remedy> {
        let request = self.request()?;
        let is_repeatable = request.client == "kubectl" || has_words(request, &["helm", "upgrade"]);
        is_repeatable.then(|| {
            Remedy::change(request, Change::Retry, |name| {
                format!("Repeat {name} until it succeeds.")
            })
        })
    }

    /// The ways to make the command that sent `deletion` wait until its object has gone.
    pub(crate) fn wait_until_gone(&self, deletion: Option<&ApiRequest>) -> Vec<Remedy> {
        const NO_WAIT: &str = "--wait=false";
        let Some(deletion) = deletion else { return Vec::new() };
        let leave_out = has_words(deletion, &[NO_WAIT]).then(|| {
            let change = Change::Replace(NO_WAIT.into(), String::new());
            Remedy::change(deletion, change, |name| format!("Leave out {NO_WAIT} in {name}."))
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
    let [resource, namespace, name] = parts(target);
    let object = format!("{}/{name}", resource.trim_end_matches('s'));
    match resource {
        "jobs" => kubectl_wait("condition=Complete", &object, namespace),
        "replicasets" => kubectl_wait("'jsonpath={.status.readyReplicas}'", &object, namespace),
        _ => format!("kubectl rollout status {object}{} --timeout=5m", in_namespace(namespace)),
    }
}

/// Of `RESOURCE/NAMESPACE/NAME`.
pub(crate) fn parts(target: &str) -> [&str; 3] {
    let mut parts = target.splitn(3, '/');
    [(); 3].map(|()| parts.next().unwrap_or_default())
}

fn in_namespace(namespace: &str) -> String {
    match namespace {
        "" | "default" => String::new(),
        _ => format!(" -n {namespace}"),
    }
}
