//! The GPU memory that points are generated in.

use std::ops::Range;
use std::sync::OnceLock;

use cust::context::{Context, CurrentContext};
use cust::error::CudaResult;
use cust::memory::{AsyncCopyDestination, CopyDestination, DeviceBuffer};
use cust::module::Module;
use cust::stream::{Stream, StreamFlags};

use super::device::find_device;
use super::launch::{Launch, MAX_JOBS, PTX, THREADS};
use super::memory::allocate;
use super::status::Doing;
use crate::pool::{Job, Pool};
use crate::{Error, SharedMemory, cpu, host_memory};

const STREAMS: usize = 4;
/// Another process maps a pool that is no multiple of this with small pages. On an H100 a load that misses the TLB
/// then takes twice as long, and some kernels half as long again.
const LARGE_PAGE: u64 = 2 << 20;
/// So little is drawn on the host and copied in less time than the driver takes to compile our kernels.
const SMALL_FILL_BYTES: u64 = 32 << 20;

pub(crate) struct DevicePool {
    name: String,
    memory: DeviceBuffer<u8>,
    streams: Vec<Stream>,
    module: OnceLock<Module>,
    /// Whether small fills are made on the host, so that a short run never loads the kernels.
    spares_module: bool,
    /// Last, so that it is dropped after everything that lives in it.
    context: Context,
}

impl DevicePool {
    pub fn open(ordinal: u32) -> Result<DevicePool, Error> {
        let mut pool = DevicePool::open_for_little(ordinal)?;
        pool.spares_module = false;
        // The driver defers part of the loading to the first launch. A job of no chunks gets that over with.
        for lane in 0..STREAMS {
            pool.launch(lane, Launch::idle(), 1)?;
            pool.wait(lane)?;
        }
        Ok(pool)
    }

    /// A pool that starts sooner, and is slower at small fills.
    pub fn open_for_little(ordinal: u32) -> Result<DevicePool, Error> {
        let device = find_device(ordinal)?;
        let context = Context::new(device).doing("create a context")?;
        let streams = (0..STREAMS).map(|_| Stream::new(StreamFlags::DEFAULT, None));
        Ok(DevicePool {
            name: device.name().doing("name the GPU")?,
            memory: allocate(0)?,
            streams: streams.collect::<CudaResult<_>>().doing("create a stream")?,
            module: OnceLock::new(),
            spares_module: true,
            context,
        })
    }

    pub fn free_bytes(&self) -> Result<u64, Error> {
        self.enter()?;
        Ok(cust::memory::mem_get_info().doing("measure free memory")?.0 as u64)
    }

    /// The pool may have moved to another thread, or another GPU may have been used on this one.
    fn enter(&self) -> Result<(), Error> {
        CurrentContext::set_current(&self.context).doing("select the GPU")
    }

    fn launch(&self, lane: usize, launch: Launch, tiles: u32) -> Result<(), Error> {
        let module = match self.module.get() {
            Some(module) => module,
            None => {
                let loaded = Module::from_ptx(PTX, &[]).doing("load the kernels")?;
                self.module.get_or_init(|| loaded)
            }
        };
        let kernel = module.get_function("fill").doing("find the kernel")?;
        let stream = &self.streams[lane];
        // SAFETY: the kernel takes one `Launch` and writes only the chunks of its jobs. `start` checks that
        // those lie in `memory`, which is freed only after waiting for every stream.
        unsafe { cust::launch!(kernel<<<tiles, THREADS, 0, stream>>>(launch)) }.doing("launch the kernel")
    }

    fn wait_for_all(&self) -> Result<(), Error> {
        (0..STREAMS).try_for_each(|lane| self.wait(lane))
    }
}

impl Pool for DevicePool {
    fn device_name(&self) -> &str {
        &self.name
    }

    fn is_gpu(&self) -> bool {
        true
    }

    fn lanes(&self) -> usize {
        STREAMS
    }

    fn reserve(&mut self, bytes: u64) -> Result<(), Error> {
        self.wait_for_all()?;
        if bytes > self.memory.len() as u64 {
            // Freed first, so that the old and the new need not fit together.
            self.memory = allocate(0)?;
            self.memory = allocate(bytes.next_multiple_of(LARGE_PAGE) as usize)?;
        }
        Ok(())
    }

    fn release(&mut self) {
        if let (Ok(()), Ok(empty)) = (self.wait_for_all(), allocate(0)) {
            self.memory = empty;
        }
    }

    fn share(&self) -> Result<SharedMemory, Error> {
        if self.memory.is_empty() {
            return Ok(SharedMemory::Empty);
        }
        self.enter()?;
        let mut handle = cust::sys::CUipcMemHandle { reserved: [0; 64] };
        // SAFETY: the address is the start of an allocation.
        unsafe { cust::sys::cuIpcGetMemHandle(&mut handle, self.address()) }.doing("share the inputs")?;
        Ok(SharedMemory::Cuda(bytemuck::cast(handle.reserved)))
    }

    fn start(&mut self, lane: usize, jobs: &[Job], seed: u64) -> Result<(), Error> {
        assert!(jobs.iter().all(|job| job.end() <= self.memory.len() as u64), "a job lies outside the pool");
        self.enter()?;
        if self.spares_module && jobs.iter().map(|job| job.end() - job.start).sum::<u64>() <= SMALL_FILL_BYTES
        {
            return jobs.iter().try_for_each(|job| {
                let mut bytes: Vec<u8> = host_memory::zeroed(job.end() - job.start)?;
                cpu::fill_chunks(job.fill, seed, bytes.as_chunks_mut().0);
                self.write(lane, job.start, bytes)
            });
        }
        jobs.chunks(MAX_JOBS).try_for_each(|jobs| {
            let (launch, tiles) = Launch::new(self.address(), jobs, seed);
            self.launch(lane, launch, tiles)
        })
    }

    fn write(&mut self, lane: usize, start: u64, bytes: Vec<u8>) -> Result<(), Error> {
        self.enter()?;
        let mut target = self.memory.index(start as usize..start as usize + bytes.len());
        // SAFETY: `bytes` lives until the wait below has seen the copy finish.
        unsafe { target.async_copy_from(&bytes, &self.streams[lane]) }.doing("copy to the GPU")?;
        self.wait(lane)
    }

    fn wait(&self, lane: usize) -> Result<(), Error> {
        self.enter()?;
        self.streams[lane].synchronize().doing("generate inputs")
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Error> {
        let mut bytes = host_memory::zeroed(range.end - range.start)?;
        if !bytes.is_empty() {
            self.enter()?;
            let source = self.memory.index(range.start as usize..range.end as usize);
            source.copy_to(&mut bytes).doing("copy from the GPU")?;
        }
        Ok(bytes)
    }

    fn address(&self) -> u64 {
        self.memory.as_device_ptr().as_raw()
    }
}

impl Drop for DevicePool {
    fn drop(&mut self) {
        // Also makes the context current for the fields' own drops. If it fails, nothing is running.
        let _ = self.wait_for_all();
    }
}
