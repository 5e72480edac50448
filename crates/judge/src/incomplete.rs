//! What keeps a check from a full result, though it is no failure of the command.

use shakedown_model::finding::{INCOMPLETE, INCOMPLETE_VERDICT};
use shakedown_model::play::as_typed;
use shakedown_model::shell;

use crate::{Conclusion, ContainerNeed, Doubt, Ending, Judgement, Record, Violation, jobs};

/// Why `judgement` is incomplete, in the form from which a finding's id and text are made.
pub(crate) fn of(judgement: &Judgement) -> Option<Violation> {
    match &judgement.conclusion {
        Conclusion::Inconclusive(Doubt::JobMayWait(_)) => rests_on_a_job(judgement),
        Conclusion::Untouched(_) if !judgement.criteria.has_faults => {
            let control = judgement.control()?;
            match &judgement.need {
                Some(need) => ends_early(control, need),
                None => sends_no_request(control),
            }
        }
        _ => None,
    }
}

fn ends_early(control: &Record, need: &ContainerNeed) -> Option<Violation> {
    let pods = control.pods.as_ref()?;
    let (detail, step) = match need {
        ContainerNeed::Change(object) => (object.as_str(), format!("waits for {object}")),
        ContainerNeed::Access(subresource, resource) => {
            (subresource.as_str(), format!("uses `{subresource}` on {resource}"))
        }
        ContainerNeed::Kind => ("crd", "uses a kind whose CRD its operator may create".into()),
        ContainerNeed::Object(object) => {
            (object.as_str(), format!("reads {object}, which one of its Pods may create"))
        }
    };
    let mut message =
        format!("The test stops where the command {step}, because that needs a real container.");
    if control.ending == Ending::ByItself {
        message += &format!("\n{}", control.summary.error_text());
    }
    let images = pods.images.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    let mut fix = format!(
        "To test the rest, use `--cluster kind`, with --online or an --image for: {images}."
    );
    // A played container has logs, and nothing else that a client could reach.
    if !matches!(need, ContainerNeed::Access(subresource, _) if subresource != "log") {
        let workloads = pods.creators_of_awaited.union(&pods.operators);
        let mut workloads: Vec<_> = workloads.map(|workload| as_typed(workload)).collect();
        if workloads.is_empty() {
            workloads.push("KIND/NAME".into());
        }
        let flags = workloads.join("=COMMAND` or `--play ");
        fix += &format!(" Or run the container's program with `--play {flags}=COMMAND`.");
    }
    let request = control.wait.as_ref().map(|wait| &wait.request);
    Some(Violation {
        container: detail.into(),
        request: request.or(control.own_requests().next_back()).cloned(),
        ..Violation::new(INCOMPLETE, message, &fix)
    })
}

fn sends_no_request(control: &Record) -> Option<Violation> {
    let mut entries = control.own_journal().iter();
    // A command that creates its own cluster in a lab does not reach that through the API proxy.
    if control.cluster.is_empty()
        || entries.any(|entry| entry.api().is_some() || entry.registry().is_some())
    {
        return None;
    }
    let message = "The command sent no request to the test cluster, so nothing was tested.".into();
    let fix = "Pass the arguments and variables that make the command install something, and make sure that it uses $KUBECONFIG.";
    Some(Violation { container: "no-request".into(), ..Violation::new(INCOMPLETE, message, fix) })
}

fn rests_on_a_job(judgement: &Judgement) -> Option<Violation> {
    let jobs = jobs::in_doubt(judgement.faulted()?);
    let message = format!(
        "{}\n{}",
        crate::messages::sentence(&judgement.reason().unwrap_or_default()),
        judgement.evidence()
    );
    let flags = jobs
        .iter()
        .map(|job| format!("`--job-waits {}`", shell::join([job.stable_object().name.as_str()])));
    let fix = format!(
        "If the Job does wait, declare that with {}. Otherwise this is a race, so add a wait before the step that fails.",
        flags.collect::<Vec<_>>().join(" or ")
    );
    Some(Violation::new(INCOMPLETE_VERDICT, message, &fix).at(jobs.last()?))
}
