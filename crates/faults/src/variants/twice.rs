//! The subject's steps run on top of themselves, and must change nothing. In a scenario this is an `action`.

use shakedown_judge::Expect;
use shakedown_model::edit::Change;
use shakedown_model::step::Step;

use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion, has_args};

pub(super) fn probe() -> Probe<Vec<Step>> {
    let docs = ("is checked with `--twice`", "It has already run once");
    let mut probe = Probe::new("twice", docs, suggestions, |context| Ok(context.steps.into()));
    probe.expect = Expect::Unchanged;
    probe.only_when_named()
}

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let advice = "Give each object a fixed name, and write no timestamps into it. Generate a password or a key on the first run only, and reuse the stored one afterwards. If `lookup` keeps it already, look for a checksum or a copy that is still computed from a new value.";
    repeatable(failure).into_iter().chain([Suggestion::advice(advice)]).collect()
}

/// Suggests the idempotent form of the command that failed.
pub(super) fn repeatable(failure: &Failure<'_>) -> Option<Suggestion> {
    if failure.run.summary.passed || !failure.run.changes.is_empty() {
        return None;
    }
    let request = failure.request()?;
    let replace = |old: &str, new: &str| {
        Suggestion::change(request, Change::Replace(old.into(), new.into()), |name| {
            format!("Use `{new}` instead of `{old}` in {name}.")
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::probe::Context;

    #[test]
    fn a_second_run_comes_after_the_commands_own_steps() {
        let steps = [Step::run("./install.sh")];
        let context = Context { steps: &steps, ..Context::default() };
        assert_eq!(probe().fault(&context).unwrap(), steps);
    }
}
