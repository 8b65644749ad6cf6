//! What is to differ in a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

/// What a file is to hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// These bytes.
    Bytes(Vec<u8>),
    /// What the file at this path holds, with its permissions.
    CopyOf(PathBuf),
    /// The same, by a hard link where that can be made. For a file that its owner is about to delete.
    Staged(PathBuf),
    /// A symbolic link with this target.
    Link(PathBuf),
}

/// Files to write and to remove, by path below the folder. Whatever is not named stays.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub(super) written: BTreeMap<PathBuf, Content>,
    removed: BTreeSet<PathBuf>,
}

impl Changes {
    /// Writes a file, and the folders above it. This overrides a removal of the same path.
    pub fn write(&mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) {
        self.put(path, Content::Bytes(bytes.into()));
    }

    /// As [`Changes::write`], for any content.
    pub fn put(&mut self, path: impl Into<PathBuf>, content: Content) {
        self.written.insert(path.into(), content);
    }

    /// Removes a file or a link, if it is there. A folder is removed only if the other changes leave it empty.
    pub fn remove(&mut self, path: impl Into<PathBuf>) {
        self.removed.insert(path.into());
    }

    /// Removes `path` below `root` with all that it holds now. Links are not followed.
    pub fn remove_all(&mut self, root: &Path, path: &Path) {
        let entries = WalkDir::new(root.join(path)).follow_root_links(false).into_iter().flatten();
        self.removed.extend(entries.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.into())));
    }

    /// How many files are written.
    pub fn files_written(&self) -> usize {
        self.written.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.written.is_empty() && self.removed.is_empty()
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.written.keys().chain(&self.removed)
    }

    /// A folder comes after what it holds.
    pub(super) fn removals(&self) -> impl Iterator<Item = &PathBuf> {
        self.removed.iter().rev().filter(|path| !self.written.contains_key(*path))
    }

    /// Those that the written files need, each before those that it holds.
    pub(super) fn folders(&self) -> BTreeSet<&Path> {
        self.written.keys().flat_map(|path| path.ancestors().skip(1)).collect()
    }
}

impl Content {
    /// `path` must not exist. A `durable` file outlasts a loss of power.
    pub(super) fn create(&self, path: &Path, durable: bool) -> io::Result<()> {
        match self {
            Content::Bytes(bytes) => File::create_new(path)?.write_all(bytes),
            Content::CopyOf(source) => fs::copy(source, path).map(drop),
            Content::Staged(source) => link_or_copy(source, path),
            Content::Link(target) => return std::os::unix::fs::symlink(target, path),
        }?;
        if durable { File::open(path)?.sync_data() } else { Ok(()) }
    }
}

pub(super) fn link_or_copy(source: &Path, path: &Path) -> io::Result<()> {
    fs::hard_link(source, path).or_else(|_| match source.read_link() {
        Ok(target) => std::os::unix::fs::symlink(target, path),
        Err(_) => fs::copy(source, path).map(drop),
    })
}

pub(super) fn remove_if_there(file: &Path) -> io::Result<()> {
    fs::remove_file(file).or_else(|error| if file.symlink_metadata().is_err() { Ok(()) } else { Err(error) })
}

/// A link to a folder is none.
pub(super) fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_dir())
}

pub(super) fn is_below(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)))
}
