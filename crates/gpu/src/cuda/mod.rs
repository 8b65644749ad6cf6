//! The GPU, through cust.
#![allow(unsafe_code)]

mod clusters;
mod device;
mod device_pool;
#[cfg(feature = "load-driver")]
mod driver;
mod early;
mod gpu;
mod graph;
mod guest;
mod kernel;
mod launch;
mod memory;
mod snapshot;
mod status;
mod stopwatch;

pub(crate) use self::device_pool::DevicePool;
pub use self::gpu::Gpu;
pub use self::guest::HostsContext;
pub use self::kernel::{Kernel, KernelCall, Parameter, Resources, Tuning};
pub use self::memory::DeviceMemory;
pub use self::snapshot::Snapshot;
pub use self::stopwatch::{Launching, Stopwatch};

const DRIVER_FILE: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
