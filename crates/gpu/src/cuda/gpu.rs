//! A GPU to run other people's kernels on.

use std::ffi::CStr;
use std::fmt;

use cust::CudaApiVersion;
use cust::context::{Context, CurrentContext};
use cust::device::DeviceAttribute;
use cust::stream::{Stream, StreamFlags};
use cust::sys;
use recanon_ir::TensorSpec;

use super::device::find_device;
use super::early;
use super::kernel::{Kernel, KernelCall, Tuning};
use super::memory::DeviceMemory;
use super::status::Doing;
use crate::{Error, Tensors};

/// Loads PTX and launches it on generated tensors. A [`Stopwatch`](crate::Stopwatch) times it.
///
/// After a kernel faults, the whole process can use no GPU again, and one that hangs cannot be stopped. Run
/// kernels that you do not trust in a child process.
pub struct Gpu {
    name: String,
    capability: (u32, u32),
    multiprocessors: u32,
    bus_id: String,
    peak_bandwidth: f64,
    starts_early: bool,
    stream: Stream,
    /// Last, so that it is dropped after everything that lives in it.
    context: Context,
}

impl Gpu {
    /// Whether there is a usable GPU with this ordinal, without the cost of opening it.
    ///
    /// # Errors
    /// As [`Engine::cuda`](crate::Engine::cuda).
    pub fn find(ordinal: u32) -> Result<(), Error> {
        find_device(ordinal).map(drop)
    }

    /// The release of CUDA that the driver is for, such as `(12, 8)`, if there is a driver. It is not started.
    pub fn driver_release() -> Option<(u32, u32)> {
        let version = CudaApiVersion::get().ok().filter(|version| version.major() > 0)?;
        Some((version.major().unsigned_abs(), version.minor().unsigned_abs()))
    }

    /// Opens the primary context of the GPU with this ordinal.
    ///
    /// # Errors
    /// As [`Engine::cuda`](crate::Engine::cuda).
    pub fn open(ordinal: u32) -> Result<Gpu, Error> {
        use DeviceAttribute::*;
        let device = find_device(ordinal)?;
        let context = Context::new(device).doing("create a context")?;
        let attribute = |name| device.get_attribute(name).doing("describe the GPU").map(i32::unsigned_abs);
        let bytes_per_transfer = f64::from(attribute(GlobalMemoryBusWidth)?) / 8.0;
        let capability = (attribute(ComputeCapabilityMajor)?, attribute(ComputeCapabilityMinor)?);
        Ok(Gpu {
            name: device.name().doing("name the GPU")?,
            capability,
            starts_early: capability >= early::OLDEST_GPU
                && Gpu::driver_release() >= Some(early::OLDEST_DRIVER),
            multiprocessors: attribute(MultiprocessorCount)?,
            bus_id: format!(
                "{:08X}:{:02X}:{:02X}.0",
                attribute(PciDomainId)?,
                attribute(PciBusId)?,
                attribute(PciDeviceId)?
            ),
            // The clock is in kilohertz, and there are two transfers in each cycle.
            peak_bandwidth: 2e3 * f64::from(attribute(MemoryClockRate)?) * bytes_per_transfer,
            stream: Stream::new(StreamFlags::DEFAULT, None).doing("create a stream")?,
            context,
        })
    }

    /// The product name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The compute capability, such as `(9, 0)`.
    pub fn capability(&self) -> (u32, u32) {
        self.capability
    }

    /// The number of its multiprocessors.
    pub fn multiprocessors(&self) -> u32 {
        self.multiprocessors
    }

    /// Its PCI address, by which `nvidia-smi` knows it.
    pub fn bus_id(&self) -> &str {
        &self.bus_id
    }

    /// The bytes a second that the memory's clock and bus allow.
    pub fn peak_bandwidth(&self) -> f64 {
        self.peak_bandwidth
    }

    /// Whether it takes [early](KernelCall::early) calls.
    pub fn starts_early(&self) -> bool {
        self.starts_early
    }

