//! Keeping one file up to date with a growing sweep, at a cost for each point that does not grow.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;

use crate::sweep::Sweep;
use crate::{journal, write};

/// A smaller file is written whole each time, so that it needs no journal.
const SMALL_BYTES: usize = 256 << 10;
/// A larger one is, when it is no more than this many times as large as its journal.
const TIMES_THE_JOURNAL: usize = 8;

#[derive(Debug)]
pub(crate) struct Growing {
    pub(crate) path: PathBuf,
    written: Option<Written>,
}

/// What we last wrote whole, and how much has been appended since.
#[derive(Debug)]
struct Written {
    digest: blake3::Hash,
    version: Option<Version>,
    bytes: usize,
    appended: usize,
}

/// Differs after any write.
type Version = (u64, u64, i64, i64);

fn version(file: Metadata) -> Version {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

impl Growing {
    pub(crate) fn new(path: PathBuf) -> Growing {
        Growing { path, written: None }
    }

    pub(crate) fn is_written(&self) -> bool {
        self.written.is_some()
    }

    /// `news` are the journal's lines for what `sweep` has gained since the last save, if lines can say it.
    pub(crate) fn save(&mut self, sweep: &Sweep, news: Option<&str>) -> Result<(), Diagnostic> {
        let is_as_written = self.check_unchanged()?;
        if let (Some(written), Some(news)) = (&mut self.written, news)
            && is_as_written
            && written.bytes > SMALL_BYTES.max(TIMES_THE_JOURNAL * written.appended)
            && !journal::is_foreign(&self.path)
        {
            written.appended += news.len();
            return journal::append(&self.path, sweep, news).map_err(|error| unwritable(&self.path, error));
        }
        let text = write_whole(&self.path, sweep)?;
        let (digest, version) = (blake3::hash(text.as_bytes()), self.path.metadata().map(version).ok());
        self.written = Some(Written { digest, version, bytes: text.len(), appended: 0 });
        Ok(())
    }

    /// Whether the file is the very one that we wrote. It is an error if it holds something else, since a lock does not
    /// reach every machine that shares a folder.
    pub(crate) fn check_unchanged(&self) -> Result<bool, Diagnostic> {
        let (Some(written), Ok(found)) = (&self.written, self.path.metadata()) else { return Ok(false) };
        if written.bytes > SMALL_BYTES && written.version == Some(version(found)) {
            return Ok(true);
        }
        if fs::read(&self.path).is_ok_and(|found| blake3::hash(&found) != written.digest) {
            return Err(Diagnostic::error(&self.path, "another program changed it during this run"));
        }
        Ok(false)
    }
}

pub(crate) fn write_whole(path: &Path, sweep: &Sweep) -> Result<String, Diagnostic> {
    let text = write::text(sweep);
    let written = match path.metadata() {
        Ok(found) if !found.is_file() => fs::write(path, &text),
        _ => recanon_os::write_file(path, &text).and_then(|()| journal::remove(path)),
    };
    written.map(|()| text).map_err(|error| unwritable(path, error))
}

pub(crate) fn remove(path: &Path) -> Result<(), Diagnostic> {
    fs::remove_file(path).and_then(|()| journal::remove(path)).map_err(|error| unwritable(path, error))
}

pub(crate) fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(path, format!("could not write it: {cause}"))
}
