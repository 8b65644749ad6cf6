//! The writer of a folder, and reading beside one.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Changes, changes, exchange, journal};
use crate::error::{FolderError, at};
use crate::lock::{self, Lock};

/// How often [`read_whole`] reads a folder that keeps changing.
const READ_ATTEMPTS: usize = 100;

/// A folder that is about to change. Other writers, and readers with a [`Lock`], wait until this is gone.
#[derive(Debug)]
pub struct FolderSwap {
    /// Free of links.
    root: PathBuf,
    created: bool,
    _lock: Lock,
    _lock_for_other_hosts: Option<fs::File>,
}

impl FolderSwap {
    /// Locks the folder, creating it if need be, and finishes or undoes what a killed writer left. Calls `on_wait`
    /// first if it has to wait.
    pub fn begin(root: &Path, on_wait: impl FnOnce()) -> Result<FolderSwap, FolderError> {
        let (mut on_wait, mut created) = (Some(on_wait), false);
        let lock = loop {
            match Lock::acquire(root, true, &mut on_wait) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    fs::create_dir_all(root).map_err(at(root))?;
                    created = true;
                }
                other => break other.map_err(at(root))?,
            }
        };
        let shared = lock::keep_other_hosts_out(root, &mut on_wait).map_err(at(root))?;
        let real = root.canonicalize().map_err(at(root))?;
        let swap = FolderSwap { root: real, created, _lock: lock, _lock_for_other_hosts: shared };
        exchange::clear(&swap.root);
        journal::settle(&swap.root).map_err(at(root))?;
        Ok(swap)
    }

    /// Makes all the changes or none, whatever happens to the process or the disk.
    pub fn commit(self, changes: &Changes) -> Result<(), FolderError> {
        self.check(changes)?;
        if changes.is_empty() || exchange::commit(&self.root, changes, self.created)? {
            return Ok(());
        }
        journal::commit(&self.root, changes)
    }

    /// The same for a folder that belongs to something else, and so must not be moved even for an instant.
    pub fn commit_in_place(self, changes: &Changes) -> Result<(), FolderError> {
        self.check(changes)?;
        if changes.is_empty() { Ok(()) } else { journal::commit(&self.root, changes) }
    }

    fn check(&self, changes: &Changes) -> Result<(), FolderError> {
        let refuse = |path, why| Err(at(&self.root.join(path))(io::Error::new(ErrorKind::InvalidInput, why)));
        if let Some(path) = changes.paths().find(|path| !changes::is_below(path)) {
            return refuse(path, "not a path below the folder");
        }
        match changes.written.keys().find(|path| changes::is_folder(&self.root.join(path))) {
            Some(path) => refuse(path, "a folder is in the way of this file"),
            None => Ok(()),
        }
    }
}

impl Drop for FolderSwap {
    /// A run that wrote nothing leaves no empty folder behind.
    fn drop(&mut self) {
        if self.created {
            _ = fs::remove_dir(&self.root);
        }
    }
}

/// Calls `read` until no [`FolderSwap`] of `root` falls within the call. It takes no lock and writes nothing, so it
/// holds against a writer on another host too.
pub fn read_whole<T>(root: &Path, mut read: impl FnMut() -> T) -> Result<T, FolderError> {
    let stamp = || {
        // A network file system asks its server only when a file is opened.
        let folder = fs::File::open(root.join(".")).and_then(|folder| folder.metadata()).ok();
        (folder.map(|it| (it.ino(), it.ctime(), it.ctime_nsec())), journal::side(root))
    };
    for _ in 0..READ_ATTEMPTS {
        let before = stamp();
        if before.1 == journal::Side::NewWithoutLinks {
            let why =
                "a write to this folder is unfinished; the next command that writes to it finishes that";
            return Err(at(root)(io::Error::other(why)));
        }
        let result = read();
        if stamp() == before {
            return Ok(result);
        }
    }
    Err(at(root)(io::Error::other("the folder keeps changing while it is read")))
}

/// Whether a walk over folders must pass `path` by: it is a writer's scratch, or stands for a file that the folder
/// does not have yet or no longer has.
pub fn is_scratch(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".recanon-")
        || (name.starts_with(b".") && name.ends_with(exchange::SUFFIX.as_bytes()))
        || (journal::is_switched(path) && !path.exists())
}
