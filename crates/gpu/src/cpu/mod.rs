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
use crate::{Error, host_memory};

/// Fills `chunks` with the start of the row that `fill` describes.
pub(crate) fn fill_chunks(fill: Fill, seed: u64, chunks: &mut [Chunk]) {
    chunks.par_chunks_mut(tile::CHUNKS).with_min_len(64).enumerate().for_each(|(index, tile)| {
        tile::fill(&fill, seed, (index * tile::CHUNKS) as u64, tile);
    });
}

#[derive(Default)]
pub(crate) struct HostPool {
    /// One number for each chunk, which aligns it for every element type.
    memory: Vec<u128>,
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
        if chunks > self.memory.len() as u64 {
            // Freed first, so that the old and the new need not fit together.
            self.memory = Vec::new();
            self.memory = host_memory::zeroed(chunks)?;
        }
        Ok(())
    }

    fn start(&mut self, _lane: usize, jobs: &[Job], seed: u64) -> Result<(), Error> {
        let mut rest: &mut [Chunk] = bytemuck::cast_slice_mut(&mut self.memory);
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
        bytemuck::cast_slice_mut(&mut self.memory)[start as usize..][..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }

    fn wait(&self, _lane: usize) -> Result<(), Error> {
        Ok(())
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Error> {
        let mut bytes: Vec<u8> = host_memory::zeroed(range.end - range.start)?;
        bytes.copy_from_slice(&bytemuck::cast_slice(&self.memory)[range.start as usize..range.end as usize]);
        Ok(bytes)
    }

    fn address(&self) -> u64 {
        self.memory.as_ptr().expose_provenance() as u64
    }
}
