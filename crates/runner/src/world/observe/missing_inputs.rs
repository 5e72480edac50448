//! Finds the inputs that a command needs and the harness did not supply, each with the flag that supplies it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use shakedown_judge::tools::{Input, TOOLS};
use shakedown_judge::{MissingInputs, Record};
use shakedown_model::journal::{Answer, Entry, RegistryRequest};
use shakedown_model::pattern::regex;
use shakedown_model::play::as_typed;
use shakedown_model::seal::SealKind;
use shakedown_process::Ending;
use shakedown_project::Inputs;

use crate::World;
use crate::world::first_use;

const SERVE: &str = "Use --url, --git, --helm-repo, --image, --chart or --registry, or fetch from the real host with --online.";
/// The path below a repository that git over HTTP requests first.
const GIT_REFS: &str = "/info/refs";
/// A shell's exit status for a file that is not executable.
const NOT_EXECUTABLE: &str = "exit 126";

pub fn missing_inputs(world: &World, run: &Record, unsupplied: &Inputs) -> MissingInputs {
    let output = world.output();
    let mut missing = in_output(&output);
    for tool in first_use::wanted(&world.run_dir) {
        missing.seen.insert(format!(
            "The command runs `{tool}` only in some runs, so it was not supplied. Add `--tool {tool}`."
        ));
        missing.named.insert((Input::Tool, tool));
    }
    let is_not_executable =
        run.summary.steps.iter().any(|step| step.ended.as_deref() == Some(NOT_EXECUTABLE));
    if shakedown_seal::support().kind == SealKind::Landlock
        && !is_not_executable
        && output.to_lowercase().contains(": permission denied")
    {
        missing.told.insert("The command may write only to its own copy of your directory, its HOME and its TMPDIR. Allow another path with `--share PATH`.".into());
    }
    let ends_on_a_workload = run
        .requests()
        .next_back()
        .is_some_and(|request| request.is_on_workload() && !request.is_write());
    let lacks_backend = run
        .requests()
        .any(|request| request.detail.refusal.contains("no endpoints available for service"));
    let has_pods =
        run.pods.is_some() || world.cluster().is_ok_and(|cluster| cluster.node().is_some());
    missing.seen.extend(at_the_gateway(world, run));
    if !run.summary.passed && !has_pods && (ends_on_a_workload || lacks_backend) {
        missing.seen.insert("The command waits for a Pod, but no Pod runs on this cluster. Try `--pods simulated` or `--cluster kind`.".into());
    }
    missing.seen.extend(unplayable(world));
    missing.told.extend(several_contexts(run));
    add_from_script_text(&mut missing, unsupplied, run, &output);
    missing
}

/// A run stops at its first missing input, so the others are found in the script's text.
fn add_from_script_text(
    missing: &mut MissingInputs,
    unsupplied: &Inputs,
    run: &Record,
    output: &str,
) {
    let words: BTreeSet<_> = output.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let is_missed = |name: &&String| {
        std::env::var_os(name).is_some() || (!run.summary.passed && words.contains(name.as_str()))
    };
    let variable = |name: &String| TOOLS.advice(Input::Variable, name);
    missing.told.extend(unsupplied.variables.iter().filter(is_missed).filter_map(variable));
    if run.summary.passed || missing.all().next().is_none() {
        return;
    }
    missing.told.extend(unsupplied.variables.iter().filter_map(variable));
    let repository = |name: &String| TOOLS.advice(Input::Repository, name);
    missing.told.extend(unsupplied.repositories.iter().filter_map(repository));
    let mut hosts = unsupplied.hosts.clone();
    hosts.retain(|host| {
        run.journal.iter().filter_map(Entry::registry).all(|request| request.host != *host)
    });
    if !hosts.is_empty() {
        missing.told.insert(format!(
            "The command also downloads from {}. {SERVE}",
            hosts.into_iter().collect::<Vec<_>>().join(", ")
        ));
    }
}

/// Each played command whose shell has found no program to run.
fn unplayable(world: &World) -> Vec<String> {
    let played = world.simulation().into_iter().flat_map(|simulation| simulation.played());
    let unrunnable =
        played.filter(|(_, report)| matches!(report.ending, Some(Ending::Exited(126 | 127))));
    let message = |(place, _): (String, _)| {
        format!(
            "The program of `--play {}` is missing or cannot be run. Build it first.",
            as_typed(&place)
        )
    };
    unrunnable.map(message).collect()
}

/// A command that is written for two clusters may conflict with itself on one.
fn several_contexts(run: &Record) -> Option<String> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| regex(r" --(?:kube-)?context[ =](\S+)"));
    let lines = run.senders().into_iter().map(|sender| sender.args.join(" "));
    let names: BTreeSet<_> =
        lines.filter_map(|line| Some(NAMED.captures(&line)?[1].to_owned())).collect();
    (names.len() > 1).then(|| {
        format!(
            "The command uses the contexts {}, which all point to the same test cluster. Check each cluster's part separately.",
            names.into_iter().collect::<Vec<_>>().join(", ")
        )
    })
}

