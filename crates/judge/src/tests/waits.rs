//! When the watchdog ends a wait, and how.

use std::sync::Arc;

use rstest::rstest;
use shakedown_model::journal::Sender;
use shakedown_model::standstill::{Blocker, Standstill};

use super::runs::run;
use crate::waits::Action::*;
use crate::waits::{Action, Faults, Runtime, Waiting, Watchdog};
use crate::{Pods, Record, Wait};

const NO_FAULT: Faults = Faults { any: false, delay: false, policy: false };
const DELAY: Faults = Faults { any: true, delay: true, policy: false };
const POLICY: Faults = Faults { any: true, delay: false, policy: true };
const ROLLOUT: &str = "a watch deployments.apps/web 200";
const GATE: &str = "a watch configmaps/gate 200";

/// A run whose last request begins a wait.
struct Scene {
    run: Record,
    faults: Faults,
    runtime: Runtime,
    cluster: Standstill,
    pods: Pods,
    is_sleeping: bool,
}

fn scene(lines: &str, faults: Faults) -> Scene {
    let mut run = run(lines);
    run.last_request().detail.sender = Some(Arc::new(Sender::default()));
    let (cluster, pods, is_sleeping) = Default::default();
    Scene { run, faults, runtime: Runtime::Simulated, cluster, pods, is_sleeping }
}

impl Scene {
    fn blocked(mut self) -> Self {
        self.cluster.blockers.push(Blocker {
            resource: "deployments.apps".into(),
            namespace: String::new(),
            name: "web".into(),
            message: "exceeded quota".into(),
        });
        self
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// What is done within five minutes, up to the first stop, each with its second.
    fn actions(&self) -> Vec<(u64, Action)> {
        let control = run("a create configmaps/gate 201");
        let request = self.run.requests().next_back().unwrap();
        let mut watchdog = Watchdog::default();
        let mut actions = Vec::new();
        for now in (1..300).map(|second| second * 1000) {
            let wait = Wait { request: request.clone(), span: 0..now };
            let mut waiting = Waiting {
                now,
                wait: &wait,
                journal: &self.run.journal,
                control: self.faults.any.then_some(&control),
                faults: self.faults,
                runtime: self.runtime,
                is_sleeping: self.is_sleeping,
                pods: None,
            };
            loop {
                match watchdog.decide(waiting) {
                    ReadCluster => watchdog.on_cluster(self.cluster.clone(), now),
                    ReadPods => waiting.pods = Some(&self.pods),
                    Continue => break,
                    EndDelays => {
                        actions.push((now / 1000, EndDelays));
                        watchdog.on_interference(now);
                        break;
                    }
                    stop => return [actions, vec![(now / 1000, stop)]].concat(),
                }
            }
        }
        actions
    }
}

fn with_operator(scene: &mut Scene) {
    scene.pods.images.insert("operator:1".into());
    scene.pods.has_operator = true;
}

#[rstest]
#[case::a_control_with_no_blocker(scene(GATE, NO_FAULT), &[])]
#[case::a_slow_rollout(scene(ROLLOUT, NO_FAULT).with(with_operator), &[])]
#[case::a_blocker_that_it_does_not_look_at(scene(GATE, NO_FAULT).blocked(), &[])]
#[case::a_blocker(scene(ROLLOUT, NO_FAULT).blocked(), &[(5, StopProcess)])]
#[case::a_blocker_under_a_policy(scene(ROLLOUT, POLICY).blocked(), &[(2, StopProcess)])]
#[case::a_blocker_beside_progress(scene(ROLLOUT, NO_FAULT).blocked().with(|scene| scene.cluster.is_moving = true), &[])]
#[case::a_blocker_on_a_real_node(scene(ROLLOUT, NO_FAULT).blocked().with(|scene| scene.runtime = Runtime::Kubelet), &[(61, StopProcess)])]
#[case::a_blocker_and_a_loop(scene(ROLLOUT, NO_FAULT).blocked().with(|scene| scene.run.last_request().detail.sender = None), &[(31, StopCommand)])]
#[case::a_watch_beside_a_sleep(scene(ROLLOUT, NO_FAULT).blocked().with(|scene| scene.is_sleeping = true), &[])]
#[case::what_only_an_operator_creates(scene(GATE, NO_FAULT).with(with_operator), &[(10, StopCommand)])]
#[case::a_crash_loop(scene(ROLLOUT, NO_FAULT).with(|scene| scene.runtime = Runtime::Played { crashes: 3 }), &[(10, StopCommand)])]
#[case::longer_than_the_control(scene(GATE, POLICY), &[(10, StopProcess)])]
#[case::longer_than_the_control_on_a_real_node(scene(GATE, POLICY).with(|scene| scene.runtime = Runtime::Kubelet), &[])]
#[case::delays_end_first(scene("hold widgets; a watch configmaps/gate 200", DELAY), &[(10, EndDelays), (20, StopProcess)])]
#[case::a_blocker_that_a_delay_may_cause(scene("hold web; a watch deployments.apps/web 200", DELAY).blocked(), &[(10, EndDelays), (15, StopProcess)])]
fn a_wait_is_ended_only_on_evidence(#[case] scene: Scene, #[case] expected: &[(u64, Action)]) {
    assert_eq!(scene.actions(), expected);
}
