//! The `registry-override` family: registries with a path, mirrors, and settings that override others.

/// Its scenarios and snapshots.
pub static FILES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR");
