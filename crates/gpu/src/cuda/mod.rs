//! The GPU, through cust.
#![allow(unsafe_code)]

mod device;
mod device_pool;
#[cfg(feature = "load-driver")]
mod driver;
mod gpu;
mod graph;
mod kernel;
mod launch;
mod memory;
mod snapshot;
mod status;
mod stopwatch;

pub(crate) use self::device_pool::DevicePool;
pub use self::gpu::Gpu;
pub use self::kernel::{Kernel, KernelCall, Parameter, Resources, Tuning};
pub use self::memory::DeviceMemory;
pub use self::snapshot::Snapshot;
pub use self::stopwatch::{Launching, Stopwatch};
