//! The mirror requires a login. No container runs, so this checks the stored workloads,
//! ServiceAccounts and Secrets.

use serde_json::Value;
use shakedown_cluster::{Capabilities, items};
use shakedown_judge::{Breach, Examination};
use shakedown_model::journal::Entry;
use shakedown_model::journal::written::{self, Written};
use shakedown_model::pattern::fits;
use shakedown_model::registry::{Host, Mirror, RegistrySpec};

use crate::kind::FaultKind;
use crate::mirror;
use crate::probe::Probe;

pub struct PrivateMirror;

impl FaultKind for PrivateMirror {
    type Settings = String;
    const NAME: &str = "pull-secret";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "The pull secrets of every workload that the subject has stored, or else those of its account, are searched for a login for the mirror. It takes no run of its own";
    const FIRES_WHEN: &str = "the journal is read";
    const IS_CONDITION: bool = true;

    fn describe(mirror: &String) -> String {
        format!("{mirror} wants a login")
    }

    fn problems(mirror: &String, _: &RegistrySpec) -> Vec<String> {
        mirror::problems(mirror)
    }

    fn probes() -> Vec<Probe<String>> {
        let docs = (
            "or its `--setup` makes a pull secret for the mirror, with `--mirror`",
            "Every Pod with an image from the mirror must have such a secret",
        );
        let probe = Probe::condition(Self::NAME, docs, |context| {
            let mirror = mirror::of(context)?;
            let mut objects =
                [context.setup, context.journal].into_iter().flat_map(written::objects);
            objects
                .find(|secret| is_login_for(mirror, *secret))
                .ok_or("has no pull secret for the mirror; make one with --setup")?;
            Ok(mirror.to_string())
        });
        vec![probe.with_flag(mirror::FLAG)]
    }

    fn read(mirror: &String, journal: &[Entry], start: usize) -> Option<Examination> {
        let mirror: Mirror = mirror.parse().ok()?;
        let objects = written::objects(journal);
        let workloads = written::workloads(&journal[start..]).into_iter();
        Some(Examination {
            demand: format!("every Pod has a login for {mirror}"),
            breaches: workloads
                .filter_map(|workload| breach(&mirror, workload, &objects))
                .collect(),
            notes: Vec::new(),
        })
    }
}

fn breach(mirror: &Mirror, workload: Written<'_>, objects: &[Written<'_>]) -> Option<Breach> {
    let (container, image) = workload.images().find(|(_, image)| mirror.stray(image).is_none())?;
    let request = workload.request;
    let spec = workload.pod_spec();
    let find = |resource: &str, name: &str| {
        let place = format!("{resource}/{}/{name}", request.namespace);
        objects.iter().find(|object| object.request.place() == place).copied()
    };
    let mut names = secrets_of(spec);
    // The API server adds the ServiceAccount's pull secrets only to a Pod that has none of its own.
    if names.is_empty() {
        let account =
            find("serviceaccounts", spec["serviceAccountName"].as_str().unwrap_or("default"));
        names.extend(account.into_iter().flat_map(|account| secrets_of(account.object)));
    }
    if names
        .iter()
        .filter_map(|name| find("secrets", name))
        .any(|secret| is_login_for(mirror, secret))
    {
        return None;
    }
    let lack = match &names[..] {
        [] => "neither it nor its ServiceAccount has a pull secret".into(),
        names => {
            format!("its namespace has no login for {} in {}", mirror.host, names.join(" or "))
        }
    };
    let message =
        format!("The container `{container}` of {} needs {image}, and {lack}.", request.label());
    let fix = "Give this Pod the same `imagePullSecrets` as the others, and have that Secret in its namespace.";
    Some(Breach::of(request, "no-login-for-image", message, fix))
}

fn secrets_of(holder: &Value) -> Vec<&str> {
    items(&holder["imagePullSecrets"]).filter_map(|secret| secret["name"].as_str()).collect()
}

fn is_login_for(mirror: &Mirror, secret: Written<'_>) -> bool {
    items(&secret.object["registries"]).flat_map(Value::as_str).any(|key| {
        let host =
            key.rsplit("://").next().and_then(|rest| rest.split('/').next()).unwrap_or_default();
        host.parse::<Host>().is_ok_and(|host| host == mirror.host)
            || fits(host, mirror.host.as_str())
    })
}
