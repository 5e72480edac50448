//! A real Job runs for seconds. So a Job with a TTL of 0, or a bare Pod, is kept running until its creator has observed it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use shakedown_model::journal::ApiRequest;
use shakedown_model::limits;
use shakedown_model::object::ObjectRef;

use crate::views::{Pod, Workload, view};

#[derive(Default)]
pub struct HeldJobs {
    /// By workload, when the hold began and how often the workload has been read.
    held: BTreeMap<String, (Instant, u32)>,
    /// The uids of the bare Pods that have been held.
    bare_pods: BTreeSet<String>,
}

impl HeldJobs {
    /// Call this before the server gets the request, since the Job's Pod may appear before the response does.
    pub fn on_request(&mut self, request: &ApiRequest, body: &[u8], now: Instant) {
        if request.resource == "jobs" && request.is_write() {
            let job: Workload = view(&serde_json::from_slice(body).unwrap_or_default());
            if job.spec.ttl_seconds_after_finished == Some(0) {
                self.held.insert(request.place(), (now, 0));
            }
        }
    }

    /// Handles a Pod that runs to completion. A stale copy of the Pod does not restart its hold.
    pub fn on_start(&mut self, pod: &Pod, now: Instant) {
        if pod.is_bare() && self.bare_pods.insert(pod.metadata.uid.clone()) {
            self.held.insert(pod.workload(), (now, 0));
        }
    }

    /// Returns whether this response has released a Job.
    pub fn on_response(&mut self, request: &ApiRequest) -> bool {
        if request.is_write() || !(request.succeeded() || request.is_open_watch()) {
            return false;
        }
        let before = self.held.len();
        self.held.retain(|workload, (_, reads)| {
            let is_read = ObjectRef::from_target(workload).resource == request.resource
                && (request.name.is_empty() || *workload == request.place());
            *reads += u32::from(is_read);
            // A watch comes after one or two reads, so only a third shows a poll.
            !is_read || !(request.is_open_watch() || *reads >= 3)
        });
        self.held.len() < before
    }

    /// Returns whether any Job was held.
    pub fn release_all(&mut self) -> bool {
        !std::mem::take(&mut self.held).is_empty()
    }

    pub fn holds(&self, pod: &Pod, now: Instant) -> bool {
        self.held
            .get(&pod.workload())
            .is_some_and(|(since, _)| now - *since < limits::UNWATCHED_JOB)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rstest::rstest;

    use super::*;
    use crate::tap::fake_call;
    use crate::views::parse;

    const JOBS: &str = "/apis/batch/v1/namespaces/a/jobs";

    #[rstest]
    #[case::unobserved(0, &[], 0, true)]
    #[case::not_collected_at_once(60, &[], 0, false)]
    #[case::timed_out(0, &[], 5, false)]
    #[case::read_twice(0, &["/migrate", ""], 0, true)]
    #[case::polled(0, &["/migrate", "", "/migrate"], 0, false)]
    #[case::watched(0, &["?watch=true"], 0, false)]
    #[case::another_job_polled(0, &["/other", "/other", "/other"], 0, true)]
    fn holds_a_job(
        #[case] ttl: u32,
        #[case] reads: &[&str],
        #[case] seconds: u64,
        #[case] expected: bool,
    ) {
        let mut jobs = HeldJobs::default();
        let start = Instant::now();
        let job = serde_json::json!({"metadata": {"name": "migrate"}, "spec": {"ttlSecondsAfterFinished": ttl}});
        let create = fake_call(&format!("POST {JOBS}"), &job.to_string());
        jobs.on_request(&create.request, &create.body, start);
        for read in reads {
            let request = fake_call(&format!("GET {JOBS}{read}"), "").request;
            jobs.on_response(&ApiRequest { status: 200, ..request });
        }
        let pod = parse(
            "metadata: {namespace: a, ownerReferences: [{kind: Job, name: migrate, controller: true}]}",
        );
        assert_eq!(jobs.holds(&pod, start + Duration::from_secs(seconds)), expected);
    }

    #[test]
    fn a_bare_pod_is_held_only_once() {
        let mut jobs = HeldJobs::default();
        let now = Instant::now();
        let pod = parse("metadata: {namespace: a, name: test, uid: u}");
        jobs.on_start(&pod, now);
        assert!(jobs.release_all());
        jobs.on_start(&pod, now);
        assert!(!jobs.holds(&pod, now));
    }
}
