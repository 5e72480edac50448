//! The real binary, in throw-away folders.

mod bisect;
mod check;
mod conform;
mod docker;
mod engines;
mod examples;
mod gateway;
mod harm;
mod kernels;
mod machines;
mod manual;
mod mess;
mod online;
mod released;
mod report;
mod review;
mod run;
mod sandbox;
mod save;
mod seal;
mod stress;
mod structure;
mod subjects;
mod sweep;
mod upkeep;
