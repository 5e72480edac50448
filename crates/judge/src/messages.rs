//! The messages for causes, doubts and remarks.

use shakedown_model::play::as_typed;

use crate::tools::TOOLS;
use crate::{Cause, Conclusion, Doubt, Expect, Judgement, Obstacle, Remark, Untouched};

const MAX_NAMED: usize = 5;

/// The names that go into the message for a cause.
#[derive(Clone, Copy, Default)]
pub struct Names<'a> {
    /// The fault, as `--fault` has it.
    pub fault: &'a str,
    /// What it did.
    pub fired: &'a [String],
    /// In a sweep, the program whose request was failed.
    pub sender: &'a str,
}

/// Why a case has its verdict. One that survives needs no reason.
pub fn reason(conclusion: &Conclusion, names: Names<'_>) -> Option<String> {
    Some(match conclusion {
        Conclusion::Survives => return None,
        Conclusion::Exposed(why) => cause(why, names),
        Conclusion::AlwaysFails => "the command fails without any fault".into(),
        Conclusion::Untouched(why) => untouched(why),
        Conclusion::Inconclusive(why) => doubt(why),
        Conclusion::NotRun(why) => obstacle(why),
        Conclusion::Error(error) => error.clone(),
    })
}

/// The name of a cause in a finding and its id.
pub fn code(cause: &Cause) -> &'static str {
    match cause {
        Cause::Race { .. } => "race",
        Cause::Unhandled | Cause::ToolWeakness(_) => "unhandled-fault",
        Cause::SecondRunFails => "second-run-fails",
        Cause::SecondRunChanges => "second-run-changes",
        Cause::UpgradeFails => "upgrade-fails",
        Cause::UpgradeDiffers => "upgrade-differs",
        Cause::Violation { .. } => "breach",
        Cause::NeedsSecondRun => "needs-second-run",
        Cause::RunsOnlyOnce => "runs-only-once",
        Cause::Wedged => "wedged",
        Cause::LeftOver => "left-over",
        Cause::Unfinished => "unfinished",
        Cause::SilentExtra => "silent-extra",
        Cause::SilentlyUndone => "silently-undone",
        Cause::Known(known) => &known.name,
    }
}

/// The names of the causes for which a fault that is no delay can be blamed, if its run is judged by `expect`.
pub fn codes(expect: Expect) -> Vec<&'static str> {
    let causes: &[Cause] = match expect {
        Expect::Passes | Expect::Complies => &[Cause::Unhandled],
        Expect::Unchanged => &[Cause::SecondRunFails, Cause::SecondRunChanges],
        Expect::FreshInstall => &[Cause::UpgradeFails, Cause::UpgradeDiffers],
        Expect::Recovers => &[
            Cause::NeedsSecondRun,
            Cause::RunsOnlyOnce,
            Cause::Wedged,
            Cause::LeftOver,
            Cause::Unfinished,
            Cause::SilentExtra,
            Cause::SilentlyUndone,
        ],
    };
    let mut codes: Vec<_> = causes.iter().map(code).collect();
    if expect == Expect::Recovers {
        codes.extend(TOOLS.harms.iter().map(|harm| harm.name.as_str()));
    }
    codes
}

fn cause(cause: &Cause, Names { fault, fired, sender }: Names<'_>) -> String {
    match cause {
        Cause::Race { late, .. } if late.len() == 1 => format!("delaying {} alone breaks the command", late[0]),
        Cause::Race { late, is_minimal: true } => format!("delaying {} together breaks the command", listed(late)),
        Cause::Race { late, .. } => format!("delaying {} breaks the command, and fewer may be enough", listed(late)),
        Cause::Unhandled | Cause::ToolWeakness(_) => {
            format!("the command does not recover from the injected fault ({})", fired.join("; "))
        }
        Cause::SecondRunFails => "a second run fails".into(),
        Cause::SecondRunChanges => "a second run changes what the first run created".into(),
        Cause::UpgradeFails => "the upgrade from the old version fails".into(),
        Cause::UpgradeDiffers => "an upgrade leaves a different state than a fresh install".into(),
        Cause::Violation { first, more: 0 } => first.clone(),
        Cause::Violation { first, more } => format!("{first} (and {more} more)"),
        Cause::NeedsSecondRun => format!("one {fault} fails the command, though a second run succeeds"),
        Cause::RunsOnlyOnce => "the command cannot be run twice, even without a fault, so an interrupted run cannot be finished".into(),
        Cause::Wedged => "after one failed request, a second run fails on what the first run left behind".into(),
        Cause::LeftOver => "after one failed request, a second run creates a duplicate of an object from the first run".into(),
        Cause::Unfinished => "after one failed request, a second run exits 0 but does not finish the install".into(),
        Cause::SilentExtra => format!("when a request from {sender} fails, the command exits 0 but leaves an extra object"),
        Cause::SilentlyUndone => format!("when a request from {sender} fails, the command exits 0 but does not finish the install"),
        Cause::Known(known) => known.cause.clone(),
    }
}

