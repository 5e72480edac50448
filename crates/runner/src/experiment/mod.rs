//! Control, then faulted, then judge: the one experiment that every caller runs.

mod clean_runs;
mod conduct;
mod confirm;
mod controls;
mod logs;
mod run;
mod stall;
mod workload;

pub(crate) use clean_runs::CleanRuns;
pub(crate) use conduct::Experiment;
pub(crate) use controls::Controls;
pub(crate) use run::{Run, Trial};
pub(crate) use stall::Awaited;
pub(crate) use workload::{Circumstances, Heading, Performance, Workload};
