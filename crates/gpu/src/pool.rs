//! What the engine needs from a device.

use std::ops::Range;

use crate::fill::{CHUNK_BYTES, Fill};
use crate::{Error, SharedMemory};

/// A fill and the place where it goes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Job {
    /// Bytes from the start of the pool; a whole number of chunks.
    pub start: u64,
    pub chunks: u64,
    pub fill: Fill,
}

impl Job {
    pub fn end(&self) -> u64 {
        self.start + self.chunks * CHUNK_BYTES as u64
    }
}

/// One block of memory that points take turns in, and the means to fill it.
///
/// Work on different lanes may run at the same time. Callers pass only ranges inside the reserved size.
pub(crate) trait Pool: Send + Sync {
    fn device_name(&self) -> &str;

    fn is_gpu(&self) -> bool;

    fn lanes(&self) -> usize;

    /// Waits for all lanes, then makes the pool at least this large. Its contents may be lost.
    fn reserve(&mut self, bytes: u64) -> Result<(), Error>;

    /// Gives the memory back. Every lane must be idle.
    fn release(&mut self);

    /// How another process can map the memory.
    fn share(&self) -> Result<SharedMemory, Error>;

    /// Starts `jobs`, which are in order of place and do not overlap.
    fn start(&mut self, lane: usize, jobs: &[Job], seed: u64) -> Result<(), Error>;

    /// Copies `bytes` into the pool, on a lane that is idle.
    fn write(&mut self, lane: usize, start: u64, bytes: Vec<u8>) -> Result<(), Error>;

    /// Returns once everything started on `lane` is in memory.
    fn wait(&self, lane: usize) -> Result<(), Error>;

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Error>;

    /// The address of the pool's first byte.
    fn address(&self) -> u64;
}
