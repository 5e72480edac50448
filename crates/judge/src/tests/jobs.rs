//! Verdicts that may depend on whether a simulated Job waits.

use rstest::rstest;
use serde_json::json;
use shakedown_model::journal::Event;

use super::runs::run;
use super::*;
use crate::{Cause, Conclusion, Doubt, Played, Pods, findings};

const CRD: &str = "a create customresourcedefinitions/widgets.x.io 201;";
const HOLD: &str = "hold widgets.x.io;";
const JOB: &str = "b create jobs.batch/gate 201; c watch jobs.batch/gate 200;";
const WAITING: RunRequest = RunRequest::Faulted { only: None, jobs_wait: true };

fn simulated(lines: &str) -> Record {
    Record { pods: Some(Pods::default()), ..run(lines) }
}

fn passes(middle: &str) -> Record {
    simulated(&format!("{CRD} {middle} d create widgets.x.io/w 201"))
}

fn fails(start: &str) -> Record {
    simulated(&format!("{start} d create widgets.x.io/w 404")).exits(1)
}

fn fails_after_the_job() -> Record {
    fails(&format!("{CRD} {HOLD} {JOB}"))
}

fn with_images(images: &[&str]) -> Record {
    let containers: Vec<_> =
        images.iter().map(|image| json!({"name": "c", "image": image})).collect();
    fails_after_the_job().with(|run| {
        let Event::Api(request) = &mut run.journal[2].event else { panic!("not the Job") };
        let job = json!({"spec": {"template": {"spec": {"containers": containers}}}});
        request.detail.stored = Some(job.into());
    })
}

fn race() -> Conclusion {
    Conclusion::Exposed(Cause::Race { late: texts(&["widgets.x.io"]), is_minimal: true })
}

fn waited() -> Record {
    passes(&format!("{HOLD} {JOB} release widgets.x.io;"))
}

#[rstest]
#[case::passes_though_the_job_waits_for_nothing(vec![(FAULTED, waited())], Conclusion::Survives)]
#[case::passes_only_if_it_waits(
    vec![(FAULTED, fails_after_the_job()), (WAITING, waited())],
    Conclusion::Inconclusive(Doubt::JobMayWait(texts(&["jobs.batch/gate"])))
)]
#[case::fails_even_if_it_waits(
    vec![(FAULTED, fails_after_the_job()), (WAITING, fails_after_the_job()), (WAITING, fails_after_the_job()), (CONTROL, passes(JOB))],
    race()
)]
fn a_job_is_tried_both_ways(#[case] mut runs: Expected, #[case] conclusion: Conclusion) {
    runs.insert(0, (CONTROL, passes(JOB)));
    let judgement = judge(Policy::Confirm, delay(), runs);
    assert_eq!(judgement.conclusion, conclusion);
    let report = findings::report("app", &[&judgement], &Default::default());
    let ids: Vec<_> = report.incomplete.iter().map(|draft| draft.finding.id.as_str()).collect();
    let is_in_doubt = matches!(conclusion, Conclusion::Inconclusive(_));
    assert_eq!(
        ids,
        Vec::from_iter(is_in_doubt.then_some("app/incomplete-verdict/jobs.batch/gate"))
    );
}

#[rstest]
#[case::unknown_image(with_images(&["tools:1"]), true)]
#[case::an_unknown_image_beside_one_that_never_waits(with_images(&["tools", "kube-webhook-certgen"]), true)]
#[case::an_image_that_never_waits(with_images(&["mirror.example.com/a/kube-webhook-certgen:v1"]), false)]
#[case::an_image_that_waits(with_images(&["tools", "quay.io/jetstack/cert-manager-startupapicheck:v1"]), false)]
#[case::named_by_the_user(fails_after_the_job().with(|run| run.job_waits.names = texts(&["g*"])), false)]
#[case::played(fails_after_the_job().with(|run| { run.pods.as_mut().unwrap().played.insert("jobs//gate".into(), Played::default()); }), false)]
#[case::real(fails_after_the_job().with(|run| run.pods = None), false)]
#[case::done_before_the_delay(fails(&format!("{JOB} {CRD} {HOLD}")), false)]
#[case::the_delay_begins_while_it_runs(fails(&format!("{CRD} {JOB} {HOLD}")), true)]
#[case::never_awaited(fails(&format!("{CRD} {HOLD} b create jobs.batch/gate 201;")), false)]
fn whether_a_job_is_in_doubt(#[case] run: Record, #[case] expected: bool) {
    assert_eq!(!crate::jobs::in_doubt(&run).is_empty(), expected);
}
