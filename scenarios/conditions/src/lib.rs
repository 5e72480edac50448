//! The `conditions` family: clusters that do not accept everything.

/// Its scenarios and snapshots.
pub static FILES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR");
