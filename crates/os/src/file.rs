//! Replacing a file in one step.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// How the name of a file begins until it is committed. Only a killed writer leaves one.
pub const PARTIAL_PREFIX: &str = ".recanon-partial-";

/// A file that takes its place when it is committed, and leaves nothing if it is dropped before.
pub struct NewFile {
    partial: NamedTempFile,
    path: PathBuf,
}

impl NewFile {
    /// Makes the folders above `path`. If `path` is a link to a file, that file is what will be replaced, and a file
    /// that is replaced passes its permissions on.
    pub fn create(path: &Path) -> io::Result<NewFile> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|it| !it.is_file()) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
        }
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let partial = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Some(existing) = existing {
            partial.as_file().set_permissions(existing.permissions())?;
        }
        Ok(NewFile { partial, path })
    }

    /// The file to write to. Sync it before the commit if it must outlast a loss of power.
    pub fn as_file(&mut self) -> &mut File {
        self.partial.as_file_mut()
    }

    /// Puts the file in its place. Whoever has the old one open keeps that.
    pub fn commit(self) -> io::Result<()> {
        self.partial.persist(self.path).map(drop).map_err(|failure| failure.error)
    }
}

/// Replaces the file at `path`, as [`NewFile`] does.
pub fn write_file(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let mut file = NewFile::create(path)?;
    file.as_file().write_all(content.as_ref())?;
    file.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_not_committed_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        write_file(&path, "old").unwrap();
        NewFile::create(&path).unwrap().as_file().write_all(b"new").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn links_and_permissions_stay() {
        let folder = tempfile::tempdir().unwrap();
        let (path, link) = (folder.path().join("a"), folder.path().join("link"));
        write_file(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o700)).unwrap();
        std::os::unix::fs::symlink("a", &link).unwrap();
        write_file(&link, "new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}
