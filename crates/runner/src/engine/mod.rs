//! Carries out the runs that the judge asks for. Every caller gets its verdicts from here.

mod capacity;
mod conduct;
mod continuation;
mod controls;
mod logs;
mod observation;
mod outcome;
mod schedule;
pub(crate) mod script;
pub(crate) mod search;
mod watchdog;
mod workload;

pub use capacity::Schedule;
pub(crate) use conduct::Experiment;
pub(crate) use controls::{Controls, Slot};
pub use outcome::result_without_run;
pub(crate) use outcome::seconds;
pub(crate) use schedule::{Update, Variant};
pub(crate) use workload::{Performed, RunSpec, Workload};
