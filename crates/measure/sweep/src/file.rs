//! Keeping one file up to date with a growing sweep, at a cost for each point that does not grow.

use std::fs::{self, Metadata};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;
use recanon_os::NewFile;

use crate::sweep::Sweep;
use crate::{journal, write};

/// A smaller file is written whole each time, so that it needs no journal.
const SMALL_BYTES: usize = 256 << 10;
/// A larger one is, when it is no more than this many times as large as its journal.
const TIMES_THE_JOURNAL: usize = 8;

#[derive(Debug)]
pub(crate) struct Growing {
    pub(crate) path: PathBuf,
    /// Of what the file held when we came, and then of what we last wrote whole.
    digest: Option<blake3::Hash>,
    written: Option<Written>,
}

/// What we last wrote whole, and how much has been appended since.
#[derive(Debug)]
struct Written {
    version: Option<Version>,
    bytes: usize,
    appended: usize,
}

/// Differs after any write.
type Version = (u64, u64, i64, i64);

fn version(file: Metadata) -> Version {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

fn digest_of(path: &Path) -> Option<blake3::Hash> {
    path.is_file().then(|| fs::read(path).ok()).flatten().map(|bytes| blake3::hash(&bytes))
}

impl Growing {
    pub(crate) fn new(path: PathBuf) -> Growing {
        Growing { digest: digest_of(&path), path, written: None }
    }

    pub(crate) fn is_written(&self) -> bool {
        self.written.is_some()
    }

    /// `news` are the journal's lines for what `sweep` has gained since the last save, if lines can say it.
    pub(crate) fn save(&mut self, sweep: &Sweep, news: Option<&str>) -> Result<(), Diagnostic> {
        let is_as_written = self.is_as_written();
        if let (Some(written), Some(news)) = (&mut self.written, news)
            && is_as_written
            && written.bytes > SMALL_BYTES.max(TIMES_THE_JOURNAL * written.appended)
            && !journal::is_foreign(&self.path)
        {
            written.appended += news.len();
            return journal::append(&self.path, sweep, news).map_err(|error| unwritable(&self.path, error));
        }
        let text = write_whole(&self.path, sweep, || self.check_unchanged())?;
        let version = self.path.metadata().map(version).ok();
        self.digest = Some(blake3::hash(text.as_bytes()));
        self.written = Some(Written { version, bytes: text.len(), appended: 0 });
        Ok(())
    }

    /// Whether the file is the very one that we wrote. A small one is read instead, since clocks are coarse.
    fn is_as_written(&self) -> bool {
        let (Some(written), Ok(found)) = (&self.written, self.path.metadata()) else { return false };
        written.bytes > SMALL_BYTES && written.version == Some(version(found))
    }

    /// A lock does not reach other programs, nor every machine that shares a folder.
    pub(crate) fn check_unchanged(&self) -> Result<(), Diagnostic> {
        if !self.is_as_written() && digest_of(&self.path).is_some_and(|found| Some(found) != self.digest) {
            return Err(Diagnostic::error(&self.path, "another program changed it during this run"));
        }
        Ok(())
    }
}

/// `check` has the last word, when only the rename is left to do.
pub(crate) fn write_whole(
    path: &Path,
    sweep: &Sweep,
    check: impl FnOnce() -> Result<(), Diagnostic>,
) -> Result<String, Diagnostic> {
    let (text, failed) = (write::text(sweep), |error| unwritable(path, error));
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        fs::write(path, &text).map_err(failed)?;
        return Ok(text);
    }
    let mut new = NewFile::create(path).map_err(failed)?;
    new.as_file().write_all(text.as_bytes()).map_err(failed)?;
    check()?;
    new.commit().and_then(|()| journal::remove(path)).map_err(failed)?;
    Ok(text)
}

pub(crate) fn remove(path: &Path) -> Result<(), Diagnostic> {
    fs::remove_file(path).and_then(|()| journal::remove(path)).map_err(|error| unwritable(path, error))
}

pub(crate) fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(path, format!("could not write it: {cause}"))
}
