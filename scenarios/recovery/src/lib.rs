//! The `recovery` family: one bad request, and whether a second run mends it.

/// Its scenarios and snapshots.
pub static FILES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR");
