//! One writer for a file that is replaced again and again, and so cannot bear the lock itself.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The kernel's lock on a hidden file beside it. What a killed writer leaves there hinders nobody.
#[derive(Debug)]
pub(crate) struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// `None` if another process has it. `file` must be absolute.
    pub(crate) fn on(file: &Path) -> io::Result<Option<Lock>> {
        let path = file.with_file_name(format!(".{}.lock", file.file_name().unwrap_or_default().display()));
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        loop {
            let file = File::options().append(true).create(true).open(&path)?;
            // Where the file system has no locks, a second writer shows at the next save.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Ok(None);
            }
            // The holder before us removes the file as it lets go.
            let locked = file.metadata()?.ino();
            if path.metadata().is_ok_and(|current| current.ino() == locked) {
                return Ok(Some(Lock { path, _file: file }));
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}
