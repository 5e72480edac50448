//! What the harness itself has denied a command, each with the flag that supplies it.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use regex::Regex;
use shakedown_cluster::provider;
use shakedown_cluster::simulation::PodReport;
use shakedown_model::journal::{Answer, ApiRequest, Entry, Phase};
use shakedown_model::seal::SealKind;

use crate::WorldSpec;
use crate::experiment::{Awaited, Run};
use crate::habits::HABITS;

/// What a shell gives for a file that it may not run.
const NOT_EXECUTABLE: &str = "exit 126";

pub fn lacks(run: &Run, spec: &WorldSpec) -> IndexSet<String> {
    let mut lines = in_output(&run.output);
    let refused = run
        .journal
        .iter()
        .filter_map(Entry::registry)
        .filter(|it| it.answer == Answer::UnknownHost);
    let hosts = Vec::from_iter(BTreeSet::from_iter(refused.map(|request| request.host.as_str())));
    let failures =
        spec.recordings.iter().flat_map(|it| it.failures()).filter(|_| !hosts.is_empty());
    match Vec::from_iter(failures) {
        failures if !failures.is_empty() => lines.extend(failures.iter().map(|it| format!("The gateway cannot fetch {it}."))),
        _ if hosts.is_empty() => {}
        _ => _ = lines.insert(format!(
            "It asked for {}, and only the gateway answers here. Use --url, --helm-repo, --image, --chart or --registry, or read from the real host with --online.",
            hosts.join(", ")
        )),
    }
    if !run.record.passed && spec.recordings.is_none() {
        lines.extend(not_served(&run.journal));
    }
    let is_not_executable =
        run.record.steps.iter().any(|step| step.ended.as_deref() == Some(NOT_EXECUTABLE));
    if shakedown_seal::support().kind == SealKind::Landlock
        && !is_not_executable
        && run.output.to_lowercase().contains(": permission denied")
    {
        lines.insert("It may write only to its own copy of your folder, its HOME and its TMPDIR. Allow another path with `--share PATH`.".into());
    }
    let requests = || run.journal.iter().filter_map(Entry::api);
    let ends_on_a_workload =
        requests().next_back().is_some_and(|it| it.is_on_workload() && !it.is_write());
    let lacks_backend = requests().any(ApiRequest::makes_webhooks)
        && run.output.contains("no endpoints available for service");
    match &run.pods {
        _ if run.record.passed => {}
        Some(pods) => lines.extend(real_containers(run, pods)),
        None if !provider(spec.cluster).capabilities().pods
            && (ends_on_a_workload || lacks_backend) =>
        {
            lines.insert("It waits for a Pod, and none ever runs on this cluster. Try `--pods simulated` or `--cluster kind`.".into());
        }
        None => {}
    }
    lines
}

/// The file, image or chart that was missing when a failed run last asked the gateway.
fn not_served(journal: &[Entry]) -> Option<String> {
    let requests = || journal.iter().filter_map(Entry::registry);
    let last = requests().next_back().filter(|it| it.answer == Answer::Status(404))?;
    let (host, path) = (&last.host, &last.path);
    let in_registry = Regex::new("^/v2/(.+)/(manifests|tags|blobs|referrers)/");
    let Some(found) = in_registry.expect("a valid pattern").captures(path) else {
        return (!path.ends_with(".prov")).then(|| {
            format!("It asked for {host}{path}, which is not served. Use --url or --online.")
        });
    };
    // After a fault or a push, a missing artifact may be the command's own doing.
    let is_our_lack = matches!(&found[2], "manifests" | "tags")
        && journal.iter().all(|it| it.fault().is_none())
        && !requests().any(|it| it.host == *host && it.method == "PUT");
    is_our_lack.then(|| {
        format!(
            "It asked for a version of {host}/{} that is not served. Use --image, --chart or --online.",
            &found[1]
        )
    })
}

