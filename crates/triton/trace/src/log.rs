//! The records of one log file: plain, gzip or zstd, told apart by content.

mod lines;
mod members;
mod mend;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;

use lines::Line;
pub(crate) use lines::{Content, Lines};

/// A compilation holds a few stages of at most 10 MiB each, and their maps once it is parsed.
pub(crate) const MAX_LINE_BYTES: usize = 1 << 30;
pub(crate) const OVER_LIMIT: &str = "is over the limit of 1 GiB, so the file is read no further";
/// A longer line is measured before it is held, so that one which is refused costs no more memory than this.
const UNMEASURED_BYTES: usize = 16 << 20;

/// One object of strict JSON.
pub(crate) struct Record {
    /// From 1, among the lines that could be read.
    pub(crate) line: usize,
    pub(crate) bytes: Vec<u8>,
}

/// Yields every record that can be saved, and a diagnostic for each piece that cannot.
pub(crate) struct Log {
    path: PathBuf,
    lines: Lines,
    /// How long a line `lines` holds. A pipe cannot be read a second time, so there it holds all.
    held: usize,
    /// Follows `lines`, to fetch what that has only measured.
    behind: Option<Lines>,
    ready: VecDeque<Result<Record, Diagnostic>>,
}

impl Log {
    pub(crate) fn open(path: &Path) -> Result<Log, Diagnostic> {
        let lines = Lines::open(path, MAX_LINE_BYTES).map_err(|error| Diagnostic::error(path, error))?;
        let held = if path.is_file() { UNMEASURED_BYTES } else { MAX_LINE_BYTES };
        Ok(Log { path: path.into(), lines, held, behind: None, ready: VecDeque::new() })
    }

    fn latest_line_again(&mut self) -> Option<Vec<u8>> {
        if self.behind.is_none() {
            self.behind = Lines::open(&self.path, MAX_LINE_BYTES).ok();
        }
        let behind = self.behind.as_mut()?;
        while behind.count + 1 < self.lines.count {
            behind.read(0)?;
        }
        if let Content::Held(bytes) = behind.read(MAX_LINE_BYTES)?.content { Some(bytes) } else { None }
    }

    fn add(&mut self, Line { content, damage }: Line) {
        let line = self.lines.count;
        let lost = |problem: &str| (Vec::new(), Some(problem.into()));
        let (records, problem) = match content {
            Content::Held(bytes) => mend::records(bytes),
            Content::Long => {
                self.latest_line_again().map_or_else(|| lost("changed while it was read"), mend::records)
            }
            Content::OverLimit => lost(OVER_LIMIT),
        };
        // That says more than what is wrong with its JSON.
        let damage = damage.map(|cause| format!("is in damaged or cut data, which was skipped: {cause}"));
        if let Some(problem) = damage.or(problem) {
            self.ready.push_back(Err(Diagnostic::warning(&self.path, format!("line {line} {problem}"))));
        }
        self.ready.extend(records.into_iter().map(|bytes| Ok(Record { line, bytes })));
    }
}

impl Iterator for Log {
    type Item = Result<Record, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            let line = self.lines.read(self.held)?;
            self.add(line);
        }
        self.ready.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The length of each record, or the problem, if lines of 100 bytes are held and those of 1,000 allowed.
    fn read(path: &Path) -> Vec<Result<usize, String>> {
        let log = Log { lines: Lines::open(path, 1000).unwrap(), held: 100, ..Log::open(path).unwrap() };
        log.map(|record| record.map(|it| it.bytes.len()).map_err(|problem| problem.message)).collect()
    }

    #[test]
    fn long_lines_are_read_in_their_place_until_one_is_over_the_limit() {
        let line = |length: usize| format!("{{\"a\":\"{}\"}}\n", "b".repeat(length - 8));
        let text = [10, 101, 100, 1000, 1001, 10].map(line).concat();
        let file = tempfile::NamedTempFile::new().unwrap();
        for bytes in [zstd::encode_all(text.as_bytes(), 1).unwrap(), text.into_bytes()] {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(
                read(file.path()),
                [Ok(10), Ok(101), Ok(100), Ok(1000), Err(format!("line 5 {OVER_LIMIT}"))]
            );
        }
    }

    #[test]
    fn a_line_without_an_end_is_refused() {
        assert_eq!(read("/dev/zero".as_ref()), [Err(format!("line 1 {OVER_LIMIT}"))]);
    }
}
