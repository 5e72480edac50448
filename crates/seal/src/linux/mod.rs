//! The Linux sandbox.

mod channel;
mod helper;
mod listeners;
mod namespaces;
mod network;
mod probe;
mod relay;
mod resolver;
mod rules;
mod seal;
mod senders;
mod sys;
mod watch;

pub use probe::support;
pub use seal::Seal;
