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
        Conclusion::AlwaysFails => "it fails with no fault at all".into(),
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
        Cause::Race { late, .. } if late.len() == 1 => format!("only {} needs to be late", late[0]),
        Cause::Race { late, is_minimal: true } => format!("{} need to be late together", listed(late)),
        Cause::Race { late, .. } => format!("it breaks when {} are late, and fewer may do", listed(late)),
        Cause::Unhandled | Cause::ToolWeakness(_) => format!("it does not get past {}", fired.join("; ")),
        Cause::SecondRunFails => "a second run fails".into(),
        Cause::SecondRunChanges => "a second run changes what the first made".into(),
        Cause::UpgradeFails => "it fails on top of the old version".into(),
        Cause::UpgradeDiffers => "an upgrade does not end as a fresh install does".into(),
        Cause::Violation { first, more: 0 } => first.clone(),
        Cause::Violation { first, more } => format!("{first} (and {more} more)"),
        Cause::NeedsSecondRun => format!("one {fault} makes it fail, though a second run succeeds"),
        Cause::RunsOnlyOnce => "it cannot be run twice, even with no fault, so a run that stops half-way cannot be finished".into(),
        Cause::Wedged => "a second run fails on what the first has left".into(),
        Cause::LeftOver => "a second run succeeds, and what the first made is left beside its own".into(),
        Cause::Unfinished => "a second run succeeds, and does not finish what the first began".into(),
        Cause::SilentExtra => format!("when a request of {sender} goes wrong, it exits 0 and leaves an object too many"),
        Cause::SilentlyUndone => format!("when a request of {sender} goes wrong, it exits 0 and leaves its work undone"),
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
    let command = command.map_or("the command".into(), |command| format!("`{command}`"));
    let harm = match (is_silent, object) {
        (false, Some(object)) => format!("fails at {object}"),
        (false, None) => "fails".into(),
        (true, Some(object)) => format!("gets {object} wrong, and the run still exits 0"),
        (true, None) => "leaves the wrong thing, and still exits 0".into(),
    };
    let those = if late.len() == 1 { "that is" } else { "one of those is" };
    format!("Nothing waits for {}. When {those} late, {command} {harm}.", listed(late))
}

/// The fix for a cause, where that is the same under every fault.
pub fn fix(cause: &Cause) -> Option<&str> {
    Some(match cause {
        Cause::RunsOnlyOnce => {
            "Make each step safe to repeat: `kubectl apply` for `create`, `--ignore-not-found` on a \
             delete, `--overwrite` on a label, and `helm upgrade --install` for `helm install`."
        }
        Cause::LeftOver => "Give each object a fixed name, or remove what an earlier run has left.",
        Cause::Unfinished => {
            "Do not skip steps because one object exists. Repeat each step, in a form that is safe to repeat."
        }
        Cause::Known(known) => &known.fix,
        Cause::ToolWeakness(weakness) => &weakness.message,
        _ => return None,
    })
}

/// The fix for a command that always fails.
pub fn fix_of_control(judgement: &Judgement) -> &'static str {
    if !judgement.uncreated.is_empty() {
        "Make the CRDs first, wait until they are Established, and do not hide the errors of their objects."
    } else if judgement.failure_point.as_ref().is_some_and(|point| point.is_at_unknown_kind) {
        "It uses a kind that the server does not have. Apply the CRD in an earlier command, and wait until it is Established. \
         If the CRD belongs to another project, install that with --setup."
    } else {
        "Fix the error above. The control's log has the command's whole output."
    }
}

