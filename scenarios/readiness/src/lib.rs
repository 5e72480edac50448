//! The `readiness` family: parts of a cluster that are not ready yet.

/// Its scenarios and snapshots.
pub static FILES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR");
