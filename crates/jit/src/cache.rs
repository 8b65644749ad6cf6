//! One file for each kernel: the ELF image, then a checksum, which loaders ignore.

use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use crate::Error;

const PRIVATE: u32 = 0o700;
const WRITABLE_BY_GROUP: u32 = 0o020;
const WRITABLE_BY_ALL: u32 = 0o002;
const STICKY: u32 = 0o1000;

/// The folder that compiled kernels are written to. Several processes may use it at once.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    temporary: Option<Arc<TempDir>>,
}

impl Cache {
    /// The folder `kernels` under `root`, which is made if need be.
    ///
    /// # Errors
    /// If it cannot be made or written to, or is not private: its files get executed.
    pub fn at(root: impl AsRef<Path>) -> Result<Cache, Error> {
        let root = std::path::absolute(&root).map_err(Error::at(root.as_ref()))?;
        let folder = root.join("kernels");
        DirBuilder::new().recursive(true).mode(PRIVATE).create(&folder).map_err(Error::at(&folder))?;
        let user = rustix::process::geteuid().as_raw();
        // Whoever can write to the root can put another folder in the place of ours.
        let outer = root.metadata().map_err(Error::at(&root))?;
        if ![user, 0].contains(&outer.uid()) || outer.mode() & (WRITABLE_BY_ALL | STICKY) == WRITABLE_BY_ALL {
            return Err(Error::NotPrivate(root));
        }
        for found in [folder.symlink_metadata(), folder.metadata()] {
            let found = found.map_err(Error::at(&folder))?;
            let is_open = found.is_dir() && found.mode() & (WRITABLE_BY_GROUP | WRITABLE_BY_ALL) != 0;
            if found.uid() != user || is_open {
                return Err(Error::NotPrivate(folder));
            }
        }
        fs::set_permissions(&folder, Permissions::from_mode(PRIVATE)).map_err(Error::at(&folder))?;
        Ok(Cache { folder, temporary: None })
    }

    /// A cache that never has a kernel. Its files are removed when the last of its clones is dropped.
    ///
    /// # Errors
    /// If no temporary folder can be made.
    pub fn none() -> Result<Cache, Error> {
        let folder = private_folder()?;
        Ok(Cache { folder: folder.path().into(), temporary: Some(Arc::new(folder)) })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The image, unless it is missing or damaged.
    pub(crate) fn load(&self, name: &str) -> Option<Vec<u8>> {
        // Opening a named pipe would wait for ever.
        let path = Some(self.path(name)).filter(|path| self.temporary.is_none() && path.is_file())?;
        let mut image = fs::read(path).ok()?;
        let stored = image.split_off(image.len().checked_sub(blake3::OUT_LEN)?);
        (checksum(name, &image) == *stored).then_some(image)
    }

    /// By a rename, so a process that has the old file mapped keeps it. Not synced: the checksum shows a file that
    /// a crash has cut short.
    pub(crate) fn save(&self, name: &str, image: &[u8]) -> Result<(), Error> {
        let write = || {
            // The folder may have been deleted meanwhile.
            DirBuilder::new().recursive(true).mode(PRIVATE).create(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(image)?;
            file.write_all(checksum(name, image).as_bytes())?;
            file.persist(self.path(name))?;
            Ok(())
        };
        write().map_err(Error::at(self.path(name)))
    }
}

pub(crate) fn private_folder() -> Result<TempDir, Error> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("recanon-").permissions(Permissions::from_mode(PRIVATE));
    builder.tempdir().map_err(Error::at(std::env::temp_dir()))
}

/// It covers the name, so that one entry cannot pass for another.
fn checksum(name: &str, image: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(blake3::hash(name.as_bytes()).as_bytes(), image)
}
