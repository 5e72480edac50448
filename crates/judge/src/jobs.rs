//! Whether a simulated Job waits for what is late, which no run can show.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use shakedown_model::journal::written::Written;
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::pattern::fits;
use shakedown_model::registry::ImageName;

use crate::Record;
use crate::tools::TOOLS;

/// What one run assumes of its simulated Jobs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobWaits {
    /// The Jobs that the user says wait. A name may have `*`.
    pub names: Vec<String>,
    /// Whether a Job waits if neither the user nor its image tells.
    pub by_default: bool,
}

impl JobWaits {
    /// Whether the Job that `write` has stored waits for all that is late.
    pub fn waits(&self, write: &ApiRequest) -> bool {
        self.known(write).unwrap_or(self.by_default)
    }

    fn known(&self, write: &ApiRequest) -> Option<bool> {
        if self.names.iter().any(|name| fits(name, write.object_name())) {
            return Some(true);
        }
        let job = Written { request: write, object: write.detail.stored.as_deref()? };
        // A mirror changes all but the last part of an image's path.
        let waits = |(_, image)| {
            let name = ImageName::parse(image)?;
            TOOLS.job_images.get(name.path.rsplit('/').next()?).copied()
        };
        let images: Vec<_> = job.images().map(waits).collect();
        if images.contains(&Some(true)) {
            Some(true)
        } else {
            (!images.is_empty() && !images.contains(&None)).then_some(false)
        }
    }
}

/// The simulated Jobs that the subject has created and then read, each with whether a delay was on meanwhile.
pub(crate) fn awaited(run: &Record) -> Vec<(&ApiRequest, bool)> {
    let Some(pods) = &run.pods else { return Vec::new() };
    let journal = run.own_journal();
    let mut existing = Vec::<&ApiRequest>::new();
    let mut awaited = IndexMap::new();
    for (index, entry) in journal.iter().enumerate() {
        let Some(request) = entry.api() else { continue };
        if request.qualified_resource() != "jobs.batch" {
            continue;
        }
        let is_about = |job: &&ApiRequest| {
            ["", &job.namespace].contains(&&*request.namespace)
                && ["", job.object_name()].contains(&&*request.name)
        };
        if request.created() && !pods.played.contains_key(&request.place()) {
            existing.push(request);
        } else if request.verb == "delete" && request.changed_an_object() {
            existing.retain(|job| !is_about(job));
        } else if !request.is_write() {
            // A hold may begin while the Job runs, so it counts until the subject goes on to create something.
            let later = journal[index..].iter();
            let end = later.take_while(|entry| !entry.api().is_some_and(ApiRequest::created));
            let is_late = !Entry::still_held(&journal[..index + end.count()]).is_empty();
            for job in existing.iter().copied().filter(is_about) {
                awaited.entry(job.place()).or_insert((job, false)).1 |= is_late;
            }
        }
    }
    awaited.into_values().collect()
}

/// The Jobs that might have waited out a delay of `run`.
pub(crate) fn in_doubt(run: &Record) -> Vec<&ApiRequest> {
    let jobs = awaited(run).into_iter();
    jobs.filter(|(job, is_late)| *is_late && run.job_waits.known(job).is_none())
        .map(|(job, _)| job)
        .collect()
}
