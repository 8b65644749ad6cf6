//! Copies of the inputs that kernels change, so that every timed run can start from the same values.

use std::marker::PhantomData;

use cust::stream::Stream;
use cust::sys;

use super::gpu::Gpu;
use super::memory::DeviceMemory;
use super::status::Doing;
use crate::{Error, Tensors};

/// The values that some tensors had when it was taken.
#[derive(Debug, Default)]
pub struct Snapshot<'a> {
    /// Where each tensor starts, how many bytes it spans, and their copy.
    copies: Vec<(u64, usize, DeviceMemory)>,
    /// The engine's memory, which it writes to.
    memory: PhantomData<&'a [u8]>,
}

impl<'a> Snapshot<'a> {
    /// Of the tensors at `positions`.
    ///
    /// # Errors
    /// If they are not tensors on a GPU, or there is no memory for the copies.
    pub fn take(gpu: &Gpu, tensors: &Tensors<'a>, positions: &[usize]) -> Result<Snapshot<'a>, Error> {
        let mut snapshot = Snapshot::default();
        for &position in positions {
            let extent = tensors.device_extent(position)?;
            if !extent.is_empty() {
                let bytes = extent.end - extent.start;
                let memory = gpu.allocate(bytes)?;
                copy(gpu.stream()?, memory.address(), extent.start, bytes as usize)?;
                snapshot.copies.push((extent.start, bytes as usize, memory));
            }
        }
        Ok(snapshot)
    }

    /// Gives the tensors those values back, and waits for it.
    ///
    /// # Errors
    /// If the device fails.
    pub fn restore(&self, gpu: &Gpu) -> Result<(), Error> {
        let stream = gpu.stream()?;
        self.start_restoring(stream)?;
        stream.synchronize().doing("restore the inputs")
    }

    pub(super) fn start_restoring(&self, stream: &Stream) -> Result<(), Error> {
        self.copies.iter().try_for_each(|(home, bytes, memory)| copy(stream, *home, memory.address(), *bytes))
    }

    pub(super) fn tensor_count(&self) -> usize {
        self.copies.len()
    }
}

fn copy(stream: &Stream, target: u64, source: u64, bytes: usize) -> Result<(), Error> {
    // SAFETY: one is the extent of a tensor in an engine that is still borrowed, and the other a buffer of its length.
    unsafe { sys::cuMemcpyDtoDAsync_v2(target, source, bytes, stream.as_inner()) }.doing("restore the inputs")
}
