//! Where the user wants caches kept, and how they stay small.

use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::PARTIAL_PREFIX;

/// The folder of recanon's caches, unless they are turned off.
pub fn cache_root() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if variable("RECANON_NO_CACHE").is_some_and(|value| value != Path::new("0")) {
        return None;
    }
    let shared = || {
        let xdg = variable("XDG_CACHE_HOME").filter(|path| path.is_absolute());
        xdg.or_else(|| Some(env::home_dir().filter(|path| path.is_absolute())?.join(".cache")))
    };
    variable("RECANON_CACHE_DIR").or_else(|| Some(shared()?.join("recanon")))
}

/// Removes from `newest`'s folder the files with its extension that were used longest ago, until both limits hold.
pub fn evict_beside(newest: &Path, most_files: usize, most_bytes: u64) -> io::Result<()> {
    // What a killed run has left is evicted in its turn.
    let is_ours = |entry: &DirEntry| {
        entry.path().extension() == newest.extension()
            || entry.file_name().to_string_lossy().starts_with(PARTIAL_PREFIX)
    };
    let ours = newest.parent().unwrap_or(newest).read_dir()?.flatten().filter(is_ours);
    let described = ours.filter_map(|entry| {
        let (metadata, path) = (entry.metadata().ok()?, entry.path());
        Some((path == newest, metadata.modified().ok()?, metadata.len(), path))
    });
    let mut files: Vec<_> = described.collect();
    files.sort();
    let mut total = 0_u64;
    for (newer, (_, _, bytes, path)) in files.into_iter().rev().enumerate() {
        total = total.saturating_add(bytes);
        if newer >= most_files || total > most_bytes {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}
