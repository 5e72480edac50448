//! Spoils each request of the control in turn, and sees whether the command recovers.

mod course;
mod tally;