/// The sentence for a race, in which `command` uses `object` while `late` are not ready.
pub fn race(
    command: Option<&str>,
    object: Option<&str>,
    late: &[String],
    is_silent: bool,
) -> String {
    let command = command.map_or("The command".into(), |command| format!("`{command}`"));
    let effect = match (is_silent, object) {
        (false, Some(object)) => format!("fails on {object}"),
        (false, None) => "fails".into(),
        (true, Some(object)) => format!("silently leaves {object} missing or wrong"),
        (true, None) => "silently leaves the wrong state".into(),
    };
    format!("{command} {effect}, because nothing waits for {}.", listed(late))
}

/// The fix for a cause, where that is the same under every fault.
pub fn fix(cause: &Cause) -> Option<&str> {
    Some(match cause {
        Cause::RunsOnlyOnce => {
            "Make each step idempotent: use `kubectl apply` instead of `create`, `--ignore-not-found` on a \
             delete, `--overwrite` on a label, and `helm upgrade --install` instead of `helm install`."
        }
        Cause::LeftOver => {
            "Give each object a fixed name, or remove what an earlier run left behind."
        }
        Cause::Unfinished => {
            "Do not skip steps because one object exists. Make each step idempotent, and always run it."
        }
        Cause::Known(known) => &known.fix,
        Cause::ToolWeakness(weakness) => &weakness.message,
        _ => return None,
    })
}

/// The fix for a command that always fails.
pub fn fix_of_control(judgement: &Judgement) -> &'static str {
    if !judgement.uncreated.is_empty() {
        "Apply the CRDs first, wait until they are Established, and do not ignore errors from their custom resources."
    } else if judgement.failure_point.as_ref().is_some_and(|point| point.is_at_unknown_kind) {
        "The command uses a kind that the API server does not serve. Apply the CRD in an earlier command, and wait until it is Established. \
         If the CRD belongs to another project, install that with --setup."
    } else {
        "Fix the error above. The command's full output is in control.log, in the logs directory."
    }
}

fn doubt(doubt: &Doubt) -> String {
    match doubt {
        Doubt::TimeLimit => {
            "the run timed out, and may still have been making progress; raise --timeout".into()
        }
        Doubt::KeptWaiting { millis } => format!(
            "the command's own timeout expired after Shakedown had delayed it by {:.1} s; \
             raise that timeout, or use a less busy machine",
            *millis as f64 / 1000.0
        ),
        Doubt::StillHeld(targets) => format!(
            "the command's own timeout expired while {} was still delayed; raise that timeout",
            listed(targets)
        ),
        Doubt::JobMayWait(jobs) => format!(
            "the command fails unless {} waits for the delayed objects, which a simulated Job cannot show",
            jobs.join(" or ")
        ),
        Doubt::ControlRecovered => {
            "the command is flaky: without any fault, it failed once and passed once".into()
        }
        Doubt::ControlFailed(error) => format!(
            "without any fault, the command passed once and then failed, so the fault may not be the cause:\n{error}"
        ),
        Doubt::NotRepeated => "under the fault, the command failed once and passed once".into(),
        Doubt::FailedDifferently => "two runs under the fault ended in different ways".into(),
        Doubt::FailedWithoutFault => {
            "the command failed though the fault never took effect, but the control passed".into()
        }
        Doubt::NoResult(message) => message.clone(),
        Doubt::AtPoint(request, message) => format!("at {request}, {message}"),
    }
}

fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::MissingInputs(lines) => lines.join("\n"),
        Obstacle::SetupFailed => "the --setup command failed".into(),
        Obstacle::OldVersionFailed => "the --upgrade-from command failed".into(),
        Obstacle::Phase(reason) => reason.clone(),
        Obstacle::Interrupted => "the run was interrupted".into(),
        Obstacle::OverBudget => {
            "the time ran out before any point of this fault was tried; raise --budget".into()
        }
    }
}

fn untouched(untouched: &Untouched) -> String {
    match untouched {
        Untouched::DoesNotApply(message) => format!("the command {message}"),
        Untouched::NeverFired => "nothing triggered the fault".into(),
        Untouched::EndsEarly => "the first run cannot finish without a real container".into(),
        Untouched::Untestable(reason) => reason.clone(),
        Untouched::NoPointChosen => "none of this fault's points was selected".into(),
        Untouched::PointsNeverCame => "the requests that were to fail were never sent".into(),
    }
}

/// The cause of a remark that is a note. Any other remark says what was not tested.
pub fn note_code(remark: &Remark) -> Option<&'static str> {
    Some(match remark {
        Remark::Refused(..) => "ignored-rejection",
        Remark::Warned(..) => "server-warning",
        Remark::Stuck(_) => "never-ready",
        Remark::Other(_) => "cluster-requirement",
        Remark::UnusualNode(..) => "special-node",
        Remark::Crashed(..) => "container-restarted",
        _ => return None,
    })
}

/// A remark's summary, with any evidence on the following lines.
pub fn remark(remark: &Remark) -> String {
    match remark {
        Remark::Refused(object, message) => format!(
            "The API server rejected {object} and the command continued, which is assumed to be intended.\n{message}"
        ),
        Remark::Warned(objects, message) => {
            format!("The API server warns about {}.\n{message}", listed(objects))
        }
        Remark::Stuck(blocker) => format!(
            "{} never becomes ready, and the command does not wait for it.\n{}",
            blocker.label(),
            blocker.message
        ),
        Remark::Other(message) => message.clone(),
        Remark::WentOnWithout(subresource) => format!(
            "The command's `{subresource}` request failed, because it needs a real container. Use `--cluster kind`."
        ),
        Remark::SimulatedOperators(workloads) => format!(
            "The Pods of {} may create CRDs or webhooks, which simulated Pods do not. Use `--play KIND/NAME=COMMAND`.",
            workloads.iter().map(|workload| as_typed(workload)).collect::<Vec<_>>().join(", ")
        ),
        Remark::UnusualNode(workload, wants) => format!(
            "{} needs a node with {}, so one was added. Use `--nodes 1` to test a cluster without one.",
            as_typed(workload),
            wants.join(", ")
        ),
        Remark::StartedWithout(workload, missing) => started_without(workload, missing),
        Remark::Crashed(workload, crash) => format!(
            "Without any fault, the --play command of {} was restarted after a crash {crash}",
            as_typed(workload)
        ),
        Remark::SimulatedJobs { names, do_wait } => {
            let assumed =
                if *do_wait { ", and are assumed to wait for the delayed objects" } else { "" };
            format!(
                "The command waits for simulated Jobs ({}), which do no work{assumed}. Use `--cluster kind` to run them.",
                names.join(", ")
            )
        }
        Remark::WebhookWithoutRules(name) => format!(
            "The webhook {name} fails closed but has no rules yet, so delaying it has no effect. \
             If its Pod adds the rules, use `--cluster kind`."
        ),
        Remark::Unchecked(label, message) => format!(
            "Without any fault, {label} {message}, so it is not compared. Run it yourself to see why."
        ),
    }
}

/// Says that a container that `--play` replaces lacked what a kubelet would have waited for.
pub fn started_without(workload: &str, missing: &[String]) -> String {
    format!(
        "The --play command of {} started without {}, which a simulated Pod would have had to create. Use --play for that Pod too, or create it with --setup.",
        as_typed(workload),
        missing.join(" and ")
    )
}

/// `text` with a capital, and a full stop.
pub fn sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches('.').chars();
    let first = letters.next().map(|letter| letter.to_ascii_uppercase().to_string());
    format!("{}{}.", first.unwrap_or_default(), letters.as_str())
}

/// The first few names, and how many follow.
pub fn listed(names: &[String]) -> String {
    shakedown_model::text::listed(names, MAX_NAMED)
}
