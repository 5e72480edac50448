//! The judge. From what the runs of a subject have shown, [`decide`] asks for one more run or gives the verdict.
//!
//! Nothing here is async, reaches a cluster, knows a fault by its name, or puts a verdict into words.

mod baseline;
mod breach;
mod conclusion;
mod container;
mod decide;
mod diagnosis;
pub mod inventory;
mod narrow;
mod observation;
mod question;
mod recovery;
mod remarks;
mod stumble;
#[cfg(test)]
mod tests;
mod time_limits;
pub mod tools;
mod trial;
pub mod waits;

pub use breach::{Breach, Examination};
pub use conclusion::{Cause, Conclusion, Doubt, Judgement, Obstacle, Symptom, Untouched};
pub use container::Need;
pub use decide::{decide, symptom};
pub use diagnosis::Diagnosis;
pub use observation::{
    Blocked, Ending, MissingInputs, Observation, Played, Pods, Preparation, Wait,
};
pub use question::{Attempt, Expect, Next, Policy, RunRequest, Seen, Variant};
pub use recovery::sum_up;
pub use remarks::{Remark, remarks};
pub use stumble::Stumble;
