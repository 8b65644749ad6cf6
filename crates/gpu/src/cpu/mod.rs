//! The CPU twin of the kernels: the same values, from rayon threads and vector instructions.

mod integers;
mod normal;
mod philox;
mod real;
mod tile;

use std::ops::Range;

use rayon::prelude::*;

use crate::fill::{CHUNK_BYTES, Chunk, Fill};
use crate::pool::{Job, Pool};
use crate::shared::MemoryFile;
use crate::{Error, SharedMemory, host_memory};

/// Fills `chunks` with the start of the row that `fill` describes.
pub(crate) fn fill_chunks(fill: Fill, seed: u64, chunks: &mut [Chunk]) {
    chunks.par_chunks_mut(tile::CHUNKS).with_min_len(64).enumerate().for_each(|(index, tile)| {
        tile::fill(&fill, seed, (index * tile::CHUNKS) as u64, tile);
    });
}

pub(crate) enum HostPool {
    /// One number for each chunk, which aligns it for every element type.
    Private(Vec<u128>),
    Shared(Option<MemoryFile>),
}

impl HostPool {
    fn bytes(&self) -> &[u8] {
        match self {
            HostPool::Private(chunks) => bytemuck::cast_slice(chunks),
            HostPool::Shared(file) => file.as_ref().map_or(&[], |file| &file.map),
        }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            HostPool::Private(chunks) => bytemuck::cast_slice_mut(chunks),
            HostPool::Shared(file) => file.as_mut().map_or(&mut [], |file| &mut file.map),
        }
    }
}

impl Pool for HostPool {
    fn device_name(&self) -> &str {
        "CPU"
    }

    fn is_gpu(&self) -> bool {
        false
    }

    fn lanes(&self) -> usize {
        1
    }

    fn reserve(&mut self, bytes: u64) -> Result<(), Error> {
        let chunks = bytes.div_ceil(CHUNK_BYTES as u64);
        if bytes > self.bytes().len() as u64 {
            // Freed first, so that the old and the new need not fit together.
            self.release();
            match self {
                HostPool::Private(memory) => *memory = host_memory::zeroed(chunks)?,
                HostPool::Shared(file) => *file = Some(MemoryFile::new(chunks * CHUNK_BYTES as u64)?),
            }
        }
        Ok(())
    }

    fn release(&mut self) {
        match self {
            HostPool::Private(memory) => *memory = Vec::new(),
            HostPool::Shared(file) => *file = None,
        }
    }

    fn share(&self) -> Result<SharedMemory, Error> {
        match self {
            HostPool::Private(_) => Err(Error::NotShared),
            HostPool::Shared(file) => Ok(file.as_ref().map_or(SharedMemory::Empty, MemoryFile::share)),
        }
    }

    fn start(&mut self, _lane: usize, jobs: &[Job], seed: u64) -> Result<(), Error> {
        let mut rest: &mut [Chunk] = self.bytes_mut().as_chunks_mut().0;
        let mut buffers = Vec::new();
        for job in jobs.iter().rev() {
            let (before, buffer) = rest.split_at_mut(job.start as usize / CHUNK_BYTES);
            buffers.push((job.fill, &mut buffer[..job.chunks as usize]));
            rest = before;
        }
        buffers.into_par_iter().for_each(|(fill, chunks)| fill_chunks(fill, seed, chunks));
        Ok(())
    }

    fn write(&mut self, _lane: usize, start: u64, bytes: Vec<u8>) -> Result<(), Error> {
        self.bytes_mut()[start as usize..][..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }

    fn wait(&self, _lane: usize) -> Result<(), Error> {
        Ok(())
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Error> {
        let mut bytes: Vec<u8> = host_memory::zeroed(range.end - range.start)?;
        bytes.copy_from_slice(&self.bytes()[range.start as usize..range.end as usize]);
        Ok(bytes)
    }

    fn address(&self) -> u64 {
        self.bytes().as_ptr().expose_provenance() as u64
    }
}
