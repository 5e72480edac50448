//! What the harness itself has denied a command, each with the flag that supplies it.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use regex::Regex;
use shakedown_cluster::Capabilities;
use shakedown_model::journal::{Answer, ApiRequest, Entry};

use crate::experiment::Run;
use crate::habits::HABITS;

/// What a shell gives for a file that it may not run.
const NOT_EXECUTABLE: &str = "exit 126";

pub fn lacks(run: &Run, offered: Capabilities) -> IndexSet<String> {
    let mut lines = in_output(&run.output);
    let refused = run
        .journal
        .iter()
        .filter_map(Entry::registry)
        .filter(|it| it.answer == Answer::UnknownHost);
    let hosts = Vec::from_iter(BTreeSet::from_iter(refused.map(|request| request.host.as_str())));
    if !hosts.is_empty() {
        lines.insert(format!("It asked for {}, and only the gateway answers here. Use --image, --chart or --registry.", hosts.join(", ")));
    }
    let is_not_executable =
        run.record.steps.iter().any(|step| step.ended.as_deref() == Some(NOT_EXECUTABLE));
    if shakedown_process::can_confine()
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
    if !offered.pods && !run.record.passed && (ends_on_a_workload || lacks_backend) {
        lines.insert(
            "It waits for a Pod, and none ever runs on this cluster. Try `--cluster kind`.".into(),
        );
    }
    lines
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
