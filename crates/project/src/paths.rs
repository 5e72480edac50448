//! Operations on paths that do not read the file system.

use std::path::{Component, Path, PathBuf};

/// Removes each `.` and `..` from an absolute path, as Go's `filepath.Clean` does.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}
