//! Putting changes on disk so that a kill or a full disk leaves the old corpus or the new one.

mod journal;
mod swap;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::EmitError;
use crate::inventory::GENERATED;

/// What is to differ from the stored corpus.
#[derive(Default)]
pub(crate) struct Changes {
    /// By path below the root.
    pub(crate) files: BTreeMap<PathBuf, String>,
    /// Pattern folders, by name.
    pub(crate) removed: BTreeSet<String>,
}

/// What the root was before this run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Before {
    Absent,
    Corpus,
    /// A folder with no corpus in it, and perhaps with other things.
    OtherFolder,
}

/// Finishes or clears what a killed writer left. `root` must be locked, and free of links.
pub(crate) fn recover(root: &Path) -> Result<(), EmitError> {
    swap::clear(root);
    journal::recover(root)
}

pub(crate) fn commit(root: &Path, changes: &Changes, before: Before) -> Result<(), EmitError> {
    if changes.files.is_empty() && changes.removed.is_empty() {
        return Ok(());
    }
    // A folder that belongs to something else is never moved, even for an instant.
    let is_foreign =
        before == Before::OtherFolder && root.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    if !is_foreign && swap::commit(root, changes, before)? {
        return Ok(());
    }
    journal::commit(root, changes)
}

impl Changes {
    fn folders(&self) -> BTreeSet<&Path> {
        self.files.keys().filter_map(|path| path.parent()).collect()
    }

    /// Writes each file below `base`, as a new file, so that hard links to the old one keep their content.
    /// Errors name the file where it is meant to end up, below `root`.
    fn write_files(&self, base: &Path, root: &Path, durable: bool) -> Result<(), EmitError> {
        for folder in self.folders() {
            fs::create_dir_all(base.join(folder)).map_err(EmitError::io(&root.join(folder)))?;
        }
        self.files.par_iter().try_for_each(|(path, text)| {
            let write = || {
                let mut file = replace(&base.join(path), |path| File::create_new(path))?;
                file.write_all(text.as_bytes())?;
                if durable { file.sync_data() } else { Ok(()) }
            };
            write().map_err(EmitError::io(&root.join(path)))
        })
    }
}

/// Creates `path`, first removing any file that is there.
fn replace<T>(path: &Path, create: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    match create(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            fs::remove_file(path).and_then(|()| create(path))
        }
        other => other,
    }
}

/// Removes what recanon generates, and then the folder only if that was all.
fn remove_pattern(base: &Path, name: &str) {
    let folder = base.join("canonical").join(name);
    for entry in GENERATED.map(|name| folder.join(name)) {
        _ = fs::remove_file(&entry).or_else(|_| fs::remove_dir_all(&entry));
    }
    _ = fs::remove_dir(folder);
}
