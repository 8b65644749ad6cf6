//! Keeping writers from a corpus that is being read.

use std::path::Path;

use recanon_os::{FolderError, Lock};

/// Locks the corpus that `path` is or lies in. If it has to wait for a writer, it first tells `on_wait` the root.
pub fn lock_for_reading(path: &Path, on_wait: impl FnOnce(&Path)) -> Result<Lock, FolderError> {
    let root = recanon_scan::root_of(path).unwrap_or_else(|| path.into());
    // The root of a bare `canonical` is the empty path.
    let root = if root.as_os_str().is_empty() { Path::new(".") } else { &root };
    Lock::for_reading(root, || on_wait(root))
}

/// Whether `file` is one of those that the corpus at `root` consists of, and not one that a person has added.
pub fn is_own_file(root: &Path, file: &Path) -> bool {
    let (Ok(root), Ok(file)) = (root.canonicalize(), file.canonicalize()) else { return false };
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_generated = recanon_ir::folder::is_generated(&name)
        || recanon_ir::folder::is_of_graphs(&name)
        || ["manifest.json", "repro_harness.py"].contains(&&*name);
    is_generated && file.starts_with(root)
}
