use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::folder::{FolderError, at};

/// A lock on a folder. It is the kernel's, on the folder itself, so it ends with its process and leaves no file.
#[derive(Debug)]
pub struct Lock {
    _folder: File,
}

impl Lock {
    /// Keeps writers out, but not other readers. Calls `on_wait` first if it has to wait for one.
    pub fn for_reading(root: &Path, on_wait: impl FnOnce()) -> Result<Lock, FolderError> {
        Lock::acquire(root, false, &mut Some(on_wait)).map_err(at(root))
    }

    pub(crate) fn acquire(
        root: &Path,
        exclusive: bool,
        on_wait: &mut Option<impl FnOnce()>,
    ) -> io::Result<Lock> {
        loop {
            // The trailing dot makes anything but a folder fail at once; a named pipe would block.
            let folder = File::open(root.join("."))?;
            match if exclusive { folder.try_lock() } else { folder.try_lock_shared() } {
                Ok(()) => {}
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => {
                    on_wait.take().into_iter().for_each(|on_wait| on_wait());
                    if exclusive { folder.lock() } else { folder.lock_shared() }?;
                }
            }
            // The writer before us may have put another folder at this path.
            let (locked, current) = (folder.metadata()?, root.metadata()?);
            if (locked.dev(), locked.ino()) == (current.dev(), current.ino()) {
                return Ok(Lock { _folder: folder });
            }
        }
    }
}
