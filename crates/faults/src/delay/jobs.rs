//! How every delay treats a simulated Job.

use std::collections::BTreeSet;

use shakedown_judge::JobWaits;
use shakedown_model::journal::ApiRequest;

/// The Jobs that are taken to wait for every held target, and that the subject has yet to wait for.
#[derive(Default)]
pub struct WaitingJobs {
    assumed: JobWaits,
    places: BTreeSet<String>,
    /// The Jobs that have been read so far. A second read is a poll.
    read: BTreeSet<String>,
}

impl WaitingJobs {
    pub fn new(assumed: JobWaits) -> Self {
        Self { assumed, ..Self::default() }
    }

    /// Records a request of the log, which has the Job as it was stored.
    pub fn follow(&mut self, request: &ApiRequest) {
        if request.resource != "jobs" || !request.changed_an_object() {
            return;
        }
        if request.verb == "delete" {
            self.places.remove(&request.place());
        } else if request.created() && self.assumed.waits(request) {
            self.places.insert(request.place());
        }
    }

    /// Whether a completed request is a wait for one of these Jobs.
    pub fn is_awaited_by(&mut self, request: &ApiRequest) -> bool {
        let is_read = request.succeeded() && !request.is_write() || request.is_open_watch();
        if request.resource != "jobs" || !is_read {
            return false;
        }
        let is_wait = request.is_open_watch()
            || request.is_explicit_wait()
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
    #[case("gate", "?watch=true", true)]
    #[case("gate", "/gate", false)]
    #[case("gate", "?watch=true&fieldSelector=metadata.name%3Dother", false)]
    #[case("wait-until-ready", "?watch=true", false)]
    fn a_watch_of_a_waiting_job_counts_as_a_wait_once(
        #[case] job: &str,
        #[case] look: &str,
        #[case] is_wait: bool,
    ) {
        let mut jobs = WaitingJobs::new(JobWaits { names: vec!["gate".into()], by_default: false });
        jobs.follow(&request(&format!("POST {JOBS} {job}")));
        assert_eq!(jobs.is_awaited_by(&request(&format!("GET {JOBS}{look}"))), is_wait);
        assert_eq!(jobs.places.is_empty(), is_wait || job == "wait-until-ready");
    }
}
