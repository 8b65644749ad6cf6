//! The buffers that kernels write, on either device.

use std::ops::Range;

use memmap2::MmapMut;
use recanon_gpu::{DeviceMemory, Error, Gpu};

/// It starts as zeros.
#[derive(Debug)]
pub(crate) enum Memory {
    /// A mapping is aligned, costs nothing until it is touched, and may be written by C.
    Host(MmapMut),
    Gpu(DeviceMemory),
}

impl Memory {
    pub fn new(gpu: Option<&Gpu>, bytes: u64) -> Result<Memory, Error> {
        match gpu {
            Some(gpu) => gpu.allocate(bytes).map(Memory::Gpu),
            None => {
                MmapMut::map_anon(bytes as usize).map(Memory::Host).map_err(|_| Error::OutOfHostMemory(bytes))
            }
        }
    }

    pub fn address(&mut self) -> u64 {
        match self {
            Memory::Host(map) => map.as_mut_ptr().expose_provenance() as u64,
            Memory::Gpu(memory) => memory.address(),
        }
    }

    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Error> {
        match self {
            Memory::Host(map) => Ok(map[range.start as usize..range.end as usize].to_vec()),
            Memory::Gpu(memory) => memory.read(range),
        }
    }
}
