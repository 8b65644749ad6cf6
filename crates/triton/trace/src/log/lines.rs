//! The lines of one log file.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use super::members::{Chunk, Members};

pub(crate) enum Content {
    Held(Vec<u8>),
    /// It is within the limit, but was only measured.
    Long,
    /// Reading has stopped inside it, for good.
    OverLimit,
}

pub(crate) struct Line {
    pub(crate) content: Content,
    /// Why it ends early.
    pub(crate) damage: Option<String>,
}

pub(crate) struct Lines {
    members: Option<Members<BufReader<File>>>,
    chunk: Vec<u8>,
    /// Where in `chunk` the next line begins.
    start: usize,
    limit: usize,
    /// How many lines have been given out.
    pub(crate) count: usize,
}

impl Lines {
    pub(crate) fn open(path: &Path, limit: usize) -> io::Result<Lines> {
        let members = Members::new(BufReader::with_capacity(1 << 16, File::open(path)?), path.is_file())?;
        Ok(Lines { members: Some(members), chunk: Vec::new(), start: 0, limit, count: 0 })
    }

    /// The next line, with its bytes if there are at most `held` of them.
    pub(crate) fn read(&mut self, held: usize) -> Option<Line> {
        self.members.as_ref()?;
        self.count += 1;
        let (mut bytes, mut length) = (Vec::new(), 0);
        let damage = loop {
            let rest = &self.chunk[self.start..];
            let end = memchr::memchr(b'\n', rest);
            let part = &rest[..end.unwrap_or(rest.len())];
            length += part.len();
            if length > self.limit {
                self.members = None;
                return Some(Line { content: Content::OverLimit, damage: None });
            }
            if length <= held {
                bytes.extend_from_slice(part);
            }
            self.start += end.map_or(rest.len(), |end| end + 1);
            if end.is_some() {
                break None;
            }
            match self.members.as_mut()?.next() {
                Some(Chunk::Text(text)) => (self.chunk, self.start) = (text, 0),
                Some(Chunk::Damage(cause)) => break Some(cause),
                None => {
                    self.members = None;
                    break None;
                }
            }
        };
        Some(Line { content: if length <= held { Content::Held(bytes) } else { Content::Long }, damage })
    }
}