fn doubt(doubt: &Doubt) -> String {
    match doubt {
        Doubt::TimeLimit => {
            "the time limit ended a run that may still have been getting on; raise --timeout".into()
        }
        Doubt::KeptWaiting { millis } => format!(
            "its own time limit ran out after the harness had kept it waiting for {:.1} s; \
             give it a longer limit, or try on a quieter machine",
            *millis as f64 / 1000.0
        ),
        Doubt::StillHeld(targets) => {
            format!(
                "its own time limit ran out while {} was still held back; give it a longer limit",
                listed(targets)
            )
        }
        Doubt::JobMayWait(jobs) => format!(
            "it fails unless {} waits for what is late, and a simulated Job cannot show whether it does",
            jobs.join(" or ")
        ),
        Doubt::ControlRecovered => "with no fault at all it failed once and passed once".into(),
        Doubt::ControlFailed(error) => {
            format!(
                "with no fault it passed once and then failed, so the fault may not be the cause:\n{error}"
            )
        }
        Doubt::NotRepeated => "under the fault it failed once and passed once".into(),
        Doubt::FailedDifferently => {
            "under the fault it ran twice, and ended in different ways".into()
        }
        Doubt::FailedWithoutFault => {
            "it failed though the fault never took effect, and it passes without".into()
        }
        Doubt::NoResult(message) => message.clone(),
        Doubt::AtPoint(request, message) => format!("at {request}, {message}"),
    }
}

fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::MissingInputs(lines) => lines.join("\n"),
        Obstacle::SetupFailed => "the command of --setup failed".into(),
        Obstacle::OldVersionFailed => "the command of --upgrade-from failed".into(),
        Obstacle::Phase(reason) => reason.clone(),
        Obstacle::Interrupted => "it was interrupted".into(),
        Obstacle::OverBudget => {
            "the time of --budget ran out before any point of this fault; give it more".into()
        }
    }
}

fn untouched(untouched: &Untouched) -> String {
    match untouched {
        Untouched::DoesNotApply(message) => format!("it {message}"),
        Untouched::NeverFired => "the fault was armed, and nothing set it off".into(),
        Untouched::EndsEarly => "its first run cannot be finished with no real container".into(),
        Untouched::Untestable(reason) => reason.clone(),
        Untouched::NoPointChosen => "none of its points was chosen".into(),
        Untouched::PointsNeverCame => "the requests that it was to spoil never came".into(),
    }
}

/// A remark in sentences.
pub fn remark(remark: &Remark) -> String {
    match remark {
        Remark::Refused(object, message) => {
            format!(
                "With no fault the server refused {object}, and the command went on, so that is taken to be meant. {message}"
            )
        }
        Remark::Warned(objects, message) => {
            format!("The server warns of {}: {message}", listed(objects))
        }
        Remark::Stuck(blocker) => format!(
            "{} never becomes ready, and the command does not wait for it: {}",
            blocker.label(),
            blocker.message
        ),
        Remark::Other(message) => message.clone(),
        Remark::WentOnWithout(subresource) => format!(
            "The command's use of `{subresource}` failed, and it went on. That step takes a real container, which `--cluster kind` has."
        ),
        Remark::SimulatedOperators(workloads) => format!(
            "The Pods of {} may make CRDs or webhooks, and a simulated Pod makes none. To test those, run the program with `--play KIND/NAME=COMMAND`.",
            workloads.iter().map(|workload| as_typed(workload)).collect::<Vec<_>>().join(", ")
        ),
        Remark::UnusualNode(workload, wants) => format!(
            "{} needs a node with {}, so one was added. It gets no Pod on a cluster that has none, as `--nodes 1` shows.",
            as_typed(workload),
            wants.join(", ")
        ),
        Remark::StartedWithout(workload, missing) => started_without(workload, missing),
        Remark::Crashed(workload, crash) => {
            format!(
                "With no fault, the command that plays {} was restarted after a crash {crash}",
                as_typed(workload)
            )
        }
        Remark::SimulatedJobs { names, do_wait } => {
            let taken = if *do_wait { " Each is taken to wait for all that is late." } else { "" };
            format!(
                "The command waits for simulated Jobs ({}), which do none of their work.{taken} `--cluster kind` runs the real ones.",
                names.join(", ")
            )
        }
        Remark::WebhookWithoutRules(name) => format!(
            "The webhook {name} fails closed and has no rules yet, so no delay of it can show. \
             Its Pod may fill them in, which `--cluster kind` can test."
        ),
        Remark::Unchecked(label, message) => format!(
            "With no fault, {label} {message}, so it is not compared. Run it by hand to see why."
        ),
    }
}

/// Says that a played container lacked what a kubelet would have waited for.
pub fn started_without(workload: &str, missing: &[String]) -> String {
    format!(
        "The command that plays {} started without {}, which a simulated Pod was to supply. Play that Pod too, or create that with --setup.",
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
