//! Makes the runs that the judge asks for. Every caller gets its verdicts from here.

mod conduct;
mod controls;
mod judged;
mod logs;
mod observation;
mod reread;
mod schedule;
mod watchdog;
mod workload;

pub(crate) use conduct::{Experiment, Run};
pub(crate) use controls::{Controls, Slot};
pub(crate) use judged::Judged;
pub use judged::result_without_run;
pub(crate) use schedule::{Update, Variant};
pub(crate) use workload::{Heading, Performed, RunSpec, Workload};
