//! A nameless file that holds bytes until they are needed. Threads share it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy)]
pub(super) struct Span {
    offset: u64,
    length: usize,
}

pub(super) struct Spool {
    file: File,
    end: AtomicU64,
}

impl Spool {
    /// It lives beside the output, since the system's temporary folder is often memory.
    pub(super) fn new(folder: &Path) -> io::Result<Spool> {
        Ok(Spool { file: tempfile::tempfile_in(folder)?, end: AtomicU64::new(0) })
    }

    pub(super) fn put(&self, bytes: &[u8]) -> io::Result<Span> {
        let offset = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(bytes, offset)?;
        Ok(Span { offset, length: bytes.len() })
    }

    pub(super) fn get(&self, span: Span) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; span.length];
        self.file.read_exact_at(&mut bytes, span.offset)?;
        Ok(bytes)
    }
}
