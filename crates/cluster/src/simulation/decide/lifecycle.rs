//! A Pod's life on its node: it starts, and then becomes Ready or ends.

pub use shakedown_model::kubelet::completes;

use super::Decision;
use super::Reconciled::{Expected, Steady, Waiting};
use super::startup::Refusal;
use crate::views::Pod;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State<'a> {
    Waiting(&'a Refusal),
    Unready,
    Ready,
    /// The process has ended with this exit status.
    Ended(i32),
}

/// The state of a played container's process.
#[derive(Clone, Copy, PartialEq)]
pub enum Played {
    Starting,
    Unready,
    Ready,
    Ended(i32),
}

/// The next step for a Pod that the kubelet refuses to start.
pub fn refused<'a>(pod: &Pod, refusal: &'a Refusal) -> Decision<State<'a>> {
    let first = pod.status.container_statuses.first();
    if first.and_then(|status| status.state.waiting.message.as_deref()) == Some(&refusal.message) {
        return Decision::Skip(Waiting);
    }
    Decision::Write(State::Waiting(refusal))
}

/// The next step for a Pod that may run. `is_held` keeps a Pod that [`completes`] from ending, and any other from being Ready.
pub fn next_state(pod: &Pod, played: Option<Played>, is_held: bool) -> Decision<State<'static>> {
    let completes = completes(pod);
    let (state, if_unchanged) = match played {
        Some(Played::Ended(code)) if completes && pod.is_running() => {
            return Decision::Write(State::Ended(code));
        }
        None if completes && pod.is_running() && !is_held => {
            return Decision::Write(State::Ended(0));
        }
        Some(Played::Starting) if completes || !pod.is_ready() => (State::Unready, Expected),
        Some(Played::Unready | Played::Ended(1..)) => (State::Unready, Waiting),
        None if completes && pod.is_bare() => (State::Ready, Waiting),
        _ if completes || is_held => (State::Unready, Waiting),
        _ => (State::Ready, Steady),
    };
    let is_unchanged = pod.is_running() && pod.is_ready() == (state == State::Ready);
    if is_unchanged { Decision::Skip(if_unchanged) } else { Decision::Write(state) }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Decision::{Skip, Write};
    use super::*;
    use crate::views::parse;

    const SERVER: &str = "spec: {restartPolicy: Always}";
    const BARE: &str = "spec: {restartPolicy: Never}";
    const JOB: &str = "metadata: {ownerReferences: [{kind: Job, controller: true}]}";

    const PENDING: &str = "{phase: Pending}";
    const UNREADY: &str = "{phase: Running}";
    const READY: &str = "{phase: Running, conditions: [{type: Ready, status: 'True'}]}";

    #[rstest]
    #[case(SERVER, PENDING, None, false, Write(State::Ready))]
    #[case(SERVER, READY, None, false, Skip(Steady))]
    #[case(SERVER, READY, None, true, Write(State::Unready))]
    #[case(SERVER, UNREADY, None, true, Skip(Waiting))]
    #[case(JOB, PENDING, None, false, Write(State::Unready))]
    #[case(JOB, UNREADY, None, true, Skip(Waiting))]
    #[case(JOB, UNREADY, None, false, Write(State::Ended(0)))]
    #[case(BARE, PENDING, None, false, Write(State::Ready))]
    #[case(BARE, READY, None, true, Skip(Waiting))]
    #[case(BARE, READY, None, false, Write(State::Ended(0)))]
    #[case(SERVER, UNREADY, Some(Played::Starting), false, Skip(Expected))]
    #[case(SERVER, READY, Some(Played::Starting), false, Skip(Steady))]
    #[case(SERVER, READY, Some(Played::Unready), false, Write(State::Unready))]
    #[case(SERVER, UNREADY, Some(Played::Ready), true, Skip(Waiting))]
    #[case(SERVER, UNREADY, Some(Played::Ended(1)), false, Skip(Waiting))]
    #[case(SERVER, UNREADY, Some(Played::Ended(0)), false, Write(State::Ready))]
    #[case(JOB, PENDING, Some(Played::Ended(3)), false, Write(State::Unready))]
    #[case(JOB, UNREADY, Some(Played::Ended(3)), true, Write(State::Ended(3)))]
    #[case(BARE, UNREADY, Some(Played::Ready), false, Skip(Waiting))]
    fn picks_the_next_state(
        #[case] pod: &str,
        #[case] status: &str,
        #[case] played: Option<Played>,
        #[case] is_held: bool,
        #[case] expected: Decision<State<'static>>,
    ) {
        let pod = parse(&format!("{pod}\nstatus: {status}"));
        assert_eq!(next_state(&pod, played, is_held), expected);
    }

    #[rstest]
    #[case("old", false)]
    #[case("new", true)]
    fn writes_each_refusal_once(#[case] message: &str, #[case] is_written: bool) {
        let pod = parse("status: {containerStatuses: [{state: {waiting: {message: old}}}]}");
        let refusal = Refusal { reason: "Reason", message: message.into() };
        let expected = if is_written { Write(State::Waiting(&refusal)) } else { Skip(Waiting) };
        assert_eq!(refused(&pod, &refusal), expected);
    }

    #[rstest]
    #[case("{}", "Always", "migrate", false)]
    #[case("{}", "Never", "migrate", true)]
    #[case("{}", "Never", "/bin/sleep 3600", false)]
    #[case("{helm.sh/hook: test}", "Never", "/bin/sleep 3600", true)]
    fn a_bare_pod_completes(
        #[case] annotations: &str,
        #[case] policy: &str,
        #[case] command: &str,
        #[case] expected: bool,
    ) {
        let spec = format!("{{restartPolicy: {policy}, containers: [{{args: [{command}]}}]}}");
        let pod = parse(&format!("metadata: {{annotations: {annotations}}}\nspec: {spec}"));
        assert_eq!(completes(&pod), expected);
    }
}
