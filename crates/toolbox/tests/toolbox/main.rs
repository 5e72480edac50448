//! The toolbox against a channel on loopback.

mod channel;
mod downloads;
mod index;
mod install;
mod lock;
mod packages;
mod real_tools;
mod releases;
mod upkeep;
