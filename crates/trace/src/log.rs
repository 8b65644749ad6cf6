//! The records of one log file: plain, gzip or zstd, told apart by content.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;

/// A compilation holds a few stages of at most 10 MiB each, and their maps once it is parsed.
const MAX_RECORD_BYTES: u64 = 1 << 30;

/// One line that is not blank.
pub(crate) struct Record {
    /// From 1, among all lines.
    pub(crate) line: usize,
    pub(crate) bytes: Vec<u8>,
}

/// Yields records, and a diagnostic last if the file does not end well.
pub(crate) struct Log {
    path: PathBuf,
    reader: Option<Box<dyn BufRead + Send>>,
    lines: usize,
}

impl Log {
    pub(crate) fn open(path: &Path) -> Result<Log, Diagnostic> {
        let reader = File::open(path).and_then(decoded).map_err(|error| Diagnostic::error(path, error))?;
        Ok(Log { path: path.into(), reader: Some(reader), lines: 0 })
    }
}

fn decoded(file: File) -> io::Result<Box<dyn BufRead + Send>> {
    let mut raw = BufReader::with_capacity(1 << 16, file);
    Ok(match raw.fill_buf()? {
        [0x1f, 0x8b, ..] => {
            Box::new(BufReader::with_capacity(1 << 16, flate2::bufread::MultiGzDecoder::new(raw)))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            Box::new(BufReader::with_capacity(1 << 16, zstd::Decoder::with_buffer(raw)?))
        }
        _ => Box::new(raw),
    })
}

impl Iterator for Log {
    type Item = Result<Record, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let mut bytes = Vec::new();
            self.lines += 1;
            let cause = match self.reader.as_mut()?.take(MAX_RECORD_BYTES).read_until(b'\n', &mut bytes) {
                Ok(0) => return None,
                Ok(length) if length as u64 == MAX_RECORD_BYTES => {
                    "a record is over the limit of 1 GiB".into()
                }
                Err(error) => error.to_string(),
                Ok(_) => {
                    if bytes.starts_with("\u{feff}".as_bytes()) {
                        bytes.drain(..3);
                    }
                    if bytes.trim_ascii().is_empty() {
                        continue;
                    }
                    return Some(Ok(Record { line: self.lines, bytes }));
                }
            };
            self.reader = None;
            let message = format!("line {} and all after it cannot be read: {cause}", self.lines);
            return Some(Err(Diagnostic::warning(&self.path, message)));
        }
    }
}
