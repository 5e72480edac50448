//! Pure functions from the records of runs to verdicts and findings.
//!
//! [`decide`] asks for one more run or gives a [`Judgement`], and [`findings`] groups judgements by
//! cause. Nothing here is async or reaches a cluster, so an [`Archive`] can replay both.

mod archive;
mod baseline;
mod conclusion;
mod container;
mod decide;
mod defect;
mod diagnosis;
mod failure_point;
pub mod findings;
mod helm_upgrade;
mod incomplete;
pub mod inventory;
mod jobs;
mod judgement;
mod level;
pub mod messages;
mod narrow;
mod objects;
mod phase;
mod question;
mod random_names;
mod record;
mod recovery;
mod remarks;
pub mod rules;
mod spelling;
mod template_error;
#[cfg(test)]
mod tests;
mod time_limits;
pub mod tools;
mod trial;
pub mod waits;

pub use archive::Archive;
pub use conclusion::{Cause, Conclusion, Doubt, Obstacle, Symptom, Untouched};
pub use container::ContainerNeed;
pub use decide::{decide, symptom};
pub use diagnosis::Diagnosis;
pub use failure_point::FailurePoint;
pub use jobs::JobWaits;
pub use judgement::Judgement;
pub use level::{Level, Levels};
pub use phase::{PhaseRecord, Requirement};
pub use question::{Attempt, Criteria, Expect, Next, Policy, RunRequest, Runs, SweptPoint};
pub use record::{
    Blocked, Ending, Heading, MissingInputs, Played, Pods, Preparation, Record, Wait,
};
pub use recovery::sum_up;
pub use remarks::{Remark, remarks};
pub use rules::{Examination, Violation};
use shakedown_model::views;
pub use spelling::Spelling;
pub use template_error::TemplateError;
