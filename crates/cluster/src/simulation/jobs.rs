//! A real Job runs for seconds. One that is collected as it ends, or a bare Pod, must not end before its maker has looked.

use std::time::{Duration, Instant};

use serde_json::Value;
use shakedown_model::journal::ApiRequest;

use super::object::workload_of;
use super::state::Simulation;
use crate::tap::Call;

/// Its maker may never look.
const LONGEST_RUN: Duration = Duration::from_secs(5);

impl Simulation {
    /// Call this before the server has the request, since the Job's Pod may come before the answer does.
    pub(crate) fn note_job(&self, call: &Call) {
        let request = &call.request;
        let is_collected_at_once = || {
            let job: Value = serde_json::from_slice(&call.body).unwrap_or_default();
            job["spec"]["ttlSecondsAfterFinished"] == 0
        };
        if request.resource == "jobs" && request.is_write() && is_collected_at_once() {
            self.memory.lock().unseen_jobs.insert(request.place(), (Instant::now(), 0));
        }
    }

    /// Returns whether a Job is now free to end.
    pub(crate) fn note_look_at_jobs(&self, request: &ApiRequest) -> bool {
        if !matches!(&*request.resource, "jobs" | "pods")
            || request.is_write()
            || !(request.succeeded() || request.is_open_watch())
        {
            return false;
        }
        let unseen = &mut self.memory.lock().unseen_jobs;
        let before = unseen.len();
        unseen.retain(|place, (_, reads)| {
            let is_of_its_kind = place.split('/').next() == Some(&request.resource);
            let is_about_it =
                is_of_its_kind && (request.name.is_empty() || *place == request.place());
            *reads += u32::from(is_about_it);
            // A watch comes after one or two reads, so only a third shows a poll.
            !is_about_it || !(request.is_open_watch() || *reads >= 3)
        });
        unseen.len() < before
    }

    /// Lets every Job end. Returns whether one was kept.
    pub(crate) fn stop_keeping_jobs(&self) -> bool {
        !std::mem::take(&mut self.memory.lock().unseen_jobs).is_empty()
    }

    pub(super) fn is_job_unseen(&self, pod: &Value) -> bool {
        let unseen = &self.memory.lock().unseen_jobs;
        unseen.get(&workload_of(pod)).is_some_and(|(since, _)| since.elapsed() < LONGEST_RUN)
    }
}
