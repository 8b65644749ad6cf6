//! One gzip member out of parts that were compressed apart. Browsers refuse a file with several members.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::{Compress, Compression, Crc, FlushCompress};

use super::spool::{Span, Spool};

const BLOCK_BYTES: usize = 1 << 18;
const LEVEL: u32 = 2;
/// Deflate, with no name and no time.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const EMPTY_FINAL_BLOCK: [u8; 2] = [3, 0];

/// Deflate blocks that end on a byte boundary, refer to nothing before them, and are not final.
#[derive(Default)]
pub(super) struct Deflated {
    blocks: Vec<Span>,
    crc: Crc,
}

pub(super) struct Deflater<'a> {
    spool: &'a Spool,
    compress: Compress,
    buffer: Vec<u8>,
    deflated: Deflated,
}

impl Deflater<'_> {
    pub(super) fn new(spool: &Spool) -> Deflater<'_> {
        let compress = Compress::new(Compression::new(LEVEL), false);
        Deflater { spool, compress, buffer: Vec::new(), deflated: Deflated::default() }
    }

    /// Empties `text` if it has grown long, but for its last byte, which tells writers whether a comma is due.
    pub(super) fn drain(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        if text.len() >= BLOCK_BYTES {
            let taken = text.len() - 1;
            self.deflate(&text[..taken])?;
            text.drain(..taken);
        }
        Ok(())
    }

    pub(super) fn finish(mut self, text: &[u8]) -> io::Result<Deflated> {
        self.deflate(text).map(|()| self.deflated)
    }

    fn deflate(&mut self, text: &[u8]) -> io::Result<()> {
        for mut rest in text.chunks(2 * BLOCK_BYTES) {
            // Room for text that does not compress, so that one call is nearly always enough.
            self.buffer.resize(self.buffer.len().max(rest.len() + 1024), 0);
            self.deflated.crc.update(rest);
            loop {
                let before = (self.compress.total_in(), self.compress.total_out());
                self.compress.compress(rest, &mut self.buffer, FlushCompress::Sync)?;
                rest = &rest[(self.compress.total_in() - before.0) as usize..];
                let written = (self.compress.total_out() - before.1) as usize;
                self.deflated.blocks.push(self.spool.put(&self.buffer[..written])?);
                if rest.is_empty() && written < self.buffer.len() {
                    break;
                }
            }
        }
        Ok(())
    }
}

pub(super) fn write_file(path: &Path, parts: &[Deflated], spool: &Spool) -> io::Result<()> {
    let (mut file, mut crc) = (BufWriter::new(File::create(path)?), Crc::new());
    file.write_all(&HEADER)?;
    for part in parts {
        part.blocks.iter().try_for_each(|&block| file.write_all(&spool.get(block)?))?;
        crc.combine(&part.crc);
    }
    file.write_all(
        &[&EMPTY_FINAL_BLOCK[..], &crc.sum().to_le_bytes(), &crc.amount().to_le_bytes()].concat(),
    )?;
    file.into_inner()?.sync_all()
}
