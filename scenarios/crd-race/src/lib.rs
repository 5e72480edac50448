//! The `crd-race` family: objects sent before their CRDs are served.

/// Its scenarios and snapshots.
pub static FILES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR");
