//! The text of a file, across its gzip members or zstd frames. After a damaged one, it finds the next.

use std::io::{self, BufRead, ErrorKind, Read, Seek, SeekFrom};

use flate2::bufread::GzDecoder;

/// The last chunk of a member is held back until its checksum is known.
const CHUNK_BYTES: usize = 1 << 20;
/// A read that fails loses what it had decoded, so reads are short.
const READ_BYTES: usize = 1 << 14;
/// How far into a file with a damaged start a sound member is looked for.
const HEAD_BYTES: u64 = 64 << 20;

pub(super) enum Chunk {
    Text(Vec<u8>),
    /// Something is missing here, for this cause.
    Damage(String),
}

enum State<R: BufRead> {
    Plain(R),
    Between(R),
    Gzip(Box<GzDecoder<R>>),
    Zstd(zstd::Decoder<'static, R>),
    Done,
}

pub(super) struct Members<R: BufRead> {
    state: State<R>,
    /// Where the latest member began.
    start: u64,
    /// Whether a chunk of that member has been given out.
    is_long: bool,
    /// Whether damage has been reported, and no sound member seen since.
    is_lost: bool,
    pending: Option<Chunk>,
}

impl<R: BufRead + Seek> Members<R> {
    /// Only a regular file can be searched ahead: a pipe or a device has no position to come back to.
    pub(super) fn new(mut raw: R, is_regular: bool) -> io::Result<Members<R>> {
        let head = raw.fill_buf()?;
        let is_compressed = is_gzip(head) || is_zstd(head) || (is_regular && has_damaged_head(&mut raw)?);
        let state = if is_compressed { State::Between(raw) } else { State::Plain(raw) };
        Ok(Members { state, start: 0, is_long: false, is_lost: false, pending: None })
    }

    fn step(&mut self) -> io::Result<Option<Chunk>> {
        let mut text = Vec::new();
        let (outcome, raw) = match std::mem::replace(&mut self.state, State::Done) {
            State::Done => return Ok(None),
            State::Between(raw) => return self.begin(raw),
            State::Plain(mut raw) => {
                text.extend_from_slice(raw.fill_buf()?);
                raw.consume(text.len());
                if !text.is_empty() {
                    self.state = State::Plain(raw);
                }
                return Ok(Some(Chunk::Text(text)));
            }
            State::Gzip(mut decoder) => match fill(&mut decoder, &mut text) {
                Ok(false) => return Ok(self.go_on(State::Gzip(decoder), text)),
                outcome => (outcome, decoder.into_inner()),
            },
            State::Zstd(mut decoder) => match fill(&mut decoder, &mut text) {
                Ok(false) => return Ok(self.go_on(State::Zstd(decoder), text)),
                outcome => (outcome, decoder.finish()),
            },
        };
        match outcome {
            Ok(_) => (self.state, self.is_lost) = (State::Between(raw), false),
            Err(error) => {
                let is_cut = self.recover(raw, &error) || error.kind() == ErrorKind::UnexpectedEof;
                // A record that fails its checksum may be wrong anywhere. A member with many is too much to lose.
                if !is_cut && !self.is_long && !text.trim_ascii().contains(&b'\n') {
                    text.clear();
                }
            }
        }
        Ok(Some(Chunk::Text(text)))
    }

    fn go_on(&mut self, state: State<R>, text: Vec<u8>) -> Option<Chunk> {
        (self.state, self.is_long, self.is_lost) = (state, true, false);
        Some(Chunk::Text(text))
    }

    fn begin(&mut self, mut raw: R) -> io::Result<Option<Chunk>> {
        // A pipe has no position, and needs none while it is sound.
        let here = raw.stream_position().unwrap_or(0);
        self.state = match raw.fill_buf()?.first() {
            None => return Ok(None),
            Some(0x1f) => State::Gzip(Box::new(GzDecoder::new(raw))),
            Some(0x28 | 0x50..=0x5f) => State::Zstd(zstd::Decoder::with_buffer(raw)?.single_frame()),
            Some(_) => {
                self.recover(raw, &io::Error::other("neither gzip nor zstd"));
                return Ok(Some(Chunk::Text(Vec::new())));
            }
        };
        (self.start, self.is_long) = (here, false);
        Ok(Some(Chunk::Text(Vec::new())))
    }

    /// Moves to the next member, and says whether the decoder had run into it: the sign of a cut.
    fn recover(&mut self, mut raw: R, error: &io::Error) -> bool {
        if !std::mem::replace(&mut self.is_lost, true) {
            self.pending = Some(Chunk::Damage(error.to_string()));
        }
        let reached = raw.stream_position().unwrap_or(0);
        let Ok(Some(next)) = seek_member(&mut raw, self.start + 1, u64::MAX) else { return false };
        (self.state, self.start) = (State::Between(raw), next);
        next < reached
    }
}

impl<R: BufRead + Seek> Iterator for Members<R> {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        self.pending
            .take()
            .or_else(|| self.step().unwrap_or_else(|error| Some(Chunk::Damage(error.to_string()))))
    }
}

/// Reads up to a chunk, and says whether the member has ended.
fn fill(decoder: &mut impl Read, text: &mut Vec<u8>) -> io::Result<bool> {
    let mut buffer = [0; READ_BYTES];
    while text.len() < CHUNK_BYTES {
        match decoder.read(&mut buffer)? {
            0 => return Ok(true),
            length => text.extend_from_slice(&buffer[..length]),
        }
    }
    Ok(false)
}

fn is_gzip(bytes: &[u8]) -> bool {
    matches!(bytes, [0x1f, 0x8b, 8, 0..0x20, ..])
}

/// A frame, or a skippable frame.
fn is_zstd(bytes: &[u8]) -> bool {
    matches!(bytes, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

/// Whether a file that begins with neither a member nor an event has a member further on.
fn has_damaged_head(raw: &mut (impl BufRead + Seek)) -> io::Result<bool> {
    if memchr::memmem::find(raw.fill_buf()?, b"\"event_type\"").is_some() {
        return Ok(false);
    }
    let found = seek_member(raw, 0, HEAD_BYTES)?.is_some();
    raw.rewind().map(|()| found)
}

/// Moves to the first place in the `span` bytes from `from` on that looks like the start of a member.
fn seek_member(raw: &mut (impl BufRead + Seek), from: u64, span: u64) -> io::Result<Option<u64>> {
    /// A signature has four bytes, and may lie across two reads.
    const OVERLAP: usize = 3;
    raw.seek(SeekFrom::Start(from))?;
    let (mut window, mut start) = (Vec::new(), from);
    while start - from < span && raw.by_ref().take(READ_BYTES as u64).read_to_end(&mut window)? > 0 {
        let mut second_bytes = memchr::memchr3_iter(0x8b, 0xb5, 0x2a, &window[1..]);
        if let Some(at) = second_bytes.find(|&at| is_gzip(&window[at..]) || is_zstd(&window[at..])) {
            return raw.seek(SeekFrom::Start(start + at as u64)).map(Some);
        }
        start += window.drain(..window.len().saturating_sub(OVERLAP)).len() as u64;
    }
    Ok(None)
}
