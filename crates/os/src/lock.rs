use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::{FolderError, at};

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

/// A network file system passes a lock on to its server only for a file that is open for writing, so there a writer
/// locks such a file too. It stays, since another host may be waiting for it.
pub(crate) fn keep_other_hosts_out(
    root: &Path,
    on_wait: &mut Option<impl FnOnce()>,
) -> io::Result<Option<File>> {
    /// What `statfs` gives for NFS, CIFS, SMB2, Lustre, GPFS and CephFS.
    const NETWORK: [u32; 6] = [0x6969, 0xff53_4d42, 0xfe53_4d42, 0x0bd0_0bd0, 0x4750_4653, 0x00c3_6400];
    if !rustix::fs::statfs(root).is_ok_and(|it| NETWORK.contains(&(it.f_type as u32))) {
        return Ok(None);
    }
    // Another user's lock file may be closed to us, and a server may have no locks. Those still get the folder's.
    let Ok(file) = File::options().append(true).create(true).open(root.join(".recanon-lock")) else {
        return Ok(None);
    };
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        on_wait.take().into_iter().for_each(|on_wait| on_wait());
        file.lock()?;
    }
    Ok(Some(file))
}
