//! What the harness itself has denied a command, each with the flag that supplies it.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use regex::Regex;
use shakedown_judge::tools::TOOLS;
use shakedown_judge::{MissingInputs, Observation};
use shakedown_model::journal::{Answer, Entry};
use shakedown_model::seal::SealKind;

use crate::World;

/// What a shell gives for a file that it may not run.
const NOT_EXECUTABLE: &str = "exit 126";

pub fn missing_inputs(world: &World, run: &Observation) -> MissingInputs {
    let (output, mut lines) = (world.output(), IndexSet::new());
    let mut told = in_output(&output);
    let refused = run
        .journal
        .iter()
        .filter_map(Entry::registry)
        .filter(|it| it.answer == Answer::UnknownHost);
    let hosts = Vec::from_iter(BTreeSet::from_iter(refused.map(|request| request.host.as_str())));
    let failures =
        world.recordings.iter().flat_map(|it| it.failures()).filter(|_| !hosts.is_empty());
    match Vec::from_iter(failures) {
        failures if !failures.is_empty() => lines.extend(failures.iter().map(|it| format!("The gateway cannot fetch {it}."))),
        _ if hosts.is_empty() => {}
        _ => _ = lines.insert(format!(
            "It asked for {}, and only the gateway answers here. Use --url, --helm-repo, --image, --chart or --registry, or read from the real host with --online.",
            hosts.join(", ")
        )),
    }
    if !run.record.passed && world.recordings.is_none() {
        lines.extend(not_served(&run.journal));
    }
    let is_not_executable =
        run.record.steps.iter().any(|step| step.ended.as_deref() == Some(NOT_EXECUTABLE));
    if shakedown_seal::support().kind == SealKind::Landlock
        && !is_not_executable
        && output.to_lowercase().contains(": permission denied")
    {
        told.insert("It may write only to its own copy of your folder, its HOME and its TMPDIR. Allow another path with `--share PATH`.".into());
    }
    let ends_on_a_workload =
        run.requests().next_back().is_some_and(|it| it.is_on_workload() && !it.is_write());
    let lacks_backend =
        run.requests().any(|it| it.detail.refusal.contains("no endpoints available for service"));
    let has_pods = run.pods.is_some() || world.cluster().is_ok_and(|it| it.node().is_some());
    if !run.record.passed && !has_pods && (ends_on_a_workload || lacks_backend) {
        lines.insert("It waits for a Pod, and none ever runs on this cluster. Try `--pods simulated` or `--cluster kind`.".into());
    }
    MissingInputs { seen: lines, told }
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

fn in_output(output: &str) -> IndexSet<String> {
    // Some tools wrap their errors in a coloured frame.
    let output = Regex::new(r"\x1b\[[0-9;]*m|│").expect("a valid pattern").replace_all(output, "");
    let mut lines = IndexSet::new();
    for lack in &TOOLS.lacks {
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
