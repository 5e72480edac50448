//! The real registry that keeps the bytes.

mod client;
mod crane;
mod distribution;
mod namespace;
mod store;

pub use namespace::{Namespace, Repository};
pub use store::Storage;
