//! A real registry, and the gateway that stands in front of it.
//!
//! [`Storage`] keeps the bytes for all cases of a process. Each run has a [`Gateway`] of its own,
//! which answers for any host name, applies faults and writes the journal.

mod content;
mod gateway;
mod storage;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use gateway::Gateway;
pub use storage::Storage;

/// No lock here guards an invariant that a panic could break halfway.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