    /// Compiles `ptx` and finds the entry `name`, which is to get `shared_bytes` of dynamic shared memory.
    ///
    /// # Errors
    /// If the driver refuses the text, or the GPU has less shared memory.
    pub fn load(&self, ptx: &str, name: &str, shared_bytes: u32) -> Result<Kernel, Error> {
        self.load_tuned(ptx, Tuning::default(), name, shared_bytes)
    }

    /// As [`Gpu::load`], with options for the driver's assembler.
    ///
    /// # Errors
    /// As [`Gpu::load`].
    pub fn load_tuned(
        &self,
        ptx: &str,
        tuning: Tuning,
        name: &str,
        shared_bytes: u32,
    ) -> Result<Kernel, Error> {
        self.enter()?;
        Kernel::load(self.context.clone(), ptx, tuning, name)?.with_shared_bytes(shared_bytes)
    }

    /// Loads `cubin` and finds the entry `name`.
    ///
    /// # Safety
    /// `cubin` must be a whole image as a compiler wrote it: the driver reads as far as its headers say.
    ///
    /// # Errors
    /// If it is for another GPU or a newer driver, or has no such entry.
    pub unsafe fn load_cubin(&self, cubin: &[u8], name: &CStr) -> Result<Kernel, Error> {
        self.enter()?;
        // SAFETY: the caller vouches for the image, and the context is current.
        let kernel = unsafe { Kernel::load_cubin(self.context.clone(), cubin, name) }?;
        if self.capability() == super::clusters::GPU {
            kernel.allow_wide_clusters()?;
        }
        Ok(kernel)
    }

    /// So many bytes of zero.
    ///
    /// # Errors
    /// If the GPU does not have them free.
    pub fn allocate(&self, bytes: u64) -> Result<DeviceMemory, Error> {
        let stream = self.stream()?;
        let memory = DeviceMemory::new(self.context.clone(), bytes)?;
        if bytes > 0 {
            // SAFETY: these are the bytes of the allocation.
            unsafe { sys::cuMemsetD8Async(memory.address(), 0, bytes as usize, stream.as_inner()) }
                .doing("clear memory")?;
            stream.synchronize().doing("clear memory")?;
        }
        Ok(memory)
    }

    /// Gives a tensor the values of `source`, a view of `storage` with the same shape and element size.
    ///
    /// # Errors
    /// If the two do not fit, or `tensors` are not on a GPU.
    pub fn write(
        &self,
        tensors: &Tensors,
        position: usize,
        source: &TensorSpec,
        storage: &[u8],
    ) -> Result<(), Error> {
        let target = tensors.device_extent(position)?;
        if target.is_empty() {
            return Ok(());
        }
        let bytes = tensors.extent_with(position, source, storage)?;
        self.enter()?;
        // SAFETY: the bytes are as many as the tensor's extent has, and live until the wait below.
        unsafe {
            sys::cuMemcpyHtoDAsync_v2(
                target.start,
                bytes.as_ptr().cast(),
                bytes.len(),
                self.stream.as_inner(),
            )
        }
        .doing("copy to the GPU")?;
        self.stream.synchronize().doing("copy to the GPU")
    }

    /// Makes the calls in order, and waits for them.
    ///
    /// # Errors
    /// If a launch is refused or a kernel faults.
    pub fn run(&self, calls: &[KernelCall]) -> Result<(), Error> {
        self.enter()?;
        calls.iter().try_for_each(|call| call.start(&self.stream))?;
        self.stream.synchronize().doing("run the kernel")
    }

    /// Starts `call` on another library's stream, and does not wait for it.
    ///
    /// # Safety
    /// `stream` must be a `CUstream` of this GPU's primary context, and the kernel must stay loaded until it ends.
    ///
    /// # Errors
    /// If a launch is refused.
    pub unsafe fn start_on(&self, stream: usize, call: &KernelCall) -> Result<(), Error> {
        self.enter()?;
        call.start_on(std::ptr::with_exposed_provenance_mut(stream))
    }

    /// Also makes the context current.
    pub(super) fn stream(&self) -> Result<&Stream, Error> {
        self.enter().map(|()| &self.stream)
    }

    fn enter(&self) -> Result<(), Error> {
        CurrentContext::set_current(&self.context).doing("select the GPU")
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // For the fields' own drops.
        let _ = self.enter();
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gpu").field(&self.name).finish()
    }
}
