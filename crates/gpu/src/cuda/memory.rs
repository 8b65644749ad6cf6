//! Device memory outside an engine, for what kernels write.

use std::ops::Range;

use cust::context::{Context, CurrentContext};
use cust::memory::{CopyDestination, DeviceBuffer};

use super::status::Doing;
use crate::{Error, host_memory};

/// One allocation on a GPU, from [`Gpu::allocate`](crate::Gpu::allocate).
#[derive(Debug)]
pub struct DeviceMemory {
    buffer: DeviceBuffer<u8>,
    /// Last, so that it is dropped after the buffer.
    context: Context,
}

impl DeviceMemory {
    /// `context` must be current.
    pub(super) fn new(context: Context, bytes: u64) -> Result<DeviceMemory, Error> {
        Ok(DeviceMemory { buffer: allocate(bytes as usize)?, context })
    }

    /// A multiple of 256; 0 if there are no bytes.
    pub fn address(&self) -> u64 {
        self.buffer.as_device_ptr().as_raw()
    }

    /// Copies these bytes to the host.
    ///
    /// # Errors
    /// If they do not fit in host memory, or the device fails.
    ///
    /// # Panics
    /// If they lie outside the allocation.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Error> {
        let mut bytes = host_memory::zeroed(range.end - range.start)?;
        if !bytes.is_empty() {
            self.enter()?;
            let source = self.buffer.index(range.start as usize..range.end as usize);
            source.copy_to(&mut bytes).doing("copy from the GPU")?;
        }
        Ok(bytes)
    }

    fn enter(&self) -> Result<(), Error> {
        CurrentContext::set_current(&self.context).doing("select the GPU")
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // For the buffer's own drop.
        let _ = self.enter();
    }
}

pub(super) fn allocate(bytes: usize) -> Result<DeviceBuffer<u8>, Error> {
    // SAFETY: only generated points and cleared `DeviceMemory` are read, and those have been written in full.
    unsafe { DeviceBuffer::uninitialized(bytes) }.doing("allocate memory")
}
