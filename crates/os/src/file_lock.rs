//! One writer for a file that is replaced again and again, and so cannot bear the lock itself.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The kernel's lock on a hidden file beside another. What a killed writer leaves there hinders nobody.
#[derive(Debug)]
pub struct FileLock {
    path: PathBuf,
    _file: File,
}

impl FileLock {
    /// `None` if another process has it. `file` must be absolute.
    pub fn on(file: &Path) -> io::Result<Option<FileLock>> {
        let path = file.with_file_name(format!(".{}.lock", file.file_name().unwrap_or_default().display()));
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        loop {
            let file = File::options().append(true).create(true).open(&path)?;
            // Where the file system has no locks, a second writer is not kept out.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Ok(None);
            }
            // The holder before us removes the file as it lets go.
            let locked = file.metadata()?.ino();
            if path.metadata().is_ok_and(|current| current.ino() == locked) {
                return Ok(Some(FileLock { path, _file: file }));
            }
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_writer_is_refused_and_the_first_leaves_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sweep.json");
        let first = FileLock::on(&path).unwrap().unwrap();
        assert!(FileLock::on(&path).unwrap().is_none());
        drop(first);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
        assert!(FileLock::on(&path).unwrap().is_some());
    }
}
