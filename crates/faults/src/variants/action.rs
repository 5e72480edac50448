//! Steps that only the faulted run takes. For `twice`, those steps are the first run.

use shakedown_cluster::Capabilities;
use shakedown_judge::Expect;
use shakedown_model::edit::Change;
use shakedown_model::journal::ApiRequest;
use shakedown_model::pattern::regex;
use shakedown_model::step::Step;

use super::Phase;
use crate::kind::FaultKind;
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion, has_args};

pub(super) const UPGRADE_FLAG: &str = "--upgrade-from";

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let advice = "Give each object a fixed name, and write no timestamps into it. Generate a password or a key on the first run only, and reuse the stored one afterwards. If `lookup` keeps it already, look for a checksum or a copy that is still computed from a new value.";
    repeatable(failure).into_iter().chain([Suggestion::advice(advice)]).collect()
}

fn upgrade_suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let advice = Suggestion::advice(
        "Make the upgrade work from what the old version left. Keep each CRD version until its stored objects are migrated, keep generated passwords as they are, and let templates cope with a missing new value, as under `--reuse-values`. Remove an old object only if it holds no data.",
    );
    [repeatable(failure), crds_first(failure), Some(advice)].into_iter().flatten().collect()
}

/// Suggests the idempotent form of the command that failed.
fn repeatable(failure: &Failure<'_>) -> Option<Suggestion> {
    if failure.run.summary.passed || !failure.run.changes.is_empty() {
        return None;
    }
    let request = failure.request()?;
    let replace = |old: &str, new: &str| {
        Suggestion::change(request, Change::Replace(old.into(), new.into()), |name| {
            format!("Use `{new}` in place of `{old}` in {name}.")
        })
    };
    if has_args(request, &["helm", "install"]) {
        return Some(replace("install", "upgrade --install"));
    }
    match &*request.detail.command {
        "kubectl create" => Some(replace("create", "apply --server-side")),
        "kubectl label" | "kubectl annotate" => Some(Suggestion::add_flag(request, "--overwrite")),
        "kubectl delete" => Some(Suggestion::add_flag(request, "--ignore-not-found")),
        command if command.starts_with("kubectl create ") => {
            let mut suggestion = Suggestion::add_flag(request, "--dry-run=client -o yaml");
            let pipe = Change::PipeTo("kubectl apply -f -".into());
            suggestion.edits.extend(Suggestion::change(request, pipe, str::to_owned).edits);
            suggestion.message += " Pipe that into `kubectl apply -f -`. That overwrites the object, so do not generate a new password for it on each run.";
            Some(suggestion)
        }
        _ => None,
    }
}

fn crds_first(failure: &Failure<'_>) -> Option<Suggestion> {
    let write =
        failure.write(ApiRequest::makes_crd).filter(|request| has_args(request, &["helm"]))?;
    // Helm creates the CRDs of `crds` before its record of the release, and those of `templates` after it.
    failure
        .control
        .process_of(write)
        .find(|request| request.created() && request.resource != "namespaces")
        .filter(|first| first.makes_crd())?;
    let chart = shakedown_model::shell::join(chart_args(&write.detail.sender.as_ref()?.args)?);
    // Helm 3 prints no `---` between files.
    let mut suggestion = Suggestion::run_before(
        write,
        &format!(
            r#"helm show crds {chart} | awk '/^apiVersion:/ {{print "---"}} 1' | kubectl apply --server-side --force-conflicts -f -"#
        ),
    );
    suggestion.message.insert_str(0, "Helm never updates the CRDs in a chart's `crds` directory. Applying them overwrites the cluster's, so do that only if no other release manages them, and they still list every stored version. ");
    Some(suggestion)
}

/// The chart of a `helm install` or `helm upgrade`, with the flags that say where to get it.
fn chart_args(args: &[String]) -> Option<Vec<&str>> {
    let takes_value = regex(
        "^(-[flno]|--(set|kube|post-renderer).*|--.*-file|--(description|history-max|keyring|labels|name-template|namespace|output|password|repo|timeout|username|values|version))$",
    );
    let mut chart = None;
    let mut source = Vec::new();
    let mut args = args.iter().map(String::as_str);
    while let Some(arg) = args.next() {
        let value =
            if !arg.contains('=') && takes_value.is_match(arg) { args.next() } else { None };
        if matches!(arg.split('=').next(), Some("--repo" | "--version")) {
            source.extend([arg].into_iter().chain(value));
        } else if !arg.starts_with('-') {
            chart = Some(arg);
        }
    }
    source.insert(0, chart?);
    Some(source)
}

pub struct ExtraSteps;

impl FaultKind for ExtraSteps {
    type Settings = Vec<Step>;
    const NAME: &str = "action";
    const NEEDS: Capabilities = Capabilities::NONE;
    const HOW: &str = "Steps run that the control does not take";
    const FIRES_WHEN: &str = "they start";

    fn describe(_: &Vec<Step>) -> String {
        "steps that the control does not take".into()
    }

    fn probes() -> Vec<Probe<Vec<Step>>> {
        let docs = ("is checked with `--twice`", "It has already run once");
        let mut twice = Probe::new("twice", docs, suggestions, |context| Ok(context.steps.into()));
        twice.expect = Expect::Unchanged;
        let docs = ("is checked with `--upgrade-from`", "The old version is installed already");
        let mut upgrade = Probe::new("upgrade", docs, upgrade_suggestions, |context| {
            context.command(UPGRADE_FLAG).ok_or("has no old version; add --upgrade-from")
        });
        upgrade.expect = Expect::FreshInstall;
        vec![twice.only_when_named(), upgrade.with_flag(UPGRADE_FLAG)]
    }

    fn phases(steps: &Vec<Step>) -> Vec<Phase<'_>> {
        vec![Phase::before(Self::NAME, Some(steps))]
    }

    fn steps_mut(steps: &mut Vec<Step>) -> Vec<&mut Step> {
        steps.iter_mut().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::probe::Context;

    #[rstest::rstest]
    #[case(
        "helm upgrade --install --set image=team/web -f ci/a.yaml app ./chart --wait",
        "./chart"
    )]
    #[case("helm install app chart --set=a=b/c --timeout 5m -n shop", "chart")]
    #[case("helm install app repo/web --version 1.2.0 --set a=b", "repo/web --version 1.2.0")]
    fn the_chart_is_told_from_the_values_of_flags(#[case] line: &str, #[case] expected: &str) {
        let args: Vec<_> = line.split(' ').map(String::from).collect();
        assert_eq!(chart_args(&args).unwrap().join(" "), expected);
    }

    #[test]
    fn a_second_run_comes_after_the_commands_own_steps() {
        let steps = [Step::run("./install.sh")];
        let context = Context { steps: &steps, ..Context::default() };
        assert_eq!(ExtraSteps::probes()[0].fault(&context).unwrap(), steps);
    }
}
