//! A template of which no Pod ran, such as a CronJob's, is judged as the simulated kubelet judges a Pod.

use shakedown_model::kubelet::probes;
use shakedown_model::kubelet::startup::{self, Dependencies};

use super::{Check, Level, Rule, Violation};
use crate::Diagnosis;
use crate::objects::{Lookup, Object, Objects};
use crate::views::Data;

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Finding),
    causes: &[(
        ID,
        "A kubelet would refuse the Pods of a template that did not run, such as that of a CronJob or a workload with zero replicas. It is a note if the Pods only need an object that users may provide.",
    )],
    check: Check::Objects("a kubelet would start the Pods of every template", check),
};

const ID: &str = "pod-cannot-start";

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let idle = objects.workloads().filter(|workload| workload.is_idle());
    idle.filter_map(|workload| violation(objects, workload)).collect()
}

fn violation(objects: &Objects<'_>, workload: &Object<'_>) -> Option<Violation> {
    let pod = workload.pod();
    let mut dependencies =
        Dependencies { node_labels: pod.spec.node_selector.clone(), ..Dependencies::default() };
    let mut involved = vec![workload.id.clone(), workload.neighbour("pods", "")];
    let mut missing = None;
    for key @ (resource, name) in startup::references(pod) {
        let id = workload.neighbour(resource, name);
        match objects.get(&id) {
            // An empty object is there for a controller to fill.
            Lookup::Found(object)
                if !object.view::<Data>().data.is_empty() && !objects.is_supplied(&id) =>
            {
                dependencies.objects.insert(key, startup::Lookup::Found(object.view()));
            }
            _ if objects.lacks(&id) => missing = missing.or(Some(key)),
            _ => {}
        }
    }
    let keys = startup::missing_keys(pod, &dependencies);
    involved.extend(keys.iter().map(|key| workload.neighbour(key.object.0, key.object.1)));
    let refusal =
        |dependencies: &Dependencies<'_>| Some(startup::refusal(pod, dependencies)?.message);
    let (message, doubt) = match refusal(&dependencies).or_else(|| probes::unknown_port(pod)) {
        Some(message) => (message, objects.doubt(involved)),
        None => {
            dependencies.objects.insert(missing?, startup::Lookup::Missing);
            (refusal(&dependencies)?, Some("Users may be meant to create it.".into()))
        }
    };
    let Diagnosis { name, cause, fix, .. } = Diagnosis::of(&message)?;
    let message = format!("would have no Pod that is Ready. {cause}");
    Some(workload.violation(ID, name, &message, &fix).unless(doubt))
}
