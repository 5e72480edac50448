//! The subject's steps run on top of an old version, and must end as a fresh install does. In a scenario this is an `action`.

use shakedown_judge::Expect;
use shakedown_model::journal::ApiRequest;
use shakedown_model::step::Step;

use super::twice::repeatable;
use crate::helm::Install;
use crate::probe::{Context, Probe};
use crate::suggestion::{Failure, Suggestion, has_args};

pub(super) const NAME: &str = "upgrade";
pub(super) const FLAG: &str = "--upgrade-from";

pub(super) fn probe() -> Probe<Vec<Step>> {
    let docs = ("is checked with `--upgrade-from`", "The old version is installed already");
    let mut probe = Probe::new(NAME, docs, suggestions, old_version);
    probe.expect = Expect::FreshInstall;
    probe.with_flag(FLAG)
}

pub(super) fn old_version(context: &Context<'_>) -> Result<Vec<Step>, &'static str> {
    context.command(FLAG).ok_or("has no old version; add --upgrade-from")
}

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let advice = Suggestion::advice(
        "Make the upgrade work from what the old version left. Keep each CRD version until its stored objects are migrated, keep generated passwords as they are, and make templates handle a missing new value, as under `--reuse-values`. Remove an old object only if it holds no data.",
    );
    [repeatable(failure), crds_first(failure), Some(advice)].into_iter().flatten().collect()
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
    let install = Install::parse(&write.detail.sender.as_ref()?.args)?;
    let chart = shakedown_model::shell::join(install.chart());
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