/// What a failed run wanted that a simulated Pod cannot give. Under a fault, a wait is for what is held.
fn real_containers(run: &Run, pods: &PodReport) -> Option<String> {
    let requests = || run.journal.iter().filter_map(Entry::api);
    let is_clean = run.journal.iter().all(|it| it.fault().is_none()) && !pods.images.is_empty();
    let reaches_in = |it: &&ApiRequest| {
        matches!(&*it.subresource, "exec" | "attach" | "portforward" | "proxy" | "log")
    };
    let names_a_missing_kind = ["no matches for kind", "doesn't have a resource type"]
        .iter()
        .any(|it| run.output.contains(it));
    let is_missing = |it: &&ApiRequest| it.verb == "get" && it.status == 404 && !it.name.is_empty();
    let wanted = if !is_clean {
        return None;
    } else if let Some(awaited) = Awaited::of(&run.journal, run.millis, pods) {
        format!("waits for {}", awaited.words())
    } else if let Some(request) = requests().rfind(reaches_in) {
        format!("uses the `{}` of {}/{}", request.subresource, request.resource, request.name)
    } else if pods.may_make_crds && names_a_missing_kind {
        "uses a kind whose CRD its operator may make".into()
    } else {
        let last = requests().rev().take(2).find(is_missing).filter(|_| pods.may_make_crds)?;
        format!("reads {}/{}, which its operator may make", last.qualified_resource(), last.name)
    };
    Some(format!(
        "It {wanted}, and that takes a real container. Use `--cluster kind`, with --online or an --image for: {}.",
        Vec::from_iter(pods.images.iter().cloned()).join(", ")
    ))
}

/// The reason for doubt, if a failed run waited for a simulated Job while something was held.
pub fn job_in_doubt(run: &Run) -> Option<String> {
    let is_released = |target: &String| {
        run.journal
            .iter()
            .filter_map(Entry::fault)
            .any(|it| it.target == *target && it.phase == Phase::Released)
    };
    let held =
        run.journal.iter().position(|it| it.fault().is_some_and(|it| !is_released(&it.target)))?;
    let job = run.journal[held..]
        .iter()
        .filter_map(Entry::api)
        .find(|it| it.resource == "jobs" && it.is_open_watch())?;
    run.pods.as_ref().map(|_| {
        format!(
            "It failed after waiting for the Job {}, which was simulated. The real one may wait for what was late; `--cluster kind` can tell.",
            run.redactor.hide_secrets(&job.name)
        )
    })
}

/// A warning, if the command waited for a Job whose real work might have been to wait in turn.
pub fn simulated_jobs(run: &Run) -> Option<String> {
    let requests = || run.journal.iter().filter_map(Entry::api);
    let awaited = requests().filter(|it| it.resource == "jobs" && it.is_open_watch());
    let names = Vec::from_iter(BTreeSet::from_iter(
        awaited.map(|it| if it.name.is_empty() { "its Jobs" } else { &it.name }),
    ));
    (run.pods.is_some() && !names.is_empty()).then(|| {
        format!(
            "The verdicts rest on simulated Jobs ({}). Each succeeded without doing its work, and is taken to wait for any webhook that was registered before it.",
            run.redactor.hide_secrets(&names.join(", "))
        )
    })
}

fn in_output(output: &str) -> IndexSet<String> {
    // Some tools wrap their errors in a coloured frame.
    let output = Regex::new(r"\x1b\[[0-9;]*m|│").expect("a valid pattern").replace_all(output, "");
    let mut lines = IndexSet::new();
    for lack in &HABITS.lacks {
        for found in Regex::new(&lack.sign).expect("a test reads every sign").captures_iter(&output)
        {
            let named = found.iter().skip(1).flatten().next().map_or("", |it| it.as_str());
            lines.insert(lack.says.replace("$1", named));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("./install.sh: 3: helmfile: not found", "`--tool helmfile`")]
    #[case("./install.sh: line 3: yq: command not found", "`--tool yq`")]
    #[case("make: kustomize: No such file or directory", "`--tool kustomize`")]
    #[case(
        "│ Could not retrieve the list of available versions for provider\n│ hashicorp/random: no",
        "`--tool terraform-provider-random`"
    )]
    #[case(
        "Cannot connect to the Docker daemon at unix:///tmp/a/no-docker.sock.",
        "--env DOCKER_HOST"
    )]
    #[case("touch: cannot touch '/mnt/a': Read-only file system", "--share PATH")]
    #[case("sudo: /etc/sudo.conf is owned by uid 65534, should be 0", "without sudo")]
    #[case(
        r#"failed calling webhook "a": Post "https://example.com/a?timeout=10s": proxyconnect tcp"#,
        "https://example.com/a,"
    )]
    #[case("Error: uninstall: Release not loaded: app: release: not found", "")]
    fn a_lack_is_told_with_its_flag(#[case] output: &str, #[case] flag: &str) {
        let lines = super::in_output(output);
        assert!(
            lines.len() == usize::from(!flag.is_empty())
                && lines.iter().all(|it| it.contains(flag)),
            "{lines:?}"
        );
    }
}
