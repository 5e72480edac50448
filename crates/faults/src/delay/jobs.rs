//! How every delay treats a simulated Job.
//!
//! A Job whose name or command says that it waits is assumed to wait for every held target. Any
//! other Job waits for nothing.

use std::collections::BTreeSet;

use shakedown_model::journal::ApiRequest;

use crate::waiting::is_explicit_wait;

/// The Jobs that wait, and that the subject has yet to wait for.
#[derive(Default)]
pub struct WaitingJobs {
    places: BTreeSet<String>,
    /// The Jobs that have been read so far. A second read is a poll.
    read: BTreeSet<String>,
}

impl WaitingJobs {
    /// Records a completed request. Returns whether it is a wait for one of these Jobs.
    pub fn is_awaited_by(&mut self, request: &ApiRequest) -> bool {
        if request.resource != "jobs" || !(request.succeeded() || request.is_open_watch()) {
            return false;
        }
        if request.is_write() {
            self.places.remove(&request.place());
            if request.detail.is_waiting_job {
                self.places.insert(request.place());
            }
            return false;
        }
        let is_wait = request.is_open_watch()
            || is_explicit_wait(request)
            || !self.read.insert(request.place());
        let is_about = |place: &String| request.name.is_empty() || *place == request.place();
        is_wait && self.places.extract_if(.., is_about).count() > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::testing::request;

    const JOBS: &str = "/apis/batch/v1/namespaces/a/jobs";

    #[rstest::rstest]
    #[case("wait-for-webhook", "?watch=true", true)]
    #[case("wait-for-webhook", "/wait-for-webhook", false)]
    #[case("wait-for-webhook", "?watch=true&fieldSelector=metadata.name%3Dother", false)]
    #[case("migrate", "?watch=true", false)]
    fn a_watch_of_a_waiting_job_counts_as_a_wait_once(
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