fn at_the_gateway(world: &World, run: &Record) -> Vec<String> {
    let requests = || run.journal.iter().filter_map(Entry::registry);
    let refused = requests().filter(|request| request.answer == Answer::UnknownHost);
    let hosts: Vec<_> =
        refused.map(|request| request.host.as_str()).collect::<BTreeSet<_>>().into_iter().collect();
    let mut lines = Vec::new();
    for (url, why) in world.recordings.iter().flat_map(|recordings| recordings.failures()) {
        // An interrupted download is logged with a success status.
        let is_it =
            |request: &RegistryRequest| url.ends_with(&format!("{}{}", request.host, request.path));
        if !hosts.is_empty() || requests().any(|request| request.method == "GET" && is_it(request))
        {
            let advice = url.strip_suffix(GIT_REFS).map(serve_git).unwrap_or_default();
            lines.push(format!("The gateway cannot fetch {url}: {why}.{advice}"));
        }
    }
    if lines.is_empty() && !hosts.is_empty() {
        lines.push(format!(
            "The command requested {}, but the sandbox has no outside network. {SERVE}",
            hosts.join(", ")
        ));
    }
    if !run.summary.passed && world.recordings.is_none() {
        lines.extend(not_served(&run.journal));
    }
    if !run.summary.passed {
        lines.extend(requests().next_back().and_then(git_limit));
    }
    lines
}

fn serve_git(url: &str) -> String {
    format!(" Serve a local clone with `--git {url}=PATH`.")
}

/// Why the gateway has refused this request, if git has sent it.
fn git_limit(request: &RegistryRequest) -> Option<String> {
    let repository = format!("{}{}", request.host, request.path.strip_suffix(GIT_REFS)?);
    match request.answer {
        Answer::Status(403) => Some(format!(
            "The command pushes to {repository}, and `--git` serves a repository read-only."
        )),
        Answer::Status(404) => Some(format!(
            "The command fetches the git repository {repository}, which is not served.{}",
            serve_git(&format!("https://{repository}"))
        )),
        _ => None,
    }
}

/// The file, image or chart that was missing when a failed run last asked the gateway.
fn not_served(journal: &[Entry]) -> Option<String> {
    let requests = || journal.iter().filter_map(Entry::registry);
    let last = requests().next_back().filter(|request| request.answer == Answer::Status(404))?;
    let host = &last.host;
    let path = &last.path;
    let in_registry = Regex::new("^/v2/(.+)/(manifests|tags|blobs|referrers)/");
    let Some(found) = in_registry.expect("a valid pattern").captures(path) else {
        return (!path.ends_with(".prov") && !path.ends_with(GIT_REFS)).then(|| {
            format!(
                "The command requested {host}{path}, which is not served. Use --url or --online."
            )
        });
    };
    // After a fault or a push, the command itself may have caused an artifact to be missing.
    let is_not_served = matches!(&found[2], "manifests" | "tags")
        && journal.iter().all(|entry| entry.fault().is_none())
        && !requests().any(|request| request.host == *host && request.method == "PUT");
    is_not_served.then(|| {
        format!(
            "The command requested a version of {host}/{} that is not served. Use --image, --chart or --online.",
            &found[1]
        )
    })
}

fn in_output(output: &str) -> MissingInputs {
    // Some tools wrap their errors in a coloured frame.
    static FRAME: LazyLock<Regex> = LazyLock::new(|| regex(r"\x1b\[[0-9;]*m|│"));
    static PATTERNS: LazyLock<Vec<Regex>> =
        LazyLock::new(|| TOOLS.lacks.iter().map(|known| regex(&known.pattern)).collect());
    let output = FRAME.replace_all(output, "");
    let mut missing = MissingInputs::default();
    for (known, pattern) in TOOLS.lacks.iter().zip(&*PATTERNS) {
        for found in pattern.captures_iter(&output) {
            let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
            let [first, second] = [(); 2].map(|()| groups.next().unwrap_or_default());
            missing.told.insert(known.message.replace("$2", second).replace("$1", first));
            missing.named.extend(known.names.map(|input| (input, first.into())));
        }
    }
    missing
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("./install.sh: 3: helmfile: not found", "`--tool helmfile`")]
    #[case("./install.sh: line 3: yq: command not found", "`--tool yq`")]
    #[case("make: kustomize: No such file or directory", "`--tool kustomize`")]
    #[case(
        "│ Could not retrieve the list of available versions for provider\n│ hashicorp/random: no",
        "`--tool terraform-provider-random=PATH`"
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
    #[case("sh: 1: DOMAIN: parameter not set", "`--env DOMAIN`")]
    #[case("./install.sh: line 4: DOMAIN: unbound variable", "`--env DOMAIN`")]
    #[case(
        "  File \"<frozen os>\", line 679, in __getitem__\nKeyError: 'DOMAIN'",
        "`--env DOMAIN`"
    )]
    #[case("KeyError: 'DOMAIN'", "")]
    #[case("│ The root module input variable \"site\" is not\n│ set, and", "`--env TF_VAR_site`")]
    #[case("Error: INSTALLATION FAILED: repo team not found", "helm repo add team URL")]
    #[case(
        "Error: no repository definition for https://example.com/a. Please",
        "NAME https://example.com/a'"
    )]
    #[case("Error: unknown command \"diff\" for \"helm\"", "plugin `diff`")]
    #[case("Error: unknown command \"instal\" for \"helm\"", "")]
    #[case("error: no context exists with the name: \"kind-dev\"", "`kind-dev`")]
    #[case("Error in configuration: context was not found for specified context: a:b/c", "`a:b/c`")]
    #[case("Error: uninstall: Release not loaded: app: release: not found", "")]
    fn a_missing_input_is_reported_with_its_flag(#[case] output: &str, #[case] flag: &str) {
        let lines = super::in_output(output).told;
        assert!(
            lines.len() == usize::from(!flag.is_empty())
                && lines.iter().all(|line| line.contains(flag)),
            "{lines:?}"
        );
    }
}
