//! The one rule for a simulated Job, under every delay.
//!
//! One whose name or command says that it waits is taken to wait for all that is late. Any other waits for nothing.

use std::collections::BTreeSet;

use shakedown_model::journal::ApiRequest;

use crate::waiting::is_meant_as_a_wait;

/// The Jobs that wait, and that the subject has yet to wait for.
#[derive(Default)]
pub struct WaitingJobs {
    places: BTreeSet<String>,
    /// The reads of them so far. A second one is a poll.
    read: BTreeSet<String>,
}

impl WaitingJobs {
    /// Takes in a request that has been answered. Returns whether the subject waits for one of them with it.
    pub fn is_awaited_by(&mut self, request: &ApiRequest) -> bool {
        if request.resource != "jobs" || !(request.succeeded() || request.is_open_watch()) {
            return false;
        }
        if request.is_write() {
            self.places.remove(&request.place());
            self.places.extend(request.detail.is_waiting_job.then(|| request.place()));
            return false;
        }
        let is_wait = request.is_open_watch()
            || is_meant_as_a_wait(request)
            || !self.read.insert(request.place());
        let is_about = |place: &String| request.name.is_empty() || *place == request.place();
        is_wait && self.places.extract_if(.., is_about).count() > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::made_up::request;

    const JOBS: &str = "/apis/batch/v1/namespaces/a/jobs";

    #[rstest::rstest]
    #[case("wait-for-webhook", "?watch=true", true)]
    #[case("wait-for-webhook", "/wait-for-webhook", false)]
    #[case("wait-for-webhook", "?watch=true&fieldSelector=metadata.name%3Dother", false)]
    #[case("migrate", "?watch=true", false)]
    fn a_look_at_a_job_is_a_wait_once(
        #[case] job: &str,
        #[case] look: &str,
        #[case] is_wait: bool,
    ) {
        let mut jobs = WaitingJobs::default();
        jobs.is_awaited_by(&request(&format!("POST {JOBS} {job}")));
        assert_eq!(jobs.is_awaited_by(&request(&format!("GET {JOBS}{look}"))), is_wait);
        assert_eq!(jobs.places.is_empty(), is_wait || job == "migrate");
    }
}
