//! A real registry, and the gateway that stands in front of it.
//!
//! [`Storage`] keeps the bytes for all cases of a process. Each run has a [`Gateway`] of its own,
//! which serves any host name, injects faults and writes the request log.

mod content;
mod gateway;
mod online;
mod storage;

pub use gateway::Gateway;
pub use online::Recordings;
pub use storage::Storage;
