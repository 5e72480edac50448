//! Spoils each request of the control in turn, and sees whether the command recovers.

mod findings;
mod points;
mod reading;
mod sweeper;

pub(super) use sweeper::conduct;
