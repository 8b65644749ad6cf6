//! The records of one log file: plain, gzip or zstd, told apart by content.

mod members;
mod mend;

use std::collections::VecDeque;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;

use members::{Chunk, Members};

/// A compilation holds a few stages of at most 10 MiB each, and their maps once it is parsed.
const MAX_RECORD_BYTES: usize = 1 << 30;

/// One object of strict JSON.
pub(crate) struct Record {
    /// From 1, among the lines that could be read.
    pub(crate) line: usize,
    pub(crate) bytes: Vec<u8>,
}

/// Yields every record that can be saved, and a diagnostic for each piece that cannot.
pub(crate) struct Log {
    path: PathBuf,
    members: Option<Members<BufReader<File>>>,
    /// The line that is being put together, or none if it has grown too long.
    partial: Option<Vec<u8>>,
    line: usize,
    ready: VecDeque<Result<Record, Diagnostic>>,
}

impl Log {
    pub(crate) fn open(path: &Path) -> Result<Log, Diagnostic> {
        let members = File::open(path).and_then(|file| Members::new(BufReader::with_capacity(1 << 16, file)));
        let members = Some(members.map_err(|error| Diagnostic::error(path, error))?);
        Ok(Log { path: path.into(), members, partial: Some(Vec::new()), line: 1, ready: VecDeque::new() })
    }

    fn split(&mut self, text: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text) {
            self.extend(&text[start..end]);
            self.end_line(None);
            start = end + 1;
        }
        self.extend(&text[start..]);
    }

    fn extend(&mut self, text: &[u8]) {
        self.partial.take_if(|partial| partial.len() + text.len() > MAX_RECORD_BYTES);
        if let Some(partial) = &mut self.partial {
            partial.extend_from_slice(text);
        }
    }

    /// `damage` is why the line ends early, which says more than what is wrong with its JSON.
    fn end_line(&mut self, damage: Option<String>) {
        let line = self.line;
        let (records, problem) = match self.partial.replace(Vec::new()) {
            Some(bytes) => mend::records(bytes),
            None => (Vec::new(), Some("is over the limit of 1 GiB, and was skipped".into())),
        };
        if let Some(problem) = damage.or(problem) {
            self.ready.push_back(Err(Diagnostic::warning(&self.path, format!("line {line} {problem}"))));
        }
        self.ready.extend(records.into_iter().map(|bytes| Ok(Record { line, bytes })));
        self.line += 1;
    }
}

impl Iterator for Log {
    type Item = Result<Record, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            match self.members.as_mut()?.next() {
                Some(Chunk::Text(text)) => self.split(&text),
                Some(Chunk::Damage(cause)) => {
                    self.end_line(Some(format!("is in damaged or cut data, which was skipped: {cause}")))
                }
                None => {
                    self.members = None;
                    self.end_line(None);
                }
            }
        }
        self.ready.pop_front()
    }
}
