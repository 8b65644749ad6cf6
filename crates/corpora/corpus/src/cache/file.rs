//! One file for each corpus and build: a checksum, then the body.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use recanon_os::NewFile;
use recanon_scan::Bindings;

const VERSION: u32 = 1;
const SUFFIX: &str = ".recanon-cache";

/// Past either limit, the files that were used longest ago are removed.
const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 32;

pub(super) struct CacheFile<'a> {
    folder: &'a Path,
    /// Of everything but the folders that the body depends on. It names the file and keys the checksum.
    identity: blake3::Hash,
}

impl CacheFile<'_> {
    /// None if the build cannot be told from others. Any of them may parse or count differently, whatever
    /// version it claims, so the running executable stands for it.
    pub(super) fn of<'a>(folder: &'a Path, root: &Path, bindings: &Bindings) -> Option<CacheFile<'a>> {
        let exe = std::env::current_exe().and_then(fs::metadata).ok()?;
        let build = (
            env!("CARGO_PKG_VERSION"),
            exe.len(),
            exe.ino(),
            exe.modified().ok()?,
            exe.ctime(),
            exe.ctime_nsec(),
        );
        let identity = format!("{VERSION} {build:?} {:?} {bindings:?}", root.canonicalize().ok()?);
        Some(CacheFile { folder, identity: blake3::hash(identity.as_bytes()) })
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{}{SUFFIX}", &self.identity.to_hex()[..32]))
    }

    fn checksum(&self, body: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.identity.as_bytes(), body)
    }

    pub(super) fn load(&self) -> Option<Vec<u8>> {
        // Opening a named pipe would wait for ever.
        self.path().metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
        let mut file = File::open(self.path()).ok()?;
        let (mut checksum, mut body) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut body)).ok()?;
        _ = file.set_modified(SystemTime::now());
        (self.checksum(&body) == checksum).then_some(body)
    }

    /// Not synced: the checksum shows a file that a crash has cut short.
    pub(super) fn save(&self, body: &[u8]) -> io::Result<()> {
        if (blake3::OUT_LEN + body.len()) as u64 > MAX_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut file = NewFile::create(&self.path())?;
        file.as_file().write_all(self.checksum(body).as_bytes())?;
        file.as_file().write_all(body)?;
        file.commit()?;
        recanon_os::evict_beside(&self.path(), MAX_FILES, MAX_BYTES)
    }
}
