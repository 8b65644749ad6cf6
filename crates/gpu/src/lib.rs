//! Generates the input tensors of a point, in GPU memory or on the CPU, runs kernels on them ([`Gpu`]), and
//! times those ([`timing`]).
//!
//! A value depends only on the seed, the argument's position and the element's position. Both devices give
//! the same integers, and floats that differ by at most 0.001 deviations before they are rounded to their type.
//!
//! ```
//! use recanon_gpu::Engine;
//! use recanon_ir::{DType, Generator, InputSpec, Inputs, TensorSpec};
//!
//! let weights = TensorSpec::contiguous(DType::BF16, vec![64, 128])?;
//! let rows = TensorSpec::contiguous(DType::U8, vec![10])?.with_generator(Generator::Index { low: 0, high: 64 });
//! let inputs = Inputs::new(vec![InputSpec::Tensor(weights), InputSpec::Tensor(rows)], Vec::new())?;
//!
//! let mut engine = Engine::cuda(0).unwrap_or_else(|_| Engine::cpu());
//! let tensors = engine.generate(&inputs, 42)?;
//! assert_eq!(tensors.bytes(), 64 * 128 * 2 + 10);
//! assert!(tensors.read(1)?.iter().all(|&row| row < 64));
//! if let Ok(weights) = tensors.device_pointer::<half::bf16>(0) {
//!     assert_eq!(weights.as_raw() % 256, 0);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Building without a CUDA toolkit
//!
//! The kernels are embedded as PTX, and the default feature `load-driver` opens the driver on first use, so
//! a program starts on any machine. cust's build script still looks for a toolkit, though, and Cargo does
//! not pass a patch on to dependent projects. Either install a toolkit or add this to your workspace:
//!
//! ```toml
//! [patch.crates-io]
//! find_cuda_helper = { path = "path/to/recanon/crates/gpu/find_cuda_helper" }
//! ```

mod compose;
mod cpu;
mod cuda;
mod engine;
mod error;
mod export;
mod fill;
mod format;
mod host_memory;
mod layout;
pub mod places;
mod plan;
mod pointer;
mod pool;
mod real;
mod schedule;
mod shared;
mod tensors;
pub mod timing;

pub use cuda::{
    DeviceMemory, Gpu, HostsContext, Kernel, KernelCall, Launching, Parameter, Resources, Snapshot,
    Stopwatch, Tuning,
};
pub use engine::{Engine, Summary};
pub use error::Error;
pub use export::{read_logical, write_safetensors};
pub use pointer::{DevicePointer, ElementType};
pub use shared::SharedMemory;
pub use tensors::Tensors;
pub use timing::{L2, Timing};
