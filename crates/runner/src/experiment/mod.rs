//! Carries out the runs that the judge asks for. Every caller gets its verdicts from here.

mod conduct;
mod controls;
mod logs;
mod observation;
mod outcome;
mod schedule;
mod watchdog;
mod workload;

pub(crate) use conduct::Experiment;
pub(crate) use controls::{Controls, Slot};
pub use outcome::result_without_run;
pub(crate) use schedule::{Update, Variant};
pub(crate) use workload::{Performed, RunSpec, Workload};
