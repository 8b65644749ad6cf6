//! One file for each kernel: the ELF image, then a checksum, which loaders ignore.

mod bound;

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use recanon_os::NewFile;
use tempfile::TempDir;

use self::bound::Bound;
pub(crate) use self::bound::ID_DIGITS;
use crate::Error;

const LONGEST_WAIT: Duration = Duration::from_millis(250);
const PRIVATE: u32 = 0o700;
const PRIVATE_FILE: u32 = 0o600;
const WRITABLE_BY_GROUP: u32 = 0o020;
const WRITABLE_BY_ALL: u32 = 0o002;
const STICKY: u32 = 0o1000;

/// The folder that compiled kernels are written to. Several processes may use it at once.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    lifetime: Lifetime,
}

#[derive(Clone, Debug)]
enum Lifetime {
    Lasting(Bound),
    Temporary { _folder: Arc<TempDir> },
    Closed,
}

impl Cache {
    /// The bytes that its kernels may take, unless [`Cache::with_limit`] says otherwise.
    pub const LIMIT: u64 = 1 << 30;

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
        let bound = Bound { limit: Cache::LIMIT, tally: root.join("kernels.size") };
        Ok(Cache { folder, lifetime: Lifetime::Lasting(bound) })
    }

    /// When a new kernel would take it over so many `bytes`, those that were used longest ago are deleted.
    #[must_use]
    pub fn with_limit(mut self, bytes: u64) -> Cache {
        if let Lifetime::Lasting(bound) = &mut self.lifetime {
            bound.limit = bytes;
        }
        self
    }

    /// A cache that never has a kernel. Its files are removed when the last of its clones is dropped.
    ///
    /// # Errors
    /// If no temporary folder can be made.
    pub fn none() -> Result<Cache, Error> {
        let folder = private_folder()?;
        Ok(Cache {
            folder: folder.path().into(),
            lifetime: Lifetime::Temporary { _folder: Arc::new(folder) },
        })
    }

    /// A cache that has no folder, for a compiler that is set aside.
    pub fn closed() -> Cache {
        Cache { folder: PathBuf::new(), lifetime: Lifetime::Closed }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The image, unless it is missing or damaged. Its file is then the last to be deleted.
    pub(crate) fn load(&self, name: &str) -> Option<Vec<u8>> {
        let is_lasting = matches!(self.lifetime, Lifetime::Lasting(_));
        // Opening a named pipe would wait for ever.
        let path = Some(self.path(name)).filter(|path| is_lasting && path.is_file())?;
        // Whoever is making room now may have taken it for old.
        let _lock = self.lock(File::try_lock_shared);
        let mut image = fs::read(&path).ok()?;
        _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        let stored = image.split_off(image.len().checked_sub(blake3::OUT_LEN)?);
        (checksum(name, &image) == *stored).then_some(image)
    }

    /// By a rename, so a process that has the old file mapped keeps it. Not synced: the checksum shows a file that
    /// a crash has cut short.
    pub(crate) fn save(&self, name: &str, image: &[u8]) -> Result<(), Error> {
        let path = self.path(name);
        let write = || {
            // A link in a kernel's place is replaced, and what it leads to is left alone.
            if path.symlink_metadata().is_ok_and(|it| !it.is_file()) {
                fs::remove_file(&path)?;
            }
            let mut file = NewFile::create(&path)?;
            file.as_file().set_permissions(Permissions::from_mode(PRIVATE_FILE))?;
            file.as_file().write_all(&[image, checksum(name, image).as_bytes()].concat())?;
            file.commit()
        };
        // The folder may have been deleted meanwhile.
        let made = DirBuilder::new().recursive(true).mode(PRIVATE).create(&self.folder);
        let saved = made.and_then(|()| match &self.lifetime {
            Lifetime::Lasting(bound) => {
                let _lock = self.lock(File::try_lock);
                bound.add(&self.folder, (image.len() + blake3::OUT_LEN) as u64, write)
            }
            Lifetime::Temporary { .. } => write(),
            Lifetime::Closed => Err(std::io::ErrorKind::NotFound.into()),
        });
        saved.map_err(Error::at(&path))
    }

    /// Where a folder cannot be locked, as on NFS, kernels are still whole, and only the count of their bytes suffers.
    /// So it does not wait long: the holder may be a worker that is stopped for as long as this one has its turn.
    fn lock(&self, take: fn(&File) -> Result<(), TryLockError>) -> Option<Lock> {
        let (folder, started) = (File::open(&self.folder).ok()?, Instant::now());
        loop {
            match take(&folder) {
                Ok(()) => return Some(Lock(folder)),
                Err(TryLockError::WouldBlock) if started.elapsed() < LONGEST_WAIT => {
                    thread::sleep(LONGEST_WAIT / 500)
                }
                Err(_) => return None,
            }
        }
    }
}

struct Lock(File);

impl Drop for Lock {
    /// Closing would not do, if the process has forked meanwhile.
    fn drop(&mut self) {
        _ = self.0.unlock();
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
